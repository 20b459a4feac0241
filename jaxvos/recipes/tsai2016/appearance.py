"""§3.2: colour and CNN features of a canvas's superpixels, and the SVMs of Φa in Eq. 2."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.models import vgg
from jaxvos.models.pretrained import Pretrained
from jaxvos.ops.distance import dilation_radius, distance_transform
from jaxvos.ops.histograms import colour_histograms
from jaxvos.ops.svm import LinearSvm, fit_svm
from jaxvos.vision.superpixels import superpixels

_LAYERS = ("conv1_2", "conv2_2", "conv3_3")
_SVM_TOLERANCE = 1e-2


class Appearance(NamedTuple):
    """A canvas and its features.

    Attributes:
        image: (side, side, 3) uint8.
        regions: (side, side), each pixel's superpixel.
        colour: (superpixels, bins³), their histograms.
        cnn: (superpixels, 448), their mean VGG-16 features, of unit length in each layer.
        layers: The three feature maps.
    """

    image: jax.Array
    regions: jax.Array
    colour: jax.Array
    cnn: jax.Array
    layers: list[jax.Array]


def backbone(precision: str) -> Pretrained:
    """Returns the stages of VGG-16 that give the features."""
    return Pretrained(vgg.load_trunk, precision, (len(_LAYERS),))


def extract(image: np.ndarray, config: FrozenConfigDict) -> Appearance:
    """Returns the features of a uint8 canvas whose side is a multiple of 4."""
    count = config.appearance.superpixels
    features = _extractor(count, config.colour_bins)
    return backbone(config.precision).run(features, image, superpixels(image, count))


@functools.partial(jax.jit, static_argnames="ring")
def learn(
    features: jax.Array, regions: jax.Array, mask: jax.Array, cost: float, ring: float
) -> LinearSvm:
    """Returns an SVM that tells the superpixels mostly in a mask from those in a ring round it.

    Each side has the same total `cost`, however few its samples.
    """
    distance = distance_transform(mask)
    maps = jnp.stack([mask, distance <= dilation_radius(distance, ring)], -1).astype(float)
    positive, near = superpixel_means(maps, regions, len(features)).T > 0.5
    negative = near & ~positive
    costs = cost / jnp.maximum(jnp.where(positive, positive.sum(), negative.sum()), 1)
    valid = positive | negative
    return fit_svm(features, positive, cost=costs, valid=valid, tolerance=_SVM_TOLERANCE)


def pixel_scores(layers: list[jax.Array], svm: LinearSvm) -> jax.Array:
    """Returns the CNN SVM's score on each pixel. A superpixel's would blunt thin parts."""
    weights = jnp.split(svm.weights, np.cumsum([layer.shape[-1] for layer in layers[:-1]]))
    scores = (ops.l2_normalise(layer) @ own for layer, own in zip(layers, weights, strict=True))
    return svm.bias + sum(jax.image.resize(s, layers[0].shape[:2], "linear") for s in scores)


@jax.jit
def describe(layers: list[jax.Array], mask: jax.Array) -> jax.Array:
    """Returns the mean CNN features in a mask, of unit length in each layer: §3.3."""

    def pool(layer: jax.Array) -> jax.Array:
        side = len(layer)
        shares = mask.reshape(side, -1, side, len(mask) // side).mean((1, 3))
        return ops.l2_normalise(ops.pool_features(shares[None], layer)[0])

    return jnp.concatenate([pool(layer) for layer in layers])


def superpixel_means(values: jax.Array, regions: jax.Array, count: int) -> jax.Array:
    """Returns each superpixel's mean of a map, whose cells may be coarser than the pixels."""
    stride, cells = len(regions) // len(values), jax.lax.collapse(values, 0, 2)
    totals = jnp.zeros((count, cells.shape[1]))
    for row, column in np.ndindex(stride, stride):
        totals = totals.at[regions[row::stride, column::stride].ravel()].add(cells)
    return totals / jnp.maximum(jnp.bincount(regions.ravel(), length=count), 1)[:, None]


@functools.cache
def _extractor(count: int, bins: int) -> Callable[..., Appearance]:
    def features(trunk: vgg.Trunk, image: jax.Array, regions: jax.Array) -> Appearance:
        taps = trunk(image[None] / 255.0)
        layers = [taps[name][0].astype(jnp.float32) for name in _LAYERS]
        cnn = [ops.l2_normalise(superpixel_means(layer, regions, count)) for layer in layers]
        colour = colour_histograms(image, regions, count=count, bins=bins)
        return Appearance(image, regions, colour, jnp.concatenate(cnn, 1), layers)

    return features
