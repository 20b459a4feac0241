"""What a recipe asks of a mask tracker."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np


class Prompt(NamedTuple):
    """Where one object is, in an image's pixels: a mask, or else a box, points, or both.

    Attributes:
        box: (4,), as x0, y0, x1, y1.
        points: (n, 2), as x, y, on the object.
        not_points: (m, 2), off the object.
        mask: (height, width) booleans.
    """

    box: np.ndarray | None = None
    points: np.ndarray | None = None
    not_points: np.ndarray | None = None
    mask: np.ndarray | None = None


class TrackedMask(NamedTuple):
    """One object on one image.

    Attributes:
        logits: Over the whole image, at any resolution. They are positive on the object, and
            about ±8 where the tracker is sure.
        confidence: In the mask, up to 1. It is 0 if the object is out of view.
        details: Whatever the tracker's own `remember` needs besides.
    """

    logits: np.ndarray
    confidence: float
    details: Any = None


class MaskTracker(Protocol):
    """Masks objects from prompts, and follows them from image to image.

    It keeps no state: the caller holds each object's memory, which must be plain data so that it
    can be saved. Images are square windows that follow the objects, so places shift between them.
    """

    def encode(self, images: Sequence[np.ndarray]) -> Sequence[Any]:
        """Returns the features of each uint8 RGB image, which all of its objects share."""

    def prompt(self, features: Any, prompts: Sequence[Prompt]) -> Sequence[TrackedMask]:
        """Returns each prompt's mask on one image."""

    def track(self, features: Any, memories: Sequence[Any]) -> Sequence[TrackedMask]:
        """Returns each remembered object's mask on one image."""

    def remember(
        self, features: Any, masks: Sequence[TrackedMask], memories: Sequence[Any]
    ) -> Sequence[Any]:
        """Returns each object's memory with its mask added. A new object's memory is None.

        A mask's logits may have been lowered where other objects took its pixels.
        """
