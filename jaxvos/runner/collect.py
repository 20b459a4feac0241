"""Turns a stream of masks into a video's result."""

import array
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.ndimage

from jaxvos.recipes.base import Verdict
from jaxvos.results import Masks, TrackedObject, VideoResult
from jaxvos.runner.tasks import Order


class Located(NamedTuple):
    """The objects of a video's masks, by id.

    Attributes:
        kept: Each one's index among the choice's subjects.
        tables: Each one's frame, x0, y0, x1, y1 on the frames that show it, in one row.
    """

    kept: list[int]
    tables: Sequence[Sequence[int]]


def locate(kept: list[int], masks: Iterable[np.ndarray]) -> Located:
    """Notes where each object is."""
    tables = [array.array("i") for _ in kept]
    for frame, mask in enumerate(masks):
        places = scipy.ndimage.find_objects(mask) if mask.any() else ()
        for index, place in enumerate(places):
            if place is not None:
                y, x = place
                tables[index].extend((frame, x.start, y.start, x.stop, y.stop))
    return Located(kept, tables)


def result_of(order: Order, located: Located, read: Callable[[int], np.ndarray]) -> VideoResult:
    """Names the objects. `read` gives a frame's mask."""
    video, objects = order.video, []
    for number, (index, row) in enumerate(zip(*located, strict=True), 1):
        name, score, gain, group = order.choice.subjects[index]
        table = np.array(row, int).reshape(-1, 5)
        objects.append(
            TrackedObject(number, name, float(score), float(gain), group, table[:, 0], table[:, 1:])
        )
    return VideoResult(
        tuple(objects),
        Masks(len(video), read),
        video.size,
        video.times,
        video.numbers,
        tuple(
            Verdict(name, int(first), int(last), float(gain), bool(kept))
            for name, first, last, gain, kept in order.choice.verdicts
        ),
        video,
    )
