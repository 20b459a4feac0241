"""VGG-16 on boxes that are grown and warped, as in R-CNN."""

import functools
import itertools
from collections.abc import Iterable, Iterator

import cv2
import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.models import vgg
from jaxvos.models.layers import in_chunks
from jaxvos.models.pretrained import Pretrained
from jaxvos.recipes.base import Clip
from jaxvos.recipes.wang2017.regions import box_of
from jaxvos.vision import windows
from jaxvos.vision.batching import concatenate, in_batches
from jaxvos.vision.frames import scale_to

_TRAINED_SIDE = 224
_CHUNK = 4  # Crops whose maps a CPU holds at once.


def frame_size(clip: Clip, config: FrozenConfigDict) -> tuple[int, int]:
    """Returns the width and height of the frames that proposals and crops are taken from."""
    return scale_to(clip.size, config.frame_side or max(clip.size))


def classify(crops: Iterable[np.ndarray], config: FrozenConfigDict) -> tuple[np.ndarray, ...]:
    """Returns the (N, 1000) class probabilities and the (N, 4096) fc6 of one or more crops."""
    run = functools.partial(Pretrained(vgg.load_frozen, config.precision).run, _classify)
    stream, size = iter(crops), config.classifier.batch
    batches = iter(lambda: list(itertools.islice(stream, size)), [])
    return concatenate(*(in_batches(run, np.stack(batch), size) for batch in batches))


def warped_crop(image: np.ndarray, box: np.ndarray, margin: int, side: int) -> np.ndarray:
    """Returns VGG-16's input for a box, in shares of the image, grown by `margin` pixels."""
    size = np.array(image.shape[1::-1])
    low = np.clip(np.round(box[:2] * size) - margin, 0, size - 1)
    high = np.clip(np.round(box[2:] * size) + margin, low + 1, size)
    return windows.crop(image, np.hstack([low, high]).astype(int), side)


def proposal_crops(
    image: np.ndarray, masks: np.ndarray, config: FrozenConfigDict
) -> Iterator[np.ndarray]:
    """Yields the `warped_crop` of each mask, which spans the image.

    With `config.isolate`, all outside a mask takes the image's median colour. An object then stands
    on a plausible ground, and it vanishes from the crop of the ground that surrounds it.
    """
    ground = np.full_like(image, np.median(image[::8, ::8], (0, 1)))
    for mask in masks:
        inside = cv2.resize(mask * np.uint8(255), image.shape[1::-1])
        shown = cv2.copyTo(image, inside, ground.copy()) if config.isolate else image
        yield warped_crop(shown, box_of(mask), config.margin, config.side)


def _classify(network: vgg.Vgg16, crops: jax.Array) -> tuple[jax.Array, jax.Array]:
    pool5 = in_chunks(lambda chunk: network.trunk(chunk / 255)["pool5"], crops, 0, _CHUNK)
    taps = network.head(pool5)
    # A small crop's map is stretched, which counts each feature more often and inflates the logits.
    return jax.nn.softmax(taps["logits"] * (crops.shape[1] / _TRAINED_SIDE)), taps["fc6"]
