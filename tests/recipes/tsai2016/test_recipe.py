"""The whole recipe on drawn clips, with the real VGG-16 and an "FCN" that knows two colours."""

from unittest import mock

import cv2
import jax.numpy as jnp
import numpy as np
import pytest
import skimage.data
from flax import nnx
from ml_collections import FrozenConfigDict

import jaxvos
from jaxvos import names
from jaxvos.configs.tsai2016 import get_config
from jaxvos.errors import UsageError
from jaxvos.evaluation.metrics import jaccard
from jaxvos.io import ArrayVideo
from jaxvos.models import fcn
from jaxvos.recipes.tsai2016 import Tsai2016, segmenters, tracking
from jaxvos.runner.frames import Frames
from jaxvos.runner.store import WorkStore
from jaxvos.vision.masks import SoftMask
from tools import experiments

CLASSES = ("background", "airplane", "Red ball")
SMALL = {
    "precision": "float32",
    "colour_bins": 4,
    "segments.side": 64,
    "segments.stride": 12,
    "track.side": 64,
    "track.grid": 96,
    "track.cut_match": 0.4,  # Chance matches are higher on so small a grid.
    "appearance.superpixels": 256,
}


class ByColour(nnx.Module):
    def __call__(self, images):
        red, green, blue = jnp.unstack(images, axis=-1)
        return 30 * jnp.stack([jnp.full_like(red, 0.25), blue - green, red - green], -1)


def make(**changes):
    config = get_config()
    config.update_from_flattened_dict(SMALL | changes)
    return Tsai2016(FrozenConfigDict(config))


@pytest.fixture
def with_fcn(monkeypatch, tmp_path):
    (tmp_path / "weights").touch()
    monkeypatch.setattr(fcn, "read_classes", lambda path: CLASSES)
    monkeypatch.setattr(fcn, "load", lambda path, dtype: fcn.Segmenter(ByColour(), CLASSES, 128))
    return lambda **changes: make(**{"segments.fcn": str(tmp_path / "weights")} | changes)


def drawn(*balls, frames=10):
    """Textured balls, each (row, colour), roll over a still texture. Gives frames and true ids."""
    rng = np.random.default_rng(0)
    ground, skin = (cv2.blur(rng.uniform(-90, 90, (96, 128)), (3, 3))[..., None] for _ in "ab")
    video = np.tile(ground + np.array([100, 120, 100]), (frames, 1, 1, 1))
    truth, (y, x) = np.zeros((frames, 96, 128), int), np.mgrid[:96, :128]
    for t in range(frames):
        for label, (row, colour) in enumerate(balls, 1):
            inside = np.hypot(x - 30 - 4 * t, y - row) < 16
            video[t][inside] = (np.roll(skin, 4 * t, 1) + colour)[inside]
            truth[t][inside] = label
    return video.clip(0, 255).astype(np.uint8), truth


RED, BLUE = (25, (200, 60, 60)), (70, (60, 60, 200))


def run(recipe, videos, **options):
    return jaxvos.segment(videos, recipe=recipe, progress=False, **options)


def worst_overlap(result, truth):
    return min(jaccard(m > 0, t) for m, t in zip(result.masks, truth, strict=True))


def test_tracks_from_one_segmented_frame_and_survives_odd_videos(with_fcn):
    video, truth = drawn(RED, BLUE)
    videos = {"both": video, "tagged": video, "one": video[:1], "empty": drawn()[0]}
    results = run(with_fcn(), videos, tags={"tagged": "aeroplane"})
    assert not results.failures
    assert sorted(o.class_name for o in results["both"].objects) == ["Red ball", "airplane"]
    assert [o.class_name for o in results["tagged"].objects] == ["airplane"]
    assert worst_overlap(results["both"], truth > 0) > 0.85
    assert worst_overlap(results["tagged"], truth == 2) > 0.85
    assert worst_overlap(results["one"], truth[:1] > 0) > 0.85
    assert not results["empty"].objects
    assert worst_overlap(results["empty"], truth < 0) == 1


@pytest.mark.parametrize(
    "changes",
    [{"tracking": False}, {"crf.solver": "mean_field"}, {"segments.stride": 3, "seed": 1}],
    ids=str,
)
def test_variants(with_fcn, changes):
    video, truth = drawn(RED)
    result = run(with_fcn(**changes), video)["video"]
    assert len(result.objects) == 1
    assert worst_overlap(result, truth > 0) > 0.85


def test_the_published_config_runs_and_each_direction_is_an_object(with_fcn, tmp_path):
    config = experiments.load("tsai2016_published", {"segments.fcn": str(tmp_path / "weights")})
    sizes = {name: SMALL[name] for name in SMALL.keys() - {"segments.stride", "track.cut_match"}}
    config.update_from_flattened_dict(sizes | {"track.smallest": 0.6})
    video, truth = drawn(RED, frames=5)
    result = run(Tsai2016(config), video)["video"]
    assert [o.class_name for o in result.objects] == ["Red ball"] * 2
    assert worst_overlap(result, truth > 0) > 0.85


