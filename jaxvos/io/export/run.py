"""A finished run's shapes, a frame or an object at a time."""

import collections
import dataclasses
import logging
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from jaxvos.editing.folder import mend, read_result
from jaxvos.errors import UsageError
from jaxvos.io import stored
from jaxvos.io.runs import Runs
from jaxvos.io.tracks import StoredVideo, TrackedObject
from jaxvos.io.video import Size

_log = logging.getLogger(__name__)

MARK = "jaxvos export"
"""Says in each export where it comes from."""


class Shape(NamedTuple):
    """An object on one frame: its mask within its box, whose corner is at `left` and `top`."""

    mask: np.ndarray
    left: int
    top: int


def scaled(mask: np.ndarray, size: Size) -> np.ndarray:
    """Returns a map of ids at `size`."""
    if mask.shape[::-1] == size:
        return mask
    return cv2.resize(mask, size, interpolation=cv2.INTER_NEAREST_EXACT)


def by_frame(
    video: StoredVideo, sizes: Sequence[Size]
) -> Iterator[tuple[int, TrackedObject, Shape]]:
    """Yields each frame's index with each of `video.objects` on it, at the frame's size."""
    objects = {item.id: item for item in video.objects}
    for frame in sorted({int(frame) for item in video.objects for frame in item.frames}):
        mask = scaled(video.mask(frame), sizes[frame])
        for number, (x0, y0, x1, y1) in Runs.of(mask).boxes().items():
            if number in objects:
                yield frame, objects[number], Shape(mask[y0:y1, x0:x1] == number, x0, y0)


def by_object(
    video: StoredVideo, sizes: Sequence[Size], encode: Callable[[Shape], str]
) -> Iterator[tuple[TrackedObject, dict[int, str]]]:
    """Yields each object with its encoded shapes by frame.

    The shapes wait on disk, so only one object's are in memory.
    """
    places = collections.defaultdict(list)
    with tempfile.TemporaryFile() as spool:
        for frame, item, shape in by_frame(video, sizes):
            places[item.id].append((frame, spool.tell()))
            spool.write(encode(shape).encode() + b"\n")
        for item in video.objects:
            texts = {}
            for frame, offset in places[item.id]:
                spool.seek(offset)
                texts[frame] = spool.readline().decode().rstrip("\n")
            yield item, texts


def read_run(root: Path, only: Collection[str] | None = None) -> list[StoredVideo]:
    """Returns an output folder's finished videos, or `only` some, in the order of their names."""
    mend(root)
    with stored.reading_finished(root) as record:
        names, failures = sorted(map(str, record["videos"])), len(record["failures"])
        edited = set(record.get("edited", ()))
    if not names:
        raise UsageError(f"{root}: every video of the run failed, so there is nothing to export")
    if only is not None:
        for name in set(only).difference(names):
            stored.check_listed(root, name, names)
        names = sorted(only)
    elif failures:
        _log.warning("%s: the videos that failed (%d) are left out", root, failures)
    videos = (read_result(root, name, edited=name in edited) for name in names)
    return [
        dataclasses.replace(video, objects=tuple(o for o in video.objects if len(o.frames)))
        for video in videos
    ]
