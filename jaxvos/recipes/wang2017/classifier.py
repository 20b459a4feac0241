"""VGG-16 on boxes that are grown and warped, as in R-CNN."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.models import vgg
from jaxvos.models.compiled import bind, dtype_of
from jaxvos.recipes.wang2017.regions import box_of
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


def proposal_crops(image: np.ndarray, masks: np.ndarray, config: FrozenConfigDict) -> np.ndarray:
    """The `warped_crops` of masks that span the image.

    With `config.isolate`, all outside a mask takes the image's median colour. An object then stands
    on a plausible ground, and it vanishes from the crop of the ground that surrounds it.
    """
    if not config.isolate:
        return warped_crops(image, map(box_of, masks), config.margin)
    ground = np.full_like(image, np.median(image[::8, ::8], (0, 1)))
    crops = []
    for mask in masks:
        inside = cv2.resize(mask * np.uint8(255), image.shape[1::-1])
        alone = cv2.copyTo(image, inside, ground.copy())
        crops.append(warped_crops(alone, [box_of(mask)], config.margin))
    return np.concatenate(crops)


def _recognise(network: vgg.Vgg16, crops: np.ndarray) -> Recognition:
    taps = network(jnp.asarray(crops) / 255)
    return Recognition(jax.nn.softmax(taps["logits"]), taps["fc6"])
