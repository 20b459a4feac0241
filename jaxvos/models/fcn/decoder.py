"""The scoring and upsampling layers of FCN-8s. They are small, and always float32."""

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array

from jaxvos.models.fcn.encoder import Features
from jaxvos.models.layers import Dense, einsum

_OFFSET = 31  # Of the image, in the last upsampling's output.


class Upsample(nnx.Module):
    """A transposed convolution whose kernel spans two strides. It starts as bilinear.

    The kernel is no `nnx.Param`: as in the Caffe model, it is not learnt.
    """

    def __init__(self, channels: int, stride: int) -> None:
        tent = 1 - np.abs(np.arange(2 * stride) + 0.5 - stride) / stride
        kernel = np.einsum("y,x,oi->yxoi", tent, tent, np.eye(channels))
        self.kernel = nnx.Variable(jnp.asarray(kernel, jnp.float32))

    def __call__(self, x: Array) -> Array:
        """Returns (batch, h, w, channels) upsampled to (h + 1) × stride by (w + 1) × stride."""
        batch, height, width, channels = x.shape
        stride = len(self.kernel[...]) // 2
        # Each stride × stride block of the output is a linear map of four cells.
        x = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
        cells = [x[:, i : i + height + 1, j : j + width + 1] for i in (1, 0) for j in (1, 0)]
        kernel = self.kernel[...].reshape(2, stride, 2, stride, channels, channels)
        kernel = kernel.transpose(0, 2, 5, 1, 3, 4).reshape(4 * channels, stride, -1)
        y = einsum("bhwi,iyo->bhywo", jnp.concatenate(cells, -1), kernel, jnp.float32)
        return y.reshape(batch, (height + 1) * stride, (width + 1) * stride, channels)


class Decoder(nnx.Module):
    """Scores three maps and adds them up, from coarse to fine. `width` is the encoder's."""

    def __init__(self, classes: int, *, width: int = 64, rngs: nnx.Rngs) -> None:
        self.score_pool3 = Dense(4 * width, classes, dtype=jnp.float32, rngs=rngs)
        self.score_pool4 = Dense(8 * width, classes, dtype=jnp.float32, rngs=rngs)
        self.score_fr = Dense(64 * width, classes, dtype=jnp.float32, rngs=rngs)
        self.upscore2 = Upsample(classes, 2)
        self.upscore_pool4 = Upsample(classes, 2)
        self.upscore8 = Upsample(classes, 8)

    @property
    def scorers(self) -> tuple[Dense, Dense, Dense]:
        """Returns the layer that scores each of the `Features`."""
        return self.score_pool3, self.score_pool4, self.score_fr

    def __call__(self, features: Features, height: int, width: int) -> Array:
        """Returns the logits (batch, height, width, classes) of images of this size."""
        x = self.upscore2(self.score_fr(features.fc7)) + self.score_pool4(features.pool4)
        x = self.upscore_pool4(x) + self.score_pool3(features.pool3)
        return self.upscore8(x)[:, _OFFSET : _OFFSET + height, _OFFSET : _OFFSET + width]
