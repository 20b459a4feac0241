"""Connected components, and the regions that rising thresholds cut from a confidence map."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int, Shaped

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import as_binary, as_float, as_mask, divide, zero_invalid


class LevelRegions(NamedTuple):
    """The largest regions above each of L thresholds, largest first. Spare slots are all 0.

    Attributes:
        masks: ``[L, count, H, W]``, boolean.
        areas: ``[L, count]``, in pixels.
        confidence: ``[L, count]``, the map's mean over each region.
    """

    masks: jax.Array
    areas: jax.Array
    confidence: jax.Array


@jax.jit
@checked
def connected_components(
    mask: Shaped[ArrayLike, "H W"], *, valid: Bool[ArrayLike, "H W"] | None = None
) -> Int[jax.Array, "H W"]:
    """Numbers the 4-connected components of a mask, as `scipy.ndimage.label` does.

    Each pixel points at the first pixel known to share its component: at the start, the first of
    its run along the row. In a round, each run down a column hooks its pixels' targets to the
    least of them, and pointers are then followed to their ends, as in Shiloach and Vishkin
    (J. Algorithms, 1982). Whole trees merge at once, so a winding component takes few rounds.

    Args:
        mask: ``[H, W]``; non-zero is inside.
        valid: ``[H, W]``, the pixels that count.

    Returns:
        ``[H, W]`` integers: 0 outside, and from 1 in the order of the components' first pixels.

    Examples:
        >>> print(connected_components(jnp.array([[1, 0, 1], [1, 1, 0]])))
        [[1 0 2]
         [1 1 0]]
    """
    inside = as_binary(mask) & as_mask(valid, jnp.shape(mask))
    if not inside.size:
        return jnp.zeros(inside.shape, int)
    pixels = jnp.arange(inside.size)

    def run_starts(axis: int) -> jax.Array:
        """The first pixel of each pixel's run. A pixel outside the mask is a run of its own."""
        joined = inside & jnp.roll(inside, 1, axis)
        joined &= jax.lax.broadcasted_iota(int, inside.shape, axis) > 0
        return jax.lax.cummax(jnp.where(joined, 0, pixels.reshape(inside.shape)), axis).ravel()

    def settle(step: Callable[[jax.Array], jax.Array], parents: jax.Array) -> jax.Array:
        """Repeats a step until it changes nothing. Pointers only fall, so this ends."""
        return jax.lax.while_loop(
            lambda pair: jnp.any(pair[0] != pair[1]),
            lambda pair: (pair[1], step(pair[1])),
            (parents + 1, parents),
        )[1]

    def hook(roots: jax.Array) -> jax.Array:
        least = jax.ops.segment_min(roots, columns, inside.size)[columns]
        return settle(lambda parents: parents[parents], roots.at[roots].min(least))

    columns = run_starts(0)
    roots = settle(hook, run_starts(1))
    numbers = jnp.cumsum(inside.ravel() & (roots == pixels))
    return jnp.where(inside, numbers[roots].reshape(inside.shape), 0)


@functools.partial(jax.jit, static_argnames="count")
@checked
def level_regions(
    confidence: Float[ArrayLike, "H W"],
    thresholds: Float[ArrayLike, "L"],
    *,
    count: int,
    valid: Bool[ArrayLike, "H W"] | None = None,
) -> LevelRegions:
    """Cuts a map into the components of {C > τ} for each threshold τ: Wang (2017), §2.2.

    Args:
        confidence: ``[H, W]``, the map C.
        thresholds: ``[L]``.
        count: The most regions kept at one threshold, H · W at most. Static.
        valid: ``[H, W]``, the pixels that count.

    Returns:
        The regions, their areas and their mean confidences.

    Examples:
        >>> hills = jnp.array([[1.0, 0.25, 0.5, 1.0]])
        >>> regions = level_regions(hills, jnp.array([0.0, 0.3]), count=2)
        >>> print(regions.areas.tolist(), regions.confidence.tolist())
        [[4, 0], [2, 1]] [[0.6875, 0.0], [0.75, 1.0]]
    """
    values = zero_invalid(confidence, valid)

    def cut(threshold: jax.Array) -> LevelRegions:
        labels = connected_components(values > threshold, valid=valid)
        areas, largest = jax.lax.top_k(
            jnp.bincount(labels.ravel(), length=labels.size + 1)[1:], count
        )
        masks = labels == largest[:, None, None] + 1
        return LevelRegions(masks, areas, divide(jnp.where(masks, values, 0).sum((1, 2)), areas))

    return jax.lax.map(cut, as_float(thresholds))
