"""Finds shot cuts: frames whose detail the flow cannot trace to the frame before."""

import cv2
import numpy as np

_NOISE = 2.0  # Variance, in grey levels, below which a frame has no detail to compare.


def detail_match(image: np.ndarray, warped: np.ndarray) -> float:
    """Correlates the fine detail of a grey frame and of the previous frame warped onto it.

    The result is near 1 within a shot, whatever the exposure does, and near 0.2 across a cut.
    Two blank frames match; a blank frame and a picture do not.
    """
    a, b = _detail(image), _detail(warped)
    return float((np.mean(a * b) + _NOISE) / np.sqrt((a.var() + _NOISE) * (b.var() + _NOISE)))


def _detail(image: np.ndarray) -> np.ndarray:
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.float32)
    return half - cv2.blur(half, (7, 7))
