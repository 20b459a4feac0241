"""Motion boundaries and inside-outside maps, against loops over pixels."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxvos.ops.motion import inside_votes, motion_boundaries


def rated(flow):
    h, w = flow.shape[:2]
    speed = 1 - np.exp(-0.7 * np.sqrt(np.square(np.gradient(flow, axis=(0, 1))).sum((0, 3))))
    heading, rating = np.arctan2(flow[..., 1], flow[..., 0]), np.zeros((h, w))
    for y, x in np.ndindex(h, w):
        near = [(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)]
        turns = [abs(heading[v, u] - heading[y, x]) for v, u in near if 0 <= v < h and 0 <= u < w]
        angle = max(min(turn, 2 * np.pi - turn) for turn in turns)
        if speed[y, x] > 0.25:
            rating[y, x] = speed[y, x] * (1 if speed[y, x] > 0.6 else 1 - np.exp(-(angle**2)))
    return rating


def walked(boundaries):
    h, w = boundaries.shape
    votes = np.zeros((h, w), int)
    for (y, x), (dy, dx) in itertools.product(np.ndindex(h, w), np.ndindex(3, 3)):
        steps = ((y + k * (dy - 1), x + k * (dx - 1)) for k in range(max(h, w)))
        ray = [int(boundaries[v, u]) for v, u in steps if 0 <= v < h and 0 <= u < w]
        votes[y, x] += (np.diff(ray) == 1).sum() % 2
    return votes


def test_boundaries_match_a_loop_under_jit_and_vmap():
    flows = np.random.default_rng(0).normal(0.3, 0.7, (3, 9, 11, 2))
    expected = np.stack([rated(flow) for flow in flows])
    assert np.histogram(expected, [0, 1e-9, 0.6, 1])[0].all()
    assert_allclose(jax.jit(jax.vmap(motion_boundaries))(flows), expected, atol=1e-5)


def test_a_still_or_unknown_neighbour_makes_no_angle():
    flow = np.array([[[0, 0], [0, 0], [-1, -1], [-1, -1], [np.nan, 0], [-1, -1]]])
    assert_array_equal(motion_boundaries(flow), 0)


@pytest.mark.parametrize("shape", [(1, 1), (1, 8), (7, 1), (9, 14), (13, 6)])
def test_votes_match_walking_the_rays_under_jit_and_vmap(shape):
    maps = np.random.default_rng(0).random((3, *shape)) < 0.3
    assert_array_equal(jax.jit(jax.vmap(inside_votes))(maps), [walked(m) for m in maps])


def test_a_moving_disc_is_inside_despite_a_gap_in_its_boundary():
    y, x = np.mgrid[:60, :80]
    radius = np.hypot(x - 45, y - 28)
    flow = np.where(radius[..., None] < 18, [5.0, 1.0], [-1.0, 0.0])
    boundaries = np.array(motion_boundaries(flow) > 0.5)
    boundaries[25:31, 58:] = False
    inside = np.asarray(inside_votes(boundaries) >= 5)
    assert inside[radius < 14].all()
    assert not inside[radius > 21].any()
