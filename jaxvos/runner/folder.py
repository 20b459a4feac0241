"""The output folder as the destination of a run."""

import contextlib
import functools
import itertools
import logging
import os
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import filelock

from jaxvos import report
from jaxvos.errors import JaxvosError, UsageError
from jaxvos.io import Video, sources, stored, write_json
from jaxvos.io.atomic import checksum, is_replaceable
from jaxvos.io.names import folded
from jaxvos.io.tracks import read_video
from jaxvos.results import Results, VideoResult
from jaxvos.runner import history
from jaxvos.runner.aside import Aside
from jaxvos.runner.collect import Located, result_from
from jaxvos.runner.ledger import COLLECTION, Entry, Ledger
from jaxvos.runner.staging import Staged, stage, staging_key, stored_result
from jaxvos.runner.store import WorkStore
from jaxvos.runner.tasks import SegmentJob, Task

_TABLE, _VISITS, _PAGE = "summary.csv", "objects.csv", "index.html"
_SHARED = _TABLE, _VISITS, _PAGE, stored.RECORD  # The files that are of all videos.

_log = logging.getLogger(__name__)


@contextlib.contextmanager
def claim(path: str | os.PathLike[str], *, overlays: bool) -> Iterator["OutputFolder"]:
    """Makes an output folder, or takes an earlier run's, and keeps other runs out of it.

    Raises:
        UsageError: The folder cannot be written, is in use, or has outputs of another program.
    """
    if not os.fspath(path):
        raise UsageError("the output folder's name is empty")
    ledger = Ledger(Path(path).absolute())
    if not ledger.entries.is_dir() and not _has_our_record(ledger.root):
        for name in stored.RECORD, *stored.FOLDERS, _TABLE, _VISITS, _PAGE:
            if _has_content(found := Path(path, name)):
                raise UsageError(f"{found} was not written by jaxvos; choose another output folder")
    with contextlib.ExitStack() as stack:
        try:
            ledger.work.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(ledger.root / stored.HIDDEN / "lock", timeout=0))
        except filelock.Timeout as error:
            raise UsageError(f"{path}: another run is writing to this folder") from error
        except OSError as error:
            raise UsageError(f"{path}: cannot write there: {error.strerror}") from error
        aside = stack.enter_context(contextlib.closing(Aside(ledger)))
        history.recover(ledger.root)
        yield OutputFolder(ledger, aside, overlays)


