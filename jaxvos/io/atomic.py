"""Writing files that are either whole or absent, and that replace none of the user's work."""

# These run for every mask, and making a `Path` costs more than asking the system about one.
# ruff: noqa: PTH113, PTH123, PTH202

import contextlib
import json
import os
import uuid
import zlib
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path

from jaxvos.errors import UsageError

_WRITTEN = ".jaxvos-written"  # In a folder of exports: a line with each one's checksum and name.


def checksum(path: str | os.PathLike[str]) -> int:
    """Returns a file's CRC-32."""
    crc = 0
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 16):
            crc = zlib.crc32(block, crc)
    return crc


def is_replaceable(path: str | os.PathLike[str], ours: Container[int | None]) -> bool:
    """Returns whether `path` is absent, empty, or a file with one of the checksums `ours`.

    This is the rule for all that jaxvos writes: it replaces only what is its own and unchanged.
    """
    if not os.path.lexists(path):
        return True
    return os.path.isfile(path) and (not os.path.getsize(path) or checksum(path) in ours)


def in_the_way(path: Path) -> str:
    """Returns the line that says why a file is not replaced."""
    return f"{path} was not written by jaxvos, or has been changed since; move it away"


@contextlib.contextmanager
def atomic_path(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yields a hidden path to write to, which replaces `path` if the block ends without an error.

    Missing folders above `path` are made.
    """
    target = Path(path)
    if not (folder := target.parent).is_dir():
        folder.mkdir(parents=True, exist_ok=True)
    temporary = folder / f".jaxvos-{uuid.uuid4().hex}.tmp"
    try:
        yield temporary
        temporary.replace(target)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def guarded_paths(paths: Sequence[Path]) -> Iterator[list[Path]]:
    """Like `atomic_path`, for files outside an output folder. Their checksums are kept beside them.

    Raises:
        UsageError: One of the paths is not replaceable. None has been replaced.
    """
    for path in filter(Path.is_dir, paths):
        raise UsageError(f"{path} is a folder; name a file")
    with contextlib.ExitStack() as stack:
        temporaries = [stack.enter_context(atomic_path(path)) for path in paths]
        yield temporaries
        fresh = dict(zip(paths, map(checksum, temporaries), strict=True))
        written = check_replaceable(fresh)
        for path, crc in fresh.items():
            if crc not in written.get(path, ()):
                with path.with_name(_WRITTEN).open("a") as file:
                    print(json.dumps([crc, path.name]), file=file)


def check_replaceable(paths: Mapping[Path, int | None]) -> dict[Path, set[int]]:
    """Returns the checksums that `guarded_paths` has kept beside these files.

    Args:
        paths: Each with the checksum of what is to replace it, if that is known.

    Raises:
        UsageError: One of them is not replaceable.
    """
    written: dict[Path, set[int]] = {}
    for log in filter(Path.is_file, {path.with_name(_WRITTEN) for path in paths}):
        for line in log.read_bytes().splitlines():
            with contextlib.suppress(ValueError, TypeError):
                crc, name = json.loads(line)
                written.setdefault(log.with_name(name), set()).add(crc)
    for path, crc in paths.items():
        if not is_replaceable(path, {crc, *written.get(path, ())}):
            raise UsageError(f"{in_the_way(path)}, or choose another name")
    return written


def write_json(path: str | os.PathLike[str], data: object, *, indent: int | None = 2) -> None:
    """Writes JSON atomically, in UTF-8."""
    text = json.dumps(data, indent=indent, ensure_ascii=False, allow_nan=False)
    with atomic_path(path) as temporary:
        # A file name that is not valid UTF-8 holds surrogates, which become JSON escapes.
        temporary.write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
