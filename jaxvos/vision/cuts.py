"""Finds shot cuts: frames whose detail the flow cannot trace to the frame before."""

import cv2
import numpy as np

_CELLS = (12, 8)  # Along the frame's longer and shorter side.
_NOISE = 2.0  # Variance, in grey levels, below which a cell has no detail to compare.
_HALF_VOTE = 8.0  # The variance at which a cell's vote counts half.
_BLACK, _LEVELS, _SHARE = 20, 10, 0.75  # Of `same_backdrop`.


def same_backdrop(image: np.ndarray, other: np.ndarray) -> bool:
    """Returns whether most pixels of two grey frames are alike, as they are from a fixed camera.

    Black says nothing, since bars and darkness outlast a cut.
    """
    lit = np.maximum(image, other) > _BLACK
    return bool(np.sum(lit & (cv2.absdiff(image, other) <= _LEVELS)) > _SHARE * lit.sum())


def detail_match(image: np.ndarray, warped: np.ndarray) -> float:
    """Correlates the fine detail of a grey frame and of the previous frame warped onto it.

    The result is near 1 within a shot, whatever the exposure does, and near 0.2 across a cut.
    Two blank frames match; a blank frame and a picture do not. It is the median over the cells
    that have detail, so a clock or a logo that outlasts a cut does not hide it, however sharp.
    """
    a, b = _detail(image), _detail(warped)
    cells = _CELLS if a.shape[1] >= a.shape[0] else _CELLS[::-1]
    aa, bb, ab = (
        cv2.resize(product, cells, interpolation=cv2.INTER_AREA).ravel()
        for product in (a * a, b * b, a * b)
    )
    match, variance = (ab + _NOISE) / np.sqrt((aa + _NOISE) * (bb + _NOISE)), np.maximum(aa, bb)
    votes = variance / (variance + _HALF_VOTE) + 1e-3
    return float(np.quantile(match, 0.5, weights=votes, method="inverted_cdf"))


def _detail(image: np.ndarray) -> np.ndarray:
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.float32)
    detail = half - cv2.blur(half, (7, 7))
    # The edge of a letterbox or a banner spans the frame, and is in every shot.
    detail -= np.median(detail, axis=1, keepdims=True)
    return detail - np.median(detail, axis=0)
