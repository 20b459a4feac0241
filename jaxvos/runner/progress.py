"""Progress, which follows a recipe by the frames that it reads and the masks that it gives."""

import io
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
from tqdm.auto import tqdm

Report = Callable[[float], None]
"""Takes the share of one video's work that is done."""

LINE_SECONDS = 30.0
"""The time between lines of progress in a log."""

_LINE = "{desc} {percentage:3.0f}%  {n_fmt}/{total_fmt} {unit}s  [{elapsed}<{remaining}{postfix}]"


class _Lines(io.TextIOBase):
    def write(self, text: str) -> int:
        """Prints what would be drawn over the last bar as a line of its own."""
        if text.strip():
            print(text.strip(), file=sys.stderr)
        return len(text)


def progress_bar(stage: str, total: int, unit: str, shown: bool, **options: Any) -> Any:
    """Returns a `tqdm`: a bar in terminals and notebooks, and elsewhere a line now and then."""
    options |= {"mininterval": 0.5, "smoothing": 0.02}
    is_notebook = type(sys.stderr).__module__.startswith("ipykernel")
    if shown and not sys.stderr.isatty() and not is_notebook:
        options |= {"file": _Lines(), "bar_format": _LINE, "position": 0}
        options |= {"mininterval": LINE_SECONDS, "miniters": 1}
    return tqdm(desc=f"{stage:8}", total=total, unit=unit, disable=not (shown and total), **options)


class Bar:
    """One stage's progress through a collection.

    Args:
        stage: Its label.
        sizes: How many units each video counts, by its name.
        unit: What is counted.
        shown: Whether to show it.
    """

    def __init__(self, stage: str, sizes: Mapping[str, int], unit: str, shown: bool) -> None:
        self._sizes, self._done = sizes, dict.fromkeys(sizes, 0)
        self._lock = threading.Lock()
        self._bar = progress_bar(stage, sum(sizes.values()), unit, shown)

    def report(self, name: str, share: float) -> None:
        """Notes how far a video is."""
        with self._lock:
            step = int(share * self._sizes[name]) - self._done[name]
            self._done[name] += step
            self._bar.update(step)

    def close(self) -> None:
        """Ends the bar."""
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
