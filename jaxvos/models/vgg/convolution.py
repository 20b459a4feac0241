"""A 3×3 convolution that can use a CPU's bfloat16 units, which XLA uses only for dots."""

import math

import jax
import jax.numpy as jnp
from flax import nnx
from jax import Array, lax
from jax.typing import DTypeLike

from jaxvos.models.compiled import default_device
from jaxvos.models.layers import Conv, einsum

_PIXELS_A_PRODUCT = 1200
_LEAST_OUTPUTS = 128  # With fewer, copying the patches costs more than the product saves.


class Conv3(Conv):
    """`Conv` with a 3×3 kernel and stride 1."""

    def __init__(self, inputs: int, outputs: int, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        super().__init__(inputs, outputs, 3, dtype=dtype, rngs=rngs)

    def __call__(self, x: Array) -> Array:
        """Returns (batch, height, width, outputs) for (batch, height, width, inputs)."""
        kernel = self.kernel[...]
        is_wide = kernel.shape[-1] >= _LEAST_OUTPUTS
        if is_wide and kernel.dtype == jnp.bfloat16 and default_device().platform == "cpu":
            return _by_patches(x, kernel) + self.bias[...]
        return super().__call__(x)


@jax.custom_jvp
def _by_patches(x: Array, kernel: Array) -> Array:
    """Returns the product of the pixels' 3×3 patches and the kernel, in bands of rows."""
    batch, height, width, inputs = x.shape
    rows = batch * (height + 1)
    bands = math.ceil(rows / max(_PIXELS_A_PRODUCT // width, 1))
    band = math.ceil(rows / bands)
    # XLA would widen bfloat16 to copy it, so the copies are made of its bits.
    bits = lax.bitcast_convert_type(x.astype(jnp.bfloat16), jnp.uint16)
    # The images become one tall image, with a row of zeros between each two.
    tall = jnp.pad(bits, ((0, 0), (1, 0), (1, 1), (0, 0))).reshape(rows, width + 2, inputs)
    tall = jnp.pad(tall, ((0, bands * band + 2 - rows), (0, 0), (0, 0)))

    def convolve(top: Array) -> Array:
        part = lax.dynamic_slice_in_dim(tall, top, band + 2)
        shifts = [part[i : i + band, j : j + width] for i in range(3) for j in range(3)]
        patches = lax.bitcast_convert_type(jnp.concatenate(shifts, -1), jnp.bfloat16)
        flat = patches.reshape(-1, 9 * inputs), kernel.reshape(9 * inputs, -1)
        return einsum("mk,kn->mn", *flat, jnp.bfloat16)

    y = lax.map(convolve, band * jnp.arange(bands)).reshape(bands * band, width, -1)
    return y[:rows].reshape(batch, height + 1, width, -1)[:, :height]


@_by_patches.defjvp
def _differentiate(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    """Returns the plain convolution's derivative, since a cast to bits has none."""

    def convolve(x: Array, kernel: Array) -> Array:
        layout = ("NHWC", "HWIO", "NHWC")
        return lax.conv_general_dilated(
            x, kernel.astype(x.dtype), (1, 1), "SAME", dimension_numbers=layout
        )

    return _by_patches(*primals), jax.jvp(convolve, primals, tangents)[1]
