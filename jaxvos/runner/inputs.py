"""Turns what a caller gives as videos and tags into a named, tagged collection."""

import functools
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy.typing as npt

from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo, Found, Video, read_tags, search
from jaxvos.io.names import folded
from jaxvos.recipes.base import Recipe
from jaxvos.results import some_of

PathLike = str | os.PathLike[str]
Source = PathLike | Video | npt.ArrayLike
Sources = Source | Iterable[Source] | Mapping[str, npt.ArrayLike]
Classes = str | Sequence[str]

_log = logging.getLogger(__name__)


def gather(sources: Sources, out: PathLike | None, frame_rate: float | None = None) -> Found:
    """Returns the videos of the paths, found as on the command line, and then the others."""
    found, array = Found([], {}, []), functools.partial(ArrayVideo, frame_rate=frame_rate)
    if isinstance(sources, Mapping):
        found.videos.extend(array(frames, str(name)) for name, frames in sources.items())
    else:
        is_one = isinstance(sources, str) or hasattr(sources, "ndim")
        items: list[Any] = [sources] if is_one or not isinstance(sources, Iterable) else [*sources]
        if items and not is_one and all(getattr(item, "ndim", None) == 3 for item in items):
            items = [items]  # They are the frames of one video.
        paths = [item for item in items if isinstance(item, str | os.PathLike)]
        others = [item for item in items if not isinstance(item, str | os.PathLike)]
        found = search(paths, exclude=out, frame_rate=frame_rate) if paths else found
        for number, item in enumerate(others):
            name = f"video{number}" if len(others) > 1 else "video"
            found.videos.append(item if isinstance(item, Video) else array(item, name))
    if not found.videos:
        raise UsageError("no input is given")
    _check_names(found.videos)
    return found


def _check_names(videos: Sequence[Video]) -> None:
    taken = set()
    for video in videos:
        if {"", ".", ".."} & set(video.name.replace(os.sep, "/").split("/")):
            raise UsageError(f"{video.name!r} cannot name a video: it must be a relative path")
        if folded(video.name) in taken:
            raise UsageError(f"two videos are named {video.name!r}")
        taken.add(folded(video.name))


def assign_tags(
    videos: Sequence[Video],
    recipe: Recipe[Any, Any],
    tags: PathLike | Mapping[str, Classes] | None,
    classes: Classes | None,
) -> dict[str, tuple[str, ...]]:
    """Returns each video's own tags and those given to all, as the recipe spells them."""
    names = [video.name for video in videos]
    own: Mapping[str, Classes]
    if tags is None or isinstance(tags, Mapping):
        own = tags or {}
        if unknown := own.keys() - set(names):
            raise UsageError(f"the tags name {min(unknown)!r}, which is not one of the videos")
    else:
        own, unmatched = read_tags(tags, names)
        if unmatched:
            _log.warning("%s: no video matches these rows: %s", tags, some_of(unmatched))

    def spelt(given: Classes) -> list[str]:
        typed = given.split(",") if isinstance(given, str) else given
        return [recipe.canonical(tag) for tag in typed if tag.strip()]

    common = spelt(classes or ())
    assigned = {name: tuple(dict.fromkeys(spelt(own.get(name, ())) + common)) for name in names}
    if recipe.needs_tags and (untagged := [name for name in names if not assigned[name]]):
        raise UsageError(
            f"this recipe needs tags or classes, and there are none for {some_of(untagged)}"
        )
    return assigned
