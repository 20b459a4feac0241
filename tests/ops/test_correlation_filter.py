import functools
import itertools

import jax
import numpy as np
import pytest

from jaxvos.ops.correlation_filter import (
    normal_equations,
    response_peak,
    shift_spectrum,
    solve_filter,
)


def problem(size, channels=3, seed=0):
    rng = np.random.default_rng(seed)
    samples, weights = rng.normal(size=(2, channels, size, size)), np.array([0.7, 0.3])
    return samples, weights, rng.normal(size=(size, size)), rng.uniform(1, 6, (size, size))


def dense_solution(samples, weights, wanted, penalty):
    """Solves the normal equations in space, with a row for each shift of each sample."""
    shifts = list(itertools.product(range(len(wanted)), repeat=2))
    rows = np.array([[np.roll(x, (-i, -j), (1, 2)).ravel() for i, j in shifts] for x in samples])
    matrix = np.einsum("k,kti,ktj->ij", weights, rows, rows)
    matrix += np.diag(np.tile(penalty.ravel() ** 2, samples.shape[1]))
    right = np.einsum("k,kti,t->i", weights, rows, wanted.ravel())
    return np.linalg.solve(matrix, right).reshape(samples.shape[1:])


@functools.partial(jax.jit, static_argnames="iterations")
def solve(samples, weights, wanted, penalty, start, iterations=60):
    rfft2 = jax.numpy.fft.rfft2
    each = jax.vmap(normal_equations, (0, None))(rfft2(samples), rfft2(wanted))
    equations = jax.tree.map(
        lambda x: jax.numpy.tensordot(weights, x, 1, precision="highest"), each
    )
    spectrum = solve_filter(equations, penalty, rfft2(start), iterations=iterations)
    return jax.numpy.fft.irfft2(spectrum, wanted.shape)


@pytest.mark.parametrize("size", [6, 7])
def test_equals_the_dense_solution_under_vmap(size):
    problems = [problem(size, seed=seed) for seed in range(3)]
    stacked = [np.stack(parts) for parts in zip(*problems, strict=True)]
    found = jax.vmap(solve)(*stacked, np.zeros((3, 3, size, size)))
    np.testing.assert_allclose(found, [dense_solution(*p) for p in problems], atol=2e-5)


def test_a_warm_start_is_used():
    exact = dense_solution(*problem(6))
    np.testing.assert_allclose(solve(*problem(6), exact, iterations=1), exact, atol=1e-5)
    assert np.abs(solve(*problem(6), 0 * exact, iterations=1) - exact).max() > 1e-2


def test_blank_samples_give_a_blank_filter():
    samples, *rest = problem(6)
    np.testing.assert_array_equal(solve(0 * samples, *rest, 0 * samples[0], iterations=1), 0)


def bump(size, shift):
    """A smooth, periodic and slanted bump of height 1."""
    y, x = 2 * np.pi / size * (np.mgrid[:size, :size] - np.array(shift)[::-1, None, None])
    return np.exp(2 * np.cos(x) + np.cos(y) + np.cos(x - y) - 4)


@pytest.mark.parametrize("size", [20, 21])
def test_finds_a_peak_between_cells(size):
    shifts = np.random.default_rng(0).uniform(-9, 9, (20, 2))
    spectra = np.fft.rfft2([bump(size, shift) for shift in shifts])
    peaks = jax.jit(jax.vmap(functools.partial(response_peak, iterations=3)))(spectra)
    np.testing.assert_allclose(peaks.shift, shifts, atol=1e-3)
    np.testing.assert_allclose(peaks.value, 1, atol=1e-4)


def test_a_flat_response_has_no_shift():
    peak = jax.jit(functools.partial(response_peak, iterations=3))(np.zeros((8, 5), complex))
    assert (peak.shift.tolist(), peak.value) == ([0, 0], 0)


@pytest.mark.parametrize("size", [20, 21])
def test_shifts_by_whole_and_part_cells(size):
    def moved(image, shift):
        spectrum = jax.jit(shift_spectrum)(np.fft.rfft2(image), np.array(shift))
        return np.fft.irfft2(spectrum, image.shape)

    noise = np.random.default_rng(0).normal(size=(size, size))
    np.testing.assert_allclose(moved(noise, [3.0, -1]), np.roll(noise, (1, -3), (0, 1)), atol=1e-4)
    part = [2.3, -0.6]
    np.testing.assert_allclose(moved(bump(size, part), part), bump(size, [0, 0]), atol=1e-4)
