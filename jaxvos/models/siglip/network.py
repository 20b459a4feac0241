"""SigLIP's two towers. Each is a transformer that ends in one vector."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.models.layers import (
    Attention,
    Dense,
    LayerNorm,
    as_pixels,
    attend,
    einsum,
    merge_heads,
    split_heads,
)

PATCH = 16
TOKENS = 64
_EPSILON = 1e-6


class Size(NamedTuple):
    """The towers' dimensions. `grid` is the number of patches on a side in training."""

    width: int = 768
    depth: int = 12
    heads: int = 12
    grid: int = 14
    words: int = 32000


_BASE = Size()


class FeedForward(nnx.Module):
    """A norm and two dense layers, added to their input."""

    def __init__(self, width: int, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.norm = LayerNorm(width, epsilon=_EPSILON)
        self.fc1 = Dense(width, 4 * width, dtype=dtype, rngs=rngs)
        self.fc2 = Dense(4 * width, width, dtype=dtype, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        """Returns (..., width) for (..., width)."""
        return x + self.fc2(jax.nn.gelu(self.fc1(self.norm(x)), approximate=True))


class Block(nnx.Module):
    """A transformer layer, with each norm before what it serves."""

    def __init__(self, size: Size, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.norm = LayerNorm(size.width, epsilon=_EPSILON)
        self.self_attn = Attention(size.width, size.heads, dtype=dtype, rngs=rngs)
        self.mlp = FeedForward(size.width, dtype=dtype, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        """Returns (batch, tokens, width) for the same."""
        y = self.norm(x)
        return self.mlp(x + self.self_attn(y, y, y))


class AttentionPool(nnx.Module):
    """Pools tokens by the attention of one learnt query."""

    def __init__(self, size: Size, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.probe = nnx.Param(jnp.zeros((1, 1, size.width)))
        self.in_proj = Dense(size.width, 3 * size.width, dtype=dtype, rngs=rngs)
        self.o_proj = Dense(size.width, size.width, dtype=dtype, rngs=rngs)
        self.mlp = FeedForward(size.width, dtype=dtype, rngs=rngs)
        self.heads = size.heads

    def __call__(self, x: Array) -> Array:
        """Returns (batch, width) for (batch, tokens, width)."""
        query, _, _ = jnp.split(self.in_proj(self.probe[...]), 3, -1)
        _, key, value = jnp.split(self.in_proj(x), 3, -1)
        query, key, value = (split_heads(part, self.heads) for part in (query, key, value))
        pooled = merge_heads(attend(query, key, value, self.in_proj.kernel.dtype))
        return self.mlp(self.o_proj(pooled))[:, 0]


class ImageTower(nnx.Module):
    """A vision transformer."""

    def __init__(
        self, size: Size = _BASE, *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs
    ) -> None:
        self.embedding = Dense(3 * PATCH**2, size.width, dtype=dtype, rngs=rngs)
        self.positions = nnx.Param(jnp.zeros((size.grid**2, size.width)))
        self.layers = nnx.List([Block(size, dtype=dtype, rngs=rngs) for _ in range(size.depth)])
        self.norm = LayerNorm(size.width, epsilon=_EPSILON)
        self.head = AttentionPool(size, dtype=dtype, rngs=rngs)
        self.grid = size.grid

    def __call__(self, images: Array) -> Array:
        """Returns the embeddings (batch, width), not normalised, of (batch, side, side, 3).

        The side is any multiple of 16. The published weights were trained at 224.
        """
        pixels = 2 * as_pixels(images) - 1
        grid = pixels.shape[1] // PATCH if pixels.ndim == 4 else 0
        if not grid or pixels.shape[1:] != (grid * PATCH, grid * PATCH, 3):
            raise ValueError(
                f"images must be (batch, side, side, 3), with a side that is a multiple of {PATCH},"
                f" not {pixels.shape}"
            )
        patches = pixels.reshape(-1, grid, PATCH, grid, PATCH, 3).transpose(0, 1, 3, 5, 2, 4)
        positions = self.positions[...]
        if grid != self.grid:
            weights = _bicubic(self.grid, grid)
            positions = einsum(
                "ts,sc->tc", jnp.asarray(np.kron(weights, weights)), positions, jnp.float32
            )
        x = self.embedding(patches.reshape(-1, grid**2, 3 * PATCH**2)) + positions
        for layer in self.layers:
            x = layer(x)
        return self.head(self.norm(x))


class TextTower(nnx.Module):
    """A transformer with no mask, which is read at the last token."""

    def __init__(
        self, size: Size = _BASE, *, dtype: DTypeLike = jnp.float32, rngs: nnx.Rngs
    ) -> None:
        self.embedding = nnx.Param(jnp.zeros((size.words, size.width)))
        self.positions = nnx.Param(jnp.zeros((TOKENS, size.width)))
        self.layers = nnx.List([Block(size, dtype=dtype, rngs=rngs) for _ in range(size.depth)])
        self.norm = LayerNorm(size.width, epsilon=_EPSILON)
        self.head = Dense(size.width, size.width, dtype=dtype, rngs=rngs)

    def __call__(self, tokens: Array) -> Array:
        """Returns the embeddings (batch, width), not normalised, of `tokenize`'s (batch, 64)."""
        x = self.embedding[...][tokens] + self.positions[...]
        for layer in self.layers:
            x = layer(x)
        return self.head(self.norm(x[:, -1]))


def _bicubic(before: int, after: int) -> np.ndarray:
    """Returns the (after, before) weights of PyTorch's bicubic resizing.

    That is Keys' kernel with a = -3/4 and repeated edges. `jax.image.resize` has a = -1/2.
    """
    centres = (np.arange(after)[:, None] + 0.5) * before / after - 0.5
    taps = np.floor(centres).astype(int) + np.arange(-1, 3)
    d = np.abs(centres - taps)
    kernel = np.where(d <= 1, (1.25 * d - 2.25) * d**2 + 1, -0.75 * (d - 1) * (d - 2) ** 2)
    return np.einsum("at,atb->ab", kernel, np.eye(before)[taps.clip(0, before - 1)])
