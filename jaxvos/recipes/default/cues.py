"""What the picture and its flow say of a box, beside what is in it."""

from typing import NamedTuple

import cv2
import numpy as np

from jaxvos.vision.camera import own_motion
from jaxvos.vision.flow import box_points, grey, sample

STILL = 0.03
"""Frame sizes a second, below which nothing counts as moving."""

_LATTICE, _MIDDLE = 24, 0.8  # The points along each side of a box, and the share that they span.
_MIRROR_REACH = 2.0  # Box heights above its top within which a reflection's object is sought.


class Cues(NamedTuple):
    """Of one tracklet, or arrays of a frame's detections, in which NaN is unknown.

    Attributes:
        speed: Against the scene, in frame sizes a second.
        followed: Towards 1 if the camera moves and keeps it in place, and -1 if it crosses the
            frame of a still camera.
        sharpness: The log of its share of fine detail, over the frame's.
        mirrored: By how much it matches what is above it better when it is upside down, up to 2.
    """

    speed: float = 0.0
    followed: float = 0.0
    sharpness: float = 0.0
    mirrored: float = 0.0


def motion_cues(
    flow: np.ndarray, residual: np.ndarray, boxes: np.ndarray, unit: float
) -> np.ndarray:
    """Returns the (n, 2) `speed` and `followed` of boxes in the flow's pixels.

    `unit` is the step, in pixels, of one frame size a second.
    """
    points = box_points(boxes, 5, 0.5)
    own, camera = (
        np.linalg.norm(np.median(sample(steps, points), axis=1), axis=-1) / unit
        for steps in (flow, flow - residual)
    )
    followed = (camera - own) / (camera + own + STILL)
    return np.column_stack([own_motion(residual, boxes) / unit, followed])


def picture_cues(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Returns the (n, 2) `sharpness` and `mirrored` of boxes in shares of an RGB image."""
    luma = grey(image).astype(np.float32)
    boxes, smooth = boxes * np.tile(luma.shape[::-1], 2), cv2.blur(luma, (3, 3))
    details = np.abs(luma - smooth), np.abs(smooth - cv2.blur(smooth, (7, 7)))
    points = box_points(boxes, _LATTICE, _MIDDLE)
    fine, coarse = (np.log((sample(d, points).mean(1) + 0.5) / (d.mean() + 0.5)) for d in details)
    return np.column_stack([fine - coarse, [_mirrored(smooth, box) for box in boxes]])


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
