"""Turns what a caller gives as videos into a named collection."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, get_args

import numpy.typing as npt

from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo, Found, Video, search
from jaxvos.io.names import folded
from jaxvos.recipes.base import CoSegmenter, Keep, Recipe

PathLike = str | os.PathLike[str]
Source = PathLike | Video | npt.ArrayLike
Sources = Source | Iterable[Source] | Mapping[str, npt.ArrayLike]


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


def check_keep(keep: str, recipe: Recipe[Any, Any], videos: Sequence[Video]) -> None:
    """Raises `UsageError` unless the recipe can keep that of these videos."""
    if keep not in get_args(Keep):
        raise UsageError(f"keep must be 'prominent', 'all' or 'common', not {keep!r}")
    if keep == "common" and not isinstance(recipe, CoSegmenter):
        raise UsageError("this recipe cannot keep what is common; default and quality can")
    if keep == "common" and len(videos) < 2:
        raise UsageError("keep=common keeps what recurs across videos, so it needs at least two")
