"""Layers that the networks share, in the forms that XLA runs fastest.

A product rounds its operands to the layer's dtype and accumulates in float32. On CPUs that is the
only bfloat16 form with a fast kernel, and only for dots, so 1×1 convolutions are `Dense` layers.
"""

import functools
import math
from collections.abc import Callable
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array, lax
from jax.typing import DTypeLike

from jaxvos.models.compiled import default_device

_MANY_KEYS = 1024
_QUERY_CHUNK = 256


def einsum(spec: str, a: Array, b: Array, dtype: DTypeLike) -> Array:
    """Returns a two-operand product with operands in `dtype` and a float32 result."""
    return jnp.einsum(
        spec,
        a.astype(dtype),
        b.astype(dtype),
        precision=_precision(dtype),
        preferred_element_type=jnp.float32,
    )


def _precision(dtype: DTypeLike) -> lax.Precision:
    # Accelerators round float32 operands unless they are told not to.
    return lax.Precision.HIGHEST if jnp.dtype(dtype) == jnp.float32 else lax.Precision.DEFAULT


def as_pixels(images: Array) -> Array:
    """Returns images as float32. Integers raise `TypeError`, since their range is not [0, 1]."""
    if not jnp.issubdtype(images.dtype, jnp.floating):
        raise TypeError(f"images must be floats in [0, 1], not {images.dtype}: divide uint8 by 255")
    return jnp.asarray(images, jnp.float32)


def standardize(images: Array) -> Array:
    """Returns RGB in [0, 1], standardised by ImageNet's mean and standard deviation."""
    centred = as_pixels(images) - jnp.array([0.485, 0.456, 0.406])
    return centred / jnp.array([0.229, 0.224, 0.225])


