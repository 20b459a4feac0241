"""§3.2: colour and CNN features of a canvas's superpixels, and the SVMs of Φa in Eq. 2."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.models import vgg
from jaxvos.models.compiled import bind
from jaxvos.ops.distance import dilation_radius, distance_transform
from jaxvos.ops.histograms import colour_histograms
from jaxvos.ops.svm import LinearSvm, fit_svm
from jaxvos.vision.superpixels import superpixels

_LAYERS = ("conv1_2", "conv2_2", "conv3_3")


class View(NamedTuple):
    """A canvas as the classifiers see it.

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


class Observer:
    """Makes the `View` of a canvas."""

    def __init__(self, trunk: vgg.Trunk, config: FrozenConfigDict) -> None:
        self._count = config.appearance.superpixels
        self._view = bind(
            functools.partial(_view, count=self._count, bins=config.colour_bins), trunk
        )

    def __call__(self, image: np.ndarray) -> View:
        """Takes a uint8 canvas whose side is a multiple of 4."""
        return self._view(image, superpixels(image, self._count))


@functools.partial(jax.jit, static_argnames="ring")
def learn(
    features: jax.Array, regions: jax.Array, mask: jax.Array, cost: float, ring: float
) -> LinearSvm:
    """Tells the superpixels that are mostly in a mask from those in a ring round it.

    Each side has the same total `cost`, however few its samples.
    """
    distance = distance_transform(mask)
    near = distance <= dilation_radius(distance, ring)
    inside, around = superpixel_means(
        jnp.stack([mask, near], -1).astype(float), regions, len(features)
    ).T
    positive = inside > 0.5
    negative = (around > 0.5) & ~positive
    costs = cost / jnp.maximum(jnp.where(positive, positive.sum(), negative.sum()), 1)
    return fit_svm(features, positive, cost=costs, valid=positive | negative, tolerance=1e-2)


@jax.jit
def describe(view: View, mask: jax.Array) -> jax.Array:
    """§3.3: the mean CNN features in a mask, of unit length in each layer."""

    def pool(layer: jax.Array) -> jax.Array:
        side = len(layer)
        shares = mask.reshape(side, -1, side, len(mask) // side).mean((1, 3))
        return ops.l2_normalise(ops.pool_features(shares[None], layer)[0])

    return jnp.concatenate([pool(layer) for layer in view.layers])


def _view(trunk: vgg.Trunk, image: jax.Array, regions: jax.Array, count: int, bins: int) -> View:
    taps = trunk(image[None] / 255.0)
    layers = [taps[name][0].astype(jnp.float32) for name in _LAYERS]
    cnn = jnp.concatenate(
        [ops.l2_normalise(superpixel_means(x, regions, count)) for x in layers], 1
    )
    return View(
        image, regions, colour_histograms(image, regions, count=count, bins=bins), cnn, layers
    )


def superpixel_means(values: jax.Array, regions: jax.Array, count: int) -> jax.Array:
    """Averages a map, whose cells may be coarser than the pixels, over each superpixel."""
    stride, cells = len(regions) // len(values), jax.lax.collapse(values, 0, 2)
    totals = jnp.zeros((count, cells.shape[1]))
    for row, column in np.ndindex(stride, stride):
        totals = totals.at[regions[row::stride, column::stride].ravel()].add(cells)
    return totals / jnp.maximum(jnp.bincount(regions.ravel(), length=count), 1)[:, None]
