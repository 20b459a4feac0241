"""What long and unedited footage asks of the recipe's own logic."""

import cv2
import numpy as np
import pytest

import jaxvos
from jaxvos import configs
from jaxvos.errors import UsageError
from jaxvos.evaluation import jaccard
from jaxvos.io.tracks import read_video
from jaxvos.recipes import registry
from jaxvos.recipes.default import Detections, tracking
from jaxvos.runner import staging
from jaxvos.vision.flow import dense_flow
from tests.fakes import results_in, save
from tests.recipes.default.blobs import GROUND, SMALL, Blobs, scene
from tests.recipes.default.tracklets import picture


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
    for _ in range(60):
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


@pytest.mark.parametrize(
    ("field", "value", "repeated"),
    [("paint.bias", "-7.9", set()), ("track.margin", "0.3", {"encode"})],
)
def test_a_changed_setting_repeats_only_the_steps_that_read_it(
    tmp_path, monkeypatch, field, value, repeated
):
    recipes = []
    monkeypatch.setattr(registry, "build", lambda c: recipes.append(Blobs(config=c)) or recipes[-1])
    video = scene(12, (range(12), (40, 40)))
    before, after = (
        np.asarray(jaxvos.segment(video, config=config, out=tmp_path)["video"].masks)
        for config in (configs.load("default", SMALL | more) for more in ({}, {field: value}))
    )
    assert {"detect", "encode"} <= set(recipes[0].calls)
    assert set(recipes[1].calls) == repeated
    assert (before != after).any()


def test_an_empty_view_is_searched_once_and_has_no_overlay(tmp_path):
    recipe = Blobs()
    assert not np.any(segment(scene(300), recipe, out=tmp_path).masks)
    assert recipe.calls.count("encode") == 1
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
    monkeypatch.setattr(tracking, "MAX_AT_ONCE", 1)
    recipe, video = Blobs(), scene(8, (range(8), (40, 10)), (range(8), (90, 80)))
    with pytest.raises(KeyError, match="2 objects at once are above the limit of 1"):
        segment(video, recipe)
    assert "encode" not in recipe.calls


def test_a_flow_of_ones_own_serves_both_stages():
    shapes = set()

    def flow(source, target):
        shapes.add(source.shape)
        return dense_flow(source, target)

    video = scene(12, (range(12), (40, 40)))
    np.testing.assert_array_equal(segment(video, Blobs(flow=flow)).masks, segment(video).masks)
    assert shapes == {(64, 96), (64, 64)}


class Blind(Blobs):
    looks_like = "paraglider"

    def _find(self, image):
        return Detections.of(image, [], [], [])


def chequered(frames, step):
    """A patch that the flow can follow, which crosses a still ground."""
    video = np.stack([GROUND] * frames)
    patch = 205 + 50 * (cv2.resize(GROUND[:10, :10, :1] % 2, (36, 36))[..., None])
    for t in range(frames):
        video[t, 46:82, 10 + step * t : 46 + step * t] = patch
    return video


def test_what_moves_and_has_no_class_is_found_and_named():
    video = chequered(36, 3)
    result = segment(video, Blind())
    assert result.contents == "paraglider"
    assert jaccard(np.asarray(result.masks)[18] > 0, video[18, ..., 0] > 200) > 0.7
    assert segment(video, Blind(), classes="paraglider").contents == "paraglider"
    assert segment(video, Blind(), classes="dog").contents == "nothing"


def unnamed():
    return configs.load("default", SMALL | {"name.views": "0"})


def test_without_the_vocabulary_what_moves_is_an_object_and_detections_keep_their_names():
    blind, sighted = Blind(config=unnamed()), Blobs(config=unnamed())
    assert segment(chequered(36, 3), blind).contents == "object"
    assert segment(chequered(36, 3), sighted).contents == "dog"
    assert "describe" not in blind.calls + sighted.calls


def test_motion_adds_nothing_to_a_subject_nor_to_a_still_or_panned_scene():
    assert segment(chequered(36, 3)).contents == "dog"
    still = chequered(36, 0)
    panned = np.stack([np.roll(frame, 3 * t, 1) for t, frame in enumerate(still)])
    for video in still, panned:
        assert segment(video, Blind(config=unnamed())).contents == "nothing"


def test_a_still_thing_that_the_detector_has_no_class_for_is_found_by_a_search():
    video = chequered(12, 0)
    result = segment(video, Blind())
    assert result.contents == "paraglider"
    assert jaccard(np.asarray(result.masks)[6] > 0, video[6, ..., 0] > 200) > 0.7


