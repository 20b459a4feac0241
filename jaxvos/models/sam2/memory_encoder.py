"""The memory encoder: fuses a frame's embedding with an object's mask."""

from itertools import pairwise

import jax.numpy as jnp
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.models.layers import Conv, Dense, LayerNorm, gelu
from jaxvos.models.sam2.config import MEMORY_WIDTH, WIDTH


class Downsampler(nnx.Module):
    """A strided convolution, a norm and a GELU."""

    def __init__(self, inputs: int, outputs: int, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.conv = Conv(inputs, outputs, 3, stride=2, dtype=dtype, rngs=rngs)
        self.layer_norm = LayerNorm(outputs, epsilon=1e-6)

    def __call__(self, x: Array) -> Array:
        """Returns (objects, rows / 2, columns / 2, outputs)."""
        return gelu(self.layer_norm(self.conv(x)))


class ConvNextBlock(nnx.Module):
    """A depthwise convolution and an MLP, as a residual."""

    def __init__(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.depthwise_conv = Conv(WIDTH, WIDTH, 7, groups=WIDTH, dtype=jnp.float32, rngs=rngs)
        self.layer_norm = LayerNorm(WIDTH, epsilon=1e-6)
        self.expand = Dense(WIDTH, 4 * WIDTH, dtype=dtype, rngs=rngs)
        self.contract = Dense(4 * WIDTH, WIDTH, dtype=dtype, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        """Returns the block's output, (objects, rows, columns, 256) like its input."""
        return x + self.contract(gelu(self.expand(self.layer_norm(self.depthwise_conv(x)))))


class MemoryEncoder(nnx.Module):
    """An embedding and masks to spatial memories."""

    def __init__(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.downsamplers = nnx.List(
            Downsampler(a, b, dtype=dtype, rngs=rngs) for a, b in pairwise([1, 4, 16, 64, WIDTH])
        )
        self.mask_projection = Dense(WIDTH, WIDTH, dtype=dtype, rngs=rngs)
        self.feature_projection = Dense(WIDTH, WIDTH, dtype=dtype, rngs=rngs)
        self.blocks = nnx.List(ConvNextBlock(dtype=dtype, rngs=rngs) for _ in range(2))
        self.projection = Dense(WIDTH, MEMORY_WIDTH, dtype=dtype, rngs=rngs)

    def __call__(self, embedding: Array, masks: Array) -> Array:
        """Returns each object's spatial memory of a frame.

        Args:
            embedding: (1 or objects, H / 16, W / 16, 256).
            masks: (objects, H, W), from -10 off the object to 10 on it.

        Returns:
            (objects, H / 16, W / 16, 64).
        """
        x = masks[..., None]
        for downsampler in self.downsamplers:
            x = downsampler(x)
        x = self.mask_projection(x) + self.feature_projection(embedding)
        for block in self.blocks:
            x = block(x)
        return self.projection(x)