class OutputFolder:
    """Writes a run's files. It replaces only an unedited result of the same frames, once whole.

    Attributes:
        work: The folder that tasks write to.
        edited: The videos whose results the user has changed, and which are not segmented.
    """

    def __init__(self, ledger: Ledger, aside: Aside, overlays: bool) -> None:
        self.work = ledger.work
        self.edited: set[str] = set()
        self._ledger, self._aside, self._overlays = ledger, aside, overlays
        self._sources: dict[str, str] = {}
        self._in_use: set[str] = set()
        self._warnings: list[str] = []

    def assign_names(
        self, names: Collection[str], opened: Mapping[str, Video], hashes: Mapping[str, str]
    ) -> dict[str, str]:
        """Returns each video's name here: its own, unless an edited result of other content has it.

        Args:
            names: Of all the run's videos.
            opened: Those that could be opened.
            hashes: The fingerprint of each of those.
        """
        ledger, taken = self._ledger, set(map(folded, names))
        for entry in ledger:
            ledger.recover(entry)
        for name in [e.name for e in ledger if e.name not in names and folded(e.name) in taken]:
            if not ledger.is_edited(name):  # Many disks take two letter cases for one file.
                self._aside.put(name)
        assigned = {name: name for name in names}
        for name, video in opened.items():
            others = (f"{name}~{number}" for number in itertools.count(2))
            for option in itertools.chain([name], (o for o in others if folded(o) not in taken)):
                if not ledger.is_edited(option):
                    break
                self.edited.add(option)
                if self._is_of(option, video, hashes[name]):
                    break
            assigned[name], self._sources[option] = option, hashes[name]
            if option != name:
                self._warnings.append(
                    f"{name} is saved as {option}: an edited result of other content has its name"
                )
        return assigned

    def begin(self, record: Mapping[str, object]) -> None:
        """Marks the run as unfinished, and brings back its videos' results from aside."""
        self._keep_edits_of(stored.RECORD)
        self._publish_collection(record, finished=False)
        for name, source in self._sources.items():
            if name not in self.edited and self._ledger[name].source != source:
                self._aside.bring_back(name, source)

    @property
    def root(self) -> Path:
        """The output folder."""
        return self._ledger.root

    def store(self, key: str) -> WorkStore:
        """Returns what earlier runs have left under this key."""
        self._in_use.add(key)
        return WorkStore(self.work / key)

    def task(self, job: SegmentJob) -> Task:
        """Returns the task that stages what a video's result lacks."""
        self._in_use.add(staging_key(job))
        return functools.partial(stage, job, self._ledger, self._overlays)

    def finish(self, job: SegmentJob, staged: Staged) -> VideoResult | None:
        """Moves a video's staged files into place, and returns its result."""
        name, files, _, notes = staged.entry
        if self._ledger.is_edited(name):  # While the run was under way.
            self.edited.add(name)
            return None
        earlier, source = self._ledger[name], self._sources[name]
        if earlier.source != source or not all(
            map(stored.is_picture, earlier.files.keys() - files)
        ):
            self._aside.put(name)
        history.History(self.root, name).clear()
        self._ledger.publish(staged.entry._replace(notes=notes | {"source": source}))
        sources.remember(self.root, name, job.video, source)
        if staged.overlay_failure:
            self._warnings.append(f"{name} has no overlay: {staged.overlay_failure}")
        located = Located(notes["kept"], notes["tables"])
        return stored_result(job, located, self.root, notes["damage"])

    def settle(self, results: Results, videos: Mapping[str, Video]) -> None:
        """Adds the edited results, and sets aside those of videos that failed or were not given."""
        for name in sorted({*self.edited, *(e.name for e in self._ledger)} - results.keys()):
            if self._ledger.is_edited(name):
                self._read_edited(name, results, videos.get(name))
            else:
                self._aside.put(name)
        self._keep_edits_of(*_SHARED)
        results.aside.update(self._aside.moved)
        results.warnings.extend(self._warnings)

    def end(
        self, record: Mapping[str, object], results: Results, tags: Mapping[str, Sequence[str]]
    ) -> None:
        """Writes the collection's files, and drops the work that no result rests on."""
        entries = [*self._ledger, *self._aside.entries()]
        needed = self._in_use | {entry.notes.get("discovery") for entry in entries}
        for folder in self.work.iterdir():
            if folder.name not in needed:
                shutil.rmtree(folder, ignore_errors=True)
        self._report(record, results, tags)

    def refresh(
        self, record: Mapping[str, object], results: Results, tags: Mapping[str, Sequence[str]]
    ) -> None:
        """Writes the collection's files again, after an edit."""
        self._keep_edits_of(*_SHARED)
        self._report(record, results, tags)
        while self._warnings:
            _log.warning("%s", self._warnings.pop(0))

    def _report(
        self, record: Mapping[str, object], results: Results, tags: Mapping[str, Sequence[str]]
    ) -> None:
        drawn = {name for name in results if (self.root / stored.overlay_path(name)).is_file()}
        report.write_table(self.work / "collection" / _TABLE, results, tags)
        report.write_visits(self.work / "collection" / _VISITS, results)
        report.write_page(self.work / "collection" / _PAGE, results, drawn)
        self._publish_collection(record, finished=True)

    def _is_of(self, name: str, video: Video, source: str) -> bool:
        """Returns whether a stored result is of this video. Up to 0.2.0, none had a fingerprint."""
        if known := self._ledger[name].source:
            return known == source
        path = self.root / stored.tracks_path(name)
        with contextlib.suppress(UsageError), stored.reading(path, "tracks") as tracks:
            if (*tracks["size"], tracks["source_frames"]) == (*video.size, video.source_length):
                self._warnings.append(
                    f"{name} was matched to its edited result by size and length alone; "
                    "if it is another video, segment it into another folder"
                )
                return True
        return False

    def _read_edited(self, name: str, results: Results, video: Video | None) -> None:
        try:
            result = result_from(read_video(self.root, name, edited=True), video)
        except JaxvosError as error:
            results.failures[name] = f"{error}; mend it, or delete the video's changed files"
            _log.error("%s", results.failures[name])
            return
        if video is not None and self._ledger[name].source == self._sources[name]:
            sources.remember(self.root, name, video, self._sources[name])  # It may have moved.
        results.videos[name] = result
        results.edited.append(name)
        if cause := results.failures.pop(name, None):
            self._warnings.append(f"{name} failed, and its edited result stands in: {cause}")

    def _keep_edits_of(self, *names: str) -> None:
        """Renames those of the collection's files that are not replaceable."""
        listed = self._ledger[COLLECTION].files
        if stored.RECORD not in listed and _has_our_record(self.root):
            (self.root / stored.RECORD).unlink()  # Up to 0.2.0, the ledger did not list it.
        for path in (self.root / name for name in names):
            if not is_replaceable(path, [listed.get(path.name)]):
                options = (path.with_stem(f"{path.stem}.edited-{n}") for n in itertools.count(1))
                kept = path.rename(next(p for p in options if not os.path.lexists(p)))
                self._warnings.append(f"{path.name} had been changed, and is kept as {kept.name}")

    def _publish_collection(self, record: Mapping[str, object], *, finished: bool) -> None:
        staging = self.work / "collection"
        if not finished:
            shutil.rmtree(staging, ignore_errors=True)
        record = {"format": stored.FORMAT, "finished": finished, **record}
        write_json(staging / stored.RECORD, record)
        names = _SHARED if finished else (stored.RECORD,)
        files = self._ledger[COLLECTION].files | {name: checksum(staging / name) for name in names}
        self._ledger.publish(Entry(COLLECTION, files, staging.name, {}))


def _has_content(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def _has_our_record(root: Path) -> bool:
    with contextlib.suppress(UsageError), stored.reading(root / stored.RECORD, "run") as record:
        return "jaxvos" in record["versions"]
    return False
