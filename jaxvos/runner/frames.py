"""Serves a video's frames to a recipe, in either direction and in bounded memory."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxvos.io import Size, Video

_WINDOW_BYTES = 64 << 20  # Frames held at once while reading backwards.
_LONG_GAP = 64  # Frames past which seeking beats decoding.


class Frames:
    """The `Clip` of a video. It hides the video's name and source from the recipe.

    Args:
        video: To read.
        on_frame: Called with the index of each frame that is served.
    """

    def __init__(self, video: Video, on_frame: Callable[[int], None] = lambda index: None) -> None:
        self._video = video
        self._on_frame = on_frame
        self.size = video.size
        self.times = video.times

    def frames(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        """Streams the frames at rising or falling `indices`, as uint8 RGB scaled to `size`."""
        if len(indices) and indices[0] > indices[-1]:
            count = max(_WINDOW_BYTES // (3 * size[0] * size[1]), 1)
            windows = (indices[i : i + count][::-1] for i in range(0, len(indices), count))
            images = itertools.chain.from_iterable(
                reversed(list(self._rising(window, size))) for window in windows
            )
        else:
            images = itertools.chain(self._rising(indices, size))
        for index, image in zip(indices, images, strict=True):
            self._on_frame(index)
            yield image

    def _rising(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        if np.any(np.diff(indices) <= 0):
            raise ValueError("frame indices must all rise or all fall")
        runs = np.split(np.asarray(indices, int), np.flatnonzero(np.diff(indices) > _LONG_GAP) + 1)
        for run in filter(len, runs):
            step = int(np.gcd.reduce(np.diff(run))) or 1
            images = self._video.read(int(run[0]), int(run[-1]) + 1, step=step, size=size)
            yield from itertools.compress(images, np.isin(range(run[0], run[-1] + 1, step), run))
            # Reading to the end lets the source report damage in its last frames.
            next(images, None)
