"""The interface that every source of frames gives."""

import abc
import contextlib
import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from jaxvos.errors import UsageError, VideoError
from jaxvos.io.clock import Clock

Size = tuple[int, int]
"""Width and height, in pixels."""

MAX_PIXELS = 80_000_000
"""The largest frame that is read. An 8K frame has 33 million pixels."""

NOMINAL_FPS = 24.0
"""The frame rate of a source that states none."""

KEPT_BYTES = 128 << 20
"""The most that `Video.keeping` holds: about 200 frames of H.264 at 854×480."""


class Video(abc.ABC):
    """A sequence of frames as a player shows them.

    A video is cheap to create and can be pickled. It touches its source only when asked for
    something other than its name, and raises `VideoError` then if the source is unreadable.

    Attributes:
        name: The path of its outputs below each output folder, with `/` between the parts.
        frame_rate: The frames a second that were given for a source without timestamps, or None.
    """

    def __init__(self, name: str, frame_rate: float | None = None) -> None:
        if frame_rate is not None and not 0 < frame_rate < math.inf:
            raise UsageError(f"frame_rate must be a positive number, not {frame_rate}")
        self.name, self.frame_rate = name, frame_rate

    def __repr__(self) -> str:
        return f"{type(self).__name__}(name={self.name!r})"

    @abc.abstractmethod
    def __len__(self) -> int: ...

    @property
    @abc.abstractmethod
    def size(self) -> Size:
        """Width and height after rotation and pixel aspect ratio."""

    @property
    def stored_sizes(self) -> tuple[Size, ...]:
        """Each frame's width and height before it is scaled to `size`."""
        return (self.size,) * len(self)

    @property
    def times(self) -> np.ndarray:
        """Seconds from the source's first frame to each frame: float64, strictly increasing."""
        return np.arange(len(self)) / (self.frame_rate or NOMINAL_FPS)

    @property
    def timed(self) -> bool:
        """Whether `times` are real, and not merely counted at `NOMINAL_FPS`."""
        return self.frame_rate is not None

    @property
    def clock(self) -> Clock | None:
        """When each frame was taken, if the source says."""
        return None

    @property
    def damage(self) -> str | None:
        """A sentence on what is known to be damaged in the source, or None.

        Reading may reveal more than `len` does, so ask after reading.
        """
        return None

    @property
    def stems(self) -> tuple[str, ...]:
        """The name of each frame's mask, without extension."""
        return tuple(f"{i:05d}" for i in range(len(self)))

    @property
    def image_names(self) -> tuple[str, ...] | None:
        """The name of each frame's file, if it has one."""
        return None

    @property
    def numbers(self) -> np.ndarray:
        """Each frame's number in the source, from 0."""
        return np.arange(len(self))

    @property
    def source_length(self) -> int:
        """How many frames the source has."""
        return len(self)

    @abc.abstractmethod
    def fingerprint(self) -> str:
        """Returns a hash of the source's content, for which it reads all of it."""

    def read(
        self, start: int = 0, stop: int | None = None, *, step: int = 1, size: Size | None = None
    ) -> Iterator[np.ndarray]:
        """Streams the frames `[start:stop:step]`.

        Args:
            start: The first frame.
            stop: The frame to stop before. It may lie past the end.
            step: The distance between frames.
            size: The width and height to scale to, by area averaging. The default is `self.size`.

        Returns:
            An iterator of C-contiguous uint8 RGB arrays `[H, W, 3]`, which the caller owns.
        """
        if start < 0 or step < 1 or (stop is not None and stop < 0):
            raise UsageError(f"{self.name}: cannot read the frames [{start}:{stop}:{step}]")
        if size is not None and min(size) < 1:
            raise UsageError(f"{self.name}: cannot scale frames to {size[0]}×{size[1]}")
        return self.read_at(range(len(self))[start:stop:step], size or self.size)

    def read_at(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        """Like `read`, for any rising frame indices."""
        return self._read(frames, size) if self._has_any(frames) else iter(())

    def read_roughly(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        """Like `read_at`, for pictures that people look at.

        It may be quicker, at the price of colours that are a level or two off.
        """
        return self._read_roughly(frames, size) if self._has_any(frames) else iter(())

    def keeping(
        self, frames: Sequence[int] | None = None
    ) -> contextlib.AbstractContextManager[None]:
        """Returns a context in which each frame is decoded only once, if all fit `KEPT_BYTES`.

        Args:
            frames: The rising indices of those that will be read. The default is all.
        """
        return contextlib.nullcontext()

    def _has_any(self, frames: Sequence[int]) -> bool:
        if np.any(np.diff(frames) <= 0):
            raise ValueError("frame indices must rise")
        if len(frames) and not 0 <= frames[0] <= frames[-1] < len(self):
            raise IndexError(f"frame indices must be from 0 to {len(self) - 1}")
        return len(frames) > 0

    def _read_roughly(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        return self._read(frames, size)

    @abc.abstractmethod
    def _read(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        """Yields the frames at rising indices, of which there are some."""


def check_size(source: object, size: Size) -> None:
    """Raises `VideoError`, naming `source`, for a frame above `MAX_PIXELS`."""
    if size[0] * size[1] > MAX_PIXELS:
        raise VideoError(
            f"{source}: {size[0]}×{size[1]} is above the limit of {MAX_PIXELS:,} pixels a frame"
        )


def resized(frame: np.ndarray, size: Size) -> np.ndarray:
    """Returns a contiguous copy of a frame at `size`."""
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA)
