"""Which files of an output folder are jaxvos's own, and how they come and go.

An entry lists one video's files with their checksums. It is written before the files move into
place, so a move that was cut short can be finished, and no file of ours is ever unlisted.
"""

import contextlib
import hashlib
import os
import shutil
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from jaxvos.errors import UsageError, VideoError
from jaxvos.io import stored, write_json

HIDDEN = ".jaxvos"
"""The folder, within an output folder, of all that is not a result."""


class Entry(NamedTuple):
    """What was written for one video, or under the name "" for the whole collection.

    Attributes:
        name: The video's.
        files: The checksum of each, by its path below the output folder, in the order of writing.
        staging: The work folder that they come from.
        notes: What a later run needs in order to reuse them.
    """

    name: str
    files: dict[str, int]
    staging: str
    notes: dict[str, Any]


def checksum(path: Path) -> int:
    """A file's CRC-32."""
    crc = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            crc = zlib.crc32(block, crc)
    return crc


def _holds(path: Path, crc: int | None) -> bool:
    return path.is_file() and checksum(path) == crc


class Ledger:
    """The entries of one output folder. Only the run that holds its lock may change anything.

    Attributes:
        root: The output folder.
        work: Holds what can be computed again.
        aside: Holds, laid out as in `root`, the results of videos that the last run did not finish.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.work, self.aside, self._entries = (
            root / HIDDEN / name for name in ("work", "aside", "ledger")
        )

    def __iter__(self) -> Iterator[Entry]:
        return filter(None, map(_read, sorted(self._entries.glob("*.json"))))

    def __getitem__(self, name: str) -> Entry:
        return _read(self._path(name)) or Entry(name, {}, "", {})

    def strangers(self, files: Mapping[str, int], paths: Iterable[str]) -> list[str]:
        """Those of the paths that hold something other than what an entry's `files` list."""
        there = (path for path in paths if os.path.lexists(self.root / path))
        return [path for path in there if not _holds(self.root / path, files.get(path))]

    def publish(self, entry: Entry) -> None:
        """Replaces a video's files by those that are staged, and keeps the rest that are listed.

        Raises:
            VideoError: A file that jaxvos did not write is in the way. Nothing has changed.
        """
        staging, earlier = self.work / entry.staging, self[entry.name].files
        fresh = {path: crc for path, crc in entry.files.items() if (staging / path).exists()}
        for path in self.strangers(earlier, fresh):
            if not _holds(self.root / path, fresh[path]):
                raise VideoError(in_the_way(self.root / path))
        if fresh or entry.files != earlier:
            for folder in {(self.root / path).parent for path in fresh}:
                folder.mkdir(parents=True, exist_ok=True)
            for path, crc in reversed(earlier.items()):
                if (path in fresh or path not in entry.files) and _holds(self.root / path, crc):
                    (self.root / path).unlink()
            record = {"format": stored.FORMAT, **entry._asdict()}
            write_json(self._path(entry.name), record, indent=None)
            _move(fresh, staging, self.root)
            _tidy(earlier, self.root)
        shutil.rmtree(staging, ignore_errors=True)

    def recover(self, name: str) -> None:
        """Brings a video's files back from aside, and finishes a `publish` that was cut short."""
        _, files, staging, _ = self[name]
        missing = [path for path in files if not os.path.lexists(self.root / path)]
        staged = self.work / staging
        _move((path for path in missing if _holds(staged / path, files[path])), staged, self.root)
        _move(missing, self.aside, self.root)
        _tidy(missing, self.aside)

    def set_aside(self, entry: Entry) -> bool:
        """Takes a video's unchanged files out of the results, and says whether there were any."""
        present = [p for p, crc in reversed(entry.files.items()) if _holds(self.root / p, crc)]
        _move(present, self.root, self.aside)
        _tidy(present, self.root)
        return bool(present)

    def _path(self, name: str) -> Path:
        return self._entries / f"{hashlib.sha256(os.fsencode(name)).hexdigest()[:32]}.json"


def in_the_way(path: Path) -> str:
    """Says why a file stops the work."""
    return f"{path} was not written by jaxvos, or has been changed since; move it away"


def _read(path: Path) -> Entry | None:
    with contextlib.suppress(UsageError), stored.reading(path, "ledger") as data:
        entry = Entry(*(data[field] for field in Entry._fields))
        paths = map(PurePath, [entry.staging, *entry.files])
        if not any(path.anchor or ".." in path.parts for path in paths):
            return entry
    return None


def _move(paths: Iterable[str], source: Path, target: Path) -> None:
    for path in paths:
        if (source / path).exists():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source / path, target / path)


def _tidy(paths: Iterable[str], root: Path) -> None:
    """Removes the folders of these paths that are empty now."""
    folders = {folder for parent in {PurePath(p).parent for p in paths} for folder in _up(parent)}
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            (root / folder).rmdir()


def _up(folder: PurePath) -> list[PurePath]:
    return [folder, *folder.parents][:-1]
