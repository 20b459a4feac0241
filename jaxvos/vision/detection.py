"""What a recipe asks of an object detector."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np
import numpy.typing as npt

from jaxvos import classes
from jaxvos.errors import UsageError
from jaxvos.vision.colour import striped_colours

_CANVAS = np.ones((24, 24), bool)
_TEXTURE = 0.3  # Its share in the likeness of two appearances.


class Detections(NamedTuple):
    """One frame's detections, a row each.

    Attributes:
        boxes: (n, 4), in shares of the frame's width and height.
        scores: (n,), the confidence that each is an object.
        classes: For each, the probability of the names that it may have.
        appearance: (n, d), unit vectors that tell individuals apart.
        features: (n, e), unit vectors that tell kinds apart, and by which videos are compared.
    """

    boxes: np.ndarray
    scores: np.ndarray
    classes: Sequence[Mapping[str, float]]
    appearance: np.ndarray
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
        """Returns the detections in the output of any detector.

        Args:
            image: The uint8 RGB frame that it was given.
            boxes: (n, 4), as x0, y0, x1, y1 in that frame's pixels.
            names: Each box's class, which may be any name. VOC's are spelt as in COCO.
            scores: (n,), above 0 and at most 1.
            features: (n, e), your own descriptors, of one length on all frames. Without them,
                objects are told apart by colour, and videos are not compared.

        Examples:
            >>> image = np.zeros((4, 8, 3), np.uint8)
            >>> found = Detections.of(image, [[0, 0, 4, 4]], ["Hex bolt"], [0.9])
            >>> print(found.boxes, found.classes)
            [[0.  0.  0.5 1. ]] [{'hex bolt': 0.9}]
        """
        count, scale = len(names), np.tile(image.shape[1::-1], 2)
        corners, scores = np.asarray(boxes, float), np.asarray(scores, float)
        if corners.size != 4 * count or scores.shape != (count,):
            raise UsageError(f"{count} names need boxes of [{count}, 4] and scores of [{count}]")
        corners = np.clip(corners.reshape(count, 4) / scale, 0, 1)
        if not (np.all(corners[:, 2:] > corners[:, :2]) and np.all((scores > 0) & (scores <= 1))):
            raise UsageError("boxes must be x0, y0, x1, y1 in the image, and scores in (0, 1]")
        if not all(isinstance(name, str) and classes.plain(name) for name in names):
            raise UsageError(f"each name must be a word or a phrase, not as in {list(names)}")
        named = [{classes.spelling(n): s} for n, s in zip(names, scores.tolist(), strict=True)]
        if features is None or not count:
            return cls(corners, scores, named, describe(image, corners), np.zeros((count, 1)))
        vectors = np.asarray(features, float)
        if vectors.ndim != 2 or len(vectors) != count or not np.isfinite(vectors).all():
            raise UsageError(f"features must be finite, of shape [{count}, e], not {vectors.shape}")
        vectors = unit(vectors)
        return cls(corners, scores, named, describe(image, corners, vectors), vectors)


Detector = Callable[[Sequence[np.ndarray]], Sequence[Detections]]
"""Takes a batch of uint8 RGB frames of one size, and returns each one's detections."""


def describe(image: np.ndarray, boxes: np.ndarray, texture: np.ndarray | None = None) -> np.ndarray:
    """Returns each box's appearance: its `striped_colours`, beside its unit `texture`.

    Boxes are in shares of the image.
    """
    size = np.array(image.shape[1::-1])
    low, high = np.split(middle(boxes, (0.25, 0.05)), 2, axis=1)
    low = np.minimum(np.floor(low * size), size - 1)
    windows = np.hstack([low, np.maximum(np.ceil(high * size), low + 1)]).astype(int)
    if not len(boxes):
        return np.zeros((0, 1))
    colour = np.array([striped_colours(image, window, _CANVAS) for window in windows])
    if texture is None:
        return colour
    return np.hstack([_TEXTURE**0.5 * texture, (1 - _TEXTURE) ** 0.5 * colour])


def middle(boxes: np.ndarray, rim: tuple[float, float] = (0.15, 0.15)) -> np.ndarray:
    """Returns (n, 4) boxes without their rims, which are mostly background.

    `rim` is a share of a box's width, and one of its height.
    """
    extent = (boxes[:, 2:] - boxes[:, :2])[:, np.array([0, 1, 0, 1])]
    return boxes + extent * np.array([*rim, -rim[0], -rim[1]])


def unit(vectors: np.ndarray) -> np.ndarray:
    """Returns vectors scaled to length 1 along the last axis. Zeros stay zeros."""
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)
