"""The settings: one ml_collections file for each named config."""

import ast
import copy
import difflib
import math
import numbers
import os
import runpy
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from absl import flags
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos.errors import UsageError

_FOLDER = Path(__file__).parent

NAMED = tuple(sorted(path.stem for path in _FOLDER.glob("[a-z]*.py")))
"""The configs that ship with jaxvos."""


def load(
    config: str | os.PathLike[str] | ConfigDict = "default",
    overrides: Mapping[str, str] | None = None,
) -> ConfigDict:
    """Returns settings that the caller may change. A misspelt field raises an error.

    Args:
        config: One of `NAMED`, a Python file that defines `get_config()`, or settings to copy.
        overrides: Values by dotted field name, as typed on a command line.

    Examples:
        >>> config = load("default", {"track.side": "640"})
        >>> config.paint.iterations = 5
        >>> config.track.side
        640
    """
    if isinstance(config, FrozenConfigDict):
        config = config.as_configdict()
    loaded = (copy.deepcopy(config) if isinstance(config, ConfigDict) else _read(config)).lock()
    fields = dict(_fields(loaded))
    for name, text in (overrides or {}).items():
        if name not in fields:
            nearest = ", ".join(difflib.get_close_matches(name, fields, cutoff=0))
            raise UsageError(f"the config has no field {name!r}; the nearest: {nearest}")
        try:
            loaded.update_from_flattened_dict({name: _parse(text, like=fields[name])})
        except (ValueError, TypeError, SyntaxError) as error:
            raise UsageError(
                f"config.{name} takes a value like {fields[name]!r}, not {text!r}"
            ) from error
    _check(loaded)
    return loaded


def _check(config: ConfigDict) -> None:
    """Refuses what is no number among numbers, and fields that the recipe lacks or would miss."""
    fields = dict(_fields(config))
    for name, value in fields.items():
        if not isinstance(value, str) and not _is_finite(value):
            raise UsageError(f"config.{name} must be finite and numeric, not {value!r}")
    if (recipe := config.get("recipe")) in NAMED:
        for name in sorted(fields.keys() ^ dict(_fields(_read(recipe))).keys()):
            problem = "has the unknown" if name in fields else "lacks the"
            raise UsageError(f"the config {problem} field {name}; start from load({recipe!r})")


def _is_finite(value: object) -> bool:
    if isinstance(value, tuple | list):
        return all(map(_is_finite, value))
    return isinstance(value, numbers.Real) and math.isfinite(value)


def _read(config: str | os.PathLike[str]) -> ConfigDict:
    path = _FOLDER / f"{config}.py" if config in NAMED else Path(config)
    if not path.is_file():
        raise UsageError(f"config {str(config)!r} is not a file, nor one of: {', '.join(NAMED)}")
    try:
        return ConfigDict(runpy.run_path(str(path))["get_config"]())
    except Exception as error:  # The file is the user's code, which may raise anything.
        raise UsageError(f"{config}: get_config() failed: {error!r}") from error


def _fields(config: ConfigDict, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in config.items():
        if isinstance(value, ConfigDict):
            yield from _fields(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _parse(text: str, like: object) -> object:
    if isinstance(like, bool):
        return flags.BooleanParser().parse(text)
    return text if isinstance(like, str) else ast.literal_eval(text)
