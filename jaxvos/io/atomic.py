"""Writing files that are either whole or absent."""

import contextlib
import json
import os
import uuid
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a hidden path to write to, which replaces `path` if the block ends without an error.

    Missing folders above `path` are made.
    """
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".jaxvos-{uuid.uuid4().hex}.tmp")
    try:
        yield temporary
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def write_json(path: str | os.PathLike[str], data: object, *, indent: int | None = 2) -> None:
    """Writes JSON atomically, in UTF-8."""
    text = json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=False)
    with atomic_path(path) as temporary:
        # A file name that is not valid UTF-8 holds surrogates, which become JSON escapes.
        temporary.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
