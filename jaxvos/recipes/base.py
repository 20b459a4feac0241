"""What the runner asks of a recipe, and what it gives one."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

Summary = TypeVar("Summary")
Payload = TypeVar("Payload")
Choice = TypeVar("Choice")


class Clip(Protocol):
    """A video as a recipe sees it: pixels and times, with no name and no path."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    @property
    def times(self) -> np.ndarray:
        """Each frame's time in seconds."""

    def frames(self, indices: Sequence[int], size: tuple[int, int]) -> Iterator[np.ndarray]:
        """Streams the frames at rising or falling `indices`, as uint8 RGB scaled to `size`."""


class Subject(NamedTuple):
    """An object that a recipe has kept.

    Attributes:
        class_name: In COCO's spelling.
        score: Confidence that the object is real, from 0 to 1.
        gain: What choosing it added to the selection's objective.
        group: Objects of one kind share this across videos.
    """

    class_name: str
    score: float
    gain: float
    group: str


class Segmentation(NamedTuple):
    """One video's result.

    Attributes:
        subjects: The object with id `i` is `subjects[i - 1]`.
        masks: A (height, width) map of ids for each frame in turn; 0 is the background.
    """

    subjects: Sequence[Subject]
    masks: Iterator[np.ndarray]


class Recipe(Protocol[Summary, Payload, Choice]):
    """A method in three stages. Only `select` sees more than one video.

    Making a recipe is cheap: its networks load in `prepare`, once the call is known to be right.
    Summaries, payloads and choices can be pickled.
    """

    @property
    def needs_tags(self) -> bool:
        """Whether a video without a tag is refused."""

    def canonical(self, tag: str) -> str:
        """Returns the class that a tag names, or raises `UsageError`."""

    def prepare(self) -> Mapping[str, object]:
        """Loads the networks, or raises `WeightsError`.

        Returns:
            Entries for the run record. Under "weights" is each network's SHA-256, by name.
        """

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[Summary, Payload]:
        """Finds a video's tracklets: a small summary for `select`, and the rest for `segment`."""

    def select(
        self, summaries: Sequence[Summary], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> Sequence[Choice]:
        """Chooses among the collection's tracklets, given each video's classes, if it has any."""

    def segment(self, clip: Clip, payload: Payload, choice: Choice) -> Segmentation:
        """Masks a video's chosen tracklets."""
