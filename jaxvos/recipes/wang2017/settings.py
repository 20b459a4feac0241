"""Refuses settings that cannot work, before any frame is read."""

from collections.abc import Callable
from typing import Any

from ml_collections import FrozenConfigDict

from jaxvos.errors import UsageError
from jaxvos.models import sam2
from jaxvos.recipes.spacetime import check_settings


def _is_counts(values: tuple) -> bool:
    return all(isinstance(value, int) and value > 0 for value in values)


# What a field must be, the test of that, and the fields.
_RULES: tuple[tuple[str, Callable[[Any], bool], str], ...] = (
    ("0 or more", lambda x: x >= 0, "seed interval classifier.margin regions.smallest"),
    ("positive", lambda x: x > 0, "scoring.limit scoring.power selection.samples"),
    ("positive", lambda x: x > 0, "proposals.batch classifier.batch mining.batch"),
    ("positive", lambda x: x > 0, "regions.per_threshold carry.window carry.noise"),
    ("at least 64", lambda x: x >= 64, "frame_side canvas"),
    ("above 0 and at most 1", lambda x: 0 < x <= 1, "proposals.overlap mining.overlap"),
    ("video or collection", lambda x: x in ("video", "collection"), "selection.scope"),
    ("two positive integers", lambda x: len(x) == 2 and _is_counts(x), "proposals.grid"),
    (
        f"a positive multiple of {sam2.SIZE_MULTIPLE}",
        lambda x: x > 0 and x % sam2.SIZE_MULTIPLE == 0,
        "proposals.side",
    ),
    (
        "one or more numbers from 0 to below 1",
        lambda x: len(x) > 0 and all(isinstance(t, int | float) and 0 <= t < 1 for t in x),
        "regions.thresholds",
    ),
)


def check(config: FrozenConfigDict) -> None:
    """Raises `UsageError`, naming the first field that is wrong."""
    for wanted, holds, names in _RULES:
        for name in names.split():
            if not holds(config[name]):
                raise UsageError(f"{name} must be {wanted}, not {config[name]!r}")
    check_settings(config.spacetime)
