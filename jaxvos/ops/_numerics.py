"""Arithmetic whose values and gradients stay finite on empty and padded input."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

EXACT = jax.lax.Precision.HIGHEST


def as_float(x: ArrayLike) -> jax.Array:
    """Converts to floating point of at least 32 bits."""
    x = jnp.asarray(x)
    return x.astype(jnp.promote_types(x.dtype, jnp.float32))


def as_binary(mask: ArrayLike) -> jax.Array:
    """Returns where a mask is neither 0 nor NaN."""
    mask = jnp.asarray(mask)
    return mask if mask.dtype == bool else (mask > 0) | (mask < 0)


def as_mask(valid: ArrayLike | None, shape: tuple[int, ...]) -> jax.Array:
    """Broadcasts a mask of the leading axes to `shape`; None means that all is valid."""
    mask = jnp.asarray(True if valid is None else valid, bool)
    return jnp.broadcast_to(mask.reshape(mask.shape + (1,) * (len(shape) - mask.ndim)), shape)


def zero_invalid(x: ArrayLike, valid: ArrayLike | None) -> jax.Array:
    """Converts to float and clears the padding, which may hold anything, NaN included."""
    x = as_float(x)
    return x if valid is None else jnp.where(as_mask(valid, x.shape), x, 0)


def divide(numerator: jax.Array, denominator: jax.Array) -> jax.Array:
    """Divides by a non-negative number, and gives 0 where that is 0."""
    positive = ~(denominator <= 0)  # NaN passes.
    return jnp.where(positive, numerator / jnp.where(positive, denominator, 1), 0)


def root(x: jax.Array) -> jax.Array:
    """The square root, with a gradient of 0 at 0."""
    positive = ~(x <= 0)  # NaN passes.
    return jnp.where(positive, jnp.sqrt(jnp.where(positive, x, 1)), 0)


def valid_mean(x: ArrayLike, valid: ArrayLike | None) -> jax.Array:
    """The mean over the valid entries of the first axis, or 0 if there are none."""
    x = zero_invalid(x, valid)
    return divide(x.sum(0), as_mask(valid, x.shape[:1]).sum())


def read(values: jax.Array, indices: jax.Array) -> jax.Array:
    """``values[indices]``, without the cost of checking indices that are known to be in range."""
    return values.at[indices].get(mode="promise_in_bounds", wrap_negative_indices=False)


def scatter(method: str, target: jax.Array, indices: jax.Array, values: ArrayLike) -> jax.Array:
    """``target.at[indices]``'s "set", "add" or "min", for indices that are known to be in range."""
    update = getattr(target.at[indices], method)
    return update(values, mode="promise_in_bounds", wrap_negative_indices=False)
