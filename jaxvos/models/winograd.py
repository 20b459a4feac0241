"""A 3×3 convolution with a quarter of the multiplications: Winograd's F(4×4, 3×3).

See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks", CVPR 2016. It pays on a CPU
in float32. The transforms magnify rounding errors, which rules out narrower types.
"""

import math

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array, lax

from jaxvos.models.layers import Conv, einsum

_TILES = 100  # About this many are transformed at once, so that they stay in the cache.
_POINTS = np.array([0, 1, -1, 2, -2])  # Polynomials are evaluated at these, and at infinity.


def _evaluation(terms: int) -> np.ndarray:
    """Returns the (6, terms) matrix from a polynomial's coefficients to its values."""
    return np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])


# The transposes of Toom and Cook's product of polynomials, applied along both axes of a tile.
_KERNEL, _INPUT, _OUTPUT = (
    np.kron(matrix, matrix).astype(np.float32)
    for matrix in (_evaluation(3), np.linalg.inv(_evaluation(6)).T, _evaluation(4).T)
)


class WinogradConv(nnx.Module):
    """Takes the place of a trained float32 `Conv` with a 3×3 kernel, stride 1 and one group.

    It holds the transformed kernel, which is four times as large.
    """

    def __init__(self, conv: Conv) -> None:
        kernel = np.asarray(conv.kernel[...], np.float32)
        if kernel.shape[:2] != (3, 3) or conv.stride != 1 or conv.groups != 1:
            raise ValueError("only a 3×3 convolution of stride 1 and one group can be transformed")
        transformed = (_KERNEL @ kernel.reshape(9, -1)).reshape(36, *kernel.shape[2:])
        self.kernel = nnx.Param(jnp.asarray(transformed))
        self.bias = nnx.Param(conv.bias[...])

    def __call__(self, x: Array) -> Array:
        """Returns (batch, height, width, outputs) for (batch, height, width, inputs)."""
        batch, height, width, inputs = x.shape
        rows, columns = math.ceil(height / 4), math.ceil(width / 4)
        x = jnp.pad(x, ((0, 0), (1, 4 * rows + 1 - height), (1, 4 * columns + 1 - width), (0, 0)))
        band = max(n for n in range(1, max(_TILES // columns, 1) + 1) if batch * rows % n == 0)
        # Tiles of 6×6 pixels lie 4 apart. These are the pixels of each band of rows of tiles.
        pixels = jnp.arange(x.size // inputs).reshape(x.shape[:3])
        corners = pixels[:, : 4 * rows : 4, : 4 * columns : 4].reshape(-1, band * columns)
        offsets = pixels[0, :6, :6].reshape(36, 1)

        def convolve(corners: Array) -> Array:
            tiles = x.reshape(-1, inputs).at[offsets + corners].get(mode="promise_in_bounds")
            values = _transform(_INPUT, tiles)
            products = einsum("ptc,pco->pto", values, self.kernel[...], jnp.float32)
            y = _transform(_OUTPUT, products).reshape(4, 4, band, columns, -1)
            return y.transpose(2, 0, 3, 1, 4) + self.bias[...]

        y = lax.map(convolve, corners).reshape(batch, 4 * rows, 4 * columns, -1)
        return y[:, :height, :width]


def _transform(matrix: np.ndarray, tiles: Array) -> Array:
    """Returns the matrix's product with the first axis of (pixels, tiles, channels)."""
    flat = einsum("qp,pn->qn", jnp.asarray(matrix), tiles.reshape(len(tiles), -1), jnp.float32)
    return flat.reshape(-1, *tiles.shape[1:])
