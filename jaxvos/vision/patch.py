"""An object's mask on one keyframe, packed so that a long video's masks take little memory."""

import zlib
from typing import NamedTuple, Self

import numpy as np

from jaxvos.vision import windows

LIMIT = 8.0
"""Logits are clipped to ± this, and it stands for "surely not" outside the window."""

_STEPS = 127 / LIMIT


class Patch(NamedTuple):
    """Logits on a window's canvas, at about a kilobyte.

    Attributes:
        window: In the frame.
        box: Of the positive logits, in the frame's pixels.
        area: Of the positive logits, in the frame's pixels.
        packed: The logits, as deflated bytes.
    """

    window: np.ndarray
    box: np.ndarray
    area: float
    packed: bytes

    @classmethod
    def of(cls, logits: np.ndarray, window: np.ndarray) -> Self:
        """Packs square logits."""
        mask = logits > 0
        steps = np.round(np.clip(logits, -LIMIT, LIMIT) * _STEPS).astype(np.int8)
        area = float(mask.mean() * (window[2:] - window[:2]).prod())
        return cls(window, windows.mask_box(mask, window), area, zlib.compress(steps.tobytes(), 1))

    def logits(self, window: np.ndarray, side: int) -> np.ndarray:
        """The logits on a canvas of any window."""
        steps = np.frombuffer(zlib.decompress(self.packed), np.int8)
        canvas = steps.reshape(round(steps.size**0.5), -1) / np.float32(_STEPS)
        return windows.transfer(canvas, self.window, window, side, outside=-LIMIT)

    def share_in(self, other: Self) -> float:
        """How much of this mask lies in another."""
        mine, theirs = (patch.logits(self.window, 128) > 0 for patch in (self, other))
        return float(theirs[mine].mean()) if mine.any() else 0.0
