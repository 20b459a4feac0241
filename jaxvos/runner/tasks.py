"""The work on one video, which may run in any thread or on any machine."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxvos.errors import VideoError
from jaxvos.io import Video
from jaxvos.io.masks import MAX_INDEXED_OBJECTS, MAX_OBJECTS
from jaxvos.recipes.base import Choice, Recipe
from jaxvos.runner.frames import Frames
from jaxvos.runner.packing import digest, pack
from jaxvos.runner.progress import Meter, Report
from jaxvos.runner.record import environment
from jaxvos.runner.shelf import Shelf

Task = Callable[[Recipe[Any, Any], Report], Any]
"""One of the functions here with its own arguments bound. Running it twice does no harm."""


class Order(NamedTuple):
    """What is to be segmented.

    Attributes:
        video: The source.
        discovery: The key of its discovery, which covers the pixels, the tags and the recipe.
        found: Holds that discovery.
        choice: Selection's.
    """

    video: Video
    discovery: str
    found: Shelf
    choice: Choice


def open_video(video: Video, hashed: bool, *_: object) -> tuple[Video, str]:
    """Returns the video with its frames counted and, if `hashed`, a hash of what it shows."""
    shown = video.size, video.times, video.numbers, video.stems
    return video, digest(shown, video.fingerprint()) if hashed else ""


def prepare(recipe: Recipe[Any, Any], _: Report) -> dict[str, object]:
    """Loads the networks, and returns the run record's entries on them and on the machine."""
    return {**recipe.prepare(), **environment()}


def discover(
    video: Video, tags: Sequence[str], shelf: Shelf, recipe: Recipe[Any, Any], report: Report
) -> bytes:
    """Returns the packed summary and leaves the payload on the shelf, unless both are there."""
    missing = object()
    summary = shelf.get("summary", missing)
    if summary is missing or shelf.get("payload", missing) is missing:
        clip = Frames(video, Meter(report, len(video), reading=1.0).read, shelf)
        summary, payload = recipe.discover(clip, tags)
        shelf.put("payload", payload)
        shelf.put("summary", summary)
    return pack(summary)


def segment(
    order: Order, shelf: Shelf, start: int, recipe: Recipe[Any, Any], report: Report
) -> tuple[list[int], Iterator[np.ndarray]]:
    """Returns the subjects that get ids, by their indices, and the masks from the frame `start`."""
    video, _, found, choice = order
    if len(choice.subjects) > MAX_OBJECTS:
        raise VideoError(f"{video.name}: it has more than the limit of {MAX_OBJECTS:,} objects")
    meter = Meter(report, len(video), reading=0.7)
    clip = Frames(video, meter.read, shelf, masked=start)
    kept, masks, first = recipe.segment(clip, found.get("payload"), choice.plan)
    dtype = mask_dtype(len(kept))
    wanted = itertools.islice(meter.masked(masks, first), start - first, None)
    return [int(index) for index in kept], (mask.astype(dtype, copy=False) for mask in wanted)


def mask_dtype(objects: int) -> np.dtype:
    """The smallest that leaves its greatest value free, which is "void" in the data sets."""
    return np.dtype(np.uint8 if objects <= MAX_INDEXED_OBJECTS else np.uint16)
