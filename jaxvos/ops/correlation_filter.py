"""Multi-channel correlation filters with a spatial penalty.

A filter f responds to a sample x with the circular correlation s(t) = Σ_c Σ_p f_c(p) x_c(p + t).
Given samples xₖ with weights αₖ, a wanted response y and a penalty w, it minimises

    Σₖ αₖ ‖s(xₖ) − y‖² + Σ_c ‖w · f_c‖².

Grids are N×N. A spectrum is their `jnp.fft.rfft2`, ``[..., N, K]`` with K = N // 2 + 1.

References:
    Danelljan, Häger, Khan and Felsberg, "Learning Spatially Regularized Correlation Filters for
    Visual Tracking", ICCV 2015.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.sparse.linalg import cg
from jaxtyping import Complex, Float

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import EXACT, divide


class NormalEquations(NamedTuple):
    """The data's part of the normal equations. That of several samples is the weighted sum.

    Attributes:
        gram: ``[C, C, N, K]``, X Xᴴ at each frequency.
        target: ``[C, N, K]``, X Ȳ.
    """

    gram: Complex[jax.Array, "C C N K"]
    target: Complex[jax.Array, "C N K"]


class Peak(NamedTuple):
    """The maximum of a response.

    Attributes:
        shift: ``[2]``, its (dx, dy) from the origin in cells, within about ±N/2.
        value: The response there.
    """

    shift: jax.Array
    value: jax.Array


@checked
def normal_equations(
    sample: Complex[jax.Array, "C N K"], wanted: Complex[jax.Array, "N K"]
) -> NormalEquations:
    """Builds the equations of one sample.

    Args:
        sample: The features' spectrum, ``[C, N, K]``.
        wanted: The wanted response's spectrum, ``[N, K]``.

    Examples:
        >>> print(normal_equations(jnp.full((1, 1, 1), 2j), jnp.ones((1, 1))).gram.ravel())
        [4.+0.j]
    """
    return NormalEquations(sample[:, None] * sample.conj(), sample * wanted.conj())


@checked
def solve_filter(
    equations: NormalEquations,
    penalty: Float[jax.Array, "N N"],
    start: Complex[jax.Array, "C N K"],
    *,
    iterations: int,
) -> jax.Array:
    """Solves gram · F + DFT(w² · f) = target by conjugate gradients, with Jacobi's preconditioner.

    The first term is local in frequency and the second in space, so no large matrix is formed.

    Args:
        equations: The samples' weighted sum.
        penalty: w, ``[N, N]``, positive.
        start: The spectrum to start from, ``[C, N, K]``.
        iterations: The most steps to take. Static.

    Returns:
        The filter's spectrum F, ``[C, N, K]``.

    Examples:
        >>> equations = normal_equations(jnp.full((1, 1, 1), 1 + 0j), jnp.ones((1, 1)))
        >>> print(solve_filter(equations, jnp.ones((1, 1)), 0 * equations.target, iterations=1))
        [[[0.5+0.j]]]
    """
    gram, target = equations
    # With this scale, half a spectrum has the inner product of the whole, as CG needs.
    scale = jnp.sqrt(_multiplicity(len(penalty)))
    diagonal = jnp.einsum("ccnk->cnk", gram).real + jnp.mean(penalty**2)

    def product(scaled: jax.Array) -> jax.Array:
        penalised = jnp.fft.rfft2(penalty**2 * jnp.fft.irfft2(scaled / scale, penalty.shape))
        return sum(gram[:, c] * plane for c, plane in enumerate(scaled)) + scale * penalised

    solution, _ = cg(
        product, scale * target, scale * start, maxiter=iterations, M=lambda r: r / diagonal
    )
    # On meeting a NaN, `cg` returns its start.
    total = sum(x.sum() for x in (gram, target, penalty, start))
    return jnp.where(jnp.isnan(total), jnp.nan, solution / scale)


@checked
def response_peak(response: Complex[jax.Array, "N K"], *, iterations: int) -> Peak:
    """Finds the maximum of a response's trigonometric interpolant.

    Newton's method starts at the best cell. It moves only where the response is concave, and by at
    most half a cell a step.

    Args:
        response: A spectrum ``[N, K]``: Σ_c X_c F̄_c for a sample X and a filter F.
        iterations: Newton steps. Static.

    Examples:
        >>> wave = jnp.cos(2 * jnp.pi * (jnp.arange(8) - 1.25) / 8)
        >>> print(response_peak(jnp.fft.rfft2(wave + wave[:, None]), iterations=3).shift.round(3))
        [1.25 1.25]
    """
    size = len(response)
    rows, columns = _frequencies(size)
    coefficients = response * _multiplicity(size) / size**2

    def derivatives(shift: jax.Array) -> jax.Array:
        """Entry (i, j) is the response differentiated i times in y and j times in x."""
        down, right = (
            jnp.exp(1j * omega * at) * jnp.stack([jnp.ones_like(omega), 1j * omega, -(omega**2)])
            for omega, at in ((rows, shift[1]), (columns, shift[0]))
        )
        return jnp.einsum("in,nk,jk->ij", down, coefficients, right, precision=EXACT).real

    def newton(_: int, shift: jax.Array) -> jax.Array:
        d = derivatives(shift)
        (x, xx), (y, yy), xy = d[0, 1:], d[1:, 0], d[1, 1]
        determinant = jnp.where(xx >= 0, 0, xx * yy - xy**2)
        step = divide(jnp.stack([xy * y - yy * x, xy * x - xx * y]), determinant)
        return shift + jnp.clip(step, -0.5, 0.5)

    row, column = jnp.divmod(jnp.fft.irfft2(response, (size, size)).argmax(), size)
    cell = (jnp.stack([column, row]) + size // 2) % size - size // 2
    shift = jax.lax.fori_loop(0, iterations, newton, cell.astype(rows.dtype))
    return Peak(shift, derivatives(shift)[0, 0])


@checked
def shift_spectrum(
    spectrum: Complex[jax.Array, "... N K"], shift: Float[jax.Array, "2"]
) -> jax.Array:
    """Gives the spectrum of x(p + shift), which wraps round.

    Args:
        spectrum: That of x, ``[..., N, K]``.
        shift: ``[2]``, (dx, dy) in cells, whole or not.

    Examples:
        >>> moved = shift_spectrum(jnp.fft.rfft2(jnp.eye(3)), jnp.array([1.0, 0]))
        >>> print(jnp.fft.irfft2(moved, (3, 3)).argmax(1))
        [2 0 1]
    """
    size = spectrum.shape[-2]
    down, right = (
        # A real signal's highest frequency is a cosine, with no phase to turn.
        jnp.where(2 * jnp.arange(len(omega)) == size, jnp.cos(omega * at), jnp.exp(1j * omega * at))
        for omega, at in zip(_frequencies(size), (shift[1], shift[0]), strict=True)
    )
    return spectrum * (down[:, None] * right)


def _frequencies(size: int) -> tuple[jax.Array, jax.Array]:
    """Radians a cell, for a spectrum's rows and for its columns."""
    return 2 * math.pi * jnp.fft.fftfreq(size), 2 * math.pi * jnp.fft.rfftfreq(size)


def _multiplicity(size: int) -> jax.Array:
    """How many columns of the whole spectrum each column of the half stands for."""
    return jnp.where(2 * jnp.arange(size // 2 + 1) % size == 0, 1.0, 2.0)
