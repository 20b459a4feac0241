"""The image encoder: a Hiera trunk (Ryali et al., 2023) and a feature pyramid on top of it."""

from itertools import accumulate
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.models.layers import (
    Conv,
    Dense,
    LayerNorm,
    attend,
    einsum,
    gelu,
    in_chunks,
    standardize,
)
from jaxvos.models.sam2.config import SIZE_MULTIPLE, WIDTH, Config

_BAND_TOKENS = 1024


class Features(NamedTuple):
    """Encoded images of H × W pixels.

    Attributes:
        fine: (images, H / 4, W / 4, 32).
        middle: (images, H / 8, W / 8, 64).
        coarse: (images, H / 16, W / 16, 256), the embedding that prompts and memories act on.
    """

    fine: Array
    middle: Array
    coarse: Array

    @property
    def image_size(self) -> tuple[int, int]:
        """The encoded images' (H, W)."""
        return 4 * self.fine.shape[-3], 4 * self.fine.shape[-2]

    def select(self, index: int | Array) -> "Features":
        """One image's features, with a leading axis of length 1."""
        return Features(*(level[index][None] for level in self))


def _pool(x: Array) -> Array:
    """Returns the 2 × 2 max pooling of (batch, height, width, channels)."""
    batch, height, width, channels = x.shape
    x = x.reshape(batch, height // 2, 2, width // 2, 2, channels)
    top = jnp.maximum(x[:, :, 0, :, 0], x[:, :, 0, :, 1])
    return jnp.maximum(top, jnp.maximum(x[:, :, 1, :, 0], x[:, :, 1, :, 1]))


def _to_windows(x: Array, rows: int, columns: int, heads: int) -> Array:
    """Returns a map's zero-padded windows, (batch, down, across, heads, tokens, depth)."""
    x = jnp.pad(x, ((0, 0), (0, -x.shape[1] % rows), (0, -x.shape[2] % columns), (0, 0)))
    batch, down, across = len(x), x.shape[1] // rows, x.shape[2] // columns
    x = x.reshape(batch, down, rows, across, columns, heads, -1).transpose(0, 1, 3, 5, 2, 4, 6)
    return x.reshape(batch, down, across, heads, rows * columns, -1)


def _from_windows(x: Array, rows: int, columns: int) -> Array:
    """Returns the map that `_to_windows` cut up, with its padding."""
    batch, down, across, heads = x.shape[:4]
    x = x.reshape(batch, down, across, heads, rows, columns, -1).transpose(0, 1, 4, 2, 5, 3, 6)
    return x.reshape(batch, down * rows, across * columns, -1)


class Block(nnx.Module):
    """A transformer block over windows. One that widens its input also halves its resolution.

    Hiera pads the input with zeros to whole windows and lets real tokens attend to the padding.
    The key and value projections here have no bias (see `weights`), so the padding's keys and
    values are zero and it is added after the projections.
    """

    def __init__(
        self,
        inputs: int,
        width: int,
        heads: int,
        window: int | None,
        *,
        dtype: DTypeLike,
        rngs: nnx.Rngs,
    ) -> None:
        self.layer_norm1 = LayerNorm(inputs, epsilon=1e-6)
        self.shortcut = Dense(inputs, width, dtype=dtype, rngs=rngs) if inputs != width else None
        self.q_proj = Dense(inputs, width, dtype=dtype, rngs=rngs)
        self.k_proj = Dense(inputs, width, bias=False, dtype=dtype, rngs=rngs)
        self.v_proj = Dense(inputs, width, bias=False, dtype=dtype, rngs=rngs)
        self.o_proj = Dense(width, width, dtype=dtype, rngs=rngs)
        self.layer_norm2 = LayerNorm(width, epsilon=1e-6)
        self.expand = Dense(width, 4 * width, dtype=dtype, rngs=rngs)
        self.contract = Dense(4 * width, width, dtype=dtype, rngs=rngs)
        self.heads = heads
        self.window = window

    def __call__(self, x: Array) -> Array:
        """Returns the block's output, (batch, rows, columns, width), at the same or half size."""
        batch, rows, columns, inputs = x.shape
        if not self.window or rows % self.window:
            return self._transform(x)
        # Bands that are one window high do not interact.
        bands = x.reshape(-1, self.window, columns, inputs)
        y = in_chunks(self._transform, bands, 0, max(1, _BAND_TOKENS // (self.window * columns)))
        return y.reshape(batch, -1, *y.shape[2:])

    def _transform(self, x: Array) -> Array:
        rows, columns = (self.window, self.window) if self.window else x.shape[1:3]
        normed = self.layer_norm1(x)
        query = self.q_proj(normed)
        key = _to_windows(self.k_proj(normed), rows, columns, self.heads)
        value = _to_windows(self.v_proj(normed), rows, columns, self.heads)
        if self.shortcut is not None:
            x, query = _pool(self.shortcut(normed)), _pool(query)
            rows, columns = rows // 2, columns // 2
        query = _to_windows(query, rows, columns, self.heads)
        attended = _from_windows(attend(query, key, value, self.q_proj.kernel.dtype), rows, columns)
        x = x + self.o_proj(attended[:, : x.shape[1], : x.shape[2]])
        return x + self.contract(gelu(self.expand(self.layer_norm2(x))))


def _bicubic(outputs: int, inputs: int) -> Array:
    """Returns PyTorch's bicubic resampling as a matrix. JAX's has another kernel and edge."""
    centres = (np.arange(outputs) + 0.5) * inputs / outputs - 0.5
    taps = np.floor(centres)[:, None] + np.arange(-1, 3)
    t = np.abs(taps - centres[:, None])
    weights = np.where(t <= 1, (1.25 * t - 2.25) * t * t + 1, -0.75 * (((t - 5) * t + 8) * t - 4))
    sources = np.eye(inputs)[taps.clip(0, inputs - 1).astype(int)]
    return jnp.asarray(np.einsum("ot,oti->oi", weights, sources), jnp.float32)


class ImageEncoder(nnx.Module):
    """Images to `Features`."""

    def __init__(self, config: Config, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        grid, window = config.position_grid, config.windows[0]
        self.patch_embed = Conv(3, config.width, 7, stride=4, dtype=dtype, rngs=rngs)
        self.pos_embed = nnx.Param(jnp.zeros((grid, grid, config.width)))
        self.pos_embed_window = nnx.Param(jnp.zeros((window, window, config.width)))
        blocks: list[Block] = []
        for stage, depth in enumerate(config.depths):
            for index in range(depth):
                # A stage's first block reads the stage before, and keeps that stage's windows.
                source = stage - 1 if stage and not index else stage
                block = Block(
                    config.width << source,
                    config.width << stage,
                    config.heads << stage,
                    None if len(blocks) in config.global_blocks else config.windows[source],
                    dtype=dtype,
                    rngs=rngs,
                )
                blocks.append(block)
        self.blocks = nnx.List(blocks)
        self.stage_ends = tuple(accumulate(config.depths))
        self.neck = nnx.List(
            Dense(config.width << stage, outputs, dtype=dtype, rngs=rngs)
            for stage, outputs in enumerate([WIDTH // 8, WIDTH // 4, WIDTH, WIDTH])
        )

    def stages(self, images: Array) -> list[Array]:
        """Returns the trunk's maps of (batch, H, W, 3), at strides 4, 8, 16 and 32."""
        if images.ndim != 4 or images.shape[-1] != 3:
            raise ValueError(f"images must be (batch, height, width, 3), not {images.shape}")
        if any(side % SIZE_MULTIPLE or not side for side in images.shape[1:3]):
            raise ValueError(
                f"height and width must be multiples of {SIZE_MULTIPLE}, not {images.shape[1:3]}"
            )
        x = self.patch_embed(standardize(images))
        x = x + self._positions(*x.shape[1:3])
        outputs = []
        for count, block in enumerate(self.blocks, 1):
            x = block(x)
            if count in self.stage_ends:
                outputs.append(x)
        return outputs

    def _positions(self, rows: int, columns: int) -> Array:
        grid, tile = self.pos_embed[...], self.pos_embed_window[...]
        grid = einsum("xj,ijc->ixc", _bicubic(columns, len(grid)), grid, jnp.float32)
        grid = einsum("yi,ixc->yxc", _bicubic(rows, len(grid)), grid, jnp.float32)
        return grid + jnp.tile(tile, (rows // len(tile), columns // len(tile), 1))

    def __call__(self, images: Array) -> Features:
        """Returns the features of (batch, H, W, 3)."""
        levels = zip(self.neck, self.stages(images), strict=True)
        fine, middle, coarse, top = (lateral(x) for lateral, x in levels)
        return Features(fine, middle, coarse + top.repeat(2, 1).repeat(2, 2))
