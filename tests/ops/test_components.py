import functools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from jaxvos.ops.components import connected_components, level_regions


@given(st.integers(0, 2**32 - 1), st.floats(0, 1))
def test_components_equal_scipys(seed, density):
    mask = np.random.default_rng(seed).random((23, 31)) < density
    np.testing.assert_array_equal(connected_components(mask), ndimage.label(mask)[0])


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (0, 4)])
def test_thin_masks(shape):
    mask = (np.arange(np.prod(shape)) % 3 != 1).reshape(shape)
    np.testing.assert_array_equal(connected_components(mask), ndimage.label(mask)[0])


@pytest.mark.parametrize("flip", [(), (0,), (1,), (0, 1)])
def test_a_serpentine_is_one_component(flip):
    mask = np.zeros((23, 31), bool)
    mask[:, ::2] = mask[0, 1::4] = mask[-1, 3::4] = True
    mask = np.flip(mask, flip)
    np.testing.assert_array_equal(connected_components(mask), mask)


def test_smooth_and_speckled_masks_in_one_batch():
    noise = np.random.default_rng(0).normal(size=(64, 97))
    masks = [ndimage.gaussian_filter(noise, blur) > 0 for blur in (0, 1, 3, 5, 7, 12)]
    masks.append(np.indices(noise.shape).sum(0) % 2 == 0)
    masks.append(np.indices(noise.shape)[1] % 2 == 0)
    expected = [ndimage.label(mask)[0] for mask in masks]
    np.testing.assert_array_equal([connected_components(mask) for mask in masks], expected)
    np.testing.assert_array_equal(jax.vmap(connected_components)(np.array(masks)), expected)


def test_components_under_vmap_with_padding():
    masks, valid = np.random.default_rng(0).random((2, 5, 12, 14)) < 0.75
    labels = jax.vmap(connected_components)(np.where(valid, masks, np.nan), valid=valid)
    np.testing.assert_array_equal(labels, [ndimage.label(mask)[0] for mask in masks & valid])


def test_level_regions_are_the_largest_components_with_their_means():
    rng = np.random.default_rng(1)
    maps = ndimage.gaussian_filter(rng.normal(size=(3, 23, 31)), (0, 1.5, 1.5)).astype(np.float32)
    valid = np.broadcast_to(np.arange(31) < 28, maps.shape)
    thresholds = np.array([-0.1, 0.1, 0.3, 9.0], np.float32)
    cut = functools.partial(level_regions, thresholds=thresholds, count=3)
    found = jax.vmap(cut)(np.where(valid, maps, np.nan), valid=valid)
    for i, level, slot in np.ndindex(3, 4, 3):
        labels, _ = ndimage.label((maps[i] > thresholds[level]) & valid[i])
        areas = np.bincount(labels.ravel(), minlength=4)[1:]
        mask = labels == 1 + np.argsort(-areas, kind="stable")[slot]
        np.testing.assert_array_equal(found.masks[i, level, slot], mask)
        assert found.areas[i, level, slot] == mask.sum()
        mean = maps[i][mask].mean() if mask.any() else 0
        assert found.confidence[i, level, slot] == pytest.approx(mean, abs=1e-6)
