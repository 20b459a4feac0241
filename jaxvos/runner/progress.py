"""Progress, which follows a recipe by the frames that it reads and the masks that it gives."""

import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping

import numpy as np
from tqdm.auto import tqdm

Report = Callable[[float], None]
"""Takes the share of one video's work that is done."""

LINE_SECONDS = 30.0
"""The time between lines of progress in a log."""

_LINE = "{desc} {percentage:3.0f}%  {n_fmt}/{total_fmt} {unit}s  [{elapsed}<{remaining}]"


class Bar:
    """One stage's progress: a bar in terminals and notebooks, and elsewhere a line now and then.

    Args:
        stage: Its label.
        sizes: How many units each video counts, by its name.
        unit: What is counted.
        shown: Whether to show it.
    """

    def __init__(self, stage: str, sizes: Mapping[str, int], unit: str, shown: bool) -> None:
        self._sizes, self._done = sizes, dict.fromkeys(sizes, 0)
        self._lock = threading.Lock()
        self._count, self._total = 0, sum(sizes.values())
        self._stage, self._unit = f"{stage:8}", unit
        drawn = sys.stderr.isatty() or "ipykernel" in sys.modules if shown else False
        self._logged = shown and not drawn and self._total > 0
        self._started = self._printed = time.monotonic()
        self._bar = tqdm(
            desc=self._stage,
            total=self._total,
            unit=unit,
            disable=not drawn,
            mininterval=0.5,
            smoothing=0.02,
        )

    def report(self, name: str, share: float) -> None:
        """Notes how far a video is."""
        with self._lock:
            step = int(share * self._sizes[name]) - self._done[name]
            self._done[name] += step
            self._count += step
            self._bar.update(step)
            if time.monotonic() - self._printed >= LINE_SECONDS:
                self._print()

    def close(self) -> None:
        """Ends the bar, or prints the last line."""
        self._bar.close()
        self._print()

    def _print(self) -> None:
        self._printed = time.monotonic()
        if self._logged:
            elapsed = self._printed - self._started
            text = {"prefix": self._stage, "unit": self._unit, "bar_format": _LINE}
            print(tqdm.format_meter(self._count, self._total, elapsed, **text), file=sys.stderr)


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