def test_a_speck_that_runs_about_is_found_and_its_dish_is_not():
    class Arena(Blobs):
        def _find(self, image):
            return Detections.of(image, [[20, 10, 170, 120]], ["bowl"], [0.99])

        def embed_crops(self, crops):
            is_speck = (crops[..., 0] > 200).mean((1, 2)) > 0.2
            return np.array([picture({"spider" if s else "bowl": 1.0}) for s in is_speck])

    video = np.stack([GROUND] * 48)
    for t, frame in enumerate(video):
        frame[60:68, 40 + t : 48 + t] = 255
    assert segment(video, Arena()).contents == "spider"


def test_a_kind_is_stored_and_read_back(tmp_path):
    class Herons(Blobs):
        name, looks_like = "bird", "heron"

    (found,) = segment(scene(8, (range(8), (40, 40))), Herons(), out=tmp_path).objects
    (stored,) = read_video(tmp_path, "video", edited=False).objects
    assert (found.class_name, found.kind) == (stored.class_name, stored.kind) == ("bird", "heron")


def test_a_tag_that_matches_nothing_is_reported_with_what_it_may_be_a_slip_for():
    videos = {"a": scene(4, (range(4), (40, 40))), "b": scene(4)}
    results = jaxvos.segment(videos, recipe=Blobs(), classes="dog,squirel,deer", progress=False)
    assert results.notices == [
        "Nothing was found for 'squirel', 'deer'",
        "Is 'squirel' a slip for 'squirrel'?",
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"classes": "x" * 201}, "over 200 characters"),
        ({"classes": [f"part {n}" for n in range(2001)]}, "2,001 different tags"),
        ({"keep": "common"}, "needs at least two"),
        ({"keep": "common", "recipe": None, "config": "fst"}, "default and quality can"),
    ],
)
def test_what_cannot_be_asked_is_refused_before_any_work(options, message):
    recipe = Blobs()
    with pytest.raises(UsageError, match=message):
        jaxvos.segment(scene(4), **{"recipe": recipe} | options)
    assert not recipe.calls


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([[0, 0, 4, 4]], ["dog", "cat"], [1, 1]), "2 names need"),
        (([[4, 0, 2, 4]], ["dog"], [1]), "x0, y0, x1, y1"),
        (([[0, 0, 4, 4]], ["dog"], [80]), "scores in"),
        (([[0, 0, 4, 4]], [3], [1]), "a word or a phrase"),
    ],
)
def test_wrong_detections_are_explained(arguments, message):
    with pytest.raises(UsageError, match=message):
        Detections.of(GROUND, *arguments)


def test_features_of_ones_own_reach_the_tracklets():
    class Described(Blobs):
        def _find(self, image):
            return Detections.of(image, [[40, 40, 72, 72]], ["dog"], [0.9], features=[[3, 4]])

    (tracklet,), _ = Described().discover(jaxvos.open_clip(scene(8)), ())
    np.testing.assert_allclose(tracklet.feature, [0.6, 0.8], atol=1e-3)


class Bolts(Blobs):
    name, looks_like = "Hex_bolt", "bolt"


def test_a_detector_may_give_any_name_and_tags_ask_for_it():
    video = scene(8, (range(8), (40, 40)))
    assert segment(video, Bolts()).contents == "hex bolt"
    assert segment(video, Bolts(), classes="hex bolt").contents == "hex bolt"
    for other in "nut", "goat", "dog":
        assert segment(video, Bolts(), classes=other).contents == "nothing"
    assert segment(video, classes="nut").contents == "nothing"


def test_a_tracklet_keeps_the_appearance_that_tells_it_from_another():
    video = scene(8, (range(8), (20, 10)), (range(8), (100, 80)))
    video[:, 64:, :, 2] = 0
    found = [Blobs().discover(jaxvos.open_clip(v), ())[0] for v in (video[:4], video[4:])]
    early, late = (np.stack([t.appearance for t in tracklets]) for tracklets in found)
    np.testing.assert_allclose(early @ late.T, np.eye(2), atol=0.01)


@pytest.mark.parametrize("shown", [[3], [1, 2], [1, 4]])
def test_a_photograph_that_differs_is_examined_though_the_folder_has_no_times(tmp_path, shown):
    photographs = scene(7, *(([t], (20 * t, 40)) for t in shown))
    for t, image in enumerate(photographs):
        cv2.imwrite(str(tmp_path / f"{t}.png"), image)
    (result,) = jaxvos.segment(tmp_path, recipe=Blobs(), progress=False).values()
    for mask, image in zip(result.masks, photographs, strict=True):
        assert jaccard(mask > 0, image[..., 0] > 200) > 0.85


def test_frames_that_the_flow_explains_cost_no_further_detections():
    recipe = Blobs()
    segment(chequered(25, 1), recipe)
    assert recipe.calls.count("detect") <= 5
