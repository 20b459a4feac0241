"""Fits soft masks to a frame, by its colours and its edges."""

import functools

import jax
import jax.numpy as jnp

from jaxvos import ops

_FLOOR = 1e-3  # Added to each label's probability, so that the frame can overrule it.
_LEVELS = 16  # Of each channel, in a histogram.
_CELLS, _RIM = 24, 0.01  # Along a side of the canvas. A cell is on the outline if it is this mixed.
_MOST_ODDS = 3.0  # The greatest log odds of a colour.


@functools.partial(jax.jit, static_argnames="iterations")
def refine(
    masks: jax.Array, image: jax.Array, colour: float, smoothness: float, *, iterations: int
) -> jax.Array:
    """Returns mean field's marginals of the background and of each mask, on the image's grid.

    Args:
        masks: (objects, height, width), from 0 to 1, at any resolution.
        image: uint8 RGB.
        colour: The weight of the colours' evidence for the objects against the background.
        smoothness: The pairwise weight.
        iterations: Of mean field.
    """
    masks = jax.image.resize(masks, (len(masks), *image.shape[:2]), "bilinear")
    objects = jnp.minimum(masks.sum(0), 1)
    background = -jnp.log(1 - objects + _FLOOR) + colour * _colour_odds(image, objects)
    unary = jnp.vstack([background[None], -jnp.log(masks + _FLOOR)])
    energy = ops.PottsEnergy(unary, ops.contrast_weights(image, strength=smoothness))
    return ops.mean_field_marginals(energy, iterations=iterations)


def _colour_odds(image: jax.Array, mask: jax.Array) -> jax.Array:
    """Returns each pixel's log odds of being in a soft mask, by the colours along its outline."""
    coarse = jax.image.resize(mask, (_CELLS, _CELLS), "bilinear")
    is_near = jnp.abs(jax.image.resize(coarse, mask.shape, "bilinear") - 0.5) < 0.5 - _RIM
    red, green, blue = jnp.unstack(image.astype(jnp.int32) * _LEVELS // 256, axis=-1)
    bins = (red * _LEVELS + green) * _LEVELS + blue

    def log_likelihood(weights: jax.Array) -> jax.Array:
        # Whole numbers add up to the same in any order, as they must for a GPU to repeat itself.
        votes = (255 * weights * is_near).astype(int)
        counts = jnp.zeros(_LEVELS**3, int).at[bins].add(votes) / 255
        return jnp.log((counts + 1) / (counts.sum() + 1))

    return jnp.clip(log_likelihood(mask) - log_likelihood(1 - mask), -_MOST_ODDS, _MOST_ODDS)[bins]
