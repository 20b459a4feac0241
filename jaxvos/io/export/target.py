"""The file that an export goes to."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

from jaxvos.errors import UsageError
from jaxvos.io.atomic import atomic_path

MARK = "jaxvos export"
"""Stands near the start of each export, so that a later one knows that it may replace it."""


def check_target(path: Path) -> None:
    """Raises `UsageError` if `path` holds anything but an earlier export."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder, and this format goes to one file")
    if path.exists():
        with path.open("rb") as file:
            start = file.read(100)
        if MARK.encode() not in start and start.strip() not in (b"", b"[]"):
            raise UsageError(f"{path} exists and is not an export of jaxvos; choose another name")


@contextlib.contextmanager
def open_target(path: Path) -> Iterator[TextIO]:
    """Yields a text file, which appears at `path` once it is whole."""
    check_target(path)
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        yield file
