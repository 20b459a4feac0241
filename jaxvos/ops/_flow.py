"""Where a flow takes each pixel."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxvos.ops._numerics import as_float


def flow_targets(
    flow: ArrayLike, valid: ArrayLike | None
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Returns x and y of p + flow(p), clamped to the frame, and where that changed nothing.

    A pixel whose flow is invalid or not finite stays where it is and counts as outside.
    """
    dx, dy = jnp.unstack(as_float(flow), axis=2)
    height, width = dx.shape
    known = jnp.isfinite(dx + dy)
    if valid is not None:
        known &= jnp.asarray(valid, bool)
    x = jnp.arange(width) + jnp.where(known, dx, 0)
    y = jnp.arange(height)[:, None] + jnp.where(known, dy, 0)
    clamped_x, clamped_y = jnp.clip(x, 0, width - 1), jnp.clip(y, 0, height - 1)
    return clamped_x, clamped_y, known & (x == clamped_x) & (y == clamped_y)


def at_targets(values: jax.Array, target: jax.Array) -> jax.Array:
    """Reads ``[..., H, W]`` values at the flat pixel indices in the ``[H, W]`` array `target`."""
    return jnp.take(jax.lax.collapse(values, -2), target, axis=-1, mode="clip")
