"""What the picture and its flow say of a box, beside what is in it."""

from typing import NamedTuple

import cv2
import numpy as np

from jaxvos.vision.camera import own_motion
from jaxvos.vision.flow import box_points, grey, sample

STILL = 0.03
"""Frame sizes a second, below which nothing counts as moving."""

_LATTICE = 24  # The points along each side of a box.
_MIRROR_REACH = 2.0  # Box heights above its top within which a reflection's object is sought.


class Cues(NamedTuple):
    """Of one tracklet, or arrays of a frame's detections, in which NaN is unknown.

    Attributes:
        speed: Against the scene, in frame sizes a second.
        followed: Towards 1 if the camera moves and keeps it in place, and -1 if it crosses the
            frame of a still camera.
        pan: The scene's own speed there, which the camera's motion gives it.
        mirrored: By how much it matches what is above it better when it is upside down, up to 2.
    """

    speed: float = 0.0
    followed: float = 0.0
    pan: float = 0.0
    mirrored: float = 0.0


def motion_cues(
    flow: np.ndarray, residual: np.ndarray, boxes: np.ndarray, unit: float
) -> np.ndarray:
    """Returns the (n, 3) `speed`, `followed` and `pan` of boxes in the flow's pixels.

    `unit` is the step, in pixels, of one frame size a second.
    """
    points = box_points(boxes, 5, 0.5)
    own, camera = (
        np.linalg.norm(np.median(sample(steps, points), axis=1), axis=-1) / unit
        for steps in (flow, flow - residual)
    )
    followed = (camera - own) / (camera + own + STILL)
    return np.column_stack([own_motion(residual, boxes) / unit, followed, camera])


def mirrored(image: np.ndarray, boxes: np.ndarray) -> list[float]:
    """Returns that cue for boxes in shares of an RGB image."""
    luma = cv2.blur(grey(image).astype(np.float32), (3, 3))
    return [_mirrored(luma, box) for box in boxes * np.tile(luma.shape[::-1], 2)]


def _mirrored(luma: np.ndarray, box: np.ndarray) -> float:
    x0, y0, x1, y1 = box
    step = (y1 - y0) / _LATTICE
    rows = np.arange(-_MIRROR_REACH * _LATTICE, _LATTICE) * step + y0
    rows = rows[rows >= 0]
    if len(rows) < 2 * _LATTICE:
        return 0.0
    strip = sample(luma, np.dstack(np.meshgrid(np.linspace(x0, x1, _LATTICE), rows)))
    strip -= strip.mean(1, keepdims=True)  # A shore mirrors too, and says nothing of the object.
    above, own = strip[: -_LATTICE * 3 // 4], strip[-_LATTICE:]
    flipped, upright = (
        cv2.matchTemplate(above, np.ascontiguousarray(view), cv2.TM_CCORR_NORMED).max()
        for view in (own[::-1], own)
    )
    return float(flipped * (flipped - upright))
