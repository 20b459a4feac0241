"""Memory attention: conditions a frame's embedding on each object's bank."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from flax import nnx
from jax import Array
from jax.typing import DTypeLike

from jaxvos.models.layers import Dense, LayerNorm, Mlp, attend, sine_positions
from jaxvos.models.sam2.bank import Bank
from jaxvos.models.sam2.config import MEMORY_WIDTH, WIDTH

_OLDEST_SPATIAL = 6
_POINTER_TIME_UNIT = 15
_TOKENS_PER_POINTER = WIDTH // MEMORY_WIDTH


class _Tokens(NamedTuple):
    """A sequence to attend to."""

    keys: Array  # (objects, tokens, channels), before their projection.
    values: Array  # (objects, tokens, channels).
    rotations: Array  # (2, tokens, 128).
    valid: Array | None = None  # (objects, 1, tokens).


def _rotations(rows: int, columns: int) -> Array:
    """Returns the axial rotary encoding's cosines and sines, (2, pixels, 128): x, then y."""
    frequencies = 10000.0 ** -np.linspace(0, 1, WIDTH // 4, endpoint=False)
    xy = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1)
    angles = (xy[..., None] * frequencies).reshape(rows * columns, -1)
    return jnp.asarray(np.stack([np.cos(angles), np.sin(angles)]), jnp.float32)


def _rotate(x: Array, rotations: Array) -> Array:
    """Returns (..., pixels, 256) rotated. Its halves are the real and the imaginary parts."""
    (real, imaginary), (cos, sin) = jnp.split(x[..., None, :], 2, -1), rotations
    turned = real * jnp.stack([cos, sin], 1) + imaginary * jnp.stack([-sin, cos], 1)
    return turned.reshape(x.shape)


class RotaryAttention(nnx.Module):
    """Attention with one head, which lets the value projection be part of the output's."""

    def __init__(self, source: int, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.q_proj = Dense(WIDTH, WIDTH, dtype=dtype, rngs=rngs)
        self.k_proj = Dense(source, WIDTH, dtype=dtype, rngs=rngs)
        self.o_proj = Dense(source, WIDTH, dtype=dtype, rngs=rngs)

    def __call__(self, x: Array, rotations: Array, source: _Tokens) -> Array:
        """Returns the update to (objects, pixels, 256)."""
        query = _rotate(self.q_proj(x), rotations)
        key = _rotate(self.k_proj(source.keys), source.rotations)
        dtype = self.q_proj.kernel.dtype
        return self.o_proj(attend(query, key, source.values, dtype, source.valid))


class Layer(nnx.Module):
    """Attention within the frame, attention to the bank, and an MLP."""

    def __init__(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        self.self_attn = RotaryAttention(WIDTH, dtype=dtype, rngs=rngs)
        self.cross_attn = RotaryAttention(MEMORY_WIDTH, dtype=dtype, rngs=rngs)
        self.mlp = Mlp(WIDTH, 8 * WIDTH, WIDTH, dtype=dtype, rngs=rngs)
        self.layer_norm1 = LayerNorm(WIDTH)
        self.layer_norm2 = LayerNorm(WIDTH)
        self.layer_norm3 = LayerNorm(WIDTH)

    def __call__(self, x: Array, rotations: Array, bank: _Tokens) -> Array:
        """Returns (objects, pixels, 256) for (1 or objects, pixels, 256)."""
        normed = self.layer_norm1(x)
        x += self.self_attn(normed, rotations, _Tokens(normed, normed, rotations))
        x += self.cross_attn(self.layer_norm2(x), rotations, bank)
        return x + self.mlp(self.layer_norm3(x))


class MemoryAttention(nnx.Module):
    """An embedding and a bank to an embedding for each object."""

    def __init__(self, *, dtype: DTypeLike, rngs: nnx.Rngs) -> None:
        # A row for each age from 1 up, and then the anchor's.
        self.spatial_times = nnx.Param(jnp.zeros((_OLDEST_SPATIAL + 1, MEMORY_WIDTH)))
        self.pointer_times = Dense(WIDTH, MEMORY_WIDTH, dtype=dtype, rngs=rngs)
        self.layers = nnx.List(Layer(dtype=dtype, rngs=rngs) for _ in range(4))
        self.layer_norm = LayerNorm(WIDTH)

    def _tokens(self, bank: Bank, rotations: Array) -> _Tokens:
        """Returns the bank's pixels, slot by slot, then its pointers, each cut into four tokens."""
        objects, slots, rows, columns, _ = bank.spatial.values.shape

        def join(*parts: Array) -> Array:
            return jnp.concatenate([x.reshape(objects, -1, MEMORY_WIDTH) for x in parts], 1)

        times = (bank.spatial.ages.clip(1, _OLDEST_SPATIAL) - 1).at[:, 0].set(_OLDEST_SPATIAL)
        places = sine_positions(rows, columns, MEMORY_WIDTH)
        places += self.spatial_times[...][times][:, :, None, None]

        periods = _POINTER_TIME_UNIT * 10000.0 ** (np.arange(WIDTH // 2) // 2 / (WIDTH // 4))
        angles = bank.pointers.ages[..., None] / periods.astype(np.float32)
        moments = self.pointer_times(jnp.concatenate([jnp.sin(angles), jnp.cos(angles)], -1))
        moments = moments.repeat(_TOKENS_PER_POINTER, 1)
        # Pointers have no place, so they get the rotation of pixel (0, 0), which is none.
        unturned = rotations[:, :1].repeat(moments.shape[1], 1)

        values = join(bank.spatial.values, bank.pointers.values)
        valid = [
            bank.spatial.valid.repeat(rows * columns, 1),
            bank.pointers.valid.repeat(_TOKENS_PER_POINTER, 1),
        ]
        return _Tokens(
            keys=values + join(places, moments),
            values=values,
            rotations=jnp.concatenate([jnp.tile(rotations, (1, slots, 1)), unturned], 1),
            valid=jnp.concatenate(valid, 1)[:, None],
        )

    def __call__(self, embedding: Array, bank: Bank) -> Array:
        """Returns (1 or objects, H / 16, W / 16, 256) conditioned on each object's memories."""
        rows, columns = grid = embedding.shape[-3:-1]
        if bank.spatial.values.shape[2:4] != grid:
            raise ValueError(
                f"the bank's grid is {bank.spatial.values.shape[2:4]}, but the features' is {grid}"
            )
        rotations = _rotations(rows, columns)
        tokens = self._tokens(bank, rotations)
        x = embedding + 0.1 * sine_positions(rows, columns, WIDTH)
        x = x.reshape(-1, rows * columns, WIDTH)
        for layer in self.layers:
            x = layer(x, rotations, tokens)
        return self.layer_norm(x).reshape(-1, rows, columns, WIDTH)
