"""What each kind of edit does to objects and masks. Frames are indices, and nothing is written."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from jaxvos.errors import UsageError
from jaxvos.io.runs import Runs
from jaxvos.io.tracks import StoredVideo, TrackedObject, new_object

FrameMasks = Iterable[tuple[int, np.ndarray]]
"""Frames in any order, each with a mask."""

FrameRuns = Iterable[tuple[int, Runs]]
"""Frames in any order, each with a map of ids."""


class Change(NamedTuple):
    """An edit, before ids are made compact.

    Attributes:
        description: What it does, as a sentence.
        objects: All of the video's afterwards, by rising id. Their frames and boxes count only
            where `masks` has no news.
        masks: The frames that change, each with its new map of ids.
        restored: The index of a dropped tracklet that is now kept.
    """

    description: str
    objects: Sequence[TrackedObject]
    masks: FrameRuns = ()
    restored: int | None = None


def label(item: TrackedObject) -> str:
    """Returns what a sentence calls an object."""
    return f"{item.class_name} {item.id}"


def delete(video: StoredVideo, item: TrackedObject) -> Change:
    """Returns the change that makes an object background."""
    others = [other for other in video.objects if other is not item]
    return Change(f"Deleted {label(item)}.", others, _relabelled(video, item.frames, item.id, 0))


def rename(video: StoredVideo, item: TrackedObject, name: str) -> Change:
    """Returns the change that gives an object a class, of which the user is sure."""
    group = name if item.group == item.class_name else item.group
    kind = item.kind if name == item.class_name else None
    renamed = dataclasses.replace(item, class_name=name, kind=kind, score=1.0, group=group)
    return Change(f"Renamed {label(item)} to {name}.", _with(video, renamed))


def merge(video: StoredVideo, item: TrackedObject, into: TrackedObject) -> Change:
    """Returns the change that makes an object part of another."""
    if item is into:
        raise UsageError(f"{label(item)} cannot be merged with itself")
    whole = dataclasses.replace(into, prompted=(*into.prompted, *item.prompted))
    others = [other for other in _with(video, whole) if other is not item]
    masks = _relabelled(video, item.frames, item.id, into.id)
    return Change(f"Merged {label(item)} into {label(into)}.", others, masks)


def split(video: StoredVideo, item: TrackedObject, frame: int) -> Change:
    """Returns the change that makes an object a new one from a frame on."""
    frames, number = item.frames[item.frames >= frame], video.numbers[frame]
    if len(frames) in (0, len(item.frames)):
        side = "before" if len(frames) else "from"
        raise UsageError(
            f"{label(item)} has no mask {side} frame {number}, so there is nothing to split"
        )
    later = dataclasses.replace(item, id=_next_id(video), frames=frames[:0], boxes=item.boxes[:0])
    description = f"Split {label(item)}: from frame {number} it is {label(later)}."
    return Change(description, _with(video, later), _relabelled(video, frames, item.id, later.id))


def add(video: StoredVideo, name: str, frame: int, masks: FrameMasks) -> Change:
    """Returns the change that adds an object. It has these masks, and was prompted on `frame`."""
    item = dataclasses.replace(new_object(_next_id(video), name), prompted=(frame,))
    return Change(f"Added {label(item)}.", _with(video, item), _painted(video, item.id, masks))


def refine(video: StoredVideo, item: TrackedObject, frame: int, masks: FrameMasks) -> Change:
    """Returns the change that replaces some of an object's masks, after a prompt on `frame`."""
    objects = _with(video, dataclasses.replace(item, prompted=(*item.prompted, frame)))
    description = f"Refined {label(item)} on frame {video.numbers[frame]}."
    return Change(description, objects, _painted(video, item.id, masks))


def reach(item: TrackedObject, frame: int, length: int) -> range:
    """Returns the frames that a prompt on `frame` may change, in a video of `length` frames.

    They are the object's unbroken run of frames there, or the gap if it has no mask there. Those
    nearer to an earlier prompt are left to that one.

    >>> item = dataclasses.replace(new_object(1, "cat"), frames=np.arange(2, 12), prompted=(9,))
    >>> reach(item, 4, 20), reach(item, 9, 20), reach(item, 15, 20)
    (range(2, 7), range(2, 12), range(12, 20))
    """
    is_shown = np.isin(np.arange(length), item.frames)
    others = np.flatnonzero(is_shown != is_shown[frame])
    start = int(others[others < frame].max(initial=-1)) + 1
    stop = int(others[others > frame].min(initial=length))
    middles = {p: (p + frame) // 2 + 1 for p in item.prompted if start <= p < stop}
    start = max([start, *(middle for p, middle in middles.items() if p < frame)])
    return range(start, min([stop, *(middle for p, middle in middles.items() if p > frame)]))


def _next_id(video: StoredVideo) -> int:
    return max((item.id for item in video.objects), default=0) + 1


def _with(video: StoredVideo, item: TrackedObject) -> list[TrackedObject]:
    """Returns the objects, with this one added or in the place of the one that has its id."""
    return [*({other.id: other for other in video.objects} | {item.id: item}).values()]


def _relabelled(video: StoredVideo, frames: np.ndarray, old: int, new: int) -> FrameRuns:
    for frame in frames.tolist():
        runs = Runs.of(video.mask(frame))
        yield frame, runs._replace(ids=np.where(runs.ids == old, np.int32(new), runs.ids))


def _painted(video: StoredVideo, number: int, masks: FrameMasks) -> FrameRuns:
    """Gives an object exactly these pixels. What it gives up becomes background."""
    for frame, mask in masks:
        ids = video.mask(frame)
        if not np.array_equal(mask, ids == number):
            yield frame, Runs.of(np.where(mask, np.int32(number), ids * (ids != number)))
