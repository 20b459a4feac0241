"""The region and boundary measures of DAVIS, on boolean masks `[H, W]`.

Reference: Perazzi et al., "A Benchmark Dataset and Evaluation Methodology for Video Object
Segmentation", CVPR 2016.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

_TOLERANCE = 0.008  # Of the image's diagonal.


class Scores(NamedTuple):
    """Region similarity J and boundary accuracy F, from 0 to 1."""

    j: float
    f: float

    @classmethod
    def mean(cls, scores: Iterable["Scores"]) -> "Scores":
        """Averages each measure."""
        return cls(*np.mean(list(scores), axis=0).tolist())

    def to_json(self) -> dict[str, float]:
        """Returns `{"J": …, "F": …}`."""
        return {"J": self.j, "F": self.f}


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


def _boundary(mask: np.ndarray) -> np.ndarray:
    padded = np.pad(mask, ((0, 1), (0, 1)), mode="edge")
    return (mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:])


def _share_near(points: np.ndarray, targets: np.ndarray, radius: int) -> float:
    y, x = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    disk = (x * x + y * y <= radius * radius).astype(np.uint8)
    near = cv2.dilate(targets.astype(np.uint8), disk).view(bool)
    return float(np.count_nonzero(points & near) / np.count_nonzero(points))
