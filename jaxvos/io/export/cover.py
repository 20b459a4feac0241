"""Where an object may be on any frame of its source, erring towards too much.

Masks fall short of their objects, flicker, begin late and end early, and frames that were not
segmented have none. So a cover is the convex hull of the object's masks from just before to just
after the frame, and grows with the time to the nearest one.
"""

import collections
from collections.abc import Sequence

import cv2
import numpy as np

from jaxvos.io.export.run import by_frame
from jaxvos.io.tracks import StoredVideo, TrackedObject

_WINDOW = 0.1  # Seconds. A cover holds the masks of at least this long before and after.
_HOLD = 0.5  # Seconds that it lasts before an object's first mask and after its last.
_OBJECT_MARGIN, _FRAME_MARGIN, _PIXEL_MARGIN = 0.05, 0.01, 2  # Two are shares of a longer side.

_ANGLES = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_AROUND_UNIT_CIRCLE = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)], 1) / np.cos(_ANGLES[1] / 2)


class Covers:
    """The covers of a result's objects.

    Args:
        video: The result.
        times: Of all its source's frames.
    """

    def __init__(self, video: StoredVideo, times: np.ndarray) -> None:
        hulls = collections.defaultdict(list)
        for _, item, shape in by_frame(video, [video.size] * len(video.stems)):
            contours, _ = cv2.findContours(
                shape.mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
            )
            hull = cv2.convexHull(np.concatenate(contours))[:, 0]
            hulls[item.id].append(hull + np.array([shape.left, shape.top], np.int32))
        taken = times[video.numbers]
        self._times, self._side = times, max(video.size)
        self._tracks = [_Track(item, hulls[item.id], taken) for item in video.objects]
        self._spans = np.reshape([track.span for track in self._tracks], (-1, 2))

    def at(self, number: int) -> list[np.ndarray]:
        """Returns a convex polygon, in the masks' pixels, for each object that a frame may show."""
        time, polygons = self._times[number], []
        for index in np.flatnonzero((self._spans[:, 0] < time) & (time < self._spans[:, 1])):
            hull, margin = self._tracks[index].around(time)
            radius = min(margin + _FRAME_MARGIN * self._side + _PIXEL_MARGIN, 2 * self._side)
            polygons.append(_hull(hull[:, None] + radius * _AROUND_UNIT_CIRCLE))
        return polygons


class _Track:
    """An object's masks in time. `taken` has the times of all frames that were segmented.

    Attributes:
        span: The times between which it is covered. They reach at least to the nearest frames
            that were segmented without it.
    """

    def __init__(self, item: TrackedObject, hulls: Sequence[np.ndarray], taken: np.ndarray) -> None:
        self._hulls, self._times = hulls, taken[item.frames]
        self._sides = (item.boxes[:, 2:] - item.boxes[:, :2]).max(1)
        self._reach = max(_HOLD, float(np.median(np.diff(taken))) if len(taken) > 1 else 0)
        self._speeds = np.zeros(len(hulls))  # Of the box's fastest edge.
        for other in self._window(self._times):
            moved = np.abs(item.boxes[other] - item.boxes).max(1)
            seconds = np.abs(self._times[other] - self._times).clip(_WINDOW)
            self._speeds = np.maximum(self._speeds, moved / seconds)
        padded = np.concatenate([[-np.inf], taken, [np.inf]])
        self.span = (
            min(self._times[0] - _HOLD, padded[item.frames[0]]),
            max(self._times[-1] + _HOLD, padded[item.frames[-1] + 2]),
        )

    def around(self, time: float) -> tuple[np.ndarray, float]:
        """Returns the hull of the masks around a time, and how far the object may reach past it."""
        first, last = self._window(time)
        near = slice(first, last + 1)
        unseen, side = np.abs(self._times[near] - time).min(), self._sides[near].max()
        # It may go in any direction, and speed up by its own length a second.
        travel = self._speeds[near].max() * min(unseen, self._reach) + side * min(unseen, _HOLD)
        return _hull(np.concatenate(self._hulls[near])), _OBJECT_MARGIN * side + travel

    def _window(self, time: float | np.ndarray) -> np.ndarray:
        """Returns the indices of the nearest masks that are `_WINDOW` before and after a time."""
        before = np.searchsorted(self._times, time - _WINDOW, side="right") - 1
        after = np.searchsorted(self._times, time + _WINDOW)
        return np.clip([before, after], 0, len(self._times) - 1)


def _hull(points: np.ndarray) -> np.ndarray:
    return cv2.convexHull(points.reshape(-1, 2).astype(np.float32))[:, 0]
