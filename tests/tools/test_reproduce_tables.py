import json
import statistics

import numpy as np
import pytest

from jaxvos.classes import canonical
from jaxvos.errors import UsageError, VideoError
from jaxvos.recipes import registry
from jaxvos.recipes.base import Choice, Segmentation, Subject
from tests.evaluation.trees import blocks, original_shot, repackaged_shot, save, youtube_tree
from tools.reproduce_tables import CLASS_AP, MEAN, TABLES, reproduce


class Bright:
    """Masks the bright pixels. Without a tag, it calls them a cat."""

    needs_tags = False
    canonical = staticmethod(canonical)

    def prepare(self):
        return {}

    def discover(self, clip, tags):
        return tags[0] if tags else "cat", None

    def select(self, summaries, tags, keep_all):
        return [Choice(None, [Subject(name, 1.0, 1.0, name)]) for name in summaries]

    def segment(self, clip, payload, plan):
        frames = clip.frames(range(len(clip.times)), clip.size)
        masks = ((frame[..., 0] > 127).astype(np.uint8) for frame in frames)
        return Segmentation([0], masks)


@pytest.fixture
def built(monkeypatch):
    """The configs whose recipes had work to do."""
    seen = []

    class Watched(Bright):
        def __init__(self, config):
            self.config = config

        def discover(self, clip, tags):
            if not seen or seen[-1] is not self.config:
                seen.append(self.config)
            return super().discover(clip, tags)

    monkeypatch.setattr(registry, "build", Watched)
    return seen


def figures(out, table):
    return json.loads((out / "tables.json").read_text())[table]["ours"]


def coseg_set(root, seen, truth):
    save(root / "frames/a/0.png", 255 * blocks(seen))
    save(root / "truth/a/0.png", blocks(truth))


@pytest.mark.parametrize("write_shot", [original_shot, repackaged_shot])
def test_youtube_objects(tmp_path, built, capsys, write_shot):
    youtube_tree(tmp_path / "data", write_shot)
    reproduce({"youtube_objects": tmp_path / "data"}, tmp_path)
    tagged = {"airplane": 50, "cat": 12.5, MEAN: 31.25, CLASS_AP: 100}
    assert figures(tmp_path, "tsai1")["tsai-tagged"] == tagged
    assert figures(tmp_path, "wang_ablation")["wang-mining"] == tagged
    # No airplane is found, which is right on one of their four frames; all three tie as cats.
    untagged = {"airplane": 25, "cat": 12.5, MEAN: 18.75, CLASS_AP: 100 / 6}
    assert figures(tmp_path, "tsai1")["tsai-untagged"] == pytest.approx(untagged)
    printed = capsys.readouterr().out
    assert all(cell in printed for cell in ("50.0 (69.3)", "– (76.1)", "16.7 (85.3)"))

    tsai, wang = ([c for c in built if c.recipe == name] for name in ("tsai2016", "wang2017"))
    assert len(built) == 7  # FST and Wang's full method serve two tables each.
    assert [config.tracking for config in tsai] == [True, False, True]
    switches = [(config.mining.enabled, config.selection.enabled) for config in wang]
    assert switches == [(True, True), (False, True), (True, False)]


def test_movics_and_safari(tmp_path, built):
    coseg_set(tmp_path / "movics/tiger", [1, 1, 0], [1, 0, 0])
    coseg_set(tmp_path / "movics/zebra_lion", [1, 1, 0], [1, 1, 2])
    coseg_set(tmp_path / "safari", [1, 1, 1, 1], [2, 5, 5, 5])
    reproduce({name: tmp_path / name for name in ("movics", "safari")}, tmp_path / "out")
    assert figures(tmp_path / "out", "tsai2")["fst"] == {"tiger": 50, "zebra_lion": 50, MEAN: 50}
    safari = figures(tmp_path / "out", "tsai3")["tsai-class-free"]
    assert safari == {"elephant": 25, "sheep": 75, MEAN: 50}
    assert built[-1].class_free


def test_repeats_only_the_runs_that_changed(tmp_path, built):
    coseg_set(tmp_path, [1], [1])
    for changes in [], [], ["tsai2016.segments.fcn=weights"]:
        reproduce({"safari": tmp_path}, tmp_path / "out", changes=changes)
    assert [config.recipe for config in built] == ["fst", "tsai2016", "tsai2016"]
    assert built[-1].segments.fcn == "weights"


def test_gives_no_mean_over_a_part(tmp_path, built):
    coseg_set(tmp_path, [1], [1])
    save(tmp_path / "truth/b/0.png", blocks([1]))
    with pytest.raises(UsageError, match="b has no video"):
        reproduce({"safari": tmp_path}, tmp_path / "out")
    (tmp_path / "frames/b.mp4").write_text("not a video")
    with pytest.raises(VideoError, match="b failed"):
        reproduce({"safari": tmp_path}, tmp_path / "out")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ({"roots": {}}, "name a data set"),
        ({"tables": ["tsai4"]}, "unknown table 'tsai4'"),
        ({"tables": ["tsai3", "wang1"]}, "needs a folder in --youtube_objects"),
        ({"changes": ["tracking=False"]}, "expected a form like"),
        ({"changes": ["tsai2016.traking=False"]}, "no field 'traking'"),
    ],
)
def test_a_wrong_call_is_refused_before_any_run(tmp_path, built, call, message):
    coseg_set(tmp_path, [1], [1])
    with pytest.raises(UsageError, match=message):
        reproduce(**{"roots": {"safari": tmp_path}, "out": tmp_path / "out"} | call)
    assert not built


def test_the_papers_rows_give_their_means():
    for table in TABLES.values():
        for column in table.paper.values():
            if rows := [x for row, x in column.items() if row not in (MEAN, CLASS_AP)]:
                assert statistics.fmean(rows) == pytest.approx(column[MEAN], abs=0.1)
