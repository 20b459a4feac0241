import numpy as np
import pytest

from jaxvos.io import ArrayVideo
from jaxvos.recipes.wang2017.keyframes import Sample, agreement, bisect, sample_frames, spans
from jaxvos.runner.frames import Frames
from jaxvos.vision.frames import Frame


def numbers(found):
    return [[sample.frame.number for sample in span] for span in found]


@pytest.mark.parametrize(
    ("times", "interval", "expected"),
    [
        ([0.0], 0.2, [0]),
        ([0.0, 0.04], 0.2, [0, 1]),
        (np.arange(11) / 25, 0.2, [0, 5, 10]),
        (np.arange(4), 0.2, [0, 1, 2, 3]),
        (np.arange(4) / 25, 0.0, [0, 1, 2, 3]),
        (np.arange(4) / 25, 1e-320, [0, 1, 2, 3]),
    ],
)
def test_keyframes_include_both_ends(times, interval, expected):
    assert sorted(sample_frames(np.array(times), interval)) == expected


def test_the_motion_map_ignores_a_pan_and_the_flow_adds_it_up(scene, settings):
    frames, labels = (
        np.stack([np.roll(image, 2 * t, 0) for t, image in enumerate(each[:4])]) for each in scene
    )
    config = settings({"interval": 0.06})
    (first,), (second, third) = found = list(spans(Frames(ArrayVideo(frames, "pan")), -1, config))
    assert numbers(found) == [[0], [2, 3]]
    for sample in first, second, third:
        motion, inside = sample.motion(config), labels[sample.frame.number] > 0
        np.testing.assert_array_equal(sample.frame.image, frames[sample.frame.number])
        assert motion[inside].mean() > 4 * motion[~inside].mean()
    steps = np.median([second.flow, third.flow], (1, 2))
    np.testing.assert_allclose(steps, [[0, -4], [0, -2]], atol=0.5)


def test_shots_start_and_end_on_keyframes_and_a_cut_is_no_motion(cut_scene, settings):
    clip = Frames(ArrayVideo(cut_scene[0][[0, 0, 0, 9, 9, 9, 0]], "stills"))
    config = settings({"interval": 10.0})
    found = list(spans(clip, -1, config))
    assert numbers(found) == [[0], [2], [3], [5], [6]]
    assert [sample.flow is None for (sample,) in found] == [True, False, True, False, True]
    assert not np.any([sample.motion(config) for (sample,) in found])


def test_spans_hold_a_stride_and_resume_at_the_end_of_one(scene, settings):
    clip, config = Frames(ArrayVideo(scene[0], "scene")), settings({"interval": 0.0})
    assert numbers(spans(clip, -1, config)) == [[0], [1, 2, 3, 4], [5, 6, 7, 8], [9]]
    assert numbers(spans(clip, 4, config)) == [[5, 6, 7, 8], [9]]


@pytest.mark.parametrize(("change", "expected"), [(99, [8]), (1, [1, 2, 4, 8]), (6, [4, 5, 6, 8])])
def test_bisection_closes_in_on_a_change(change, expected):
    step = np.ones((32, 32, 2), np.float32)
    span = [Sample(Frame(n, *[None] * 4), None, step) for n in range(1, 9)]

    def agree(earlier, later, flow):
        assert flow[0, 0, 0] == later - earlier
        return not earlier < change <= later

    assert bisect(0, span, 8, lambda sample: sample.frame.number, agree) == expected


def test_maps_agree_as_far_as_the_flow_aligns_them():
    earlier, later = np.float32([[[0, 1, 1, 0, 0]], [[0, 0, 1, 0.5, 0]]])
    still = np.zeros((1, 5, 2), np.float32)
    assert agreement(earlier, later, still) == pytest.approx(1 / 2.5)
    assert agreement(earlier, later, still - [1, 0]) == pytest.approx(1.5 / 2)
    assert agreement(0 * earlier, 0 * later, still) == 1
