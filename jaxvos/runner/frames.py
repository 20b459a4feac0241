"""Serves a video's frames to a recipe, in either direction and in bounded memory."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxvos.io import Size, Video
from jaxvos.runner.store import WorkStore
from jaxvos.vision.prefetch import map_ahead

_WINDOW_BYTES = 64 << 20  # Frames held at once while reading backwards.
_AHEAD = 2  # Frames that are decoded while the recipe works on an earlier one.


class Frames:
    """The `Clip` of a video. It hides the video's name and source from the recipe.

    Args:
        video: To read.
        on_frame: Called with the index of each frame that is served.
        steps: Holds the results and checkpoints of the recipe's steps.
        masked: How many frames have their masks already.
    """

    def __init__(
        self,
        video: Video,
        on_frame: Callable[[int], None] = lambda index: None,
        steps: WorkStore | None = None,
        masked: int = 0,
    ) -> None:
        self._video, self._on_frame = video, on_frame
        self.size, self.times, self.masked = video.size, video.times, masked
        steps = steps or WorkStore()
        self.cached, self.resumable, self.timed = steps.cached, steps.resumable, video.timed

    def frames(self, indices: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        """Streams the frames at rising or falling `indices`, as uint8 RGB scaled to `size`."""
        steps = np.diff(indices)
        images: Iterator[np.ndarray]
        if np.all(steps > 0):
            images = self._video.read_at(indices, size)
        elif np.all(steps < 0):
            count = max(_WINDOW_BYTES // (3 * size[0] * size[1]), 1)
            windows = (indices[i : i + count][::-1] for i in range(0, len(indices), count))
            images = itertools.chain.from_iterable(
                reversed(list(self._video.read_at(window, size))) for window in windows
            )
        else:
            raise ValueError("frame indices must all rise or all fall")
        # The last turn finds the decoder's end, and so closes the file.
        turns = range(len(indices) + 1)
        decoded = map_ahead(lambda _: next(images, None), turns, ahead=_AHEAD, threads=1)
        for index, image in zip(indices, (x for x in decoded if x is not None), strict=True):
            self._on_frame(index)
            yield image
