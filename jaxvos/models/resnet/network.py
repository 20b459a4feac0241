"""ResNet-50 for inference: each batch norm is folded into the convolution before it."""

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array, lax
from jax.typing import DTypeLike

from jaxvos.models.layers import Conv, Dense


class Bottleneck(nnx.Module):
    """A residual block that narrows to `width` channels and widens to four times that."""

    def __init__(
        self, inputs: int, width: int, stride: int, *, dtype: DTypeLike, rngs: nnx.Rngs
    ) -> None:
        self.conv1 = Dense(inputs, width, dtype=dtype, rngs=rngs)
        self.conv2 = Conv(width, width, 3, stride=stride, dtype=dtype, rngs=rngs)
        self.conv3 = Dense(width, 4 * width, dtype=dtype, rngs=rngs)
        self.shortcut = (
            Dense(inputs, 4 * width, dtype=dtype, rngs=rngs) if inputs != 4 * width else None
        )
        self.stride = stride

    def __call__(self, x: Array) -> Array:
        """Returns (batch, h / stride, w / stride, 4 × width) for (batch, h, w, inputs)."""
        y = self.conv3(jax.nn.relu(self.conv2(jax.nn.relu(self.conv1(x)))))
        if self.shortcut is not None:
            x = self.shortcut(x[:, :: self.stride, :: self.stride])
        return jax.nn.relu(x + y)


class ResNet50(nnx.Module):
    """The convolutional trunk."""

    def __init__(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.conv1 = Conv(3, 64, 7, stride=2, dtype=dtype, rngs=rngs)
        self.stages = nnx.List[nnx.List[Bottleneck]]()
        inputs = 64
        for width, depth, stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
            first = Bottleneck(inputs, width, stride, dtype=dtype, rngs=rngs)
            inputs = 4 * width
            rest = [Bottleneck(inputs, width, 1, dtype=dtype, rngs=rngs) for _ in range(depth - 1)]
            self.stages.append(nnx.List([first, *rest]))

    def __call__(self, images: Array) -> tuple[Array, ...]:
        """Returns the four stages' maps of standardised images, at strides 4, 8, 16 and 32."""
        padding = ((0, 0), (1, 1), (1, 1), (0, 0))
        x = self.conv1(images)
        x = lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), padding)
        x = jax.nn.relu(x)  # The same as before the pooling, on a quarter of the pixels.
        maps = []
        for stage in self.stages:
            for block in stage:
                x = block(x)
            maps.append(x)
        return tuple(maps)
