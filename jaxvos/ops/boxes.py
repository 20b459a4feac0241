"""Overlap of boxes and of masks, and conversion between the two.

`box_area`, `box_intersection`, `box_iou` and `box_containment` give NumPy out for NumPy in,
without compiling, so host code can call them with ever-changing shapes.
"""

from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Float, Shaped

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import as_binary, as_float, divide

Array = TypeVar("Array", bound=Any)


@checked
def box_area(boxes: Shaped[Array, "... 4"]) -> Float[Array, "..."]:
    """Computes max(x₁ − x₀, 0) · max(y₁ − y₀, 0).

    Args:
        boxes: ``[..., 4]``, a NumPy or JAX array.

    Returns:
        ``[...]``, 0 for an empty or inverted box.

    Examples:
        >>> print(box_area(jnp.array([[0.0, 0, 2, 3], [5, 5, 4, 4]])))
        [6. 0.]
    """
    return _own_area(_floats(boxes))


@checked
def box_intersection(a: Shaped[Array, "N 4"], b: Shaped[Array, "M 4"]) -> Float[Array, "N M"]:
    """Computes the area |aᵢ ∩ bⱼ| of every pair.

    Args:
        a: ``[N, 4]``, a NumPy or JAX array.
        b: ``[M, 4]``.

    Returns:
        ``[N, M]``.

    Examples:
        >>> print(box_intersection(jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 0, 4, 2]])))
        [[2.]]
    """
    return _shared_area(_floats(a), _floats(b))


@checked
def box_iou(a: Shaped[Array, "N 4"], b: Shaped[Array, "M 4"]) -> Float[Array, "N M"]:
    """Computes |aᵢ ∩ bⱼ| / |aᵢ ∪ bⱼ| for every pair, as in Wang (2017), §2.2.

    Args:
        a: ``[N, 4]``, a NumPy or JAX array.
        b: ``[M, 4]``.

    Returns:
        ``[N, M]``, 0 where either box is empty.

    Examples:
        >>> print(box_iou(jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 0, 4, 2]])))
        [[0.25]]
    """
    a, b = _floats(a), _floats(b)
    shared = _shared_area(a, b)
    return _share(shared, _own_area(a)[:, None] + _own_area(b) - shared)


@checked
def box_containment(a: Shaped[Array, "N 4"], b: Shaped[Array, "M 4"]) -> Float[Array, "N M"]:
    """Computes |aᵢ ∩ bⱼ| / |aᵢ|, the share of each `a` that lies inside each `b`.

    Args:
        a: ``[N, 4]``, a NumPy or JAX array.
        b: ``[M, 4]``.

    Returns:
        ``[N, M]``, 0 where either box is empty.

    Examples:
        >>> print(box_containment(jnp.array([[0.0, 0, 2, 2]]), jnp.array([[1.0, 0, 4, 2]])))
        [[0.5]]
    """
    a, b = _floats(a), _floats(b)
    return _share(_shared_area(a, b), _own_area(a)[:, None])


@checked
def boxes_to_masks(
    boxes: Float[ArrayLike, "... 4"], *, shape: tuple[int, int]
) -> Float[jax.Array, "... H W"]:
    """Gives the share of each cell of a grid that each box covers.

    Cell (y, x) is the square [x, x + 1] × [y, y + 1].

    Args:
        boxes: ``[..., 4]``, in units of cells.
        shape: The grid's (H, W). Static.

    Returns:
        Soft masks ``[..., H, W]``. Each sums to the area of its box within the grid.

    Examples:
        >>> print(boxes_to_masks(jnp.array([0.5, 0, 2, 1]), shape=(1, 3)))
        [[0.5 1.  0. ]]
    """
    x0, y0, x1, y1 = jnp.unstack(as_float(boxes)[..., None], axis=-2)

    def cover(low: jax.Array, high: jax.Array, size: int) -> jax.Array:
        cells = jnp.arange(size)
        return jnp.maximum(jnp.minimum(high, cells + 1) - jnp.maximum(low, cells), 0)

    height, width = shape
    return cover(y0, y1, height)[..., :, None] * cover(x0, x1, width)[..., None, :]


@checked
def masks_to_boxes(masks: Shaped[ArrayLike, "... H W"]) -> Float[jax.Array, "... 4"]:
    """Finds the smallest box that holds all of each mask's non-zero pixels.

    Args:
        masks: ``[..., H, W]``.

    Returns:
        ``[..., 4]`` floats, all 0 for an empty mask.

    Examples:
        >>> print(masks_to_boxes(jnp.array([[0, 1, 1], [0, 0, 0]])))
        [1. 0. 3. 1.]
    """
    masks = as_binary(masks)

    def extent(occupied: jax.Array) -> tuple[jax.Array, jax.Array]:
        cells = jnp.arange(occupied.shape[-1])
        return occupied.argmax(-1), jnp.where(occupied, cells + 1, 0).max(-1)

    # On a CPU, one window as wide as the row is five times faster than `any` along the last axis.
    window = (1,) * (masks.ndim - 1) + masks.shape[-1:]
    rows = jax.lax.reduce_window(masks, False, jax.lax.bitwise_or, window, window, "VALID")
    (x0, x1), (y0, y1) = extent(masks.any(-2)), extent(rows[..., 0])
    return as_float(jnp.stack([x0, y0, x1, y1], -1))


@checked
def mask_iou(
    a: Float[ArrayLike, "... H W"], b: Float[ArrayLike, "... H W"]
) -> Float[jax.Array, "..."]:
    """Computes Σ min(a, b) / Σ max(a, b), which is the IoU for binary masks.

    Leading axes broadcast: ``mask_iou(a[:, None], b)`` compares every pair, and
    ``mask_iou(m[:-1], m[1:])`` compares adjacent frames, as in Tsai et al. (2016), §3.3.

    Args:
        a: ``[..., H, W]``, boolean or soft.
        b: ``[..., H, W]``.

    Returns:
        ``[...]``, 0 where either mask is empty.

    Examples:
        >>> print(mask_iou(jnp.array([[1, 1, 0, 0]]), jnp.array([[0, 1, 1, 1]])))
        0.25
    """
    a, b = as_float(a), as_float(b)
    return divide(jnp.minimum(a, b).sum((-2, -1)), jnp.maximum(a, b).sum((-2, -1)))


def _floats(boxes: Array) -> Array:
    """Returns floats of at least 32 bits, in which no area overflows. NumPy stays NumPy."""
    xp = boxes.__array_namespace__()
    return xp.asarray(boxes, dtype=xp.result_type(boxes.dtype, xp.float32))


def _own_area(boxes: Array) -> Array:
    return _area(boxes[..., :2], boxes[..., 2:])


def _shared_area(a: Array, b: Array) -> Array:
    xp = (b if isinstance(b, jax.Array) else a).__array_namespace__()
    return _area(xp.maximum(a[:, None, :2], b[:, :2]), xp.minimum(a[:, None, 2:], b[:, 2:]))


def _area(low: Array, high: Array) -> Array:
    sides = low.__array_namespace__().maximum(high, low) - low
    return sides[..., 0] * sides[..., 1]


def _share(part: Array, whole: Array) -> Array:
    """Divides an area by one that contains it, so that 0 / 0 is the only case to guard."""
    return part / part.__array_namespace__().where(whole > 0, whole, 1)
