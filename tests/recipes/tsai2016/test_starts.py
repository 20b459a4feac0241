import jax
import numpy as np

from jaxvos.configs.tsai2016 import get_config
from jaxvos.recipes.tsai2016.objects import identify, join
from jaxvos.recipes.tsai2016.segments import Segment, VideoSegments
from jaxvos.recipes.tsai2016.starts import (
    choose_starts,
    colour_clusters,
    draw_starts,
    largest_clusters,
    regroup,
)
from jaxvos.recipes.tsai2016.tracking import Observation, frames_to_track
from jaxvos.vision.masks import SoftMask


def square(x):
    return SoftMask.of_coverage(np.ones((8, 8)), np.array([x, 0, x + 20, 20]))


def segment(frame, x=0, colour=0):
    return Segment(frame, square(x), np.eye(3, dtype=np.float32)[colour])


def paths(groups):
    return [[(s.frame, s.mask.window[0]) for s in group] for group in groups]


def test_the_smallest_clusters_are_noise():
    segments = [segment(f, colour=c) for f, c in enumerate([2, 0, 1, 0, 1, 0, 1, 0, 0, 0])]
    clusters = largest_clusters(colour_clusters(segments, 0.1), get_config().starts)
    assert [[s.frame for s in c] for c in clusters] == [[1, 3, 5, 7, 8, 9], [2, 4, 6]]


def test_starts_are_random_far_apart_and_leave_no_room():
    cluster = [segment(frame) for frame in range(100)]
    draws = [
        sorted(s.frame for s in draw_starts(jax.random.key(seed), cluster, 20))
        for seed in (0, 0, 1, 2)
    ]
    assert draws[0] == draws[1] != draws[2]
    for frames in draws:
        assert np.diff(frames).min() >= 20
        assert np.abs(np.arange(100)[:, None] - frames).min(1).max() < 20


def test_a_crowd_is_capped_but_a_latecomer_is_tracked():
    crowd = [segment(frame, x) for frame in (0, 5) for x in range(0, 400, 50)]
    classes = {"person": crowd, "dog": [segment(200)]}
    chosen = choose_starts(VideoSegments(range(0, 205, 5), classes, {}, 0), get_config())
    assert [name for name, _ in chosen] == ["person"] * 5 + ["dog"]


def test_look_alikes_are_split():
    left, right = ([segment(f, x + f) for f in range(0, 20, 5)] for x in (0, 100))
    mixed = [left[0], right[0], right[1], left[1], right[2], left[3], right[3]]
    assert paths(regroup([mixed], 5, 0.3)) == paths([left[:2] + left[3:], right])


def test_an_object_that_changes_colour_is_joined_and_a_stranger_is_not():
    sunlit, shaded = [segment(0, 0), segment(5, 4)], [segment(10, 8)]
    far, late = [segment(15, 90)], [segment(40, 8)]
    groups = regroup([sunlit, shaded, far, late], 5, 0.3)
    assert paths(groups) == paths([sunlit + shaded, far, late])


def test_a_segment_of_a_rare_colour_stays_with_its_object():
    segments = [segment(frame, colour=int(frame == 0)) for frame in range(0, 50, 5)]
    found = VideoSegments(range(0, 50, 5), {"dog": segments}, {}, 0)
    [(_, starts)] = choose_starts(found, get_config())
    assert sorted(start.frame for start in starts) == list(found.frames)


def test_directions_meet_between_near_starts_and_both_cross_a_longer_gap():
    config, order = get_config(), range(30)
    config.track.reach = 10
    forward, backward = (frames_to_track(o, [15, 0, 5], config) for o in (order, order[::-1]))
    assert forward == {0, 1, 2, *range(5, 26)}
    assert backward == {0, *range(3, 16)}


def test_each_frame_takes_the_mask_nearest_its_start():
    forward, backward = (
        {frame: Observation(square(x), age, None, None) for frame, age in ages.items()}
        for x, ages in [(0, {1: 0, 2: 1, 3: 2, 4: 0}), (9, {3: 1, 2: 2, 0: 1})]
    )
    joined = {frame: each.mask.window[0] for frame, each in join([forward, backward]).items()}
    assert joined == {0: 9, 1: 0, 2: 0, 3: 9, 4: 0}


def test_clusters_that_share_their_masks_and_class_are_one_object():
    masks = [{0: square(0)}, {0: square(50)}, {0: square(2)}, {0: square(0)}, {1: square(0)}]
    assert identify(["dog", "dog", "dog", "cat", "dog"], masks, 0.5) == [0, 1, 0, 3, 4]
