"""Limiting an export to some objects, and to some frames."""

import dataclasses
import logging
from collections.abc import Collection, Iterable, Mapping, Sequence

from jaxvos.classes import spelling
from jaxvos.errors import UsageError
from jaxvos.io.tracks import StoredVideo, TrackedObject

_log = logging.getLogger(__name__)


def select(
    videos: Sequence[StoredVideo],
    classes: str | Iterable[str] | None,
    objects: Mapping[str, Collection[int]] | None,
    min_score: float,
) -> list[StoredVideo]:
    """Returns the videos with only the objects that pass every filter.

    Raises:
        UsageError: An id is unknown, or the filters leave no object at all.
    """
    found = [item for video in videos for item in video.objects]
    names = None
    if classes is not None:
        given = classes.split(",") if isinstance(classes, str) else classes
        names = set(map(spelling, given)) - {""}
    for video in videos:
        ids = [item.id for item in video.objects]
        for number in set(objects[video.name] if objects else ()).difference(ids):
            has = f"its ids go up to {max(ids)}" if ids else "it has none"
            raise UsageError(f"{video.name} has no object {number!r}; {has}")

    def passes(video: StoredVideo, item: TrackedObject) -> bool:
        return (
            (names is None or not names.isdisjoint(_names(item)))
            and (objects is None or item.id in objects[video.name])
            and item.score >= min_score
        )

    chosen = [
        dataclasses.replace(video, objects=tuple(i for i in video.objects if passes(video, i)))
        for video in videos
    ]
    if found and not any(video.objects for video in chosen):
        best = {item.class_name: item.score for item in sorted(found, key=lambda i: i.score)}
        listed = ", ".join(f"{name} {best[name]:g}" for name in sorted(best))
        raise UsageError(f"no object passes the filters; the classes' best scores: {listed}")
    if absent := (names or set()).difference(*map(_names, found)):
        _log.warning("no object has the class %s", " or ".join(map(repr, sorted(absent))))
    return chosen


def _names(item: TrackedObject) -> set[str]:
    return {spelling(name) for name in (item.class_name, item.kind) if name}


def thinned(video: StoredVideo, stride: int) -> StoredVideo:
    """Returns a result as if only every so many of its frames had been taken."""
    objects = (
        dataclasses.replace(item, frames=item.frames[taken] // stride, boxes=item.boxes[taken])
        for item in video.objects
        if (taken := item.frames % stride == 0).any()
    )
    return dataclasses.replace(
        video,
        objects=tuple(objects),
        stored_sizes=video.stored_sizes[::stride],
        times=video.times[::stride],
        stems=video.stems[::stride],
        images=video.images and video.images[::stride],
        numbers=video.numbers[::stride],
        clock=video.clock and video.clock[::stride],
    )
