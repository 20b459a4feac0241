"""What long and unedited footage asks of the recipe's own logic."""

import numpy as np
import pytest

import jaxvos
from jaxvos.recipes.default import segment as last_stage
from jaxvos.runner import staging
from tests.fakes import results_in, save
from tests.recipes.default.blobs import Blobs, scene


def segment(video, recipe=None, **options):
    return jaxvos.segment(video, recipe=recipe or Blobs(), progress=False, **options)["video"]


def test_each_interruption_repeats_at_most_one_step(tmp_path, eager, monkeypatch):
    first = scene(40, (range(40), (10, 10)), (range(9, 30), (90, 80)))
    first[:8, :, :20] = first[0, :, 100:120]  # It begins in part hidden.
    video = np.concatenate([first, scene(20, (range(20), (60, 40)))[:, ::-1, ::-1]])
    undisturbed = Blobs()
    assert len(segment(video, undisturbed, out=tmp_path / "fresh").objects) == 3

    calls, written, write = [], [], staging.write_mask

    def write_some(path, *arguments, **options):
        written.append(path)
        if len(written) % 17 == 0:
            raise KeyboardInterrupt
        write(path, *arguments, **options)

    monkeypatch.setattr(staging, "write_mask", write_some)
    for _ in range(40):
        recipe = Blobs(fuse=2)
        try:
            segment(video, recipe, out=tmp_path / "out")
            break
        except KeyboardInterrupt:
            pass
        finally:
            calls += recipe.calls
    assert calls == undisturbed.calls
    assert len(written) == 60 + 3
    assert results_in(tmp_path / "out") == results_in(tmp_path / "fresh")


def test_an_empty_clip_costs_no_mask_network_and_no_overlay(tmp_path):
    recipe = Blobs()
    assert not np.any(segment(scene(30), recipe, out=tmp_path).masks)
    assert set(recipe.calls) == {"detect"}
    assert not (tmp_path / "overlays").exists()


@pytest.mark.parametrize("start", [10, 11, 12])
def test_a_half_second_visit_is_found_wherever_the_samples_fall(tmp_path, start):
    visit = range(start, start + 5)
    path = save(tmp_path / "video.mp4", scene(30, (visit, (70, 50))))  # At 10 frames a second.
    (dog,) = segment(path).objects
    assert set(visit[1:-1]) <= set(dog.frames) <= set(range(start - 1, start + 6))


@pytest.mark.parametrize("gain", [0.4, 1.4])
def test_a_jump_in_exposure_is_no_cut(gain):
    video = scene(24, (range(24), (40, 40)))
    video[12:] = np.where(video[12:] == 255, 255, video[12:] * gain)
    (dog,) = segment(video).objects
    assert dog.frames.tolist() == [*range(24)]


def test_more_than_254_objects_have_ids_of_their_own():
    shot = scene(3, (range(3), (20, 10)), (range(3), (100, 80)))
    shot[2] = 0
    result = segment(np.concatenate([shot] * 130))
    assert np.unique(result.masks).tolist() == [*range(261)]


def test_too_many_objects_at_once_are_refused_before_any_tracking(monkeypatch):
    monkeypatch.setattr(last_stage, "MAX_AT_ONCE", 1)
    recipe, video = Blobs(), scene(8, (range(8), (40, 10)), (range(8), (90, 80)))
    with pytest.raises(KeyError, match="2 objects at once are above the limit of 1"):
        segment(video, recipe)
    assert "encode" not in recipe.calls
