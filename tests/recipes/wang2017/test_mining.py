import numpy as np
import pytest

from jaxvos.io import ArrayVideo
from jaxvos.ops import box_iou
from jaxvos.ops.srdcf import SrdcfConfig, srdcf_init, srdcf_step
from jaxvos.recipes.wang2017.confidence import confidence_maps
from jaxvos.recipes.wang2017.mining import confidences, mine
from jaxvos.recipes.wang2017.regions import Region
from jaxvos.runner.frames import Frames

KEYFRAMES = [0, 3, 6, 9]
TIMES = np.arange(10) / 25


def run(frames, regions, config, cuts=()):
    pool = {t: [region for region in regions if region.frame == t] for t in KEYFRAMES}
    return mine(frames, TIMES, cuts, pool, np.random.default_rng(0), config.mining)


def outline(tracks):
    return sorted([(region.frame, region.confidence) for region in track] for track in tracks)


def square(frame, x, y, side, confidence):
    mask = np.zeros((96, 96), bool)
    mask[y : y + side, x : x + side] = True
    return Region.of(frame, mask, confidence)


def test_each_object_gets_one_track_and_a_weak_stray_is_dropped(scene, settings):
    frames, labels = scene
    red = [Region.of(t, labels[t] == 1, 1.0) for t in (0, 3, 9)]
    blue = [Region.of(t, labels[t] == 2, 0.9) for t in (3, 6, 9)]
    strays = [square(3, 70, 5, 16, 0.1), square(6, 5, 40, 14, 0.8)]
    tracks = run(frames, red + blue + strays, settings())
    assert outline(tracks) == outline([red, blue, strays[1:]])
    tracks = run(frames, red + blue + strays, settings({"mining.lone_confidence": 2.0}))
    assert outline(tracks) == outline([red, blue])


def test_a_tracker_retires_when_its_patience_ends(scene, settings):
    frames, labels = scene
    red = [Region.of(t, labels[t] == 1, 1.0) for t in (0, 9)]
    assert len(run(frames, red, settings())) == 1
    assert len(run(frames, red, settings({"mining.patience": 0.2}))) == 2


def test_trackers_stop_at_a_cut(scene, settings):
    frames, labels = scene
    red = [Region.of(t, labels[t] == 1, 1.0) for t in KEYFRAMES]
    assert outline(run(frames, red, settings(), cuts=[6])) == outline([red[:2], red[2:]])


def test_a_lucky_frame_does_not_devalue_a_long_track():
    levels = [[0.9], [0.2, 0.6, 0.4], [0.1, 0.1]]
    tracks = [[square(t, 0, 0, 9, c) for t, c in enumerate(track)] for track in levels]
    np.testing.assert_allclose(confidences(tracks, relative=True), [1, 1, 0.25])


def test_an_empty_pool_has_no_tracks(scene, settings):
    assert run(scene[0], [], settings()) == []


def test_one_pass_equals_the_papers_loop(scene, settings):
    frames, rng = scene[0], np.random.default_rng(3)
    regions = [
        square(t, x + rng.integers(-6, 7), y + rng.integers(-6, 7), 24, rng.random())
        for t in KEYFRAMES
        for x, y in [(8 + 3 * t, 12), (62 - 3 * t, 58)] * 3
    ]
    draw, pool, expected = np.random.default_rng(0), [], []
    for t in KEYFRAMES:
        pool += [regions[2 * t + i] for i in draw.permutation(6)]
    while pool:
        state = srdcf_init(frames[pool[0].frame], pool[0].box * 96, config=SrdcfConfig())
        boxes = {pool[0].frame: pool[0].box}
        for t in range(pool[0].frame + 1, 10):
            state = srdcf_step(state, frames[t], config=SrdcfConfig())
            boxes[t] = np.asarray(state.box) / 96
        met = [box_iou(r.box[None], boxes[r.frame][None]).item() >= 0.5 for r in pool]
        expected.append([region for region, hit in zip(pool, met, strict=True) if hit])
        pool = [region for region, hit in zip(pool, met, strict=True) if not hit]
    lasting = [track for track in expected if track[0].frame != track[-1].frame]
    assert 2 < len(lasting) < len(expected)
    found = run(frames, regions, settings({"mining.lone_confidence": 2.0}))
    assert outline(found) == outline(lasting)


@pytest.mark.parametrize(("seen", "shown"), [((0, 3, 6, 9), 10), ((0, 9), 10), ((0, 3), 4)])
def test_maps_follow_the_flow_and_bridge_gaps_within_a_track(scene, settings, seen, shown):
    frames, labels = scene
    track = [Region.of(t, labels[t] == 1, 0.3) for t in seen]
    clip = Frames(ArrayVideo(frames, "scene"))
    masks = np.array(list(confidence_maps(clip, KEYFRAMES, [track], settings()))) > 0.5
    assert len(masks) == 10
    for mask, truth in zip(masks[:shown], labels[:shown] == 1, strict=True):
        assert (mask & truth).sum() / (mask | truth).sum() > 0.75
    assert not masks[shown + 2 :].any()
