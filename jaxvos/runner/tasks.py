"""The work on one video, which may run in any thread or on any machine."""

import concurrent.futures
import errno
import itertools
import logging
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxvos.errors import JaxvosError, VideoError
from jaxvos.io import Video
from jaxvos.io.masks import MAX_INDEXED_OBJECTS, MAX_OBJECTS
from jaxvos.recipes.base import Choice, Recipe
from jaxvos.runner.frames import Frames
from jaxvos.runner.packing import digest, pack
from jaxvos.runner.progress import Meter, Report
from jaxvos.runner.record import environment
from jaxvos.runner.store import WorkStore

Task = Callable[[Recipe[Any, Any], Report], Any]
"""One of the functions here with its own arguments bound. Running it twice does no harm."""

_log = logging.getLogger(__name__)


class SegmentJob(NamedTuple):
    """What is to be segmented.

    Attributes:
        video: The source.
        discovery: The key of its discovery, which covers the pixels, the tags and the recipe.
        found: Holds that discovery.
        steps: Holds the steps that have run on these pixels, under any settings.
        choice: Selection's.
    """

    video: Video
    discovery: str
    found: WorkStore
    steps: WorkStore
    choice: Choice


def known_damage(video: Video, steps: WorkStore) -> str | None:
    """Returns the damage that reading has revealed, here or in any run that shares the steps."""
    if video.damage:
        steps.put("damage", video.damage)
    return steps.get("damage")


def cause_of(error: Exception) -> str:
    """Returns one line on an error in one video's work. One that ends the run is raised again."""
    is_full = getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT)
    if isinstance(error, VideoError | OSError) and not is_full:
        return str(error)
    if is_full or isinstance(error, JaxvosError | concurrent.futures.CancelledError):
        raise error
    _log.debug("an unexpected error", exc_info=error)
    return " ".join(f"unexpected error: {type(error).__name__}: {error}".split())


def open_video(video: Video, hashed: bool, *_: object) -> tuple[Video, str, str]:
    """Returns the video with its frames counted and, if `hashed`, two hashes.

    The first is of its source, and the second of what it shows of that.
    """
    shown = video.size, video.times, video.timed, video.numbers, video.stems
    source = video.fingerprint() if hashed else ""
    return video, source, digest(shown, source) if hashed else ""


def prepare(recipe: Recipe[Any, Any], _: Report) -> dict[str, object]:
    """Loads the networks, and returns the run record's entries on them and on the machine."""
    return {**recipe.prepare(), **environment()}


def discover(
    video: Video,
    tags: Sequence[str],
    found: WorkStore,
    steps: WorkStore,
    recipe: Recipe[Any, Any],
    report: Report,
) -> bytes:
    """Returns the packed summary and leaves the payload in `found`, unless both are there."""
    missing = object()
    summary = found.get("summary", missing)
    if summary is missing or found.get("payload", missing) is missing:
        clip = Frames(video, Meter(report, len(video), reading=1.0).read, steps)
        with video.keeping():
            summary, payload = recipe.discover(clip, tags)
        known_damage(video, steps)
        found.put("payload", payload)
        found.put("summary", summary)
    return pack(summary)


def segment(
    job: SegmentJob, start: int, recipe: Recipe[Any, Any], report: Report
) -> tuple[list[int], Iterator[np.ndarray]]:
    """Returns the subjects that get ids, by their indices, and the masks from the frame `start`."""
    video, _, found, steps, choice = job
    if len(choice.subjects) > MAX_OBJECTS:
        raise VideoError(f"{video.name}: it has more than the limit of {MAX_OBJECTS:,} objects")
    meter = Meter(report, len(video), reading=0.7)
    clip = Frames(video, meter.read, steps, masked=start)
    kept, masks, first = recipe.segment(clip, found.get("payload"), choice.plan)
    dtype = mask_dtype(len(kept))
    wanted = itertools.islice(meter.masked(masks, first), start - first, None)
    return [int(index) for index in kept], (mask.astype(dtype, copy=False) for mask in wanted)


def mask_dtype(objects: int) -> np.dtype:
    """Returns the smallest that leaves its greatest value free: the data sets' "void"."""
    return np.dtype(np.uint8 if objects <= MAX_INDEXED_OBJECTS else np.uint16)
