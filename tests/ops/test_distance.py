import jax
import numpy as np
import pytest
from scipy import ndimage

from jaxvos.ops.distance import dilation_radius, distance_transform, relative_depth


def random_masks(shape, shares=(0.002, 0.05, 0.5, 0.95)):
    rng = np.random.default_rng(0)
    masks = rng.random((len(shares), *shape)) < np.reshape(shares, (-1, 1, 1))
    masks[:, 0, 0], masks[:, -1, -1] = True, False
    return masks


@pytest.mark.parametrize("shape", [(1, 9), (13, 1), (37, 50)])
def test_distances_match_scipy_under_jit_and_vmap(shape):
    masks = random_masks(shape)
    expected = [ndimage.distance_transform_edt(~mask) for mask in masks]
    np.testing.assert_allclose(jax.jit(jax.vmap(distance_transform))(masks), expected, rtol=1e-6)


def test_radius_is_the_least_that_gives_the_area():
    distances = jax.vmap(distance_transform)(random_masks((37, 50)))
    kernel = jax.jit(jax.vmap(dilation_radius, (0, None)))
    for growth in (1.0, 2.0, 3.5, 400.0):
        for distance, radius in zip(np.array(distances), kernel(distances, growth), strict=True):
            wanted = min(int(np.ceil(growth * (distance == 0).sum())), distance.size)
            assert radius == np.sort(distance, None)[wanted - 1]


def test_depth_matches_scipy():
    masks = random_masks((37, 50))
    depths = [ndimage.distance_transform_edt(mask) for mask in masks]
    expected = [depth / depth.max() for depth in depths]
    np.testing.assert_allclose(jax.jit(jax.vmap(relative_depth))(masks), expected, rtol=1e-6)


def test_empty_and_full_masks():
    empty = np.zeros((3, 4), bool)
    assert np.isinf(distance_transform(empty)).all()
    assert dilation_radius(distance_transform(empty), 2.0) == 0
    assert (relative_depth(empty) == 0).all()
    assert (relative_depth(~empty) == 1).all()
