"""Writes the files that a change alters, in a folder from which they are swapped in."""

import collections
import dataclasses
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from jaxvos.editing.changes import Change, label
from jaxvos.io import read_mask, stored, write_json, write_mask
from jaxvos.io.masks import MAX_INDEXED_OBJECTS
from jaxvos.io.runs import Runs
from jaxvos.io.tracks import StoredVideo, TrackedObject, entries, located
from jaxvos.results import Masks, VideoResult
from jaxvos.runner.collect import result_from

_TOLD = 3  # The most objects that a description names as having a new id.


class Draft:
    """A result with a change made. Masks that stay as they are, are neither read nor written.

    Attributes:
        result: Whose masks are readable while `folder` is in place.
        description: The change's, and what it means for the other objects.
    """

    def __init__(self, video: StoredVideo, change: Change, folder: Path) -> None:
        self._video, self._folder = video, folder
        self._is_written = np.zeros(len(video.stems), bool)
        self._most = max((item.id for item in (*video.objects, *change.objects)), default=0)
        changed = self._paint(change)
        shown = [item for item in changed if len(item.frames)]
        self._renumber(shown)
        objects = tuple(dataclasses.replace(item, id=i) for i, item in enumerate(shown, 1))

        result = result_from(video, None)
        tracklets = tuple(
            tracklet._replace(kept=True, reason="") if index == change.restored else tracklet
            for index, tracklet in enumerate(result.tracklets)
        )
        masks = Masks(len(video.stems), self._mask)
        self.result = dataclasses.replace(result, objects=objects, masks=masks, tracklets=tracklets)
        self._write_tracks(self.result)
        self.description = " ".join([change.description, *_side_effects(changed, shown)])

    def _path(self, frame: int) -> Path:
        return self._folder / stored.mask_path(self._video.name, self._video.stems[frame])

    def _mask(self, frame: int) -> np.ndarray:
        return read_mask(self._path(frame)) if self._is_written[frame] else self._video.mask(frame)

    def _write(self, frame: int, mask: Runs, objects: int) -> None:
        write_mask(self._path(frame), mask, objects=objects)
        self._is_written[frame] = True

    def _paint(self, change: Change) -> list[TrackedObject]:
        """Writes the change's masks, and returns its objects with their new frames and boxes."""
        rows = collections.defaultdict(list)
        for frame, mask in change.masks:
            self._write(frame, mask, self._most)
            for number, box in mask.boxes().items():
                rows[number].append([frame, *box])
        objects = []
        for item in change.objects:
            untouched = np.column_stack([item.frames, item.boxes])[~self._is_written[item.frames]]
            table = np.vstack([untouched, np.array(rows[item.id], int).reshape(-1, 5)])
            item = located(item, table[table[:, 0].argsort()])
            prompted = tuple(np.intersect1d(item.frames, np.array(item.prompted, int)).tolist())
            objects.append(dataclasses.replace(item, prompted=prompted))
        return objects

    def _renumber(self, objects: list[TrackedObject]) -> None:
        """Gives the objects the ids from 1 in the masks, which all keep one format."""
        ids = np.zeros(self._most + 1, np.uint16)
        ids[[item.id for item in objects]] = np.arange(1, len(objects) + 1)
        frames: Iterable[int] = {f for o in objects if ids[o.id] != o.id for f in o.frames.tolist()}
        earlier = max((item.id for item in self._video.objects), default=0)
        if len({count > MAX_INDEXED_OBJECTS for count in (earlier, self._most, len(objects))}) > 1:
            frames = range(len(self._is_written))
        for frame in frames:
            runs = Runs.of(self._mask(frame))
            self._write(frame, runs._replace(ids=ids[runs.ids]), len(objects))

    def _write_tracks(self, result: VideoResult) -> None:
        path = stored.tracks_path(self._video.name)
        with stored.reading(self._video.root / path, "tracks") as tracks:
            tracks |= entries(result.objects, result.tracklets, result.size)
        write_json(self._folder / path, tracks, indent=None)


def _side_effects(changed: list[TrackedObject], shown: list[TrackedObject]) -> list[str]:
    """Returns sentences on the objects that are gone, and on those that have a new id."""
    lines = [f"Nothing is left of {label(item)}." for item in changed if not len(item.frames)]
    moved = [f"{label(item)} is now {i}" for i, item in enumerate(shown, 1) if item.id != i]
    if len(moved) > _TOLD:
        moved[_TOLD:] = [f"and {len(moved) - _TOLD} more"]
    return lines + [f"Ids have moved down: {', '.join(moved)}."] * bool(moved)
