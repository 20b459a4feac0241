"""Compressed masks, and what compares, describes and pastes them."""

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from jaxvos.vision.colour import colour_histogram
from jaxvos.vision.labels import paste_labels, resize_labels
from jaxvos.vision.masks import MAX_LOGIT, Compressed, SoftMask
from jaxvos.vision.merging import group, overlaps

SHAPES = arrays.array_shapes(min_dims=2, max_dims=3, min_side=0, max_side=9)


def rectangle(*window):
    return SoftMask.of_coverage(np.ones((64, 64)), np.array(window))


@given(arrays.arrays(st.sampled_from([bool, np.uint8, np.int8, np.uint16]), SHAPES))
def test_compression_loses_nothing(array):
    for each in array, array.T:
        assert_array_equal(Compressed.of(each).array(), each, strict=True)


def test_a_soft_mask_keeps_its_logits_to_half_a_step():
    logits, window = np.random.default_rng(0).normal(0, 6, (16, 16)), np.array([5, 7, 37, 23])
    kept = SoftMask.of(logits, window).logits(window, 16)
    assert_allclose(kept, logits.clip(-MAX_LOGIT, MAX_LOGIT), atol=MAX_LOGIT / 253)


def test_a_soft_mask_has_its_place_in_the_frame():
    mask = SoftMask.of_coverage(
        np.pad(np.ones((8, 4)), [(4, 4), (2, 10)]), np.array([8, 0, 40, 16])
    )
    assert (mask.box.tolist(), mask.area) == ([12, 4, 20, 12], 64)
    expected = np.pad(np.ones((8, 8), bool), [(4, 52), (12, 44)])
    assert_array_equal(mask.coverage(np.array([0, 0, 64, 64]), 64) > 0.5, expected)


def test_overlaps_are_shares_of_area_on_the_frames_that_both_have():
    wide, half, far = rectangle(0, 0, 40, 20), rectangle(20, 0, 40, 20), rectangle(90, 0, 99, 9)
    found = overlaps([{0: wide, 1: wide, 2: wide}, {1: half, 2: far}, {3: wide}])
    assert {pair: list(frames) for pair, frames in found.items()} == {(0, 1): [1, 2]}
    assert_allclose(list(found[0, 1].values()), [[0.5, 1], [0, 0]], atol=0.02)


def test_a_track_that_matches_two_objects_joins_the_first_only():
    same = {(0, 1): False, (0, 2): True, (1, 2): True, (1, 3): True}
    assert group(range(5), same) == {0: 0, 1: 1, 2: 0, 3: 1, 4: 4}


def test_a_histogram_is_numpys_of_the_masked_pixels():
    rng = np.random.default_rng(0)
    image, mask = rng.integers(0, 256, (30, 40, 3), np.uint8), rng.random((16, 16)) < 0.4
    counts, _ = np.histogramdd(image[4:20, 9:25][mask], 4, [(0, 256)] * 3)
    found = colour_histogram(image, np.array([9, 4, 25, 20]), mask, bins=4)
    assert_allclose(found, counts.ravel() / mask.sum(), atol=1e-6)


def test_pasted_labels_are_the_argmax_and_the_background_keeps_what_was_there():
    scores, labels = np.random.default_rng(0).random((3, 4, 5)), np.full((12, 16), 9)
    best = ndimage.zoom(scores, (1, 2, 2), order=1, mode="nearest", grid_mode=True).argmax(0)
    paste_labels(labels, np.array([3, 1, 13, 9]), zip([0, 5, 7], scores, strict=True))
    assert_array_equal(
        labels, np.pad(np.choose(best, [9, 5, 7]), [(1, 3), (3, 3)], constant_values=9)
    )


@pytest.mark.parametrize("label", [1, 300])
def test_an_enlarged_outline_is_nearer_the_truth_than_blocks_are(label):
    disc = np.hypot(*np.mgrid[-64:64, -64:64] + 0.5) < 43
    small = (cv2.resize(np.float32(disc), (16, 16), interpolation=cv2.INTER_AREA) > 0.5) * label
    smooth, blocks = resize_labels(small, (128, 128)), small.repeat(8, 0).repeat(8, 1)
    assert (smooth != disc * label).sum() < (blocks != disc * label).sum()
