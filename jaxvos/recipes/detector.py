"""Boxes, classes and descriptors of what one frame shows."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Self

import cv2
import jax
import jax.numpy as jnp
import numpy as np
import numpy.typing as npt

from jaxvos import ops
from jaxvos.classes import COCO_CLASSES, COCO_IDS, canonical
from jaxvos.errors import UsageError
from jaxvos.models.detr import Detr

_COLOUR_BINS = 4


class Detections(NamedTuple):
    """One frame's detections, a row each.

    Attributes:
        boxes: (n, 4), in shares of the frame's width and height.
        classes: (n, 80), probabilities whose sum is the confidence that this is an object.
        looks: (n, d), unit vectors of texture and colour, which tell individuals apart.
        features: (n, e), unit vectors that tell kinds apart, and by which videos are compared.
    """

    boxes: np.ndarray
    classes: np.ndarray
    looks: np.ndarray
    features: np.ndarray

    @classmethod
    def of(
        cls,
        image: np.ndarray,
        boxes: npt.ArrayLike,
        names: Sequence[str],
        scores: npt.ArrayLike,
        *,
        features: npt.ArrayLike | None = None,
    ) -> Self:
        """Takes the output of any detector.

        Args:
            image: The uint8 RGB frame that it was given.
            boxes: (n, 4), as x0, y0, x1, y1 in that frame's pixels.
            names: Each box's COCO or VOC class.
            scores: (n,), above 0 and at most 1.
            features: (n, e), your own descriptors, of one length on all frames. Without them,
                objects are told apart by colour, and the videos do not help each other.

        Examples:
            >>> found = Detections.of(np.zeros((4, 8, 3), np.uint8), [[0, 0, 4, 4]], ["dog"], [0.9])
            >>> print(found.boxes)
            [[0.  0.  0.5 1. ]]
        """
        count, scale = len(names), np.tile(image.shape[1::-1], 2)
        corners, sureness = np.asarray(boxes, float), np.asarray(scores, float)
        if corners.size != 4 * count or sureness.shape != (count,):
            raise UsageError(f"{count} names need boxes of [{count}, 4] and scores of [{count}]")
        corners = np.clip(corners.reshape(count, 4) / scale, 0, 1)
        if not (
            np.all(corners[:, 2:] > corners[:, :2]) and np.all((sureness > 0) & (sureness <= 1))
        ):
            raise UsageError("boxes must be x0, y0, x1, y1 in the image, and scores in (0, 1]")
        classes = np.zeros((count, len(COCO_CLASSES)))
        classes[range(count), [COCO_CLASSES.index(canonical(name)) for name in names]] = sureness
        if features is None or not count:
            return cls(corners, classes, colour_looks(image, corners), np.zeros((count, 1)))
        vectors = np.asarray(features, float)
        if vectors.ndim != 2 or len(vectors) != count:
            raise UsageError(f"features must have shape [{count}, e], not {list(vectors.shape)}")
        vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
        looks = np.hstack([vectors, colour_looks(image, corners)]) / np.sqrt(2)
        return cls(corners, classes, looks, vectors)


Detector = Callable[[np.ndarray], Detections]
"""Takes a uint8 RGB frame."""


def colour_looks(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """The root of each box's colour histogram, a unit vector. Boxes are in shares of the image."""
    looks = np.zeros((len(boxes), _COLOUR_BINS**3))
    for look, box in zip(looks, boxes * np.tile(image.shape[1::-1], 2), strict=True):
        (x0, y0), (x1, y1) = np.floor(box[:2]).astype(int), np.ceil(box[2:]).astype(int)
        counts = cv2.calcHist(
            [image[y0:y1, x0:x1]], range(3), None, [_COLOUR_BINS] * 3, [0, 256] * 3
        )
        look[:] = np.sqrt(counts.ravel() / counts.sum())
    return looks


def detect(model: Detr, image: jax.Array | np.ndarray) -> tuple[jax.Array, ...]:
    """Gives the fields of `Detections` for all of DETR's queries on one uint8 image."""
    output = model(jnp.asarray(image)[None] / 255.0)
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
