import hypothesis
import jax
import numpy as np
from hypothesis import strategies as st

from jaxvos.ops.clustering import mean_shift


def climb(points, start, bandwidth):
    mode = start
    while True:
        moved = points[np.linalg.norm(points - mode, axis=1) <= bandwidth].mean(0)
        if np.array_equal(moved, mode):
            return mode
        mode = moved


@hypothesis.given(st.integers(0, 10**6), st.floats(0.3, 2.0))
def test_modes_match_one_climb_at_a_time_and_padding_is_ignored(seed, bandwidth):
    rng = np.random.default_rng(seed)
    points, valid = rng.normal(size=(32, 3)) + 50, rng.random(32) < 0.8
    found = mean_shift(np.where(valid[:, None], points, np.nan), bandwidth, valid=valid)
    modes = np.array([climb(points[valid], start, bandwidth) for start in points[valid]])
    labels = np.asarray(found.labels)
    assert found.converged
    np.testing.assert_allclose(found.modes[valid], modes, atol=1e-4)
    assert (labels[~valid] == -1).all()
    assert set(labels[valid]) == set(range(labels.max() + 1))
    gaps = np.linalg.norm(modes[:, None] - modes, axis=-1)
    together = labels[valid, None] == labels[valid]
    assert together[gaps < 1e-9].all()
    assert (gaps[together] <= 2 * bandwidth).all()


def test_recovers_blobs_densest_first_under_vmap():
    rng = np.random.default_rng(0)
    truth = rng.permuted(np.tile(np.repeat([0, 1, 2], [16, 10, 6]), (2, 1)), axis=1)
    points = np.eye(3)[truth] + rng.normal(0, 0.03, (2, 32, 3))
    np.testing.assert_array_equal(jax.vmap(mean_shift, (0, None))(points, 0.3).labels, truth)


def test_degenerate_input():
    assert mean_shift(np.zeros((0, 3)), 0.1).labels.shape == (0,)
    assert (mean_shift(np.ones((32, 3)), 0.1).labels == 0).all()
    assert (mean_shift(np.ones((32, 3)), 0.1, valid=np.zeros(32, bool)).labels == -1).all()
    points = np.random.default_rng(0).normal(size=(32, 3))
    assert len(set(mean_shift(points, 1e-9).labels.tolist())) == 32


def test_reports_an_unfinished_climb():
    points = np.random.default_rng(0).normal(size=(32, 3))
    assert not mean_shift(points, 1.5, max_steps=1).converged
