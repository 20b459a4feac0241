"""The region and boundary measures of DAVIS, on boolean masks `[H, W]`.

Reference: Perazzi et al., "A Benchmark Dataset and Evaluation Methodology for Video Object
Segmentation", CVPR 2016.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

_TOLERANCE = 0.008  # Of the image's diagonal.


class Scores(NamedTuple):
    """Region similarity J and boundary accuracy F, from 0 to 1."""

    j: float
    f: float

    @classmethod
    def of(cls, mask: np.ndarray, truth: np.ndarray) -> "Scores":
        """Scores one boolean mask."""
        return cls(jaccard(mask, truth), boundary_f(mask, truth))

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
    radius = math.ceil(_TOLERANCE * math.hypot(*mask.shape))
    # Both boundaries lie within one pixel of the box around both masks.
    x, y, width, height = cv2.boundingRect((mask | truth).astype(np.uint8))
    box = np.s_[max(y - 1, 0) : y + height + 1, max(x - 1, 0) : x + width + 1]
    found, true = _boundary(mask[box]), _boundary(truth[box])
    if not found.any() or not true.any():
        return float(found.any() == true.any())
    precision, recall = _share_near(found, true, radius), _share_near(true, found, radius)
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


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
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    return (mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:])


def _share_near(points: np.ndarray, targets: np.ndarray, radius: int) -> float:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disk = (x * x + y * y <= radius * radius).astype(np.uint8)
    near = cv2.dilate(targets.astype(np.uint8), disk).view(bool)
    return float(np.count_nonzero(points & near) / np.count_nonzero(points))
