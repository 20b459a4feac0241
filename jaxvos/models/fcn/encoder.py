"""VGG-16 made fully convolutional: the part of FCN-8s that knows no classes.

The Caffe model pads the image by 100 pixels, which more than doubles the area of a small frame.
Most of that margin is out of sight of both the image and the outer edge, so its rows are copies of
each other, and so are its columns. The early stages therefore run with the least margin that holds
one such row and column on each side, and repeat those after pooling. The result is unchanged.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.models.layers import Dense, as_pixels
from jaxvos.models.vgg import Trunk

MEAN_BGR = (104.00699, 116.66877, 122.67892)
"""What the Caffe model subtracts from its input, on a scale of 0 to 255."""

# In pixels: the margin that each stage runs with, and how far its pooled cells see past their own
# pixels. The first convolution's own padding makes the 100th pixel.
_MARGINS = (7, 19, 51, 99, 99)
_REACHES = (2, 6, 18)
_FC6_SIZE = 7


class Features(NamedTuple):
    """The maps that are scored, (batch, rows, columns, channels), cropped to lie over each other.

    Each has twice the resolution of the next, and two rows and columns more.
    """

    pool3: Array
    pool4: Array
    fc7: Array


class Encoder(nnx.Module):
    """`conv1_1` to `fc7`. `width` is the first layer's channels, which the others scale with."""

    def __init__(self, *, width: int = 64, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.trunk = Trunk(width=width, dtype=dtype, rngs=rngs)
        self.fc6 = Dense(8 * width * _FC6_SIZE**2, 64 * width, dtype=dtype, rngs=rngs)
        self.fc7 = Dense(64 * width, 64 * width, dtype=dtype, rngs=rngs)
        self.width = width

    def __call__(self, images: Array) -> Features:
        """Returns the features of RGB in [0, 1], (batch, height, width, 3)."""
        x = 255 * as_pixels(images)[..., ::-1] - jnp.array(MEAN_BGR)
        x = jnp.pad(x, ((0, 0), (_MARGINS[0],) * 2, (_MARGINS[0],) * 2, (0, 0)))
        pools = []
        for index, stage in enumerate(self.trunk.stages):
            for conv in stage:
                x = jax.nn.relu(conv(x))
            x = nnx.max_pool(x, (2, 2), (2, 2), "SAME")  # Caffe keeps an odd last row.
            if index < len(_REACHES):
                for axis in 1, 2:
                    x = _widen_margin(x, index, axis, images.shape[axis])
            pools.append(x)
        fc7 = jax.nn.relu(self.fc7(jax.nn.relu(self.fc6(_windows(x)))))
        pool4 = _crop(pools[3], 5, twice=fc7)
        return Features(_crop(pools[2], 9, twice=pool4), pool4, fc7)


def _widen_margin(x: Array, stage: int, axis: int, pixels: int) -> Array:
    """Returns a stage's output with the next stage's margin, on an axis `pixels` long."""
    stride, margin, reach = 2 << stage, _MARGINS[stage], _REACHES[stage]
    # On either side, the nearest cell that does not see the image.
    blind = [(margin - reach) // stride - 1, -(-(margin + pixels + reach) // stride)]
    copies = np.ones(x.shape[axis], int)
    copies[blind] += (_MARGINS[stage + 1] - margin) // stride
    return jnp.take(x, np.repeat(np.arange(len(copies)), copies), axis, mode="clip")


def _windows(x: Array) -> Array:
    """Returns each window that `fc6` sees, flattened channels first."""
    rows, columns = (length - _FC6_SIZE + 1 for length in x.shape[1:3])
    shifts = [x[:, i : i + rows, j : j + columns] for i, j in np.ndindex(_FC6_SIZE, _FC6_SIZE)]
    return jnp.stack(shifts, -1).reshape(len(x), rows, columns, -1)


def _crop(x: Array, offset: int, *, twice: Array) -> Array:
    """Returns the part of `x` that lies under the upsampled `twice`."""
    rows, columns = (2 * length + 2 for length in twice.shape[1:3])
    return x[:, offset : offset + rows, offset : offset + columns]
