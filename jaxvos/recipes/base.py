"""What the runner asks of a recipe, and what it gives one."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np

Summary = TypeVar("Summary")
Payload = TypeVar("Payload")
State = TypeVar("State")
Keep = Literal["prominent", "all", "common"]


class Clip(Protocol):
    """A video as one stage sees it: pixels and times, with no name and no path."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height."""

    @property
    def times(self) -> np.ndarray:
        """Each frame's time in seconds."""

    @property
    def timed(self) -> bool:
        """Whether the times are the source's own, and not those of a nominal frame rate."""

    @property
    def masked(self) -> int:
        """How many frames an interrupted `segment` has masked. A recipe may begin after them."""

    def frames(self, indices: Sequence[int], size: tuple[int, int]) -> Iterator[np.ndarray]:
        """Streams the frames at rising or falling `indices`, as uint8 RGB scaled to `size`."""

    def cached(self, name: str, inputs: object, compute: Callable[[], State]) -> State:
        """Returns `compute()`, or what an earlier run stored under this name for equal inputs.

        Args:
            name: Of the step, within the recipe.
            inputs: The step's settings, and all else that it depends on beside the frames, as plain
                data or configs.
            compute: The step.
        """

    def resumable(
        self, name: str, inputs: object, advance: Callable[[State], Iterable[State]], state: State
    ) -> State:
        """Like `cached`, for a step that yields its state as it goes. Returns the last state.

        `advance` is given `state`, or else the one that an interrupted run saved last.
        """


class Subject(NamedTuple):
    """An object that a recipe has chosen.

    Attributes:
        class_name: In COCO's spelling, if COCO has the class.
        score: Confidence that the object is real and has that class, from 0 to 1.
        gain: What choosing it added to the selection's objective.
        group: Objects of one kind share this across videos.
        kind: A finer name than the class, if there is one.
    """

    class_name: str
    score: float
    gain: float
    group: str
    kind: str | None = None


class Candidate(NamedTuple):
    """What selection made of one tracklet.

    Attributes:
        class_name: In COCO's spelling, if COCO has the class.
        first: Its first frame.
        last: Its last frame.
        gain: What it added to the objective or, if it was dropped, what it would have added.
        kept: Whether it was chosen.
        reason: Why it was dropped, in words, if the recipe says.
        frame: One that shows it well, if the recipe says.
        box: Where it is on that frame, as x0, y0, x1, y1 in shares of the frame.
    """

    class_name: str
    first: int
    last: int
    gain: float
    kept: bool
    reason: str = ""
    frame: int | None = None
    box: tuple[float, ...] | None = None


class Choice(NamedTuple):
    """What selection decides for one video.

    Attributes:
        plan: What `segment` needs. A rerun keeps a video's masks if its plan is the same, so
            names and gains, which shift with the rest of the collection, stay out of it.
        subjects: The chosen objects.
        candidates: The tracklets that were considered.
    """

    plan: Any
    subjects: Sequence[Subject]
    candidates: Sequence[Candidate] = ()


class Segmentation(NamedTuple):
    """One video's masks.

    Attributes:
        kept: The object with id `i` is the choice's subject number `kept[i - 1]`.
        masks: A (height, width) map of ids for each frame from `start` on; 0 is the background.
        start: At most `Clip.masked`.
    """

    kept: Sequence[int]
    masks: Iterator[np.ndarray]
    start: int = 0


class Recipe(Protocol[Summary, Payload]):
    """A method in three stages. Only `select` sees more than one video, and it reads no frames.

    Making a recipe is cheap: its networks load in `prepare`, once the call is known to be right.
    Until then it can be pickled. Threads may run its stages on several videos at once.

    Summaries, payloads, plans and states are plain data: numbers, strings, bytes, arrays,
    ranges, and lists, tuples, dicts, named tuples and dataclasses of those.
    """

    @property
    def needs_tags(self) -> bool:
        """Whether a video without a tag is refused."""

    def canonical(self, tag: str) -> str:
        """Returns the class that a tag names, or raises `UsageError`."""

    def prepare(self) -> Mapping[str, object]:
        """Loads the networks, or raises `WeightsError`.

        Returns:
            Entries for the run record. Under "weights" is each network's SHA-256, by name. A
            recipe that no config made is resumed only if it gives a "version", which must change
            whenever its results may.
        """

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[Summary, Payload]:
        """Finds a video's tracklets: a small summary for `select`, and the rest for `segment`."""

    def select(
        self, summaries: Sequence[Summary], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> Sequence[Choice]:
        """Chooses among the collection's tracklets, given each video's classes, if it has any."""

    def segment(self, clip: Clip, payload: Payload, plan: Any) -> Segmentation:
        """Masks a video's chosen tracklets."""


@runtime_checkable
class CoSegmenter(Protocol):
    """A recipe that also offers `keep="common"`."""

    def select_common(
        self, summaries: Sequence[Any], tags: Sequence[Sequence[str]]
    ) -> Sequence[Choice]:
        """Like `Recipe.select`, for what recurs across the videos."""
