"""One video's result at one moment, and what a user's words and numbers mean in it."""

import bisect
import functools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from jaxvos import classes
from jaxvos.errors import UsageError
from jaxvos.io.sources import Override, Segmented, open_source
from jaxvos.io.tracks import StoredVideo, TrackedObject
from jaxvos.runner.tags import MAX_TAG_LENGTH

MAX_POINTS = 64
"""The most clicks in one edit."""

Points = Iterable[Sequence[float]]
"""Each one's x and y, in the masks' pixels."""

_BLOCK_BYTES, _BLOCK_FRAMES = 32 << 20, 12  # Frames that are decoded together, for stepping.


class Marks(NamedTuple):
    """What a user has marked on one frame, checked and in whole pixels.

    Attributes:
        frame: Its index.
        clicks: Each one's x and y, and whether it is on the object. Those that are come first.
        box: x0, y0, x1, y1.
    """

    frame: int
    clicks: tuple[tuple[int, int, bool], ...]
    box: tuple[int, ...] | None

    def corrects(self, item: TrackedObject) -> bool:
        """Returns whether the clicks start from the object's mask, and not from nothing."""
        return self.box is None and self.frame in item.frames


class Snapshot:
    """A stored result, whose source is opened when it is first needed."""

    def __init__(self, video: StoredVideo, override: Override | None) -> None:
        self.video, self._override = video, override
        self._block = functools.lru_cache(2)(self._read_block)

    @functools.cached_property
    def source(self) -> Segmented:
        """The frames that were segmented."""
        return open_source(self.video.root, self.video.name, self._override)

    def image(self, frame: int) -> np.ndarray:
        """Returns the frame at an index. Its neighbours then come at once."""
        width, height = self.video.size
        count = min(max(_BLOCK_BYTES // (3 * width * height), 1), _BLOCK_FRAMES)
        return self._block(frame - frame % count, count)[frame % count]

    def object(self, number: int) -> TrackedObject:
        """Returns the object that has an id."""
        objects = self.video.objects
        for item in objects:
            if item.id == number:
                return item
        ids = f"its ids go up to {objects[-1].id}" if objects else "it has none at all"
        raise UsageError(f"{self.video.name} has no object {number}; {ids}")

    def index(self, number: int) -> int:
        """Returns the index of the frame that has a number in the source."""
        numbers = self.video.numbers
        index = bisect.bisect_left(numbers, number)
        if numbers[index : index + 1] != [number]:
            nearest = min(numbers[max(index - 1, 0) : index + 1], key=lambda n: abs(n - number))
            raise UsageError(
                f"{self.video.name} has no mask for frame {number}; the nearest is {nearest}"
            )
        return index

    def marks(
        self, frame: int, points: Points, not_points: Points, box: Sequence[float] | None
    ) -> Marks:
        """Returns a prompt that lies within the frame, and does not contradict itself."""
        index, (width, height) = self.index(frame), self.video.size
        within = f"within {self.video.name}'s {width}×{height} pixels"
        clicks: dict[tuple[int, int], bool] = {}
        for given, is_on in (points, True), (not_points, False):
            for point in given:
                x, y = _numbers(point, "X,Y")
                if not (0 <= x < width and 0 <= y < height):
                    raise UsageError(f"the point {x:g},{y:g} is not {within}")
                if clicks.setdefault((int(x), int(y)), is_on) != is_on:
                    raise UsageError(f"the point {x:g},{y:g} is both on the object and off it")
                if len(clicks) > MAX_POINTS:
                    raise UsageError(f"an edit takes at most {MAX_POINTS} points")
        corners = None
        if box is not None:
            x0, y0, x1, y1 = _numbers(box, "X0,Y0,X1,Y1")
            if not (0 <= x0 < x1 <= width and 0 <= y0 < y1 <= height):
                raise UsageError(
                    f"the box {x0:g},{y0:g},{x1:g},{y1:g} must rise from corner to corner, {within}"
                )
            corners = int(x0), int(y0), int(np.ceil(x1)), int(np.ceil(y1))
        elif not clicks:
            raise UsageError("give a point or a box")
        return Marks(index, tuple((x, y, is_on) for (x, y), is_on in clicks.items()), corners)

    def _read_block(self, start: int, count: int) -> list[np.ndarray]:
        return [*self.source.read(start, start + count)]


def class_name(typed: str) -> str:
    """Returns a class as COCO spells it, if COCO has it, and else as it was typed.

    >>> class_name(" Motorbike"), class_name("Mouse  B-2")
    ('motorcycle', 'Mouse B-2')
    """
    name = " ".join(typed.split())
    if not 0 < len(name) <= MAX_TAG_LENGTH or any(
        ord(c) < 32 or "\ud800" <= c < "\ue000" for c in name
    ):
        raise UsageError(f"a class needs 1 to {MAX_TAG_LENGTH} printable characters")
    return spelt if (spelt := classes.spelling(name)) in classes.COCO_CLASSES else name


def _numbers(given: Sequence[float], form: str) -> list[float]:
    try:
        return np.array(given, float).reshape(form.count(",") + 1).tolist()
    except (TypeError, ValueError, OverflowError):
        raise UsageError(f"expected the numbers {form}, not {given!r}") from None
