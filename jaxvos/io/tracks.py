"""A video's objects: finding them in its masks, and reading a stored result back."""

import array
import collections
import dataclasses
import logging
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.ndimage

from jaxvos.errors import VideoError
from jaxvos.io import stored
from jaxvos.io.clock import Clock
from jaxvos.io.masks import MAX_OBJECTS, read_mask
from jaxvos.io.video import Size, check_size

UNLISTED = "object"
"""The class of an id that the masks show and the tracks file does not list."""

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, eq=False)
class TrackedObject:
    """One object of one video.

    Attributes:
        id: Its value in the masks, from 1.
        class_name: In COCO's spelling, if COCO has the class.
        score: Confidence that it is real and has that class, from 0 to 1.
        gain: What choosing it added to the selection's objective.
        group: Objects of one kind share this across videos.
        frames: (n,), the frames whose masks show it.
        boxes: (n, 4), its mask's x0, y0, x1, y1 on each of them, on pixel edges.
        kind: A finer name than the class, such as "heron", if one is sure.
    """

    id: int
    class_name: str
    score: float
    gain: float
    group: str
    frames: np.ndarray = dataclasses.field(repr=False)
    boxes: np.ndarray = dataclasses.field(repr=False)
    kind: str | None = None


def find_boxes(masks: Iterable[np.ndarray]) -> dict[int, np.ndarray]:
    """Returns, for each id in the masks, a row of frame, x0, y0, x1, y1 for each of its frames."""
    rows: dict[int, array.array[int]] = collections.defaultdict(lambda: array.array("i"))
    for frame, mask in enumerate(masks):
        for number, place in enumerate(scipy.ndimage.find_objects(mask) if mask.any() else (), 1):
            if place is not None:
                y, x = place
                rows[number].extend((frame, x.start, y.start, x.stop, y.stop))
    return {number: np.array(rows[number], int).reshape(-1, 5) for number in sorted(rows)}


@dataclasses.dataclass(frozen=True, eq=False)
class StoredVideo:
    """One video of an output folder. Most fields are those of its tracks file.

    Attributes:
        root: The output folder.
        objects: Those that the masks show now, by rising id.
        tracklets: Each one's class, first and last frame, gain, and whether it was kept.
        edited: Whether a mask that is missing stands for a frame without objects.
    """

    root: Path
    name: str
    size: Size
    stored_sizes: list[Size]
    times: np.ndarray
    stems: list[str]
    images: list[str] | None
    numbers: list[int]
    source_frames: int
    tracklets: list[tuple[str, int, int, float, bool]]
    damage: str | None
    edited: bool
    clock: Clock | None = None
    objects: tuple[TrackedObject, ...] = ()

    def mask(self, frame: int) -> np.ndarray:
        """Returns a frame's map of ids, or raises `VideoError`."""
        path = self.root / stored.mask_path(self.name, self.stems[frame])
        if self.edited and not path.exists():
            return np.zeros(self.size[::-1], np.uint8)
        mask = read_mask(path)
        if mask.shape[::-1] != self.size:
            raise VideoError(f"{path}: its size is not the video's {self.size[0]}×{self.size[1]}")
        if not 0 <= mask.min() <= mask.max() <= MAX_OBJECTS:
            raise VideoError(f"{path}: it has a colour that stands for no id")
        return mask


def read_video(root: Path, name: str, *, edited: bool) -> StoredVideo:
    """Returns a stored result. Its masks say which objects are where, and its tracks what they are.

    Raises:
        UsageError: The tracks file is unreadable.
        VideoError: A mask is unreadable or does not fit its video.
    """
    path = root / stored.tracks_path(name)
    with stored.reading(path, "tracks") as tracks:
        video = _parse(tracks, root, name, edited)
        listed = {
            int(o["id"]): (str(o["class"]), _real(o["score"]), _real(o["gain"]), str(o["group"]))
            for o in tracks["objects"]
        }
        kinds = {int(o["id"]): str(o["kind"]) for o in tracks["objects"] if o.get("kind")}
    for size in {video.size, *video.stored_sizes}:
        check_size(path, size)
    boxes = find_boxes(map(video.mask, range(len(video.stems))))
    if unlisted := boxes.keys() - listed.keys():
        _log.warning("%s lacks the masks' id %d, so it is an %r", path, min(unlisted), UNLISTED)
    objects = (
        TrackedObject(
            i, *listed.get(i, (UNLISTED, 1.0, 0.0, UNLISTED)), rows[:, 0], rows[:, 1:], kinds.get(i)
        )
        for i, rows in boxes.items()
    )
    return dataclasses.replace(video, objects=tuple(objects))


def _parse(tracks: dict[str, Any], root: Path, name: str, edited: bool) -> StoredVideo:
    stems, numbers = [*map(str, tracks["stems"])], [*map(int, tracks["numbers"])]
    times = np.array([*map(_real, tracks["times"])])
    images = tracks["images"] and [*map(str, tracks["images"])]
    sizes = [*map(_size, tracks.get("stored_sizes", [tracks["size"]] * len(stems)))]
    if not 0 < len(stems) == len(times) == len(numbers) == len(sizes) == len(images or stems):
        raise ValueError(
            "times, stems, images, numbers and sizes must have one entry for each frame"
        )
    if any(Path(stem).name != stem or "\0" in stem for stem in stems):
        raise ValueError("a stem is not a file's name")
    frames = range(len(stems))
    return StoredVideo(
        root,
        name,
        _size(tracks["size"]),
        sizes,
        times,
        stems,
        images,
        numbers,
        int(tracks["source_frames"]),
        [
            (str(t["class"]), frames[t["first"]], frames[t["last"]], _real(t["gain"]), t["kept"])
            for t in tracks["tracklets"]
        ],
        str(tracks["damage"]) if "damage" in tracks else None,
        edited,
        tuple(tracks["clock"][t] for t in frames) if "clock" in tracks else None,
    )


def _size(given: list[int]) -> Size:
    width, height = map(int, given)
    if min(width, height) < 1:
        raise ValueError("a size must be positive")
    return width, height


def _real(given: float) -> float:
    if not math.isfinite(given):
        raise ValueError(f"{given} is not a finite number")
    return float(given)
