"""Tells the frames on which something happens from those on which nothing does.

Noise, flicker, rain and a burnt-in clock are no change. A frame is compared with the last one that
changed, so slow motion adds up until it shows.
"""

from typing import NamedTuple, Self

import cv2
import numpy as np

_CONTRAST = 14  # The least change, in grey levels.
_NOISE, _MOST_NOISE = 7, 5  # So many times the median difference is noise, up to such a median.
_FLICKER = 1.25  # The greatest ratio of two frames' brightness that is no change of light.
_SPECK, _STREAK = (np.ones((side, side), np.uint8) for side in (2, 4))
_SCATTERED = 2e-3  # The share of the pixels from which thin changes are rain, or a slow pan.
_HOLD_SECONDS, _HOLD_FRAMES = 0.5, 2  # For which the gate stays open after a change.
# A clock lies within this share of the frame from its top or bottom, and fills at most the next.
_BANNER, _CLOCK = 0.15, 0.04
_TICK, _TICKING = 1.5, 3.0  # It changes at least every so many seconds, and has for so many.
_CELL, _AROUND = 4, np.ones((9, 9), np.uint8)


class Gate(NamedTuple):
    """What is known after a frame. All frames are grey, and of one size.

    Attributes:
        recent: The last two frames, at the reference's brightness.
        reference: The picture at the last change, without what was there for one frame only.
        runs: For each cell, the first and the last second of the latest run of changes around it,
            and the second of its own last change.
        changed_at: The second of the last change.
        calm: The frames since then.
        is_still: Whether the frame shows nothing that the one before did not.
    """

    recent: tuple[np.ndarray, np.ndarray]
    reference: np.ndarray
    runs: np.ndarray
    changed_at: float
    calm: int = 0
    is_still: bool = False

    @classmethod
    def of(cls, image: np.ndarray, time: float) -> Self:
        """Returns the gate after a first frame."""
        cells = [-(-side // _CELL) for side in image.shape]
        return cls((image, image), image, np.full((3, *cells), -np.inf), time)

    def after(self, image: np.ndarray, time: float) -> Self:
        """Returns the gate after the next frame."""
        gain = (self.reference[::4, ::4].mean() + 1) / (image[::4, ::4].mean() + 1)
        if not 1 / _FLICKER < gain < _FLICKER:
            return self.of(image, time)
        image, (one, other) = cv2.convertScaleAbs(image, alpha=gain), self.recent
        median = np.maximum(np.minimum(one, other), np.minimum(np.maximum(one, other), image))
        runs, is_change = self.runs, True
        if (solid := _solid_change(image, median, self.reference)) is not None:
            runs, is_change = _beside_clocks(solid, runs, time)
        if is_change:
            return type(self)((other, image), median, runs, time)
        is_still = self.calm >= _HOLD_FRAMES and time - self.changed_at > _HOLD_SECONDS
        return self._replace(
            recent=(other, image), runs=runs, calm=self.calm + 1, is_still=is_still
        )


def _solid_change(
    image: np.ndarray, median: np.ndarray, reference: np.ndarray
) -> np.ndarray | None:
    """Returns the pixels that have changed as an object does, or None if the whole picture has.

    What lasts for one frame only must be thicker than a streak of rain.
    """
    difference = cv2.absdiff(median, reference)
    if (noise := np.median(difference[::8, ::8])) > _MOST_NOISE:
        return None
    bar = max(_CONTRAST, _NOISE * int(noise))
    lasting, fleeting = ((x > bar).view(np.uint8) for x in (difference, cv2.absdiff(image, median)))
    lasts, fleets = (cv2.countNonZero(x) / x.size for x in (lasting, fleeting))
    if lasts > max(fleets, 4 * _SCATTERED):
        return None
    least = _STREAK if fleets > _SCATTERED else _SPECK
    return cv2.bitwise_or(cv2.erode(lasting, least), cv2.erode(fleeting, _STREAK))


def _beside_clocks(changed: np.ndarray, runs: np.ndarray, time: float) -> tuple[np.ndarray, bool]:
    """Returns the cells' new `runs`, and whether anything but a clock has changed.

    A clock changes the same cells over and over, where the slowest animal reaches new ones.
    """
    if not cv2.countNonZero(changed):
        return runs, False
    first, last, own = runs
    cells = cv2.resize(changed * np.uint8(255), first.shape[::-1], interpolation=cv2.INTER_AREA) > 0
    near = cv2.dilate(cells.view(np.uint8), _AROUND) > 0
    first, last = np.where(near & (time - last > _TICK), time, first), np.where(near, time, last)
    in_banner = np.abs(np.linspace(-0.5, 0.5, len(cells)))[:, None] > 0.5 - _BANNER
    is_clock = in_banner & (first <= time - _TICKING) & (own >= first)
    runs = np.stack([first, last, np.where(cells, time, own)])
    return runs, bool(np.any(cells & ~is_clock) or cells.mean() > _CLOCK)
