import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from jaxvos import ops

Y, X = np.mgrid[:9, :12].astype(np.float32)


@given(seed=st.integers(0, 999))
def test_warp_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    image, flow = rng.random((9, 12)), rng.normal(0, 3, (9, 12, 2))
    at = [Y + flow[..., 1], X + flow[..., 0]]
    warped = ops.warp(image, flow)
    expected = ndimage.map_coordinates(image, at, order=1, mode="nearest")
    assert_allclose(warped.values, expected, atol=1e-5)
    assert_array_equal(warped.inside, ndimage.map_coordinates(image, at, order=1, cval=-1) >= 0)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_warp_matches_opencv(channels):
    rng = np.random.default_rng(0)
    image = rng.integers(0, 256, (9, 12, channels), np.uint8)
    flow = np.float32(rng.integers(-99, 99, (9, 12, 2)) / 32)
    x, y = X + flow[..., 0], Y + flow[..., 1]
    expected = cv2.remap(np.float32(image), x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    assert_allclose(ops.warp(image, flow).values, np.atleast_3d(expected), atol=1e-3)


def test_unknown_flow_leaves_pixels_in_place():
    flow = np.zeros((1, 5, 2))
    flow[0, :, 0] = [np.nan, np.inf, 1, 1e20, -1]
    warped = ops.warp(np.arange(5)[None], flow, valid=np.array([[1, 1, 0, 1, 1]], bool))
    assert_array_equal(warped.values, [[0, 1, 2, 4, 3]])
    assert_array_equal(warped.inside, [[0, 0, 0, 0, 1]])


def test_confidence_falls_with_the_error():
    rng = np.random.default_rng(1)
    a, b = rng.integers(0, 256, (2, 9, 12, 3), np.uint8)
    valid = rng.random((9, 12)) < 0.7
    expected = np.exp(-np.abs(a.astype(float) - b).mean(2) / 40) * valid
    assert_allclose(ops.photometric_confidence(a, b, scale=40, valid=valid), expected, 1e-5)


def test_affine_flows_compose_like_their_maps():
    points = np.stack([X, Y], -1)

    def first(p):
        return p @ [[0.9, 0.1], [-0.2, 1.1]] + [1.33, -0.47]

    def second(p):
        return p @ [[1.1, 0.0], [0.1, 0.8]] + [-2.001, 0.7]

    def within(p):
        return ((p >= 0) & (p <= [11, 8])).all(-1)

    flow, inside = ops.compose_flows(first(points) - points, second(points) - points)
    end = second(first(points))
    assert_array_equal(inside, within(first(points)) & within(end))
    assert_allclose(flow[inside], (end - points)[np.asarray(inside)], atol=1e-5)