def test_another_clusters_start_on_the_same_thing_takes_over():
    video, truth = drawn(RED, frames=5)
    config = make()._config
    starts = [SoftMask.of_coverage(t[:, :96] > 0, np.array([0, 0, 96, 96])) for t in truth]
    clusters = [("ball", {0: starts[0]}), ("ball", {2: starts[2]}), ("cup", {1: starts[1]})]
    tracks = tracking.track_clusters(Frames(ArrayVideo(video)), range(5), clusters, False, config)
    assert list(map(list, tracks)) == [[0, 1, 2], [2, 3, 4], [1, 2, 3, 4]]
    assert tracks[0][0].mask is starts[0]


def test_a_track_ends_at_a_cut(with_fcn):
    video, _ = drawn(RED)
    video[5:] = video[5:, :, ::-1]
    video[5:] = np.roll(video[5:], -30, axis=2)
    masks = run(with_fcn(), video)["video"].masks
    assert [mask.any() for mask in masks] == [True] * 5 + [False] * 5


@pytest.mark.parametrize("cut", [1, 5])
def test_every_frame_beside_a_cut_is_masked_if_both_shots_have_a_start(with_fcn, cut):
    video, _ = drawn(RED, frames=6)
    video[cut:] = np.roll(video[cut:, :, ::-1], -30, axis=2)
    masks = run(with_fcn(**{"segments.stride": 5}), video, keep="all")["video"].masks
    assert [mask.any() for mask in masks] == [True] * 6


def test_later_settings_do_not_repeat_the_networks_work(with_fcn, monkeypatch, tmp_path):
    vgg = mock.Mock(wraps=tracking.extract)
    monkeypatch.setattr(tracking, "extract", vgg)

    def networks_run(**changes):
        recipe, video = with_fcn(**changes), ArrayVideo(drawn(RED, frames=2)[0])
        recipe.prepare()
        recipe._segmenter._run = segmenter = mock.Mock(wraps=recipe._segmenter._run)
        vgg.reset_mock()
        recipe.discover(Frames(video, steps=WorkStore(tmp_path)), [])
        return segmenter.called, vgg.called

    assert networks_run() == (True, True)
    assert networks_run(**{"select.threshold": 0.5}) == (False, False)
    assert networks_run(**{"track.reach": 5}) == (False, True)
    (tmp_path / "weights").write_text("trained further")
    assert networks_run() == (True, True)


def test_an_unconverged_cut_fails_the_video(with_fcn):
    results = run(with_fcn(**{"crf.max_rounds": 0}), drawn(RED)[0])
    assert "did not converge" in results.failures["video"]


def test_class_free_starts_from_the_parts_of_fsts_mask(monkeypatch):
    video, truth = drawn(RED, BLUE)
    monkeypatch.setattr(segmenters, "fst_masks", lambda clip, config: iter(truth > 0))
    recipe = make(class_free=True)
    # A vocabulary that takes a red crop for a tomato, and any other for a whale.
    red, other = (names.shipped()[names.prompt(name)] for name in ("tomato", "whale"))
    recipe._vocabulary = mock.Mock(
        embed_crops=lambda crops: np.array(
            [red if c[112, 112].argmax() == 0 else other for c in crops]
        )
    )
    result = run(recipe, video, keep="all")["video"]
    assert [o.class_name for o in result.objects] == ["object"] * 2
    assert {o.group for o in result.objects} == {"group 1", "group 2"}
    assert worst_overlap(result, truth > 0) > 0.85


def test_the_detector_and_sam_stand_in_for_the_fcn():
    recipe = make(**{"segments.detector.side": 256, "segments.detector.sizes": ((320, 224),)})
    photo = skimage.data.astronaut()[None, ::2, ::2].copy()
    result = run(recipe, photo, classes=["person"])["video"]
    assert [o.class_name for o in result.objects] == ["person"]
    face, suit, flag = (next(iter(result.masks))[p] for p in [(60, 110), (170, 90), (30, 15)])
    assert (face, suit, flag) == (1, 1, 0)


def test_the_record_names_the_source_of_segments(with_fcn):
    record = with_fcn().prepare()
    assert record["segments"] == "FCN-8s"
    assert "fcn8s" in record["weights"]


def test_tags(with_fcn):
    assert make().canonical("motorbike") == "motorcycle"
    assert with_fcn().canonical("red BALL") == "Red ball"
    with pytest.raises(UsageError, match="the FCN has no class 'dog'"):
        with_fcn().canonical("dog")
    with pytest.raises(UsageError, match="takes no tags"):
        make(class_free=True).canonical("dog")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"crf.solver": "icm"}, "crf.solver must be min_cut or mean_field"),
        ({"segments.stride": 0}, "stride must be positive"),
        ({"track.side": 66}, "positive multiple of 4"),
        ({"starts.bandwidth": 0.0}, "must be positive"),
        ({"segments.classes": "voc,dgo"}, "unknown class 'dgo'"),
        ({"class_free": True, "segments.classes": "dog"}, "class_free takes neither"),
    ],
)
def test_wrong_settings_are_refused(changes, message):
    with pytest.raises(UsageError, match=message):
        make(**changes)