def in_chunks(function: Callable[[Array], Array], x: Array, axis: int, limit: int) -> Array:
    """Returns `function(x)`, computed on a few slices at a time. It must treat them separately.

    On a CPU this keeps the intermediates in the cache. It also keeps a call's scratch memory under
    the 32 MB above which glibc maps fresh pages for every call. Other devices take `x` whole.

    Args:
        function: Keeps the axis, and its length.
        x: The argument.
        axis: To split along.
        limit: The most slices in a chunk. `x` stays whole if no size near this divides it.
    """
    length, axis = x.shape[axis], axis % x.ndim
    size = max((n for n in range(limit // 4 + 1, limit + 1) if length % n == 0), default=length)
    if size == length or default_device().platform != "cpu":
        return function(x)
    chunks = x.reshape(*x.shape[:axis], -1, size, *x.shape[axis + 1 :])
    y = jnp.moveaxis(lax.map(function, jnp.moveaxis(chunks, axis, 0)), 0, axis)
    return y.reshape(*y.shape[:axis], length, *y.shape[axis + 2 :])


def attend(
    query: Array, key: Array, value: Array, dtype: DTypeLike, mask: Array | None = None
) -> Array:
    """Returns scaled dot-product attention.

    Args:
        query: (..., queries, depth).
        key: (..., keys, depth).
        value: (..., keys, value_depth).
        dtype: Of the products' operands.
        mask: Broadcasts to (..., queries, keys); False hides a key.

    Returns:
        (..., queries, value_depth).
    """
    arrays = (query, key, value) if mask is None else (query, key, value, mask)
    batch = jnp.broadcast_shapes(*(x.shape[:-2] for x in arrays))

    # XLA's CPU kernel for the whole chain is twice as slow if a reshape or a select interrupts it.
    # So the batch becomes one axis, or none, and the mask is a sum.
    def flatten(x: Array) -> Array:
        x = jnp.broadcast_to(x, batch + x.shape[-2:])
        return x.reshape((-1,) * (math.prod(batch) > 1) + x.shape[-2:])

    key, value = flatten(key).astype(dtype), flatten(value).astype(dtype)
    bias = None if mask is None else flatten(jnp.where(jnp.atleast_2d(mask), 0.0, -1e30))

    def run(query: Array) -> Array:
        logits = einsum("...qd,...kd->...qk", query, key, dtype)
        if bias is not None:
            logits += bias
        weights = jnp.exp(logits - lax.stop_gradient(logits.max(-1, keepdims=True)))
        # Dividing the output, not the weights, saves a pass over the large matrix.
        return einsum("...qk,...kd->...qd", weights, value, dtype) / weights.sum(-1, keepdims=True)

    query = flatten(query * query.shape[-1] ** -0.5)
    if key.shape[-2] > _MANY_KEYS and (bias is None or bias.shape[-2] == 1):
        out = in_chunks(run, query, -2, _QUERY_CHUNK)
    else:
        out = run(query)
    return out.reshape(batch + out.shape[-2:])


def split_heads(x: Array, heads: int) -> Array:
    """Returns (..., tokens, heads × depth) as (..., heads, tokens, depth)."""
    return x.reshape(*x.shape[:-1], heads, -1).swapaxes(-2, -3)


def merge_heads(x: Array) -> Array:
    """Returns (..., heads, tokens, depth) as (..., tokens, heads × depth)."""
    x = x.swapaxes(-2, -3)
    return x.reshape(*x.shape[:-2], -1)


@functools.partial(jax.jit, static_argnums=(1, 2))
def _random_kernel(key: Array, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Returns initial weights. Jitted, so that loading a network traces this once a shape."""
    return jax.nn.initializers.lecun_normal()(key, shape).astype(dtype)


class Dense(nnx.Module):
    """An affine map of the last axis."""

    def __init__(
        self, inputs: int, outputs: int, *, bias: bool = True, dtype: DTypeLike, rngs: nnx.Rngs
    ) -> None:
        self.kernel = nnx.Param(_random_kernel(rngs.params(), (inputs, outputs), dtype))
        self.bias = nnx.Param(jnp.zeros(outputs)) if bias else None

    def __call__(self, x: Array) -> Array:
        """Returns (..., outputs) for (..., inputs)."""
        kernel = self.kernel[...]
        y = einsum("mk,kn->mn", x.reshape(-1, x.shape[-1]), kernel, kernel.dtype)
        if self.bias is not None:
            y += self.bias[...]
        return y.reshape(*x.shape[:-1], -1)


def _depthwise(x: Array, kernel: Array) -> Array:
    """Returns a depthwise convolution as a sum of shifts: on a CPU, far faster than XLA's own."""
    size, (height, width) = len(kernel), x.shape[1:3]
    padded = jnp.pad(x, ((0, 0), (size // 2, size // 2), (size // 2, size // 2), (0, 0)))

    # A loop, since XLA would repeat one unrolled sum inside each operation that reads it.
    def add_row(i: Array, total: Array) -> Array:
        rows = lax.dynamic_slice_in_dim(padded, i, height, 1)
        return sum((rows[:, :, j : j + width] * kernel[i, j] for j in range(size)), total)

    return lax.fori_loop(0, size, add_row, jnp.zeros(x.shape, jnp.float32))


class Conv(nnx.Module):
    """A square convolution, zero-padded on every side as PyTorch does it."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        size: int,
        *,
        stride: int = 1,
        groups: int = 1,
        dtype: DTypeLike,
        rngs: nnx.Rngs,
    ) -> None:
        shape = (size, size, inputs // groups, outputs)
        self.kernel = nnx.Param(_random_kernel(rngs.params(), shape, dtype))
        self.bias = nnx.Param(jnp.zeros(outputs))
        self.stride = stride
        self.groups = groups

    def __call__(self, x: Array) -> Array:
        """Returns (batch, h / stride, w / stride, outputs) for (batch, h, w, inputs)."""
        kernel = self.kernel[...]
        pad = kernel.shape[0] // 2
        if self.groups == x.shape[-1] == kernel.shape[-1] and self.stride == 1:
            return _depthwise(x, kernel[:, :, 0]) + self.bias[...]
        y = lax.conv_general_dilated(
            x.astype(kernel.dtype),
            kernel,
            (self.stride, self.stride),
            ((pad, pad), (pad, pad)),
            dimension_numbers=("NHWC", "HWIO", "NHWC"),
            feature_group_count=self.groups,
            precision=_precision(kernel.dtype),
            preferred_element_type=jnp.float32,
        )
        return y + self.bias[...]


class Attention(nnx.Module):
    """Multi-head attention with its four projections."""

    def __init__(
        self, width: int, heads: int, *, inner: int | None = None, dtype: DTypeLike, rngs: nnx.Rngs
    ) -> None:
        inner = inner or width
        self.q_proj = Dense(width, inner, dtype=dtype, rngs=rngs)
        self.k_proj = Dense(width, inner, dtype=dtype, rngs=rngs)
        self.v_proj = Dense(width, inner, dtype=dtype, rngs=rngs)
        self.o_proj = Dense(inner, width, dtype=dtype, rngs=rngs)
        self.heads = heads

    def __call__(self, query: Array, key: Array, value: Array) -> Array:
        """Returns the attended values. They, and each argument, are (..., tokens, width)."""
        attended = attend(
            split_heads(self.q_proj(query), self.heads),
            split_heads(self.k_proj(key), self.heads),
            split_heads(self.v_proj(value), self.heads),
            self.q_proj.kernel.dtype,
        )
        return self.o_proj(merge_heads(attended))


class Mlp(nnx.Module):
    """Dense layers of the given widths, with a ReLU between each two."""

    def __init__(self, *widths: int, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.layers = nnx.List([Dense(a, b, dtype=dtype, rngs=rngs) for a, b in pairwise(widths)])

    def __call__(self, x: Array) -> Array:
        """Returns (..., widths[-1]) for (..., widths[0])."""
        *hidden, last = self.layers
        for layer in hidden:
            x = jax.nn.relu(layer(x))
        return last(x)


def sine_positions(height: int, width: int, channels: int) -> Array:
    """Returns DETR's fixed position encoding, (height, width, channels): rows, then columns."""
    periods = 10000.0 ** (np.arange(channels // 4) / (channels // 4))

    def encode(length: int) -> Array:
        angles = (np.arange(1, length + 1) / (length + 1e-6) * 2 * np.pi)[:, None] / periods
        waves = np.stack([np.sin(angles), np.cos(angles)], -1).reshape(length, -1)
        return jnp.asarray(waves, jnp.float32)

    return jnp.concatenate(jnp.broadcast_arrays(encode(height)[:, None], encode(width)[None]), -1)


def gelu(x: Array) -> Array:
    """Returns the exact GELU, by `erf`, which XLA evaluates faster than `jax.nn.gelu`'s `erfc`."""
    return 0.5 * x * (1 + lax.erf(x * 0.5**0.5))


class LayerNorm(nnx.Module):
    """Normalises the last axis, then scales and shifts it."""

    def __init__(self, width: int, *, epsilon: float = 1e-5) -> None:
        self.scale = nnx.Param(jnp.ones(width))
        self.bias = nnx.Param(jnp.zeros(width))
        self.epsilon = epsilon

    def __call__(self, x: Array) -> Array:
        """Returns (..., width), normalised."""
        x = x - x.mean(-1, keepdims=True)
        x = x * lax.rsqrt((x * x).mean(-1, keepdims=True) + self.epsilon)
        return x * self.scale[...] + self.bias[...]
