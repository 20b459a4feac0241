import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose
from scipy import ndimage

from jaxvos import ops

VALID = np.array([True, False, True, True])


@given(values=arrays(np.float32, (2, 3), elements=st.integers(-5, 5)), valid=arrays(bool, (2, 3)))
def test_min_max_scale(values, valid):
    expected, real = np.zeros((2, 3)), values[valid]
    if real.size:
        expected[valid] = (real - real.min()) / np.ptp(real) if np.ptp(real) else 1
    assert_allclose(ops.min_max_scale(np.where(valid, values, np.nan), valid=valid), expected, 1e-6)


def test_min_max_scale_does_not_magnify_rounding():
    assert_allclose(ops.min_max_scale(np.float32([1, 1 + 2e-7])), 1)
    assert_allclose(ops.min_max_scale(np.float32([1e-9, 2e-9])), [0, 1])
    assert ops.min_max_scale(np.zeros(0)).shape == (0,)


def test_proposal_scores_follow_wang():
    rng = np.random.default_rng(0)
    masks, motion = rng.random((4, 6, 7)) < 0.5, rng.random((6, 7)) < 0.5
    appearance, confidence = np.where(VALID, rng.random((2, 4)), np.nan)
    cue = np.array([motion[m].mean() * motion[m].sum() for m in masks]) * VALID
    total = appearance / np.nanmax(appearance) + cue / cue.max()
    assert_allclose(ops.mask_motion_score(masks, motion, valid=VALID), cue, 1e-5)
    scores = ops.proposal_scores(appearance, cue, valid=VALID)
    expected = np.nan_to_num(total / np.nanmax(total) * confidence)
    assert_allclose(ops.rescore(scores, confidence, valid=VALID), expected, 1e-5)


def test_appearance_ranks_proposals_when_nothing_moves():
    assert_allclose(ops.proposal_scores(np.array([0.2, 0.4]), np.zeros(2)), [0.5, 1])


def test_objectness_averages_over_all_pixels():
    masks, probability = np.random.default_rng(1).random((2, 4, 6, 7))
    expected = probability[VALID][masks[VALID] > 0.5].mean()
    assert_allclose(ops.objectness(masks > 0.5, probability, valid=VALID), expected, 1e-5)


@pytest.mark.parametrize("radius", [1, 10])
def test_boundary_motion_matches_morphology(radius):
    flow = np.random.default_rng(2).normal(size=(4, 40, 50, 2))
    masks = np.zeros((4, 40, 50), bool)
    masks[0, :30, :35] = masks[1, 5:9] = masks[2, 20:23, 30:34] = True
    square, means = np.ones((2 * radius + 1,) * 2), []
    for t in (0, 2):
        core = ndimage.binary_erosion(masks[t], square, border_value=1)
        band = ndimage.binary_dilation(masks[t], square) & ~core
        means.append(np.sqrt(np.square(np.gradient(flow[t], axis=(0, 1))).sum((0, 3)))[band].mean())
    result = ops.boundary_motion(masks, flow, radius=radius, valid=VALID)
    assert_allclose(result, np.mean(means), 1e-5)


@given(ious=arrays(float, 6, elements=st.floats(0, 1)), valid=arrays(bool, 6))
def test_shape_consistency(ious, valid):
    expected = 1 - ious[valid].var() if valid.any() else 1
    result = ops.shape_consistency(np.where(valid, ious, np.nan), valid=valid)
    assert_allclose(result, expected, 1e-5)
