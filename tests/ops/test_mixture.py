"""Gaussian mixtures, against expectation-maximisation in SciPy."""

import functools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from jaxvos.ops.mixture import fit_mixture, mixture_log_density

CENTRES = np.array([[30, 200, 90], [120, 40, 220], [240, 230, 20]])
fit = functools.partial(fit_mixture, components=3)


def sample(seed, spread=35):
    rng = np.random.default_rng(seed)
    points = CENTRES[np.arange(300) % 3] + rng.normal(0, spread, (300, 3)) @ rng.random((3, 3))
    return points.astype(np.float32), rng.random(300, np.float32)


def joint(mixture, points):
    parts = zip(*(np.float64(x) for x in mixture), strict=True)
    return np.array([np.log(s) + multivariate_normal(m, c).logpdf(points) for s, m, c in parts])


def em_step(mixture, points, weights):
    masses = softmax(joint(mixture, points), 0) * weights
    means = [np.average(points, 0, mass) for mass in masses]
    covariances = [np.cov(points.T, aweights=mass, bias=True) + np.eye(3) for mass in masses]
    return masses.sum(1) / masses.sum(), means, covariances


@pytest.mark.parametrize("seed", range(5))
def test_iterations_match_scipy(seed):
    points, weights = sample(seed)
    expected = fit(points, weights, iterations=0)
    for _ in range(10):
        expected = em_step(expected, points, weights)
    mixture = fit(points, weights)
    for found, wanted in zip(mixture, expected, strict=True):
        assert_allclose(found, wanted, 5e-3)
    density = mixture_log_density(mixture, points.reshape(10, 30, 3))
    assert_allclose(density.ravel(), logsumexp(joint(mixture, points), 0), 1e-3)


def test_the_start_alone_finds_separate_clusters():
    means = np.asarray(fit(*sample(0, spread=3), iterations=0).means)
    assert_allclose(means[means[:, 0].argsort()], CENTRES, atol=1.5)


def test_padding_and_the_scale_of_the_weights_change_nothing_under_vmap():
    points, weights = sample(0)
    weights[200:] = 0
    padded = np.where(weights[:, None] > 0, points, np.nan)
    both = jax.vmap(fit)(np.stack([points, padded]), np.stack([weights, 1e6 * weights]))
    for leaf, alone in zip(both, fit(points, weights), strict=True):
        assert_allclose(leaf, [alone, alone], 2e-3)


def test_equal_points_have_the_density_of_the_ridge():
    points = np.full((300, 3), 255, np.float32)
    mixture = fit(points, np.ones(300, np.float32))
    assert_allclose(mixture_log_density(mixture, points), -1.5 * np.log(2 * np.pi), 1e-4)


def test_no_weight_gives_no_density():
    points, weights = sample(0)
    mixture = fit(points, 0 * weights)
    assert all(np.isfinite(leaf).all() for leaf in mixture)
    assert_array_equal(mixture_log_density(mixture, points), -np.inf)


def test_wrong_arguments_are_refused():
    with pytest.raises(ValueError, match="weights must have shape"):
        fit(np.zeros((4, 3)), np.ones(5))
    with pytest.raises(ValueError, match="components must be positive"):
        fit(*sample(0), components=0)
