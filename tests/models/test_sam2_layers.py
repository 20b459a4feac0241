"""The fast paths in the shared layers, against the plain forms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxvos.models import layers


@pytest.mark.parametrize("length", [1, 8, 24, 29])
@pytest.mark.parametrize("axis", [1, -2])
def test_chunks_change_nothing(length, axis):
    x = np.random.default_rng(0).random((2, length, 3), np.float32)
    result = layers.in_chunks(lambda part: part.max(-1, keepdims=True), jnp.array(x), axis, 8)
    np.testing.assert_array_equal(result, x.max(-1, keepdims=True))


@pytest.mark.parametrize("keys", [5, 1100])
@pytest.mark.parametrize("mask_shape", [(), (2, 1, 1), (512,)])
def test_attention_broadcasts_and_masks(keys, mask_shape):
    rng = np.random.default_rng(0)
    query = rng.standard_normal((3, 512, 4), np.float32)
    key, value = rng.standard_normal((2, 2, 1, keys, 4), np.float32)
    mask = (rng.random((*mask_shape, keys)) < 0.5) | (np.arange(keys) == 0)
    expected = jax.nn.softmax(query @ key.swapaxes(-1, -2) / 2, where=mask) @ value
    result = layers.attend(query, key, value, jnp.float32, mask)
    np.testing.assert_allclose(result, expected, atol=1e-5)
