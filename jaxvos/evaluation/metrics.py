"""The region and boundary measures of DAVIS, on boolean masks `[H, W]`.

Reference: Perazzi et al., "A Benchmark Dataset and Evaluation Methodology for Video Object
Segmentation", CVPR 2016.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from jaxvos.io.runs import Box

_TOLERANCE = 0.008  # Of the image's diagonal.

NOWHERE = 0, 0, 0, 0
"""The box of an id that no pixel has."""


class Scores(NamedTuple):
    """Region similarity J and boundary accuracy F, from 0 to 1."""

    j: float
    f: float

    @classmethod
    def of(cls, mask: np.ndarray, truth: np.ndarray) -> "Scores":
        """Scores one boolean mask."""
        return Region.of(mask).scores(Region.of(truth))

    @classmethod
    def mean(cls, scores: Iterable["Scores"]) -> "Scores":
        """Averages each measure."""
        return cls(*np.mean(list(scores), axis=0).tolist())

    def to_json(self) -> dict[str, float]:
        """Returns `{"J": …, "F": …}`."""
        return {"J": self.j, "F": self.f}


class Outcome(NamedTuple):
    """What a protocol makes of a set of videos. `Report` describes the fields."""

    overall: Scores
    videos: dict[str, Scores]
    classes: dict[str, Scores]
    class_ap: dict[str, float]


class Region(NamedTuple):
    """A mask within its box, made ready to be scored against many others.

    Attributes:
        box: Around the mask, with room for `near`.
        mask: The part in that box.
        boundary: The pixels that differ from their east, south or south-east neighbour.
        near: The pixels that match the boundary.
        area: How many pixels the mask has.
        length: How many the boundary has.
    """

    box: Box
    mask: np.ndarray
    boundary: np.ndarray
    near: np.ndarray
    area: int
    length: int

    @classmethod
    def of(cls, labels: np.ndarray, number: int = True, box: Box | None = None) -> "Region":
        """Returns where a label map has `number`. Without its `box`, the map must be boolean."""
        if box is None:
            x, y, width, height = cv2.boundingRect(labels.astype(np.uint8))
            box = x, y, x + width, y + height
        radius = math.ceil(_TOLERANCE * math.hypot(*labels.shape))
        x0, y0 = (max(edge - radius - 1, 0) for edge in box[:2])
        mask = labels[y0 : box[3] + radius + 1, x0 : box[2] + radius + 1] == number
        boundary = _boundary(mask)
        near = cv2.dilate(boundary.view(np.uint8), _disk(radius)).view(bool)
        box = x0, y0, x0 + mask.shape[1], y0 + mask.shape[0]
        area, length = (int(np.count_nonzero(part)) for part in (mask, boundary))
        return cls(box, mask, boundary, near, area, length)

    def shared(self, other: "Region") -> int:
        """Returns how many pixels both masks have."""
        return self._in_both(self.mask, other, other.mask)

    def scores(self, truth: "Region") -> Scores:
        """Returns J and F."""
        shared = self.shared(truth)
        right = self._in_both(self.boundary, truth, truth.near)
        found = self._in_both(self.near, truth, truth.boundary)
        union = self.area + truth.area - shared
        j = shared / union if union else 1.0
        if not right:
            return Scores(j, float(self.length == truth.length == 0))
        precision, recall = right / self.length, found / truth.length
        return Scores(j, 2 * precision * recall / (precision + recall))

    def _in_both(self, mine: np.ndarray, other: "Region", theirs: np.ndarray) -> int:
        """Counts the pixels that two masks share, each given within its region's box."""
        x0, y0 = map(max, self.box[:2], other.box[:2])
        x1, y1 = map(min, self.box[2:], other.box[2:])
        if x0 >= x1 or y0 >= y1:
            return 0
        here, there = (
            np.s_[y0 - y : y1 - y, x0 - x : x1 - x] for x, y, _, _ in (self.box, other.box)
        )
        return int(np.count_nonzero(mine[here] & theirs[there]))


def jaccard(mask: np.ndarray, truth: np.ndarray) -> float:
    """Returns J, the intersection over union; 1 if both masks are empty.

    >>> jaccard(np.array([[True, True, False]]), np.array([[False, True, False]]))
    0.5
    """
    union = np.count_nonzero(mask | truth)
    return float(np.count_nonzero(mask & truth) / union) if union else 1.0


def boundary_f(mask: np.ndarray, truth: np.ndarray) -> float:
    """Returns F, the harmonic mean of the boundary's precision and recall.

    A boundary pixel differs from its east, south or south-east neighbour. It is matched if the
    other boundary comes within `ceil(0.008 × diagonal)` pixels. F is 1 if neither mask has a
    boundary, and 0 if only one has.
    """
    return Scores.of(mask, truth).f


def average_precision(scores: Sequence[float], relevant: Sequence[bool]) -> float:
    """Averages, over the relevant items, the precision among all that score at least as high.

    An item that scores −∞ is never retrieved, and adds 0. At least one item must be relevant.

    >>> average_precision([0.9, 0.8, 0.1, -math.inf], [False, True, False, True])
    0.25
    """
    ranked, hits = np.array(scores, float), np.array(relevant, bool)
    precisions = [hits[ranked >= s].mean() if s > -math.inf else 0 for s in ranked[hits]]
    return float(np.mean(precisions))


def _boundary(mask: np.ndarray) -> np.ndarray:
    padded = cv2.copyMakeBorder(mask.view(np.uint8), 0, 1, 0, 1, cv2.BORDER_REPLICATE).view(bool)
    return (mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:])


@functools.cache
def _disk(radius: int) -> np.ndarray:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return (x * x + y * y <= radius * radius).astype(np.uint8)
