import numpy as np
import pytest
from numpy.testing import assert_allclose

from jaxvos import ops

VALID = np.array([True, False, True, True, False, True, True])


def padded(x):
    x = x.copy()
    x[~VALID] = np.nan
    return x


@pytest.mark.parametrize("shape", [(7,), (7, 3, 4)])
def test_pool_masks_is_a_weighted_average(shape):
    rng = np.random.default_rng(0)
    masks, weights = rng.random((7, 3, 4)), rng.random(shape)
    pooled = ops.pool_masks(padded(masks), padded(weights), valid=VALID)
    assert_allclose(pooled, np.average(masks[VALID], 0, weights[VALID]), 1e-5)


@pytest.mark.parametrize("shape", [(0,), (0, 3, 4)])
def test_no_masks_pool_to_zero(shape):
    assert_allclose(ops.pool_masks(np.zeros((0, 3, 4)), np.zeros(shape)), np.zeros((3, 4)))


@pytest.mark.parametrize("soft", [False, True])
def test_pool_features_averages_inside_each_mask(soft):
    rng = np.random.default_rng(1)
    masks, features = rng.random((7, 3, 4)), rng.random((3, 4, 2))
    masks = masks if soft else masks > 0.5
    expected = [np.average(features.reshape(-1, 2), 0, mask.ravel()) for mask in masks]
    assert_allclose(
        ops.pool_features(masks, features, valid=VALID), expected * VALID[:, None], 1e-5
    )


def test_tracklet_features_average_unit_vectors():
    features = np.random.default_rng(2).normal(size=(7, 3))
    expected = np.mean([f / np.linalg.norm(f) for f in features[VALID]], 0)
    assert_allclose(ops.tracklet_features(padded(features), valid=VALID), expected, 1e-5)
