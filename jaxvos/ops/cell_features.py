"""Fixed-size crops, and hand-made features on a grid of cells.

Channels come first here, so that the work runs along rows.

References:
    Felzenszwalb, Girshick, McAllester and Ramanan, "Object Detection with Discriminatively Trained
    Part-Based Models", PAMI 2010.
"""

import math

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Float

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import EXACT, as_float

_DIRECTIONS = 18
_CLIP = 0.2  # The most that a bin may hold of a block's norm.
_FLAT = 1e-6  # A block with less gradient energy than this is not amplified further.


@checked
def resample_box(
    planes: Float[ArrayLike, "... H W"], box: Float[ArrayLike, "4"], *, shape: tuple[int, int]
) -> jax.Array:
    """Resamples a box to a fixed shape, with a triangle filter that widens when it shrinks.

    Args:
        planes: ``[..., H, W]``.
        box: ``[4]``, in pixels. Beyond the frame, the border is repeated.
        shape: The result's (h, w). Static.

    Returns:
        ``[..., h, w]`` floats.

    Examples:
        >>> print(resample_box(jnp.array([[0, 4, 8]]), jnp.array([0.5, 0, 4.5, 1]), shape=(1, 4)))
        [[2. 6. 8. 8.]]
    """
    planes, (x0, y0, x1, y1) = as_float(planes), jnp.unstack(as_float(box))
    rows = _triangle_weights(y0, y1, planes.shape[-2], shape[0])
    columns = _triangle_weights(x0, x1, planes.shape[-1], shape[1])
    return jnp.matmul(rows, jnp.matmul(planes, columns.T, precision=EXACT), precision=EXACT)


@checked
def hog(grey: Float[ArrayLike, "H W"], *, cell: int) -> jax.Array:
    """Computes Felzenszwalb's histograms of oriented gradients.

    A gradient is shared between the two nearest of 18 directions and the four nearest cells. A
    cell's histogram is divided by the norm of each 2×2 block that holds it, and clipped at 0.2.

    Args:
        grey: ``[H, W]``, from 0 to 1.
        cell: A cell's side in pixels. Static.

    Returns:
        ``[31, H // cell, W // cell]``: 18 directions, from +x towards +y, and 9 orientations, each
        summed over the blocks; then each block's sum over the directions.

    Examples:
        >>> brighter_below = jnp.tile(jnp.linspace(0, 1, 8)[:, None], (1, 8))
        >>> print(jnp.flatnonzero(hog(brighter_below, cell=4)[:18, 0, 0] > 0.01))
        [4 5]
    """
    padded = jnp.pad(as_float(grey), 1, mode="edge")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    # Writes the gradient in the basis of the two directions beside it, which needs no arctangent.
    step = 2 * math.pi / _DIRECTIONS
    angles = step * jnp.arange(_DIRECTIONS)[:, None, None]
    along = dx * jnp.cos(angles) + dy * jnp.sin(angles)
    across = dy * jnp.cos(angles) - dx * jnp.sin(angles)
    votes = jax.nn.relu(along - jnp.abs(across) / math.tan(step))
    rows, columns = (side // cell for side in dx.shape)
    directed = resample_box(votes, jnp.array([0, 0, columns, rows]) * cell, shape=(rows, columns))
    oriented = directed[: _DIRECTIONS // 2] + directed[_DIRECTIONS // 2 :]

    energy = jnp.pad(sum(jnp.unstack(oriented**2)), 1, mode="edge")
    gain = 1 / jnp.sqrt(sum(_corners(energy)) + _FLAT)
    bins = jnp.concatenate([directed, oriented])
    blocks = [jnp.minimum(bins * corner, _CLIP) for corner in _corners(gain)]
    texture = jnp.stack([sum(jnp.unstack(block[:_DIRECTIONS])) for block in blocks])
    return jnp.concatenate([sum(blocks) / 2, texture / math.sqrt(_DIRECTIONS)])


@checked
def opponent_colours(rgb: Float[ArrayLike, "H W 3"]) -> jax.Array:
    """Converts to brightness, red − green and yellow − blue.

    Args:
        rgb: ``[H, W, 3]``, from 0 to 255.

    Returns:
        ``[3, H, W]``. Brightness runs from 0 to 1, the others from −1 to 1.

    Examples:
        >>> print(opponent_colours(jnp.array([[[255, 255, 255], [255, 0, 0]]]))[1:, 0])
        [[0.  1. ]
         [0.  0.5]]
    """
    red, green, blue = jnp.unstack(as_float(rgb) / 255, axis=2)
    return jnp.stack([(red + green + blue) / 3, red - green, (red + green) / 2 - blue])


def _triangle_weights(low: jax.Array, high: jax.Array, size: int, samples: int) -> jax.Array:
    """The matrix ``[samples, size]`` that resamples the span from `low` to `high` of an axis."""
    step = (high - low) / samples
    centres = jnp.clip(low + step * (jnp.arange(samples) + 0.5) - 0.5, 0, size - 1)
    weights = jax.nn.relu(1 - jnp.abs(centres[:, None] - jnp.arange(size)) / jnp.maximum(step, 1))
    return weights / weights.sum(1, keepdims=True)


def _corners(grid: jax.Array) -> list[jax.Array]:
    return [grid[:-1, :-1], grid[:-1, 1:], grid[1:, :-1], grid[1:, 1:]]
