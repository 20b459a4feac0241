"""Counts and lists the true entries of a long mask, faster on a CPU than `jax.numpy` does."""

import jax
import jax.numpy as jnp

from jaxvos.ops._numerics import read, scatter

WORD = 32
"""The flags that are packed into one integer."""

_EXACT = 1 << 24


def count(flags: jax.Array) -> jax.Array:
    """The number of true entries."""
    # Floats add up faster than integers do, and are exact in parts of this size.
    parts = jnp.split(flags.ravel(), list(range(_EXACT, flags.size, _EXACT)))
    return jnp.stack([part.sum(dtype=jnp.float32) for part in parts]).astype(jnp.int32).sum()


def running_count(flags: jax.Array) -> jax.Array:
    """The `cumsum` of ``[N]`` booleans, by the bits of words."""
    words, before = _pack(flags)
    counts = before[:, None] + _ones_up_to(words[:, None], jnp.arange(WORD, dtype=jnp.uint32))
    return counts.ravel()[: len(flags)]


def true_indices(flags: jax.Array, size: int) -> jax.Array:
    """The indices of the first `size` true entries of ``[N]`` booleans, and then zeros."""
    words, before = _pack(flags)
    # The k-th true entry is in the last word that has at most k before it.
    arrivals = scatter("add", jnp.zeros(size + 1, jnp.int32), jnp.minimum(before, size), 1)
    home = jnp.cumsum(arrivals[:size], dtype=jnp.int32) - 1
    word, rank = read(words, home), jnp.arange(size, dtype=jnp.int32) - read(before, home)
    bit = jnp.zeros(size, jnp.uint32)
    for step in (16, 8, 4, 2, 1):
        bit += jnp.uint32(step) * (_ones_up_to(word, bit + step - 1) <= rank)
    return (WORD * home + bit.astype(jnp.int32)) * (rank < _ones_up_to(word, WORD - 1))


def _pack(flags: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Returns at least one word, lowest bit first, and the number of ones before each."""
    rows = jnp.pad(flags, (0, WORD - len(flags) % WORD)).reshape(-1, WORD)
    words = jnp.bitwise_or.reduce(rows << jnp.arange(WORD, dtype=jnp.uint32), axis=1)
    ones = _ones_up_to(words, WORD - 1)
    return words, jnp.cumsum(ones, dtype=jnp.int32) - ones


def _ones_up_to(words: jax.Array, bit: jax.Array | int) -> jax.Array:
    return jax.lax.population_count(words << (WORD - 1 - bit)).astype(jnp.int32)
