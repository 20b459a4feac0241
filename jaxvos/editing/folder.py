"""A finished output folder: reading its results back, and keeping its tables true to them."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxvos.errors import JaxvosError, UsageError
from jaxvos.io import stored, write_json
from jaxvos.io.atomic import checksum
from jaxvos.io.tracks import StoredVideo, read_tracks, read_video
from jaxvos.results import Results
from jaxvos.runner.collect import result_from
from jaxvos.runner.folder import claim
from jaxvos.runner.history import History
from jaxvos.runner.ledger import Ledger, stays_below


def mend(root: Path) -> None:
    """Mends what a killed edit has left in an output folder, if one has."""
    if (root / stored.PENDING).exists():
        FinishedFolder(root.absolute())


def read_result(root: Path, name: str, *, edited: bool) -> StoredVideo:
    """Like `read_video`, but it decodes the masks only if a user has changed the result's files."""
    with contextlib.suppress(UsageError, OSError):
        video, written = read_tracks(root, name, edited=edited), _written(root, name)
        paths = [stored.tracks_path(name), *(stored.mask_path(name, s) for s in video.stems)]
        if all(checksum(f"{root}/{path}") == written.get(path) for path in paths):
            return video
    return read_video(root, name, edited=edited)


def _written(root: Path, name: str) -> dict[str, int]:
    files = dict(Ledger(root)[name].files)
    for step in History(root, name).steps():
        files |= step.after
    return files


class FinishedFolder:
    """The output folder of a run that has ended. Opening it mends what a killed edit has left.

    Raises:
        UsageError: It is no such folder.
    """

    def __init__(self, root: Path) -> None:
        self.root, self._ledger = root, Ledger(root)
        self._pending = root / stored.PENDING
        self.record()
        if self._pending.exists():
            with contextlib.suppress(UsageError), self.locked():  # Unless it is under way.
                pass

    def record(self) -> dict[str, Any]:
        """Returns the run record, with each of `videos`, `failures`, `tags` and `edited`."""
        is_lost = self._pending.exists() and not (self.root / stored.RECORD).exists()
        with stored.reading_finished(self._pending.parent if is_lost else self.root) as record:
            if not all(map(stays_below, record["videos"])):
                raise ValueError("a video's name leads out of the folder")
            return record | {
                "failures": {name: str(cause) for name, cause in record["failures"].items()},
                "tags": {name: [*map(str, tags)] for name, tags in record["tags"].items()},
                "edited": [*map(str, record.get("edited", ()))],
            }

    def read(self, name: str) -> StoredVideo:
        """Returns a result as its masks show it."""
        return read_result(self.root, name, edited=self.is_edited(name))

    def written(self, name: str) -> dict[str, int]:
        """Returns the latest checksum of each file that `segment` or an edit wrote for a video."""
        return _written(self.root, name)

    def is_edited(self, name: str) -> bool:
        """Returns whether a result differs from what `segment` wrote."""
        return self._ledger.is_edited(name)

    def has_overlay(self, name: str) -> bool:
        """Returns whether a video has an overlay."""
        return (self.root / stored.overlay_path(name)).is_file()

    def wants_overlay(self, video: StoredVideo) -> bool:
        """Returns whether a video has an overlay, or lacks one only because it has no objects."""
        if video.objects:
            return self.has_overlay(video.name)
        return bool(self.record().get("overlays", True))

    def results(self, record: dict[str, Any]) -> Results:
        """Returns the results of a record's videos. One that is unreadable counts as failed."""
        results, edited = Results({}, dict(record["failures"]), {}), set(record["edited"])
        for name in record["videos"]:
            read = self.read if name in edited else self._read_unedited
            try:
                video = read(name)
            except JaxvosError as error:
                results.failures[name] = str(error)
            else:
                results.videos[name] = result_from(video, None)
                results.edited.extend([name] * video.edited)
        return results

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs and edits out, and afterwards writes the tables if they are stale."""
        self.record()
        with claim(self.root, overlays=False) as folder:
            try:
                yield
            finally:
                if self._pending.exists():
                    record = self.record()
                    with stored.reading(self._pending, "run") as pending:
                        results = self.results(record | {"edited": set(pending["edited"])})
                    tags = {name: record["tags"].get(name, []) for name in record["videos"]}
                    folder.refresh(record | {"edited": results.edited}, results, tags)
                    self._pending.unlink()

    def mark_stale(self, name: str) -> None:
        """Notes, so that it outlasts a kill, that the tables must follow a video's next change."""
        record = self.record()
        with contextlib.suppress(UsageError), stored.reading(self._pending, "run") as pending:
            record["edited"] += pending["edited"]
        write_json(self._pending, record | {"edited": [*record["edited"], name]})

    def _read_unedited(self, name: str) -> StoredVideo:
        return read_tracks(self.root, name, edited=False)
