"""Finds what moves against its surroundings, from one flow field.

Reference: Papazoglou and Ferrari, "Fast Object Segmentation in Unconstrained Video", ICCV 2013.
"""

import functools

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Float, Int, Shaped

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import as_binary, as_float, zero_invalid
from jaxvos.ops.scoring import flow_gradient_norm


@checked
def motion_boundaries(
    flow: Float[ArrayLike, "H W 2"],
    *,
    gradient_rate: Float[ArrayLike, ""] = 0.7,
    angle_rate: Float[ArrayLike, ""] = 1.0,
    weak: Float[ArrayLike, ""] = 0.25,
    strong: Float[ArrayLike, ""] = 0.6,
) -> Float[jax.Array, "H W"]:
    """Rates each pixel as a motion boundary; above 0.5 it is one.

    With a the largest angle between a pixel's flow and that of its four neighbours::

        bₘ = 1 − exp(−gradient_rate · ‖∇flow‖)        b_θ = 1 − exp(−angle_rate · a²)

    The rating is bₘ where that is above `strong`, and bₘ · b_θ where it is above `weak`, since a
    slow object differs from its surroundings in direction more than in speed. Elsewhere it is 0.

    Args:
        flow: ``[H, W, 2]``. The defaults suit a frame at full resolution.
        gradient_rate: The paper's λᵐ.
        angle_rate: The paper's λ^θ.
        weak: The bₘ up to which a gradient is noise.
        strong: The bₘ above which it needs no support from the angle.

    Returns:
        ``[H, W]`` in [0, 1], 0 where the flow is NaN and beside it. No flow has an angle of 0.

    Examples:
        >>> flow = jnp.array([[1.0, 1.0, -1.0, -1.0]])[..., None] * jnp.array([1.0, 0.0])
        >>> print(motion_boundaries(flow).round(2))
        [[0.  0.5 0.5 0. ]]
    """
    by_speed = -jnp.expm1(-flow_gradient_norm(flow) * gradient_rate)
    u, v = jnp.unstack(as_float(flow), axis=2)
    height, width = u.shape
    framed = [jnp.pad(component, 1, "edge") for component in (u, v)]

    def angle(y: int, x: int) -> jax.Array:
        p, q = (component[y : y + height, x : x + width] for component in framed)
        dot, cross = u * p + v * q, jnp.abs(u * q - v * p)
        # At (0, ±0) the arctangent has no gradient, and may be π.
        return jnp.arctan2(cross, jnp.where((dot == 0) & (cross == 0), 1, dot))

    widest = functools.reduce(jnp.maximum, map(angle, (0, 1, 1, 2), (1, 0, 2, 1)))
    by_angle = -jnp.expm1(-jnp.square(widest) * angle_rate)
    rating = jnp.where(by_speed > strong, by_speed, by_speed * by_angle)
    return zero_invalid(rating, (by_speed > weak) & ~jnp.isnan(widest))


@checked
def inside_votes(boundaries: Shaped[ArrayLike, "H W"]) -> Int[jax.Array, "H W"]:
    """Counts the rays from each pixel, of 8, that cross the boundaries an odd number of times.

    A ray from inside a closed curve does so. The inside-outside map is where 5 or more do, which
    tolerates gaps in the curve. A crossing is a step from off a boundary onto one, and cumulative
    sums along rows, columns and diagonals count them all in linear time.

    Args:
        boundaries: ``[H, W]``, boolean. Pad with False.

    Returns:
        ``[H, W]`` integers from 0 to 8.

    Examples:
        >>> ring = jnp.ones((3, 3), bool).at[1, 1].set(False)
        >>> print(inside_votes(ring)[1])
        [1 8 1]
    """
    boundaries = as_binary(boundaries)
    return _odd_rays(boundaries, (-1, 0, 1)) + _odd_rays(boundaries.T, (0,)).T


def _odd_rays(boundaries: jax.Array, slants: tuple[int, ...]) -> jax.Array:
    """The votes of the rays that go up and down, moving by each of `slants` columns a row."""
    width = boundaries.shape[1]

    def next_on_ray(rows: jax.Array) -> jax.Array:
        framed = jnp.pad(rows, [(0, 0), (0, 0), (1, 1)])
        return jnp.stack([framed[i, :, 1 + s : 1 + s + width] for i, s in enumerate(slants)])

    def add_row(above: tuple[jax.Array, jax.Array], row: jax.Array) -> tuple[tuple, jax.Array]:
        odd, boundary = map(next_on_ray, above)
        odd ^= boundary & ~row
        return (odd, jnp.broadcast_to(row, odd.shape)), odd

    nothing = jnp.zeros((len(slants), 2, width), bool)
    both_ways = jnp.stack([boundaries, boundaries[::-1]], 1)
    _, odd = jax.lax.scan(add_row, (nothing, nothing), both_ways)
    return (odd[:, :, 0].astype(jnp.int32) + odd[::-1, :, 1]).sum(1)
