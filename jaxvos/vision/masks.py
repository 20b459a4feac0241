"""Compressed masks, so that those of a long video take little memory."""

import zlib
from typing import NamedTuple, Self

import numpy as np

from jaxvos.vision import windows

MAX_LOGIT = 8.0
"""Logits are clipped to ± this. Outside its window a mask has the negative."""

_STEPS = 127 / MAX_LOGIT  # Logits are kept as int8.
_COMPARISON_SIDE = 128


class Compressed(NamedTuple):
    """A mask or a map of labels, deflated.

    >>> Compressed.of(np.eye(2, dtype=bool)).array().tolist()
    [[True, False], [False, True]]
    """

    shape: tuple[int, ...]
    dtype: str
    data: bytes

    @classmethod
    def of(cls, array: np.ndarray) -> Self:
        """Returns the array, compressed without loss."""
        values = np.packbits(array) if array.dtype == bool else array
        return cls(array.shape, array.dtype.name, zlib.compress(values.tobytes(), 1))

    def array(self) -> np.ndarray:
        """Returns a new copy of the array."""
        raw = np.frombuffer(bytearray(zlib.decompress(self.data)), np.uint8)
        if self.dtype == "bool":
            raw = np.unpackbits(raw, count=np.prod(self.shape))
        return raw.view(self.dtype).reshape(self.shape)


class SoftMask(NamedTuple):
    """An object's logits on the square canvas of a window, in about a kilobyte.

    Attributes:
        window: In the frame.
        box: Of the positive logits, in the frame's pixels.
        area: Of the positive logits, in the frame's pixels.
        steps: The logits, in 255 steps.
    """

    window: np.ndarray
    box: np.ndarray
    area: float
    steps: Compressed

    @classmethod
    def of(cls, logits: np.ndarray, window: np.ndarray) -> Self:
        """Returns the mask that has these logits on the window's canvas."""
        mask = logits > 0
        steps = np.round(np.clip(logits, -MAX_LOGIT, MAX_LOGIT) * _STEPS).astype(np.int8)
        area = float(mask.mean() * (window[2:] - window[:2]).prod())
        return cls(window, windows.mask_box(mask, window), area, Compressed.of(steps))

    @classmethod
    def of_coverage(cls, coverage: np.ndarray, window: np.ndarray) -> Self:
        """Returns the mask of values from 0 to 1, which are mapped linearly to the logits."""
        return cls.of((2 * np.asarray(coverage, np.float32) - 1) * MAX_LOGIT, window)

    def own_logits(self) -> np.ndarray:
        """Returns the logits on its own window's canvas."""
        return self.steps.array() / np.float32(_STEPS)

    def logits(self, window: np.ndarray, side: int) -> np.ndarray:
        """Returns the logits on a canvas of any window."""
        return windows.transfer(self.own_logits(), self.window, window, side, outside=-MAX_LOGIT)

    def coverage(self, window: np.ndarray, side: int) -> np.ndarray:
        """Returns what `of_coverage` was given, on a canvas of any window."""
        return (self.logits(window, side) / np.float32(MAX_LOGIT) + 1) / 2

    def share_in(self, other: Self) -> float:
        """Returns the share of this mask that lies in another."""
        mine, theirs = (mask.logits(self.window, _COMPARISON_SIDE) > 0 for mask in (self, other))
        return float(theirs[mine].mean()) if mine.any() else 0.0
