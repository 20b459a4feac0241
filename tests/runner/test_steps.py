"""A video's steps are stored apart from the config that ran them."""

import pytest

import jaxvos
from jaxvos.io import ArrayVideo
from jaxvos.recipes import registry
from tests.fakes import Bright, results_in, square


@pytest.fixture
def segment(monkeypatch):
    """Returns the steps that a run computes. The config's `scan.confidence` is the threshold."""

    def segment(videos, out, **fields):
        config = jaxvos.configs.load("default", fields)
        recipe = Bright(level=255 * config.scan.confidence)
        monkeypatch.setattr(registry, "build", lambda config: recipe)
        jaxvos.segment(videos, config=config, out=out, progress=False)
        return recipe.steps

    return segment


def test_a_step_is_repeated_only_if_its_inputs_or_the_frames_change(segment, tmp_path):
    out, level, other = tmp_path / "out", {"scan.confidence": "0.1"}, {"paint.bias": "0.123"}
    assert segment({"a": square()}, out) == ["threshold"]
    assert segment({"a": square()}, out, **other) == segment({"b": square()}, out) == []
    assert segment({"a": square()}, out, **level) == ["threshold"]
    assert segment({"a": square()}, out, **level, **other) == []
    segment({"a": square()}, tmp_path / "fresh", **level, **other)
    assert results_in(out) == results_in(tmp_path / "fresh")
    assert segment({"a": square(left=20)}, out, **level) == ["threshold"]


def test_work_that_nothing_needs_is_removed(segment, tmp_path):
    def stored():
        return sorted(path.name.partition("-")[0] for path in tmp_path.glob(".jaxvos/work/*/*"))

    for value in "0.3", "0.4", "0.5":
        segment({"a": square()}, tmp_path, **{"scan.confidence": value})
        assert stored() == ["payload", "step", "summary"]
    segment({"b": square(2)}, tmp_path)  # The result that goes aside keeps its discovery alone.
    assert stored() == ["payload", "payload", "step", "summary", "summary"]


class Scratched(ArrayVideo):
    damage = None

    def _read(self, frames, size):
        self.damage = "A scratch."
        return super()._read(frames, size)


def test_damage_that_a_stored_step_met_is_still_reported(segment, tmp_path):
    for bias in "0.1", "0.2":
        segment(Scratched(square() // 4, "a"), tmp_path, **{"paint.bias": bias})
        assert "A scratch." in (tmp_path / "summary.csv").read_text()
