"""Keeps the terms of an energy finite."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxvos.ops._numerics import as_float, as_mask

LARGE = 1e30
"""Stands in for an infinite term, so that sums and differences of terms stay finite."""


def finite_costs(unary: jax.Array, label_valid: ArrayLike | None) -> jax.Array:
    """Clips ``[L, ...]`` costs to ± `LARGE`, and makes an invalid label dearer than any other."""
    cost = jnp.clip(as_float(unary), -LARGE, LARGE)
    return jnp.where(as_mask(label_valid, cost.shape), cost, 2 * LARGE)
