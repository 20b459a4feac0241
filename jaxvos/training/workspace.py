"""The output folder, which belongs to one training run."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import filelock

from jaxvos.errors import UsageError
from jaxvos.io import write_json

FORMAT = 1
"""Of the record, the cache and the checkpoints."""

_RECORD = "train.json"
_HIDDEN = ".jaxvos-"  # Starts the names of the lock, and of `atomic_path`'s files.


def read_record(out: Path) -> dict[str, Any] | None:
    """Returns the record of the run that a folder holds, or None if it is free.

    Raises:
        UsageError: It holds something else.
    """
    if not out.exists():
        return None
    if not out.is_dir():
        raise UsageError(f"{out} is a file; the output must be a folder")
    if all(path.name.startswith(_HIDDEN) for path in out.iterdir()):
        return None
    try:
        record = json.loads((out / _RECORD).read_bytes())
        found, _ = record["format"], record["inputs"]["config"]
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise UsageError(f"{out} holds files that jaxvos train did not write") from error
    if found != FORMAT:
        raise UsageError(f"{out}: its format is {found}, and this jaxvos reads {FORMAT}")
    return record


def write_record(out: Path, inputs: dict[str, Any], report: dict[str, Any] | None) -> None:
    """Records what a run was given and, once it is finished, its report."""
    write_json(out / _RECORD, {"format": FORMAT, "inputs": inputs, "report": report})


@contextlib.contextmanager
def claim(out: Path, inputs: dict[str, Any]) -> Iterator[dict[str, Any] | None]:
    """Holds a folder for the run with these inputs, and yields its report if it is finished.

    Raises:
        UsageError: The folder is in use, or holds anything but this run.
    """
    out.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(out / f"{_HIDDEN}lock").acquire(blocking=False)
    except filelock.Timeout as error:
        raise UsageError(f"{out} is in use by another jaxvos train") from error
    with lock:
        record = read_record(out)
        if record is None:
            write_record(out, inputs, None)
        elif changed := _differences(record["inputs"], inputs):
            raise UsageError(
                f"{out} holds a run that differs in {', '.join(changed)}; choose another folder"
            )
        for leftover in out.glob(f"**/{_HIDDEN}*.tmp"):
            leftover.unlink()
        yield record and record.get("report")


def _differences(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    names = []
    for key, value in new.items():
        if isinstance(value, dict):
            names += [f"{key}.{name}" for name in _differences(old.get(key, {}), value)]
        elif old.get(key) != value:
            names.append(key)
    return names
