"""Gives each video its tags, and tells which of them found nothing."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from jaxvos.errors import UsageError
from jaxvos.io import Video, read_tags
from jaxvos.names import meant
from jaxvos.recipes.base import Recipe
from jaxvos.results import Results, some_of
from jaxvos.runner.inputs import PathLike

Classes = str | Sequence[str]

MAX_TAGS, MAX_TAG_LENGTH = 2000, 200
"""The different tags of one run, and the characters of one tag."""

_REPORTED = 10

_log = logging.getLogger(__name__)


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
        if long := next((tag for tag in typed if len(tag) > MAX_TAG_LENGTH), None):
            raise UsageError(f"a tag has over {MAX_TAG_LENGTH} characters: {long[:40]!r}...")
        return [recipe.canonical(tag) for tag in typed if tag.strip()]

    common = spelt(classes or ())
    given = {name: spelt(own.get(name, ())) for name in names}
    if (count := len(set(common).union(*given.values()))) > MAX_TAGS:
        raise UsageError(f"there are {count:,} different tags, and a run takes {MAX_TAGS:,}")
    assigned = {name: tuple(dict.fromkeys(given[name] + common)) for name in names}
    if recipe.needs_tags and (untagged := [name for name in names if not assigned[name]]):
        raise UsageError(
            f"this recipe needs tags or classes, and there are none for {some_of(untagged)}"
        )
    return assigned


def unanswered(tags: Mapping[str, Sequence[str]], results: Results) -> Iterator[str]:
    """Yields a line on the tags that no finished video has an object for, if there are any."""
    asked = dict.fromkeys(tag for name in results for tag in tags.get(name, ()))
    found = {item.class_name for result in results.values() for item in result.objects}
    if missing := [tag for tag in asked if tag not in found]:
        yield f"Nothing was found for {some_of(missing, _REPORTED)}"
    for tag in missing[:_REPORTED]:
        if nearest := meant(tag):
            yield f"Is {tag!r} a slip for {nearest!r}?"
