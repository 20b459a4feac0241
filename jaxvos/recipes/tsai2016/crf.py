"""Eq. 1 and 2: the energy of one frame's labelling, given the last frame's. Label 1 is object."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.errors import VideoError
from jaxvos.ops.distance import dilation_radius, distance_transform
from jaxvos.ops.svm import LinearSvm
from jaxvos.recipes.tsai2016.appearance import Appearance, pixel_scores


class Previous(NamedTuple):
    """The last frame's canvas and mask, and the flow from this frame's canvas to it."""

    image: jax.Array
    mask: np.ndarray
    flow: np.ndarray


@functools.partial(jax.jit, static_argnames="config")
def energy(
    canvas: Appearance,
    expected: jax.Array,
    colour: LinearSvm,
    cnn: LinearSvm,
    previous: Previous,
    config: FrozenConfigDict,
) -> ops.PottsEnergy:
    """Returns Eq. 1 on this frame's canvas, with the previous frame's labels fixed.

    `expected` is the previous mask, shifted by its mean flow. The `colour` SVM was learnt at the
    start, and the `cnn` one on the previous frame.
    """
    colour_odds = (config.colour_slope * colour.score(canvas.colour))[canvas.regions]
    cnn_odds = config.cnn_slope * pixel_scores(canvas.layers, cnn)
    unary = (
        config.colour * appearance_term(colour_odds)
        + config.cnn * appearance_term(cnn_odds)
        + config.location * location_term(previous, config)
        + config.temporal * temporal_term(canvas.image, previous)
    )
    allowed = search_region(distance_transform(expected), colour_odds, config)
    unary = unary.at[1].set(jnp.where(allowed, unary[1], jnp.inf))
    return ops.PottsEnergy(unary, spatial_term(canvas.image, allowed, config))


def start_energy(
    canvas: Appearance, segment: np.ndarray, colour: LinearSvm, config: FrozenConfigDict
) -> ops.PottsEnergy:
    """Returns Eq. 1 for a start, with the segment as its own previous mask, and no CNN term."""
    previous = Previous(canvas.image, segment, np.zeros((*segment.shape, 2), np.float32))
    silent = LinearSvm(jnp.zeros(canvas.cnn.shape[1]), jnp.zeros(()), jnp.ones((), bool))
    return energy(canvas, segment, colour, silent, previous, config)


def appearance_term(log_odds: jax.Array) -> jax.Array:
    """Returns Φa: minus the log of each label's probability."""
    return -jax.nn.log_sigmoid(jnp.stack([-log_odds, log_odds]))


def location_term(previous: Previous, config: FrozenConfigDict) -> jax.Array:
    """Returns Φl, whose log odds are the signed distance to the flow-warped mask's outline."""
    inside = ops.warp(previous.mask.astype(np.float32), previous.flow).values > 0.5
    depth = jnp.where(inside, distance_transform(~inside) - 0.5, 0.5 - distance_transform(inside))
    chance = jax.nn.sigmoid(depth / config.location_scale)
    chance = jnp.clip(chance, config.location_floor, 1 - config.location_floor)
    return -jnp.log(jnp.stack([1 - chance, chance]))


def spatial_term(image: jax.Array, region: jax.Array, config: FrozenConfigDict) -> ops.SpatialEdges:
    """Returns γs · V, times `config.border` on the edges that are not within the region."""
    right, down = ops.contrast_weights(image, strength=config.spatial)
    return ops.SpatialEdges(
        right * jnp.where(region[:, :-1] & region[:, 1:], 1, config.border),
        down * jnp.where(region[:-1] & region[1:], 1, config.border),
    )


def temporal_term(image: jax.Array, previous: Previous) -> jax.Array:
    """Returns W: the cost of differing from the pixel that the flow leads to, if colours agree."""
    edges = ops.temporal_edges(previous.flow)
    earlier = ops.warp(previous.image, previous.flow)
    squares = jnp.square(image - earlier.values).sum(-1) * earlier.inside
    mean = squares.sum() / jnp.maximum(earlier.inside.sum(), 1)
    contrast = jnp.exp(-squares / (2 * jnp.where(mean > 0, mean, 1)))
    edges = edges._replace(weight=edges.weight * contrast)
    return ops.temporal_unary(jnp.stack([~previous.mask, previous.mask]), edges)


def search_region(
    distance: jax.Array, colour_odds: jax.Array, config: FrozenConfigDict
) -> jax.Array:
    """Returns Rt: the pixels near the expected mask that colour and closeness support."""
    closeness = 1 - distance / jnp.maximum(dilation_radius(distance, config.region_area), 1)
    support = (closeness + jax.nn.sigmoid(colour_odds)) / 2
    return (closeness >= 0) & (support >= config.region_support)


def minimise(terms: ops.PottsEnergy, config: FrozenConfigDict) -> np.ndarray:
    """Returns the object's mask, or raises `VideoError` if the cut does not converge."""
    if config.solver == "mean_field":
        return np.asarray(ops.mean_field_marginals(terms, iterations=config.iterations))[1] > 0.5
    cut = ops.min_cut(terms, max_rounds=config.max_rounds)
    if not cut.converged:
        raise VideoError(
            f"a graph cut did not converge in {config.max_rounds} rounds; "
            "raise crf.max_rounds, or set crf.solver to mean_field"
        )
    return np.asarray(cut.labels) == 1
