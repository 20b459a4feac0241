"""Progress bars, which follow a recipe by the frames that it reads and the masks that it gives."""

from collections.abc import Iterator
from typing import Self

import numpy as np
from tqdm.auto import tqdm


def frame_bar(stage: str, frames: int, shown: bool) -> tqdm:
    """The bar of one stage over the whole collection."""
    return tqdm(
        desc=f"{stage:8}",
        total=frames,
        unit="frame",
        disable=not shown,
        mininterval=0.5,
        smoothing=0.02,
    )


class VideoProgress:
    """One video's part of a bar, which is full when the block ends.

    Args:
        bar: To advance.
        frames: The video's length.
        reading: The share of the work that is done once the last frame has been read.
    """

    def __init__(self, bar: tqdm, frames: int, reading: float) -> None:
        self._bar, self._frames, self._reading = bar, frames, reading
        self._read = self._masked = self._shown = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind is None:
            self._bar.update(self._frames - self._shown)

    def read(self, index: int) -> None:
        """Notes that a frame was served."""
        self._read = max(self._read, index + 1)
        self._show()

    def masked(self, masks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        """Passes masks on, and counts them."""
        for mask in masks:
            self._masked += 1
            self._show()
            yield mask

    def _show(self) -> None:
        done = int(self._reading * self._read + (1 - self._reading) * self._masked)
        self._bar.update(done - self._shown)
        self._shown = done
