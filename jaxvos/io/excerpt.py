"""A video thinned and trimmed in time."""

import contextlib
import dataclasses
import functools
import math
from collections.abc import Iterator, Sequence
from typing import TypeVar

import numpy as np

from jaxvos.errors import UsageError, VideoError
from jaxvos.io.clock import Clock
from jaxvos.io.video import Size, Video

_T = TypeVar("_T")
_ROUNDING = 6e-4  # Matroska and FLV round timestamps to milliseconds.


@dataclasses.dataclass(frozen=True)
class Sampling:
    """The frames from `start` seconds to before `end`, and of those the first of each 1 / `fps`.

    >>> Sampling(fps=2, start=1, end=2.6).numbers(np.arange(40) / 10).tolist()
    [10, 15, 20, 25]
    """

    fps: float | None = None
    start: float = 0.0
    end: float | None = None

    def __post_init__(self) -> None:
        if self.fps is not None and not 0 < self.fps < math.inf:
            raise UsageError(f"fps must be a positive number, not {self.fps}")
        if not 0 <= self.start < math.inf:
            raise UsageError(f"start must be 0 or more seconds, not {self.start}")
        if self.end is not None and not self.start < self.end < math.inf:
            raise UsageError(f"end must be a number of seconds after start, not {self.end}")

    def numbers(self, times: np.ndarray) -> np.ndarray:
        """Returns the indices of the frames at `times` that are taken."""
        times = times + _ROUNDING
        taken = np.flatnonzero((times >= self.start) & (times < (self.end or math.inf)))
        if self.fps is None:
            return taken
        slots = np.floor((times[taken] - self.start) * self.fps)
        return taken[np.unique(slots, return_index=True)[1]]


class Excerpt(Video):
    """Some frames of a video, which keep their numbers, names and times.

    Attributes:
        source: The whole video.
    """

    def __init__(self, source: Video, sampling: Sampling) -> None:
        super().__init__(source.name)
        self.source, self._sampling = source, sampling

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """Each frame's number in the source."""
        times = self.source.times
        if not len(numbers := self._sampling.numbers(times)):
            raise VideoError(
                f"{self.name}: no frame lies between the start and the end that are asked for; "
                f"the last is at {times[-1]:.2f} s"
            )
        return numbers

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def source_length(self) -> int:
        """How many frames the source has."""
        return len(self.source)

    @property
    def size(self) -> Size:
        """The source's width and height."""
        return self.source.size

    @property
    def stored_sizes(self) -> tuple[Size, ...]:
        """Each frame's own size in the source."""
        return self._taken(self.source.stored_sizes)

    @property
    def times(self) -> np.ndarray:
        """Each frame's time in the source."""
        return self.source.times[self.numbers]

    @property
    def timed(self) -> bool:
        """Whether the source's times are real."""
        return self.source.timed

    @property
    def clock(self) -> Clock | None:
        """When each frame was taken, if the source says."""
        clock = self.source.clock
        return clock and self._taken(clock)

    @property
    def damage(self) -> str | None:
        """What is known to be damaged anywhere in the source."""
        return self.source.damage

    @property
    def stems(self) -> tuple[str, ...]:
        """The name of each frame's mask, as in the source."""
        return self._taken(self.source.stems)

    @property
    def image_names(self) -> tuple[str, ...] | None:
        """The name of each frame's file, if it has one."""
        names = self.source.image_names
        return names and self._taken(names)

    def fingerprint(self) -> str:
        """Returns the source's fingerprint."""
        return self.source.fingerprint()

    def keeping(
        self, frames: Sequence[int] | None = None
    ) -> contextlib.AbstractContextManager[None]:
        """Keeps these frames of the source."""
        return self.source.keeping(self._in_source(range(len(self)) if frames is None else frames))

    def _in_source(self, frames: Sequence[int]) -> list[int]:
        return self.numbers[np.asarray(frames)].tolist()

    def _taken(self, items: Sequence[_T]) -> tuple[_T, ...]:
        return tuple(items[number] for number in self.numbers)

    def _read(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        return self.source.read_at(self._in_source(frames), size)

    def _read_roughly(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        return self.source.read_roughly(self._in_source(frames), size)
