"""Reads a finished run back, a frame or an object at a time."""

import collections
import dataclasses
import logging
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.ndimage

from jaxvos.errors import UsageError, VideoError
from jaxvos.io import stored
from jaxvos.io.masks import read_mask

_log = logging.getLogger(__name__)


class Label(NamedTuple):
    """What an object is."""

    id: int
    class_name: str
    score: float


class Shape(NamedTuple):
    """An object on one frame: its mask within its box, whose corner is at `left` and `top`."""

    mask: np.ndarray
    left: int
    top: int


@dataclasses.dataclass(frozen=True)
class StoredVideo:
    """One video of an output folder. The fields are those of its tracks file."""

    root: Path
    name: str
    size: tuple[int, int]
    labels: dict[int, Label]
    stems: list[str]
    images: list[str] | None
    numbers: list[int]
    source_frames: int

    def shapes(self, frame: int) -> Iterator[tuple[Label, Shape]]:
        """The objects that a frame's mask shows."""
        path = self.root / stored.mask_path(self.name, self.stems[frame])
        mask = read_mask(path)
        if mask.shape[::-1] != self.size:
            raise VideoError(f"{path}: its size is not the video's {self.size[0]}×{self.size[1]}")
        if mask.max() > max(self.labels, default=0):
            raise VideoError(f"{path}: id {mask.max()} is not in the video's tracks file")
        for number, box in enumerate(scipy.ndimage.find_objects(mask), 1):
            if box is not None and number in self.labels:
                yield self.labels[number], Shape(mask[box] == number, box[1].start, box[0].start)

    def by_object(self, encode: Callable[[Shape], str]) -> Iterator[tuple[Label, dict[int, str]]]:
        """Each object that has a mask, with its encoded shapes by frame.

        Each mask is read once, and the shapes wait on disk, so only one object's are in memory.
        """
        places = collections.defaultdict(list)
        with tempfile.TemporaryFile() as spool:
            for frame in range(len(self.stems)):
                for label, shape in self.shapes(frame):
                    places[label].append((frame, spool.tell()))
                    spool.write(encode(shape).encode() + b"\n")
            for label in sorted(places):
                texts = {}
                for frame, offset in places[label]:
                    spool.seek(offset)
                    texts[frame] = spool.readline().decode().rstrip("\n")
                yield label, texts


def read_run(root: Path) -> list[StoredVideo]:
    """The finished videos of an output folder, by name."""
    if not (root / stored.RECORD).is_file():
        raise UsageError(f"{root} is not an output folder of `segment`: it has no {stored.RECORD}")
    with stored.reading(root / stored.RECORD, "run") as record:
        if not record["finished"]:
            raise UsageError(f"{root}: the run has not finished; run its command again first")
        names, failures = sorted(record["videos"]), len(record["failures"])
    if not names:
        raise UsageError(f"{root}: every video of the run failed, so there is nothing to export")
    if failures:
        _log.warning("%s: the videos that failed (%d) are left out", root, failures)
    return [_read_video(root, name) for name in names]


def _read_video(root: Path, name: str) -> StoredVideo:
    with stored.reading(root / stored.tracks_path(name), "tracks") as tracks:
        labels = [
            Label(int(o["id"]), str(o["class"]), float(o["score"])) for o in tracks["objects"]
        ]
        width, height = map(int, tracks["size"])
        return StoredVideo(
            root,
            name,
            (width, height),
            {label.id: label for label in labels},
            tracks["stems"],
            tracks["images"],
            [int(number) for number in tracks["numbers"]],
            int(tracks["source_frames"]),
        )
