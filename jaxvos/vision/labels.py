"""Scales maps of labels to the output's size, with smooth outlines."""

from collections.abc import Iterable

import cv2
import numpy as np


def paste_labels(
    labels: np.ndarray, window: np.ndarray, scores: Iterable[tuple[int, np.ndarray]]
) -> None:
    """Gives each pixel of a window the label that scores highest there, the first on a tie.

    Args:
        labels: The frame's map, which is changed in place.
        window: In its pixels.
        scores: Each label with its scores over the window, at any resolution. Where the first
            wins, which is the background, a pixel keeps the label that it has.
    """
    x0, y0, x1, y1 = np.round(window).astype(int)
    region, best = labels[y0:y1, x0:x1], None
    for label, score in scores if region.size else ():
        scaled = cv2.resize(score, region.shape[::-1])
        if best is not None:
            np.copyto(region, label, where=scaled > best, casting="unsafe")
        best = scaled if best is None else np.maximum(best, scaled)


def resize_labels(labels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Returns a map of labels or a mask at another size, as uint16.

    >>> resize_labels(np.array([[0, 7]]), (4, 1)).tolist()
    [[0, 0, 7, 7]]
    """
    resized = np.zeros(size[::-1], np.uint16)
    present = np.union1d(np.flatnonzero(np.bincount(labels.ravel())), [0]).tolist()
    scores = ((label, (labels == label) * np.uint8(255)) for label in present)
    paste_labels(resized, np.array([0, 0, *size]), scores)
    return resized
