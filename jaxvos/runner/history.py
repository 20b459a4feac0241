"""The edits of a video, each made or undone whole, and kept until it is undone.

An edit is a numbered folder. Its new files are staged in `after/`. To make it, the files that it
replaces move to `before/`, and the new ones move into place; to undo it, all move back. The new
tracks file is the last to leave `after/` and the first to return. So an edit stands exactly when
that file is not there, and after a kill `recover` needs no journal to tell.
"""

import contextlib
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from jaxvos.errors import UsageError
from jaxvos.io import stored, write_json
from jaxvos.io.atomic import checksum, in_the_way, is_replaceable
from jaxvos.runner.ledger import move, stays_below

_RECORD = "edit.json"


class Step(NamedTuple):
    """One edit. Paths are below the output folder, and the tracks file comes last.

    Attributes:
        folder: Its own.
        description: What it did, as a sentence.
        before: The files that it replaced or removed.
        after: The checksum of each file that it wrote.
    """

    folder: Path
    description: str
    before: list[str]
    after: dict[str, int]


class History:
    """One video's edits. Only the holder of the output folder's lock may change them."""

    def __init__(self, root: Path, name: str) -> None:
        self._root, self._tracks = root, stored.tracks_path(name)
        self._folder = _edits(root) / stored.key(name)

    def steps(self) -> list[Step]:
        """Returns the edits that stand, the earliest first."""
        return [_read(path) for path in _numbered(self._folder) if (path / _RECORD).exists()]

    @contextlib.contextmanager
    def staging(self) -> Iterator[Path]:
        """Yields a folder for the next edit's files. Without a `commit`, they are dropped."""
        number = max((int(path.name) for path in _numbered(self._folder)), default=0) + 1
        try:
            yield self._folder / str(number) / "after"
        finally:
            _settle(self._root, self._folder)

    def commit(self, staged: Path, description: str, removed: Iterable[str]) -> None:
        """Puts the files of `staging`, which include the tracks, in place, and removes others."""
        found = (
            path.relative_to(staged).as_posix() for path in staged.rglob("*") if path.is_file()
        )
        paths = sorted(found, key=lambda path: (path == self._tracks, path))
        before = [
            path for path in dict.fromkeys([*removed, *paths]) if (self._root / path).exists()
        ]
        for path in (self._root / path for path in before):
            if not path.is_file():
                raise UsageError(in_the_way(path))
        after = {path: checksum(staged / path) for path in paths}
        record = {"description": description, "before": before, "after": after}
        write_json(staged.parent / _RECORD, {"format": stored.FORMAT, **record}, indent=None)
        move(reversed(before), self._root, staged.parent / "before")
        move(after, staged, self._root)

    def undo(self) -> Step:
        """Takes back the last edit, of which there must be one, and returns it.

        Raises:
            UsageError: That would lose a later change.
        """
        step = self.steps()[-1]
        for path in {*step.before, *step.after}:
            if not is_replaceable(self._root / path, [step.after.get(path)]):
                raise UsageError(f"{self._root / path} has changed since; undoing would lose that")
        if not all((step.folder / "before" / path).is_file() for path in step.before):
            raise UsageError(f"the last edit cannot be undone: files are missing in {step.folder}")
        try:
            move([self._tracks], self._root, step.folder / "after")
        finally:
            _settle(self._root, self._folder)
        return step

    def clear(self) -> None:
        """Forgets the edits of a result that is gone."""
        shutil.rmtree(self._folder, ignore_errors=True)


def recover(root: Path) -> None:
    """Takes back each edit that was cut short, and finishes each undo that was."""
    for folder in _edits(root).glob("*"):
        with contextlib.suppress(UsageError):  # A damaged record bars only that video's edits.
            _settle(root, folder)


def _edits(root: Path) -> Path:
    return root / stored.HIDDEN / "edits"


def _numbered(folder: Path) -> list[Path]:
    return sorted((p for p in folder.glob("*") if p.name.isdecimal()), key=lambda p: int(p.name))


def _read(folder: Path) -> Step:
    with stored.reading(folder / _RECORD, "edit") as data:
        step = Step(folder, str(data["description"]), [*data["before"]], dict(data["after"]))
        if not (step.after and all(map(stays_below, [*step.before, *step.after]))):
            raise ValueError("its paths must lie in the output folder")
    return step


def _settle(root: Path, edits: Path) -> None:
    """Removes every trace of a video's last edit, unless it stands. It can be repeated."""
    for folder in _numbered(edits)[-1:]:
        if (folder / _RECORD).exists():
            step = _read(folder)
            if not (folder / "after" / [*step.after][-1]).exists():
                return
            restored = {path for path in step.before if not (folder / "before" / path).exists()}
            move((path for path in step.after if path not in restored), root, folder / "after")
            move(step.before, folder / "before", root)
            (folder / _RECORD).unlink()
        shutil.rmtree(folder)
