from unittest import mock

import cv2
import numpy as np
import pytest

from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo, write_mask
from tools import benchmark_tracker


def clip(truth, lefts):
    """A 20×20 patch of noise at each left edge, or none."""
    patch = np.random.default_rng(0).integers(100, 256, (20, 20, 3))
    frames = np.zeros((len(lefts), 64, 96, 3), np.uint8)
    for i, left in enumerate(lefts):
        if left is not None:
            frames[i, 20:40, left : left + 20] = patch
        write_mask(truth / f"a/{i}.png", frames[i, ..., 0] > 0, objects=1)
    return ArrayVideo(frames, "a")


def test_scores_the_later_frames_that_show_the_object(tmp_path, monkeypatch):
    def still(frames, box):
        return (box for _ in list(frames)[1:])

    monkeypatch.setitem(benchmark_tracker.TRACKERS, "still", still)
    results = benchmark_tracker.score([clip(tmp_path, [30, 35, None, 40])], tmp_path, ["still"])
    assert results["still"]["iou"] == pytest.approx((15 / 25 + 10 / 30) / 2)


def test_speaks_opencvs_boxes_and_colours(monkeypatch):
    tracker = mock.Mock(**{"update.side_effect": [(True, (2, 3, 4, 5)), (False, (0, 0, 0, 0))]})
    monkeypatch.setattr(cv2, "TrackerMIL", mock.Mock(create=lambda: tracker))
    frames = iter(np.tile(np.uint8([1, 2, 3]), (3, 9, 9, 1)))
    boxes = list(benchmark_tracker.TRACKERS["mil"](frames, np.array([1.0, 2, 5, 8])))
    np.testing.assert_array_equal(boxes, [[2, 3, 6, 8]] * 2)
    image, box = tracker.init.call_args.args
    assert (image[0, 0].tolist(), box) == ([3, 2, 1], (1, 2, 4, 6))


def test_refuses_a_clip_without_a_first_box(tmp_path):
    with pytest.raises(UsageError, match="with the object on the first"):
        benchmark_tracker.score([clip(tmp_path, [None, 30])], tmp_path, ["mil"])
