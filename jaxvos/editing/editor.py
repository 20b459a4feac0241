"""The edits, as the command line, the review page and Python all make them."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt
from ml_collections import ConfigDict

from jaxvos import configs
from jaxvos.editing import changes
from jaxvos.editing.changes import FrameMasks
from jaxvos.editing.draft import Draft
from jaxvos.editing.folder import FinishedFolder
from jaxvos.editing.snapshot import Marks, Points, Snapshot, class_name
from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo, Video, sources, stored
from jaxvos.io.atomic import checksum
from jaxvos.io.drawing import draw_objects
from jaxvos.io.tracks import TrackedObject, in_pixels
from jaxvos.report import thumbnails
from jaxvos.results import VideoResult
from jaxvos.runner.collect import result_from
from jaxvos.runner.history import History
from jaxvos.runner.progress import Bar, Report
from jaxvos.runner.staging import write_overlay

if TYPE_CHECKING:
    from jaxvos.editing.masking import Masker


class Editor:
    """Corrects one video's result in an output folder.

    Each edit rewrites the masks, tracks, overlay, tables and report, or else changes nothing. It
    returns a sentence on what it did. Frames are numbers in the source, and points and boxes are
    in the masks' pixels. Ids stay compact, so those above one that goes move down.

    Args:
        folder: The `out` of a finished run.
        video: Its name there.
        source: The video, or a folder that has it, if it has moved or the folder is from an earlier
            release; or the array that was segmented.
        config: Whose networks turn clicks into masks: "default", "quality", or one made from them.
        progress: Whether to show progress on standard error; or a function that takes a stage's
            name and the share of it that is done, and may raise to abandon the edit.

    Raises:
        UsageError: The call, or later an edit, is wrong. Nothing has changed.
    """

    def __init__(
        self,
        folder: str | os.PathLike[str],
        video: str,
        *,
        source: sources.Override | npt.ArrayLike | None = None,
        config: str | os.PathLike[str] | ConfigDict = "default",
        progress: bool | Callable[[str, float], None] = True,
    ) -> None:
        self._folder, self._name = FinishedFolder(Path(folder).absolute()), video
        stored.check_listed(Path(folder), video, self._folder.record()["videos"])
        if source is not None and not isinstance(source, str | os.PathLike | Video):
            source = ArrayVideo(source, video)
        self._override, self._config, self._progress = source, config, progress
        self._history = History(self._folder.root, video)
        self._snapshot_of = functools.lru_cache(1)(lambda version: self._read())

    @property
    def version(self) -> int:
        """A number that changes with the tracks file."""
        return checksum(self._folder.root / stored.tracks_path(self._name))

    @property
    def result(self) -> VideoResult:
        """The result, with its source if that can be found. After an edit, ask for it again."""
        snapshot, video = self.snapshot, None
        with contextlib.suppress(UsageError):
            video = snapshot.source
        return result_from(snapshot.video, video)

    @property
    def snapshot(self) -> Snapshot:
        """The stored result, read again whenever its version has changed."""
        return self._snapshot_of(self.version)

    @property
    def edits(self) -> list[str]:
        """What each edit that can be undone did, the earliest first."""
        return [step.description for step in self._history.steps()]

    def delete(self, id: int) -> str:
        """Makes an object background."""
        with self._locked() as now:
            return self._make(now, changes.delete(now.video, now.object(id)))

    def rename(self, id: int, name: str) -> str:
        """Gives an object a class, and a score of 1."""
        with self._locked() as now:
            return self._make(now, changes.rename(now.video, now.object(id), class_name(name)))

    def merge(self, id: int, into: int) -> str:
        """Makes an object part of another, which keeps its class."""
        with self._locked() as now:
            return self._make(now, changes.merge(now.video, now.object(id), now.object(into)))

    def split(self, id: int, frame: int) -> str:
        """Makes an object a new one, with the last id, from a frame on."""
        with self._locked() as now:
            return self._make(now, changes.split(now.video, now.object(id), now.index(frame)))

    def add(
        self,
        name: str,
        frame: int,
        points: Points = (),
        not_points: Points = (),
        box: Sequence[float] | None = None,
    ) -> str:
        """Adds the object that clicks or a box show, with the last id, through the frame's shot."""
        with self._locked() as now:
            marks = now.marks(frame, points, not_points, box)
            return self._make(now, self._addition(now, class_name(name), marks))

    def restore(self, tracklet: int) -> str:
        """Adds what selection dropped, given its index in `result.tracklets`."""
        with self._locked() as now:
            dropped = dict(enumerate(result_from(now.video, None).tracklets)).get(tracklet)
            if dropped is None or dropped.kept or dropped.frame is None or dropped.box is None:
                raise UsageError(f"{self._name} has no dropped tracklet {tracklet} with a box")
            marks = Marks(dropped.frame, (), tuple(in_pixels(dropped.box, now.video.size)))
            change = self._addition(now, dropped.class_name, marks)
            return self._make(now, change._replace(restored=tracklet))

    def refine(
        self,
        id: int,
        frame: int,
        points: Points = (),
        not_points: Points = (),
        box: Sequence[float] | None = None,
    ) -> str:
        """Corrects an object on a frame, and tracks it again from there. A box starts anew."""
        with self._locked() as now:
            item, marks = now.object(id), now.marks(frame, points, not_points, box)
            masks = self._tracked(now, marks, item)
            return self._make(now, changes.refine(now.video, item, marks.frame, masks))

    def preview(
        self,
        frame: int,
        points: Points = (),
        not_points: Points = (),
        box: Sequence[float] | None = None,
        id: int | None = None,
    ) -> np.ndarray:
        """Returns the boolean mask that `add`, or with an id `refine`, would give this frame."""
        now = self.snapshot
        item = None if id is None else now.object(id)
        return self._masker.on_frame(now, now.marks(frame, points, not_points, box), item).copy()

    def picture(self, frame: int) -> np.ndarray:
        """Returns a frame with its objects drawn on it, as uint8 RGB `[H, W, 3]`."""
        now = self.snapshot
        index, labels = now.index(frame), {o.id: changes.label(o) for o in now.video.objects}
        return draw_objects(now.image(index), now.video.mask(index), labels)

    def undo(self) -> str:
        """Takes back the last edit that stands, byte for byte. It needs no source."""
        with self._folder.locked():
            if not self.edits:
                raise UsageError(f"{self._name} has no edit to undo")
            self._folder.mark_stale(self._name)
            return f"Undone: {self._history.undo().description}"

    @functools.cached_property
    def _masker(self) -> "Masker":
        from jaxvos.editing.masking import Masker  # Other edits need not wait for its imports.

        return Masker(configs.load(self._config))

    def _read(self) -> Snapshot:
        return Snapshot(self._folder.read(self._name), self._override)

    @contextlib.contextmanager
    def _locked(self) -> Iterator[Snapshot]:
        """Yields the result, read afresh: a user may have changed any file."""
        with self._folder.locked():
            yield self._read()

    @contextlib.contextmanager
    def _stage(self, name: str, frames: int) -> Iterator[Report]:
        if callable(self._progress):
            yield functools.partial(self._progress, name)
            return
        with contextlib.closing(Bar(name, {name: frames}, "frame", self._progress)) as bar:
            yield functools.partial(bar.report, name)
            bar.report(name, 1.0)

    def _tracked(self, now: Snapshot, marks: Marks, item: TrackedObject | None) -> FrameMasks:
        mask = self._masker.on_frame(now, marks, item)
        with self._stage("track", len(now.video.stems)) as report:
            yield from self._masker.tracked(now, marks, item, mask, report)

    def _addition(self, now: Snapshot, name: str, marks: Marks) -> changes.Change:
        return changes.add(now.video, name, marks.frame, self._tracked(now, marks, None))

    def _make(self, now: Snapshot, change: changes.Change) -> str:
        """Stages a change's masks, tracks and pictures, and swaps them in."""
        root, name, overlay = self._folder.root, self._name, stored.overlay_path(self._name)
        with self._history.staging() as staged:
            draft = Draft(now.video, change, staged)
            views = thumbnails.views(name, draft.result)
            missing = {path: view for path, view in views.items() if not (root / path).exists()}
            if missing:
                thumbnails.write_thumbnails(staged, now.source, missing)
            if draft.result.objects and self._folder.wants_overlay(now.video):
                source = now.source  # If it has moved, that is said before any progress shows.
                with self._stage("overlay", len(source)) as report:
                    write_overlay(staged / overlay, source, draft.result, report)
            self._folder.mark_stale(name)
            unused = {*filter(stored.is_picture, self._folder.written(name))} - views.keys()
            self._history.commit(staged, draft.description, [overlay, *sorted(unused)])
        if self._override is not None:
            with contextlib.suppress(UsageError):
                sources.remember(root, name, now.source, now.source.fingerprint())
        return draft.description
