"""Which files of an output folder are jaxvos's own, and how they come and go.

An entry lists one video's files with their checksums. It is written before the files move into
place, so a move that was cut short can be finished, and no file of ours is ever unlisted.
"""

# A long video has many files, and making a `Path` costs more than asking the system about one.
# ruff: noqa: PTH108, PTH110, PTH113

import contextlib
import os
import posixpath
import re
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePath
from typing import Any, NamedTuple

from jaxvos.errors import UsageError, VideoError
from jaxvos.io import stored, write_json
from jaxvos.io.atomic import checksum, in_the_way, is_replaceable
from jaxvos.runner.packing import digest

COLLECTION = ""
"""The name of the entry for the run record, the summary and the report."""

_SUSPECT = re.compile(
    r"^[/\\]|\.\.|[:\0]"
)  # A path without any of these stays below, on any system.


class Entry(NamedTuple):
    """What was written for one video, or for the whole collection.

    Attributes:
        name: The video's.
        files: The checksum of each, by its path below the output folder, in the order of writing.
        staging: The work folder that they come from.
        notes: What a later run needs in order to reuse them. Empty if they cannot be trusted.
    """

    name: str
    files: dict[str, int]
    staging: str
    notes: dict[str, Any]

    @property
    def source(self) -> str | None:
        """The fingerprint of the video that was segmented, if it is known."""
        return self.notes.get("source")


class Ledger:
    """The entries of one output folder. Only the run that holds its lock may change anything.

    Attributes:
        root: The output folder.
        work: Holds what can be computed again.
        aside: Holds the results that had to make way.
        entries: Holds a file for each entry.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.work, self.aside, self.entries = (
            root / stored.HIDDEN / name for name in ("work", "aside", "ledger")
        )

    def __iter__(self) -> Iterator[Entry]:
        """Yields the videos' entries."""
        entries = map(self._read, sorted(self.entries.glob("*.json")))
        return (entry for entry in entries if entry and entry.name != COLLECTION)

    def __getitem__(self, name: str) -> Entry:
        return self._read(self._path(name)) or Entry(name, {}, "", {})

    def is_edited(self, name: str) -> bool:
        """Returns whether a video's result has a file that is not as jaxvos wrote it.

        A file that was deleted is no edit, since nothing is lost by making it again.
        """
        files = {stored.tracks_path(name): None, **self[name].files}
        return not all(is_replaceable(f"{self.root}/{path}", [crc]) for path, crc in files.items())

    def publish(self, entry: Entry) -> None:
        """Replaces a video's files by those that are staged, and keeps the rest that are listed.

        Raises:
            VideoError: A file that is not replaceable is in the way. Nothing has changed.
        """
        staging, earlier = self.work / entry.staging, self[entry.name]
        fresh = [path for path in entry.files if os.path.exists(f"{staging}/{path}")]
        stale = [path for path in reversed(earlier.files) if path not in entry.files]
        for path in (*stale, *fresh):
            ours = earlier.files.get(path), entry.files.get(path)
            if not is_replaceable(f"{self.root}/{path}", ours):
                raise VideoError(in_the_way(self.root / path))
        if fresh or entry != earlier:
            _make_folders(fresh, self.root)
            for path in (*reversed(fresh), *stale):
                with contextlib.suppress(FileNotFoundError):
                    os.unlink(f"{self.root}/{path}")
            self._write(entry)
            move(fresh, staging, self.root)
            _tidy(stale, self.root)
        shutil.rmtree(staging, ignore_errors=True)

    def recover(self, entry: Entry) -> None:
        """Finishes a `publish` that was cut short."""
        missing = [path for path in entry.files if not os.path.lexists(f"{self.root}/{path}")]
        staged = self.work / entry.staging
        whole = (p for p in missing if (staged / p).is_file())
        move([p for p in whole if checksum(staged / p) == entry.files[p]], staged, self.root)
        if not entry.notes:  # Up to 0.2.0, a result that was set aside stayed in this ledger.
            move(missing, self.aside, self.root)

    def transfer(self, name: str, target: "Ledger") -> None:
        """Moves a video's entry and files to another folder. Repeating it finishes a cut one."""
        entry = self[name]
        if entry.files:
            target._write(entry)
            move(reversed(entry.files), self.root, target.root)
            self.forget(name)

    def forget(self, name: str) -> None:
        """Drops a video's entry."""
        self._path(name).unlink(missing_ok=True)

    def _path(self, name: str) -> Path:
        return self.entries / f"{stored.key(name)}.json"

    def _write(self, entry: Entry) -> None:
        record = {"format": stored.FORMAT, **entry._asdict(), "digest": digest(*entry)}
        write_json(self._path(entry.name), record, indent=None)

    def _read(self, path: Path) -> Entry | None:
        with contextlib.suppress(UsageError), stored.reading(path, "ledger") as data:
            entry = Entry(*(data[field] for field in Entry._fields))
            if path == self._path(entry.name) and all(
                map(stays_below, [entry.staging, *entry.files.keys()])
            ):
                return entry if data.get("digest") == digest(*entry) else entry._replace(notes={})
        return None


def stays_below(path: str) -> bool:
    """Returns whether a stored path cannot lead out of the folder that it is joined to."""
    if not _SUSPECT.search(path):
        return True
    return not (PurePath(path).anchor or ".." in PurePath(path).parts or "\0" in path)


def move(paths: Iterable[str], source: Path, target: Path) -> None:
    """Moves those of the files that exist, and never onto another."""
    moved = [
        path
        for path in paths
        if os.path.isfile(f"{source}/{path}") and not os.path.lexists(f"{target}/{path}")
    ]
    _make_folders(moved, target)
    for path in moved:
        shutil.move(f"{source}/{path}", f"{target}/{path}")
    _tidy(moved, source)


def _make_folders(paths: Iterable[str], root: Path) -> None:
    for folder in set(map(posixpath.dirname, paths)):
        (root / folder).mkdir(parents=True, exist_ok=True)


def _tidy(paths: Iterable[str], root: Path) -> None:
    """Removes the folders of these paths that are empty now."""
    parents = map(PurePath, set(map(posixpath.dirname, paths)))
    folders = {folder for parent in parents for folder in [parent, *parent.parents][:-1]}
    for folder in sorted(folders, reverse=True):
        with contextlib.suppress(OSError):
            (root / folder).rmdir()
