"""VGG-16 on boxes that are grown and warped, as in R-CNN."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxvos.models import vgg
from jaxvos.models.compiled import bind, dtype_of
from jaxvos.vision import windows

_SIDE = 224


class Recognition(NamedTuple):
    """What VGG-16 makes of N crops.

    Attributes:
        probabilities: (N, 1000), of ImageNet's classes.
        fc6: (N, 4096).
    """

    probabilities: jax.Array
    fc6: jax.Array


Classifier = Callable[[np.ndarray], Recognition]


@functools.lru_cache(maxsize=1)
def load_classifier(precision: str) -> Classifier:
    """Kept between calls, so that a notebook loads and compiles it once."""
    return bind(_recognise, vgg.load(dtype=dtype_of(precision)))


def warped_crops(image: np.ndarray, boxes: Iterable[np.ndarray], margin: int) -> np.ndarray:
    """Grows each box by `margin` pixels, within the image, and warps it to VGG-16's input.

    Boxes are given as shares of the image's width and height.
    """
    size = np.tile(image.shape[1::-1], 2)
    grown = np.round(np.array(list(boxes)) * size) + margin * np.array([-1, -1, 1, 1])
    grown[:, :2] = grown[:, :2].clip(0, size[:2] - 1)
    grown[:, 2:] = grown[:, 2:].clip(grown[:, :2] + 1, size[:2])
    return np.stack([windows.crop(image, window, _SIDE) for window in grown.astype(int)])


def _recognise(network: vgg.Vgg16, crops: np.ndarray) -> Recognition:
    taps = network(jnp.asarray(crops) / 255)
    return Recognition(jax.nn.softmax(taps["logits"]), taps["fc6"])
