"""The chosen objects alone, with all else transparent."""

from collections.abc import Callable

import cv2
import numpy as np

from jaxvos.io.encoding import Encoding
from jaxvos.io.export.footage import Effect
from jaxvos.io.export.run import scaled
from jaxvos.io.runs import Runs
from jaxvos.io.tracks import StoredVideo


def _prepare(video: StoredVideo, _: np.ndarray) -> Callable[[int, np.ndarray], np.ndarray]:
    frames = {number: frame for frame, number in enumerate(video.numbers)}
    ids = [item.id for item in video.objects]

    def cut_out(number: int, pixels: np.ndarray) -> np.ndarray:
        runs = Runs.of(scaled(video.mask(frames[number]), (pixels.shape[1], pixels.shape[0])))
        rgba = cv2.cvtColor(pixels, cv2.COLOR_RGB2RGBA)
        # The colours go too, or a program that ignores alpha would show the background.
        return cv2.copyTo(rgba, runs.among(ids).view(np.uint8))

    return cut_out


CUTOUT = Effect(
    Encoding("mov", "prores_aw", "yuva444p10le", {"profile": "4"}),  # ProRes 4444.
    lambda video: video.numbers,
    _prepare,
)
"""Shows the frames that were segmented, since the others have no masks."""
