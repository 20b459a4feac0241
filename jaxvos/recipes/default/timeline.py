"""What the scan learns of each frame, for the later steps to spend their work by."""

from typing import NamedTuple, Self

import cv2
import numpy as np

_GRID = 16  # Cells along each side of a map of change.
_STEPS = 10  # In a grey level.
_NEW, _USUAL = 5.0, 6.0  # A newcomer changes a cell by so many grey levels, and medians besides.


class Timeline(NamedTuple):
    """A video's shots, and where and when it changes.

    Attributes:
        shots: Each shot's sampled frames, which include its first and its last.
        change: (frames, rows, columns), each frame's `change_map`.
        is_still: (frames,), whether each shows nothing that the one before did not.
        is_skipped: (frames,), whether each is a sample that the detector had no need to see.
    """

    shots: list[np.ndarray]
    change: np.ndarray
    is_still: np.ndarray
    is_skipped: np.ndarray

    @classmethod
    def empty(cls, frames: int) -> Self:
        """Returns the timeline of a video that has not been scanned."""
        change = np.zeros((frames, _GRID, _GRID), np.uint8)
        return cls([], change, np.zeros(frames, bool), np.zeros(frames, bool))

    def moves(self, one: int, other: int) -> bool:
        """Returns whether anything changes between two frames."""
        return not self.is_still[min(one, other) + 1 : max(one, other) + 1].all()

    def active_times(self, times: np.ndarray) -> np.ndarray:
        """Returns each frame's second, by a clock that stops while nothing changes."""
        return np.cumsum(np.diff(times, prepend=times[0]) * ~self.is_still[: len(times)])


def change_map(error: np.ndarray) -> np.ndarray:
    """Returns a coarse uint8 map of the grey levels that the flow fails to explain."""
    coarse = cv2.resize(error.astype("f4"), (_GRID, _GRID), interpolation=cv2.INTER_AREA)
    return cv2.convertScaleAbs(coarse, alpha=_STEPS)


def warp_error(change: np.ndarray, boxes: np.ndarray) -> float:
    """Returns a `change_map`'s mean grey levels within (n, 4) boxes, in shares of the frame."""
    region = _cells(boxes)
    return float(change[region].mean()) / _STEPS if region.any() else 0.0


def shows_newcomer(change: np.ndarray, boxes: np.ndarray) -> bool:
    """Returns whether a cell away from the boxes has changed far more than most have."""
    is_near = cv2.dilate(_cells(boxes).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return bool(change[~is_near].max(initial=0) > _NEW * _STEPS + _USUAL * np.median(change))


def _cells(boxes: np.ndarray) -> np.ndarray:
    region = np.zeros((_GRID, _GRID), bool)
    for x0, y0, x1, y1 in (np.maximum(boxes, 0) * _GRID).astype(int).tolist():
        region[y0 : y1 + 1, x0 : x1 + 1] = True
    return region
