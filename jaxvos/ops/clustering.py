"""Clusters points by the modes of their density."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Real

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import EXACT, as_mask, divide, zero_invalid


class Clusters(NamedTuple):
    """The result of `mean_shift`.

    Attributes:
        labels: ``[N]``, each point's cluster, or −1 if it is invalid or not finite. Clusters are
            numbered from 0, densest first.
        modes: ``[N, C]``, where each point's climb ended.
        converged: False if a point was still moving at the loop's bound.
    """

    labels: jax.Array
    modes: jax.Array
    converged: jax.Array


@jax.jit
@checked
def mean_shift(
    points: Float[ArrayLike, "N C"],
    bandwidth: Float[ArrayLike, ""],
    *,
    valid: Bool[ArrayLike, "N"] | None = None,
    max_steps: Real[ArrayLike, ""] = 100,
) -> Clusters:
    """Clusters by mean shift with a flat kernel: Tsai et al. (2016), §3.2.

    From each point, a climber moves to the mean of the points within `bandwidth` of it until that
    set stays the same (Comaniciu and Meer, "Mean Shift: A Robust Approach toward Feature Space
    Analysis", PAMI 2002). Then the mode with most points in reach founds a cluster, which takes
    every free mode within `bandwidth`, and so on. Memory grows as N².

    Args:
        points: ``[N, C]``.
        bandwidth: A positive Euclidean distance.
        valid: ``[N]``, the points that count.
        max_steps: The bound on the climb.

    Returns:
        The clusters.

    Examples:
        >>> print(mean_shift(jnp.array([[9.0], [0.0], [0.5], [1.0]]), 0.8).labels)
        [1 0 0 0]
    """
    real = as_mask(valid, jnp.shape(points)[:1]) & jnp.isfinite(points).all(1)
    points = jax.lax.stop_gradient(zero_invalid(points, real))
    if not len(points):
        return Clusters(jnp.zeros(0, int), points, jnp.bool_(True))
    # Centring keeps ‖a‖² + ‖b‖² − 2⟨a, b⟩ from cancelling.
    centre = divide(points.sum(0), real.sum())
    points -= centre

    def near(a: jax.Array, b: jax.Array) -> jax.Array:
        norms = jnp.square(a).sum(1)[:, None] + jnp.square(b).sum(1)
        close = norms - 2 * jnp.inner(a, b, precision=EXACT) <= jnp.square(bandwidth)
        return close & real & real[:, None]

    def means(reach: jax.Array) -> jax.Array:
        totals = jnp.matmul(reach.astype(points.dtype), points, precision=EXACT)
        return divide(totals, reach.sum(1, keepdims=True))

    def climb(state: tuple) -> tuple:
        reach, step, _ = state
        moved = near(means(reach), points)
        # Only rounding, at a tiny bandwidth, can leave a climber with nothing in reach.
        moved = jnp.where(moved.any(1, keepdims=True), moved, reach)
        return moved, step + 1, (moved == reach).all()

    reach, _, converged = jax.lax.while_loop(
        lambda state: ~state[2] & (state[1] < max_steps),
        climb,
        (jnp.diag(real), jnp.int32(0), jnp.bool_(False)),
    )
    modes, density = means(reach), reach.sum(1)
    merges = near(modes, modes) | jnp.diag(real)

    def found(labels: jax.Array) -> jax.Array:
        founder = jnp.where(labels < 0, density, -1).argmax()
        return jnp.where(merges[founder] & (labels < 0), labels.max() + 1, labels)

    labels = jax.lax.while_loop(
        lambda labels: (real & (labels < 0)).any(), found, jnp.full(len(points), -1, int)
    )
    return Clusters(labels, zero_invalid(modes + centre, real), converged & ~jnp.isnan(bandwidth))
