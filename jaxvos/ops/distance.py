"""Euclidean distances to a mask, and the dilations and priors that follow from them."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Float, Shaped

from jaxvos.ops._arguments import checked
from jaxvos.ops._compaction import count
from jaxvos.ops._numerics import as_binary, divide

_ROWS = 8  # Offsets that are tried in one pass over the image.


@checked
def distance_transform(mask: Shaped[ArrayLike, "H W"]) -> Float[jax.Array, "H W"]:
    """Gives each pixel's exact Euclidean distance to the nearest pixel of a mask.

    The squared distance separates into a pass along the rows and one down the columns (Saito and
    Toriwaki, Pattern Recognition 1994). The first is linear. The second looks at ever farther rows
    until none can be nearer, which takes H·W steps for each pixel of the greatest distance.

    Args:
        mask: ``[H, W]``; non-zero is inside.

    Returns:
        ``[H, W]``: 0 inside the mask, and ∞ everywhere if the mask is empty.

    Examples:
        >>> print(distance_transform(jnp.array([[0, 1, 0, 0]])))
        [[1. 0. 1. 2.]]
    """
    inside = as_binary(mask)
    height, width = inside.shape

    def step_on(steps: jax.Array, column: jax.Array) -> tuple[jax.Array, jax.Array]:
        steps = jnp.where(column, 0, steps + 1)
        return steps, steps

    far = jnp.full(height, jnp.inf)
    left, right = (jax.lax.scan(step_on, far, inside.T, reverse=back)[1] for back in (False, True))
    along = jnp.square(jnp.minimum(left, right)).T
    margin = height + _ROWS
    framed = jnp.pad(along, ((margin, margin), (0, 0)), constant_values=jnp.inf)

    def widen(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        best, reach = state
        for offset in (reach + step for step in range(_ROWS)):
            above, below = (
                jax.lax.dynamic_slice(framed, (start, 0), (height, width))
                for start in (margin - offset, margin + offset)
            )
            best = jnp.minimum(best, jnp.minimum(above, below) + jnp.square(offset))
        return best, reach + _ROWS

    def may_improve(state: tuple[jax.Array, jax.Array]) -> jax.Array:
        best, reach = state
        return (reach < height) & (jnp.square(reach) < best.max(initial=0))

    return jnp.sqrt(jax.lax.while_loop(may_improve, widen, (along, jnp.asarray(1)))[0])


@checked
def dilation_radius(
    distance: Float[ArrayLike, "H W"], growth: Float[ArrayLike, ""]
) -> Float[jax.Array, ""]:
    """Finds how far to dilate a mask to multiply its area: Tsai et al. (2016), §3.2.

    Args:
        distance: ``[H, W]``, the mask's `distance_transform`.
        growth: The factor, at least 1.

    Returns:
        The least r for which ``distance <= r`` has `growth` times the mask's area, or else fills
        the image. It is 0 for an empty mask.

    Examples:
        >>> print(dilation_radius(jnp.array([[2.0, 1.0, 0.0, 1.0, 2.0]]), 3))
        1.0
    """
    distance = jnp.asarray(distance)
    wanted = jnp.minimum(count(distance == 0) * growth, distance.size)
    # Squared distances are whole numbers, so bisection is exact, and much faster than a sort.
    squares = jnp.round(jnp.square(distance))
    bits = sum(side**2 for side in distance.shape).bit_length()

    def narrow(bounds: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        low, high = bounds
        # The geometric mean finds a radius in fewer steps the smaller it is.
        trial = jnp.clip(jnp.sqrt((low + 1.0) * high).astype(jnp.int32), low + 1, high)
        short = count(squares < trial) < wanted
        return jnp.where(short, trial, low), jnp.where(short, high, trial - 1)

    start = jnp.int32(0), jnp.int32(min(2**bits - 1, jnp.iinfo(jnp.int32).max))
    least, _ = jax.lax.while_loop(lambda bounds: bounds[0] < bounds[1], narrow, start)
    radius = jnp.where(squares <= least, distance, 0).max(initial=0)
    return jnp.where(jnp.isnan(wanted), jnp.nan, radius)


@checked
def relative_depth(mask: Shaped[ArrayLike, "H W"]) -> Float[jax.Array, "H W"]:
    """Gives the distance to a mask's outside, over its largest value: a location prior.

    The image's border is no boundary, so a mask that fills the image has depth 1 throughout.

    Args:
        mask: ``[H, W]``; non-zero is inside.

    Returns:
        ``[H, W]``: 0 outside the mask, rising to 1 at its deepest pixel.

    Examples:
        >>> print(relative_depth(jnp.array([[0, 1, 1, 1, 0]])))
        [[0.  0.5 1.  0.5 0. ]]
    """
    depth = distance_transform(~as_binary(mask))
    return jnp.where(jnp.isinf(depth), 1, divide(depth, depth.max(initial=0)))
