import functools

import cv2
import numpy as np
import pytest
import skimage.data

from jaxvos import configs
from jaxvos.vision.flow import dense_flow
from jaxvos.vision.frames import with_flow, with_neighbours

CAT, CUP = (cv2.resize(p, (480, 320)) for p in (skimage.data.chelsea(), skimage.data.coffee()))
VIDEO = [CAT, np.roll(CAT, 8, 1), np.roll(CAT, 16, 1), CUP, CAT, np.roll(CAT, 8, 1)]


def starts(frames):
    return [frame.number for frame in frames if frame.flow is None]


@pytest.mark.parametrize(("forward", "step"), [(False, -4), (True, 4)])
def test_the_flow_has_its_direction_and_the_working_size(forward, step):
    first, second = with_flow([3, 4], VIDEO[:2], (240, 160), cut_match=0.4, forward=forward)
    assert first.flow is None
    assert second.image is VIDEO[1]
    np.testing.assert_allclose(np.median(second.flow, (0, 1)), [step, 0], atol=0.2)
    assert np.median(second.error) <= 1


def test_a_gap_starts_a_shot_in_either_direction():
    assert starts(with_flow([9, 8, 6, 5], [CAT] * 4, (96, 64), cut_match=0.4)) == [9, 6]


def test_the_papers_default_settings_tell_a_cut_from_a_pan():
    tsai, wang, fst = map(configs.load, ("tsai2016", "wang2017", "fst"))
    cases = [
        ((320, 320), tsai.track.cut_match, {"forward": True, "interpolation": cv2.INTER_LINEAR}),
        ((320, 320), wang.cut_match, {}),
    ]
    for graph in wang.spacetime, fst.spacetime:
        flow = functools.partial(dense_flow, **graph.flow)
        cases.append(((428, 285), graph.cut_match, {"forward": True, "flow": flow}))
    for size, cut_match, options in cases:
        assert starts(with_flow(range(6), VIDEO, size, cut_match=cut_match, **options)) == [0, 3, 4]


def test_neighbours_are_of_the_same_shot():
    triples = with_neighbours(with_flow(range(6), VIDEO, (240, 160), cut_match=0.4))
    numbers = ["".join(str(frame.number) for frame in triple) for triple in triples]
    assert numbers == ["001", "012", "122", "333", "445", "455"]
