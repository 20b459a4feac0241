"""The output folder as the destination of a run."""

import contextlib
import functools
import logging
import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import filelock

from jaxvos import report
from jaxvos.errors import UsageError
from jaxvos.io import stored, write_json
from jaxvos.results import Results, VideoResult
from jaxvos.runner.collect import Located
from jaxvos.runner.ledger import HIDDEN, Entry, Ledger, checksum, in_the_way
from jaxvos.runner.shelf import Shelf
from jaxvos.runner.staging import stage, staging_key, stored_result
from jaxvos.runner.tasks import Order, Task

_OUTPUTS = (stored.RECORD, *stored.FOLDERS)
_TABLE, _PAGE = "summary.csv", "index.html"
_COLLECTION = ""  # The ledger's name for those two.

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def claim(path: str | os.PathLike[str], *, overlays: bool) -> Iterator["OutputFolder"]:
    """Makes an output folder, or takes an earlier run's, and keeps other runs out of it.

    Raises:
        UsageError: The folder cannot be written, is in use, or has outputs of another program.
    """
    if not os.fspath(path):
        raise UsageError("the output folder's name is empty")
    root = Path(path).absolute()
    foreign = [name for name in _OUTPUTS if _has_content(root / name)]
    if foreign and not _has_our_record(root):
        raise UsageError(
            f"{Path(path, foreign[0])} was not written by jaxvos; choose another output folder"
        )
    ledger = Ledger(root)
    for name in ledger.strangers(ledger[_COLLECTION].files, [_TABLE, _PAGE]):
        raise UsageError(in_the_way(Path(path, name)))
    with contextlib.ExitStack() as stack:
        try:
            ledger.work.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(root / HIDDEN / "lock", timeout=0))
        except filelock.Timeout as error:
            raise UsageError(f"{path}: another run is writing to this folder") from error
        except OSError as error:
            raise UsageError(f"{path}: cannot write there: {error.strerror}") from error
        yield OutputFolder(ledger, overlays)


class OutputFolder:
    """Writes a run's files. A video's earlier result stays until the new one is whole.

    Attributes:
        work: The folder that tasks write to.
    """

    def __init__(self, ledger: Ledger, overlays: bool) -> None:
        self.work = ledger.work
        self._ledger, self._overlays = ledger, overlays
        self._in_use: set[str] = set()
        self._with_overlay: set[str] = set()

    def begin(self, record: Mapping[str, object], names: Collection[str]) -> None:
        """Marks the run as unfinished, and sets aside the results of videos not in `names`."""
        self._write_record(record, finished=False)
        self._keep_only(names)

    def shelf(self, key: str) -> Shelf:
        """Holds what earlier runs have left under this key."""
        self._in_use.add(key)
        return Shelf(self.work / key)

    def task(self, order: Order) -> Task:
        """Stages what a video's result lacks."""
        self._in_use.add(staging_key(order))
        self._ledger.recover(order.video.name)
        return functools.partial(stage, order, self._ledger, self._overlays)

    def finish(self, order: Order, entry: Entry) -> VideoResult:
        """Moves a video's staged files into place."""
        self._ledger.publish(entry)
        if stored.overlay_path(entry.name) in entry.files:
            self._with_overlay.add(entry.name)
        located = Located(entry.notes["kept"], entry.notes["tables"])
        return stored_result(order, located, self._ledger.root)

    def end(
        self, record: Mapping[str, object], results: Results, tags: Mapping[str, Sequence[str]]
    ) -> None:
        """Writes the collection's files, and drops the work that no result rests on."""
        needed = self._keep_only(results.keys()) | self._in_use
        for folder in self.work.iterdir():
            if folder.name not in needed:
                shutil.rmtree(folder, ignore_errors=True)

        staging = self.work / "collection"
        report.write_table(staging / _TABLE, results, tags)
        report.write_page(staging / _PAGE, results, self._with_overlay)
        files = {name: checksum(staging / name) for name in (_TABLE, _PAGE)}
        self._ledger.publish(Entry(_COLLECTION, files, staging.name, {}))
        self._write_record(record, finished=True)

    def _keep_only(self, names: Collection[str]) -> set[str]:
        """Sets the other videos aside, and returns the keys of all the entries' work."""
        moved, keys = 0, set()
        for entry in self._ledger:
            if entry.name != _COLLECTION:
                keys |= {entry.staging, entry.notes.get("discovery", "")}
                moved += entry.name not in names and self._ledger.set_aside(entry)
        if moved:
            _log.warning(
                "earlier results of videos that failed or are not among the inputs (%d) now lie in "
                "%s; a run that includes such a video brings them back",
                moved,
                self._ledger.aside,
            )
        return keys

    def _write_record(self, record: Mapping[str, object], *, finished: bool) -> None:
        # By way of the work folder, so that a kill leaves no temporary file among the results.
        staged = self.work / "record" / stored.RECORD
        write_json(staged, {"format": stored.FORMAT, "finished": finished, **record})
        staged.replace(self._ledger.root / stored.RECORD)


def _has_content(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def _has_our_record(root: Path) -> bool:
    with contextlib.suppress(UsageError), stored.reading(root / stored.RECORD, "run") as record:
        return "jaxvos" in record["versions"]
    return False
