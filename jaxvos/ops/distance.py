"""Euclidean distances to a mask, and the dilations and priors that follow from them."""

from typing import Annotated

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxvos.ops._numerics import divide
from jaxvos.ops._shapes import checked


@checked
def distance_transform(mask: Annotated[ArrayLike, "H W"]) -> Annotated[jax.Array, "H W"]:
    """Gives each pixel's exact Euclidean distance to the nearest pixel of a mask.

    The squared distance separates into a pass along the rows and one down the columns (Saito and
    Toriwaki, Pattern Recognition 1994). Both are dense, which takes H·W·(H + W) steps.

    Args:
        mask: ``[H, W]``; non-zero is inside.

    Returns:
        ``[H, W]``: 0 inside the mask, and ∞ everywhere if the mask is empty.

    Examples:
        >>> print(distance_transform(jnp.array([[0, 1, 0, 0]])))
        [[1. 0. 1. 2.]]
    """

    def spread_down(squares: jax.Array) -> jax.Array:
        rows = jnp.arange(len(squares), dtype=squares.dtype)

        def offer(best: jax.Array, source: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, None]:
            row, values = source
            return jnp.minimum(best, jnp.square(rows - row)[:, None] + values), None

        return jax.lax.scan(offer, squares, (rows, squares), unroll=8)[0]

    return jnp.sqrt(spread_down(spread_down(jnp.where(jnp.asarray(mask), 0.0, jnp.inf).T).T))


@checked
def dilation_radius(
    distance: Annotated[ArrayLike, "H W"], growth: Annotated[ArrayLike, ""]
) -> Annotated[jax.Array, ""]:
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
    wanted = jnp.minimum((distance == 0).sum() * growth, distance.size)
    # Squared distances are whole numbers, so bisection is exact, and much faster than a sort.
    squares = jnp.round(jnp.square(distance))
    bits = sum(side**2 for side in distance.shape).bit_length()

    def try_bit(step: int, least: jax.Array) -> jax.Array:
        trial = least + (1 << (bits - 1 - step))
        return jnp.where((squares < trial).sum() < wanted, trial, least)

    least = jax.lax.fori_loop(0, bits, try_bit, jnp.int32(0))
    return jnp.where(squares <= least, distance, 0).max(initial=0)


@checked
def relative_depth(mask: Annotated[ArrayLike, "H W"]) -> Annotated[jax.Array, "H W"]:
    """Gives the distance to a mask's outside, over its largest value: Tsai's location prior.

    The image's border is no boundary, so a mask that fills the image has depth 1 throughout.

    Args:
        mask: ``[H, W]``; non-zero is inside.

    Returns:
        ``[H, W]``: 0 outside the mask, rising to 1 at its deepest pixel.

    Examples:
        >>> print(relative_depth(jnp.array([[0, 1, 1, 1, 0]])))
        [[0.  0.5 1.  0.5 0. ]]
    """
    depth = distance_transform(jnp.asarray(mask) == 0)
    return jnp.where(jnp.isinf(depth), 1, divide(depth, depth.max(initial=0)))
