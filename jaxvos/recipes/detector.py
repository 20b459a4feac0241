"""Boxes, classes and descriptors of what one frame shows."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxvos import ops
from jaxvos.classes import COCO_IDS
from jaxvos.models.detr import Detr

_COLOUR_BINS = 4


class Detections(NamedTuple):
    """One frame's detections, a row each.

    Attributes:
        boxes: (n, 4), in shares of the frame's width and height.
        classes: (n, 80), probabilities whose sum is the confidence that this is an object.
        looks: (n, d), unit vectors of texture and colour, which tell individuals apart.
        features: (n, 2048), unit vectors from the backbone's last stage, which tell kinds apart.
    """

    boxes: np.ndarray
    classes: np.ndarray
    looks: np.ndarray
    features: np.ndarray


def detect(model: Detr, image: jax.Array) -> tuple[jax.Array, ...]:
    """Gives the fields of `Detections` for all of DETR's queries on one uint8 image."""
    output = model(image[None] / 255.0)
    boxes = jnp.clip(output.boxes[0], 0.0, 1.0)
    classes = jax.nn.softmax(output.logits[0])[:, np.array(COCO_IDS)]

    def pool(features: jax.Array) -> jax.Array:
        # The middle of a box is mostly object, and its rim mostly background.
        rows, columns = features.shape[:2]
        rim = 0.15 * (boxes[:, 2:] - boxes[:, :2])
        cells = (boxes + jnp.concatenate([rim, -rim], 1)) * np.array([columns, rows] * 2)
        return ops.pool_features(ops.boxes_to_masks(cells, shape=(rows, columns)), features)

    bins = image[2::4, 2::4].astype(jnp.int32) * _COLOUR_BINS // 256 @ _COLOUR_BINS ** np.arange(3)
    colour = jnp.sqrt(pool(jax.nn.one_hot(bins, _COLOUR_BINS**3)))
    texture, features = (ops.l2_normalise(pool(stage[0])) for stage in output.stages[2:])
    return boxes, classes, jnp.concatenate([texture, colour], 1) / np.sqrt(2), features


def confident(raw: tuple[jax.Array, ...], *, confidence: float, overlap: float) -> Detections:
    """Keeps the sure detections, surest first, and only the first of those that coincide."""
    found = Detections(*map(np.asarray, raw))
    sureness = found.classes.sum(1)
    order = np.argsort(-sureness, kind="stable")[: np.count_nonzero(sureness >= confidence)]
    repeats = np.tril(ops.box_iou(found.boxes[order], found.boxes[order]) > overlap, -1).any(1)
    return Detections(*(field[order[~repeats]] for field in found))
