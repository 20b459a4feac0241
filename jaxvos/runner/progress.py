"""Progress bars, which follow a recipe by the frames that it reads and the masks that it gives."""

import threading
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from tqdm.auto import tqdm

Report = Callable[[float], None]
"""Takes the share of one video's work that is done."""


class Bar:
    """The bar of one stage over the whole collection.

    Args:
        stage: Its label.
        sizes: How many units each video counts, by its name.
        unit: What is counted.
        shown: Whether to draw it.
    """

    def __init__(self, stage: str, sizes: Mapping[str, int], unit: str, shown: bool) -> None:
        self._sizes, self._done = sizes, dict.fromkeys(sizes, 0)
        self._lock = threading.Lock()
        self._bar = tqdm(
            desc=f"{stage:8}",
            total=sum(sizes.values()),
            unit=unit,
            disable=not shown,
            mininterval=0.5,
            smoothing=0.02,
        )

    def report(self, name: str, share: float) -> None:
        """Notes how far a video is."""
        with self._lock:
            done = int(share * self._sizes[name])
            self._bar.update(done - self._done[name])
            self._done[name] = done

    def close(self) -> None:
        """Ends its line."""
        self._bar.close()


class Meter:
    """Works out how far a recipe is with one video.

    Args:
        report: Is told.
        frames: The video's length.
        reading: The share of the work that is done once the last frame has been read.
    """

    def __init__(self, report: Report, frames: int, reading: float) -> None:
        self._report, self._frames, self._reading = report, frames, reading
        self._read = self._masked = 0

    def read(self, index: int) -> None:
        """Notes that a frame was served."""
        self._read = max(self._read, index + 1)
        self._tell()

    def masked(self, masks: Iterator[np.ndarray], start: int) -> Iterator[np.ndarray]:
        """Passes on the masks from the frame `start`, and counts them."""
        for frame, mask in enumerate(masks, start):
            self._masked = frame + 1
            self._tell()
            yield mask

    def _tell(self) -> None:
        done = self._reading * self._read + (1 - self._reading) * self._masked
        self._report(done / self._frames)
