"""What a run finds."""

import collections
import dataclasses
import html
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, overload

import numpy as np

from jaxvos.io import Video
from jaxvos.io.drawing import draw_objects
from jaxvos.io.preview import preview
from jaxvos.recipes.base import Verdict

_SHOWN = 6  # The videos of a collection that a notebook plays.


@dataclasses.dataclass(frozen=True, eq=False)
class TrackedObject:
    """One object of one video.

    Attributes:
        id: Its value in the masks, from 1.
        class_name: In COCO's spelling, if COCO has the class.
        score: Confidence that it is real, from 0 to 1.
        gain: What choosing it added to the selection's objective.
        group: Objects of one kind share this across videos.
        frames: (n,), the frames whose masks show it.
        boxes: (n, 4), its mask's x0, y0, x1, y1 on each of them, on pixel edges.
    """

    id: int
    class_name: str
    score: float
    gain: float
    group: str
    frames: np.ndarray = dataclasses.field(repr=False)
    boxes: np.ndarray = dataclasses.field(repr=False)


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
        video: The source, from which overlays read their frames.
    """

    objects: tuple[TrackedObject, ...]
    masks: Masks = dataclasses.field(repr=False)
    size: tuple[int, int]
    times: np.ndarray = dataclasses.field(repr=False)
    numbers: np.ndarray = dataclasses.field(repr=False)
    tracklets: tuple[Verdict, ...] = dataclasses.field(repr=False)
    video: Video = dataclasses.field(repr=False)

    @property
    def labels(self) -> dict[int, str]:
        """What overlays call each id."""
        return {item.id: f"{item.class_name} {item.id}" for item in self.objects}

    @property
    def contents(self) -> str:
        """The objects in a few words, such as "person ×2, horse"."""
        counts = collections.Counter(item.class_name for item in self.objects).items()
        return ", ".join(f"{name} ×{n}" if n > 1 else name for name, n in counts) or "nothing"

    def overlay(self, frame: int) -> np.ndarray:
        """A frame with its objects drawn on it, as uint8 RGB `[H, W, 3]`."""
        (image,) = self.video.read_at([range(len(self.masks))[frame]], self.size)
        return draw_objects(image, self.masks[frame], self.labels)

    def _repr_html_(self) -> str:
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
    """

    videos: dict[str, VideoResult]
    failures: dict[str, str]
    seconds: dict[str, float] = dataclasses.field(repr=False)

    def __getitem__(self, name: str) -> VideoResult:
        if name in self.failures:
            raise KeyError(f"{name} failed: {self.failures[name]}")
        return self.videos[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.videos)

    def __len__(self) -> int:
        return len(self.videos)

    def _repr_html_(self) -> str:
        notes = [f"{name} failed: {cause}" for name, cause in self.failures.items()]
        if len(self) > _SHOWN:
            notes.append(f"The first {_SHOWN} of {len(self):,} videos. results[name] shows any.")
        players = [result._repr_html_() for result in itertools.islice(self.values(), _SHOWN)]
        return "".join(players + [f"<p>{html.escape(note)}</p>" for note in notes])
