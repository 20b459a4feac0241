"""What a run finds."""

import collections
import dataclasses
import html
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np

from jaxvos.errors import VideoError
from jaxvos.io import Video
from jaxvos.io.clock import Clock
from jaxvos.io.drawing import draw_objects
from jaxvos.io.preview import preview
from jaxvos.io.tracks import TrackedObject
from jaxvos.recipes.base import Candidate

__all__ = ["Masks", "Results", "TrackedObject", "VideoResult"]

_SHOWN = 6  # The videos of a collection that a notebook plays.
_FLICKER = 0.2  # Seconds. Two masks this close in time belong to one visit, whatever lies between.


class Masks(Sequence[np.ndarray]):
    """A video's (height, width) maps of ids, each unpacked when it is asked for.

    A slice, or `np.asarray(masks)` for all, gives one (frames, height, width) array.
    """

    def __init__(self, length: int, read: Callable[[int], np.ndarray]) -> None:
        self._frames = range(length)
        self._read = read

    def __len__(self) -> int:
        return len(self._frames)

    @overload
    def __getitem__(self, index: int) -> np.ndarray: ...
    @overload
    def __getitem__(self, index: slice) -> Any: ...
    def __getitem__(self, index: int | slice) -> np.ndarray:
        if isinstance(index, slice):
            return np.array([self._read(frame) for frame in self._frames[index]])
        return self._read(self._frames[index])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype)


@dataclasses.dataclass(frozen=True, eq=False)
class VideoResult:
    """One video's objects and masks. A notebook shows it as an overlay video.

    Attributes:
        objects: By rising id.
        masks: One for each frame; 0 is the background.
        size: Width and height, as a player shows the video.
        times: Each frame's time in the source, in seconds.
        numbers: Each frame's number in the source. Other fields count only the frames that were
            taken, which are fewer if the video was thinned or trimmed.
        tracklets: Those that selection kept and dropped.
        video: The source, from which overlays read their frames. None for an edited result whose
            frames were not among the run's.
        damage: What is damaged in the source, if anything is known to be.
        clock: When each frame was taken, in ISO 8601, if the source says.
    """

    objects: tuple[TrackedObject, ...]
    masks: Masks = dataclasses.field(repr=False)
    size: tuple[int, int]
    times: np.ndarray = dataclasses.field(repr=False)
    numbers: np.ndarray = dataclasses.field(repr=False)
    tracklets: tuple[Candidate, ...] = dataclasses.field(repr=False)
    video: Video | None = dataclasses.field(repr=False)
    damage: str | None = None
    clock: Clock | None = dataclasses.field(default=None, repr=False)

    @property
    def labels(self) -> dict[int, str]:
        """What overlays call each id."""
        return {item.id: f"{item.class_name} {item.id}" for item in self.objects}

    @property
    def contents(self) -> str:
        """The objects in a few words, such as "person ×2, horse"."""
        counts = collections.Counter(item.class_name for item in self.objects).items()
        return ", ".join(f"{name} ×{n}" if n > 1 else name for name, n in counts) or "nothing"

    def visits(self, item: TrackedObject) -> list[np.ndarray]:
        """Returns an object's frames, split wherever it is gone for more than a flicker."""
        steps = np.diff(self.times[item.frames]).round(3)
        gaps = np.flatnonzero((np.diff(item.frames) > 1) & (steps > _FLICKER))
        return np.split(item.frames, gaps + 1) if len(item.frames) else []

    def overlay(self, frame: int) -> np.ndarray:
        """Returns a frame with its objects drawn on it, as uint8 RGB `[H, W, 3]`."""
        if self.video is None:
            raise VideoError("the frames of this edited result were not among the run's")
        (image,) = self.video.read_at([range(len(self.masks))[frame]], self.size)
        return draw_objects(image, self.masks[frame], self.labels)

    def _repr_html_(self) -> str:
        if self.video is None:
            return f"<p>An edited result: {html.escape(self.contents)}</p>"
        caption = html.escape(f"{self.video.name}: {self.contents}")
        player = preview(self.video, self.masks, self.labels)
        style = "display: inline-block; margin: 4px"
        return f'<figure style="{style}">{player}<figcaption>{caption}</figcaption></figure>'


@dataclasses.dataclass(frozen=True, eq=False)
class Results(Mapping[str, VideoResult]):
    """The result of each finished video, by its name. A notebook plays the first few.

    Attributes:
        videos: What this maps.
        failures: Why each other video was not finished, by its name.
        seconds: The wall time of each stage.
        edited: The videos whose stored results the user has changed, and which were left as they
            are. They are among `videos`, whether or not they were among the inputs.
        aside: The folder that an earlier result has moved to, by its video's name.
        passed_over: How many files among the inputs were not taken for videos, by their type.
        unreadable: The folders among the inputs that could not be listed.
        warnings: A line on anything else that the user should know, such as a failed overlay.
    """

    videos: dict[str, VideoResult]
    failures: dict[str, str]
    seconds: dict[str, float] = dataclasses.field(repr=False)
    edited: list[str] = dataclasses.field(default_factory=list, repr=False)
    aside: dict[str, Path] = dataclasses.field(default_factory=dict, repr=False)
    passed_over: dict[str, int] = dataclasses.field(default_factory=dict, repr=False)
    unreadable: list[str] = dataclasses.field(default_factory=list, repr=False)
    warnings: list[str] = dataclasses.field(default_factory=list, repr=False)

    @property
    def damage(self) -> dict[str, str]:
        """What is damaged in each finished video that is known to be, by its name."""
        return {name: result.damage for name, result in self.items() if result.damage}

    @property
    def notices(self) -> list[str]:
        """All that the user should know beside objects and failures, as lines of text."""
        lines = [f"{name} is damaged: {cause}" for name, cause in self.damage.items()]
        if self.edited:
            lines.append(f"Edited, and left as they are: {some_of(self.edited)}")
        if self.aside:
            folders = ", ".join(map(str, dict.fromkeys(self.aside.values())))
            lines.append(f"Earlier results of {some_of([*self.aside])} moved to {folders}")
        if count := sum(self.passed_over.values()):
            kinds = ", ".join(f"{number:,} {kind}" for kind, number in self.passed_over.items())
            lines.append(f"Passed over {count:,} file{'s' * (count > 1)}: {kinds}")
        if self.unreadable:
            lines.append(f"Folders that could not be read: {some_of(self.unreadable)}")
        return lines + self.warnings

    def __getitem__(self, name: str) -> VideoResult:
        if name in self.failures:
            raise KeyError(f"{name} failed: {self.failures[name]}")
        return self.videos[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.videos)

    def __len__(self) -> int:
        return len(self.videos)

    def _repr_html_(self) -> str:
        notes = [f"{name} failed: {cause}" for name, cause in self.failures.items()] + self.notices
        if len(self) > _SHOWN:
            notes.append(f"The first {_SHOWN} of {len(self):,} videos. results[name] shows any.")
        players = [result._repr_html_() for result in itertools.islice(self.values(), _SHOWN)]
        return "".join(players + [f"<p>{html.escape(note)}</p>" for note in notes])


def some_of(names: Sequence[str], shown: int = 10) -> str:
    """Returns the first few names as text, and how many more there are."""
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(map(repr, names[:shown])) + more
