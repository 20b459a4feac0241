"""Connected components, and the regions that rising thresholds cut from a confidence map."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int, Shaped

from jaxvos.ops._arguments import checked
from jaxvos.ops._compaction import running_count, true_indices
from jaxvos.ops._numerics import as_binary, as_float, as_mask, divide, read, scatter, zero_invalid

# A mask is worked on in short lists if it has one run for so many that it has room for, or fewer.
_SPARSE = 16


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

    The runs along the rows are the nodes of a graph, and two are joined if they touch. In a round,
    each edge hooks the later of its ends' roots to the earlier, and pointers are then followed to
    their ends, as in Shiloach and Vishkin (J. Algorithms, 1982). Whole trees merge at once, so a
    winding component takes few rounds. A mask with over one run in 32 pixels takes longer.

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
    height, width = inside.shape
    left = jnp.pad(inside[:, :-1], ((0, 0), (1, 0)))
    starts = inside & ~left
    runs = running_count(starts.ravel())
    # Two runs first touch where one of them starts. This marks the upper pixel.
    touches = inside[:-1] & inside[1:] & (starts[:-1] | starts[1:])
    touches = jnp.pad(touches, ((0, 1), (0, 0))).ravel()
    # A row has room for a run, and for a touch of the next row, at every other pixel.
    most = height * -(-width // 2)

    def number(size: int, wanted: jax.Array) -> jax.Array:
        """Each run's component, if there are at most `size` runs. Run 0 is the outside."""
        upper = true_indices(touches, min(2 * size, most))
        real = wanted & read(touches, upper)
        roots = _roots(size + 1, *(read(runs, x * real) for x in (upper, upper + width)))
        numbers = running_count(roots == jnp.arange(size + 1)) - 1
        return jnp.pad(read(numbers, roots), (0, most - size))

    few = -(-most // _SPARSE)
    fits = runs[-1] <= few
    # Under `vmap` both branches run, so the one that is not wanted gets no touches.
    numbers = jax.lax.cond(fits, lambda: number(few, fits), lambda: number(most, ~fits))
    return (read(numbers, runs).reshape(inside.shape) * inside).astype(int)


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


def _roots(size: int, first: jax.Array, second: jax.Array) -> jax.Array:
    """The least node in the component of each of `size` nodes, given the ends of the edges."""

    def settle(step: Callable[[jax.Array], jax.Array], parents: jax.Array) -> jax.Array:
        """Repeats a step until it changes nothing. Pointers only fall, so this ends."""

        def advance(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            moved = step(state[0])
            return moved, (moved != state[0]).any()

        return jax.lax.while_loop(lambda state: state[1], advance, (parents, jnp.bool_(True)))[0]

    def hook(roots: jax.Array) -> jax.Array:
        a, b = read(roots, first), read(roots, second)
        parents = scatter("min", roots, jnp.maximum(a, b), jnp.minimum(a, b))
        return settle(lambda parents: read(parents, parents), parents)

    return settle(hook, jnp.arange(size, dtype=jnp.int32))
