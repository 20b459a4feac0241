"""Gaussian mixtures of weighted points: the colour models of FST and of Wang (2017), Eq. 6."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Float

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import EXACT, as_float, divide, zero_invalid


class Mixture(NamedTuple):
    """The density p(x) = Σₖ πₖ 𝒩(x; μₖ, Σₖ).

    Attributes:
        shares: ``[K]``, π. An unused component has 0.
        means: ``[K, C]``.
        covariances: ``[K, C, C]``.
    """

    shares: Float[jax.Array, "K"]
    means: Float[jax.Array, "K C"]
    covariances: Float[jax.Array, "K C C"]


@functools.partial(jax.jit, static_argnames=("components", "iterations"))
@checked
def fit_mixture(
    points: Float[ArrayLike, "N C"],
    weights: Float[ArrayLike, "N"],
    *,
    components: int = 5,
    iterations: int = 10,
    ridge: Float[ArrayLike, ""] = 1.0,
) -> Mixture:
    """Raises Σₙ wₙ log p(xₙ) by expectation-maximisation.

    The start needs no random key: it splits the cluster with the greatest scatter across its main
    axis, K − 1 times (Orchard and Bouman, "Color Quantization of Images", IEEE TSP 1991).

    Args:
        points: ``[N, C]``, for a small C.
        weights: ``[N]``, non-negative. Padding has 0.
        components: K. Static.
        iterations: Static.
        ridge: Added to each variance, so that equal points have a finite density. It must be above
            10⁻⁶ of the points' squared range; the default suits colours from 0 to 255.

    Returns:
        The mixture. If no point has weight, all its shares are 0.

    Examples:
        >>> points = jnp.array([[0.0], [2.0], [50.0], [99.0]])
        >>> mixture = fit_mixture(points, jnp.array([1, 1, 2, 0]), components=2)
        >>> print(mixture.shares, jnp.sort(mixture.means.ravel()).round(2))
        [0.5 0.5] [ 1. 50.]
    """
    if components < 1:
        raise ValueError(f"components must be positive, not {components}")
    weights = as_float(weights)
    points = zero_invalid(points, weights > 0)
    weights = divide(weights, weights.sum())
    centre = jnp.matmul(weights, points, precision=EXACT)
    points = points - centre
    channels, terms = points.shape[1], _terms(points)

    def maximise(memberships: jax.Array) -> Mixture:
        moments = jnp.matmul(memberships * weights, terms.T, precision=EXACT)
        shares, moments = moments[:, 0], divide(moments[:, 1:], moments[:, :1])
        means, squares = moments[:, :channels], moments[:, channels:]
        scatter = squares.reshape(-1, channels, channels) - means[:, None] * means[..., None]
        return Mixture(shares, means, scatter + ridge * jnp.eye(channels))

    def of_clusters(cluster: jax.Array) -> Mixture:
        return maximise(cluster == jnp.arange(components)[:, None])

    def split(new: jax.Array, cluster: jax.Array) -> jax.Array:
        shares, means, covariances = of_clusters(cluster)
        variances, axes = jnp.linalg.eigh(covariances)
        widest = (shares * (variances[:, -1] - ridge)).argmax()
        beyond = jnp.matmul(points - means[widest], axes[widest, :, -1], precision=EXACT) > 0
        return jnp.where((cluster == widest) & beyond, new, cluster)

    def improve(_: jax.Array, mixture: Mixture) -> Mixture:
        odds, _ = _odds(mixture, terms)
        return maximise(odds * divide(jnp.ones_like(weights), sum(odds[1:], odds[0])))

    start = of_clusters(jax.lax.fori_loop(1, components, split, jnp.zeros(len(points), int)))
    mixture = jax.lax.fori_loop(0, iterations, improve, start)
    return mixture._replace(means=mixture.means + centre)


@jax.jit
@checked
def mixture_log_density(
    mixture: Mixture, points: Float[ArrayLike, "... C"]
) -> Float[jax.Array, "..."]:
    """Computes log p(x).

    Args:
        mixture: The model.
        points: ``[..., C]``.

    Returns:
        ``[...]``; −∞ if all the shares are 0.

    Examples:
        >>> normal = Mixture(jnp.ones(1), jnp.zeros((1, 1)), jnp.ones((1, 1, 1)))
        >>> print(jnp.exp(mixture_log_density(normal, jnp.array([[0.0], [1.0]]))).round(1))
        [0.4 0.2]
    """
    shares, means, _ = mixture
    centre = jnp.matmul(shares, means, precision=EXACT)
    points = as_float(points) - centre
    terms = _terms(points.reshape(-1, points.shape[-1]))
    odds, peak = _odds(mixture._replace(means=means - centre), terms)
    return (peak + jnp.log(sum(odds[1:], odds[0]))).reshape(points.shape[:-1])


def _terms(points: jax.Array) -> jax.Array:
    """1, x and x xᵀ as ``[1 + C + C², N]``. In these, both steps of EM are one matrix product."""
    x = points.T
    products = jax.lax.collapse(x[:, None] * x, 0, 2)
    return jnp.concatenate([jnp.ones_like(x[:1]), x, products])


def _odds(mixture: Mixture, terms: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Each πₖ 𝒩(xₙ; μₖ, Σₖ) over the greatest at its point, ``[K, N]``, and the log of that one."""
    shares, means, covariances = mixture
    precisions = jnp.linalg.inv(covariances)
    linear = jnp.einsum("kij,kj->ki", precisions, means, precision=EXACT)
    _, log_volume = jnp.linalg.slogdet(2 * jnp.pi * covariances)
    constant = -(log_volume + (linear * means).sum(1)) / 2
    coefficients = jnp.column_stack([constant, linear, -jax.lax.collapse(precisions, 1) / 2])
    # The inner choice keeps an unused component from making the gradient NaN.
    log_shares = jnp.where(shares == 0, -jnp.inf, jnp.log(jnp.where(shares == 0, 1, shares)))
    logs = jnp.matmul(coefficients, terms, precision=EXACT) + log_shares[:, None]
    # On CPUs, taking a few rows one by one is much faster than reducing over them.
    peak = functools.reduce(jnp.maximum, jnp.unstack(logs)).clip(jnp.finfo(logs.dtype).min)
    return jnp.exp(logs - peak), peak
