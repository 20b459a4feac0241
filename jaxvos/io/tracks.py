"""A video's objects: finding them in its masks, and reading a stored result back."""

import array
import collections
import dataclasses
import logging
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jaxvos.errors import VideoError
from jaxvos.io import stored
from jaxvos.io.clock import Clock
from jaxvos.io.masks import MAX_OBJECTS, read_mask
from jaxvos.io.runs import Runs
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
        prompted: The frames on which the user has clicked it or drawn its box.
    """

    id: int
    class_name: str
    score: float
    gain: float
    group: str
    frames: np.ndarray = dataclasses.field(repr=False)
    boxes: np.ndarray = dataclasses.field(repr=False)
    kind: str | None = None
    prompted: tuple[int, ...] = dataclasses.field(default=(), repr=False)


StoredTracklet = tuple[str, int, int, float, bool, str, int | None, tuple[float, ...] | None]
"""The fields of a recipe's `Candidate`."""


def in_pixels(box: Sequence[float], size: Size) -> list[int]:
    """Returns a box, given in shares of the frame, on the edges of at least one pixel.

    >>> in_pixels((0.26, 0.5, 0.26, 1.2), (10, 20))
    [3, 10, 4, 20]
    """
    low, high = np.round(np.reshape(box, (2, 2)) * size).astype(int)
    low = np.clip(low, 0, np.subtract(size, 1))
    return [*low.tolist(), *np.clip(high, low + 1, size).tolist()]


def entries(
    objects: Iterable[TrackedObject], tracklets: Iterable[StoredTracklet], size: Size
) -> dict[str, list[dict[str, Any]]]:
    """Returns a tracks file's `objects` and `tracklets`."""
    return {
        "objects": [
            {
                "id": item.id,
                "class": item.class_name,
                "kind": item.kind,
                "score": round(item.score, 4),
                "gain": round(item.gain, 4),
                "group": item.group,
                "frames": item.frames.tolist(),
                "boxes": item.boxes.tolist(),
                **({"prompted": item.prompted} if item.prompted else {}),
            }
            for item in objects
        ],
        "tracklets": [
            {"class": name, "first": first, "last": last, "gain": round(gain, 4), "kept": kept}
            | ({"reason": reason} if reason else {})
            | ({"frame": frame, "box": in_pixels(box, size)} if box else {})
            for name, first, last, gain, kept, reason, frame, box in tracklets
        ],
    }


def find_boxes(masks: Iterable[np.ndarray]) -> dict[int, np.ndarray]:
    """Returns, for each id in the masks, a row of frame, x0, y0, x1, y1 for each of its frames."""
    rows: dict[int, array.array[int]] = collections.defaultdict(lambda: array.array("i"))
    for frame, mask in enumerate(masks):
        for number, box in Runs.of(mask).boxes().items():
            rows[number].extend((frame, *box))
    return {number: np.array(rows[number], int).reshape(-1, 5) for number in sorted(rows)}


@dataclasses.dataclass(frozen=True, eq=False)
class StoredVideo:
    """One video of an output folder. Most fields are those of its tracks file.

    Attributes:
        root: The output folder.
        objects: Those that the masks show now, by rising id.
        tracklets: Those that selection kept and dropped.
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
    tracklets: list[StoredTracklet]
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
        if mask.dtype != np.uint8 and not 0 <= mask.min() <= mask.max() <= MAX_OBJECTS:
            raise VideoError(f"{path}: it has a colour that stands for no id")
        return mask


def read_video(root: Path, name: str, *, edited: bool) -> StoredVideo:
    """Returns a stored result. Its masks say which objects are where, and its tracks what they are.

    Raises:
        UsageError: The tracks file is unreadable.
        VideoError: A mask is unreadable or does not fit its video.
    """
    video = read_tracks(root, name, edited=edited, boxes=False)
    listed = {item.id: item for item in video.objects}
    boxes = find_boxes(map(video.mask, range(len(video.stems))))
    if unlisted := boxes.keys() - listed.keys():
        path = root / stored.tracks_path(name)
        _log.warning("%s lacks the masks' id %d, so it is an %r", path, min(unlisted), UNLISTED)
    objects = (located(listed.get(i) or new_object(i, UNLISTED), rows) for i, rows in boxes.items())
    return dataclasses.replace(video, objects=tuple(objects))


def read_tracks(root: Path, name: str, *, edited: bool, boxes: bool = True) -> StoredVideo:
    """Like `read_video`, but it opens no mask: the objects are as the tracks file lists them.

    Without `boxes`, they have no frames, and so a user's edits of those fields do no harm.
    """
    path = root / stored.tracks_path(name)
    with stored.reading(path, "tracks") as tracks:
        video = _parse(tracks, root, name, edited)
        frames = np.arange(len(video.stems))
        objects = tuple(_object(entry, frames, boxes) for entry in tracks["objects"])
    for size in {video.size, *video.stored_sizes}:
        check_size(path, size)
    return dataclasses.replace(video, objects=objects)


def new_object(number: int, class_name: str) -> TrackedObject:
    """Returns an object that the user has made, on no frame as yet."""
    nowhere = np.zeros(0, int), np.zeros((0, 4), int)
    return TrackedObject(number, class_name, 1.0, 0.0, class_name, *nowhere)


def located(item: TrackedObject, rows: np.ndarray) -> TrackedObject:
    """Returns an object whose frames and boxes are the rows that `find_boxes` gave."""
    return dataclasses.replace(item, frames=rows[:, 0], boxes=rows[:, 1:])


def _object(entry: dict[str, Any], frames: np.ndarray, boxes: bool) -> TrackedObject:
    shown, corners = (entry["frames"], entry["boxes"]) if boxes else ([], [])
    return TrackedObject(
        int(entry["id"]),
        str(entry["class"]),
        _real(entry["score"]),
        _real(entry["gain"]),
        str(entry["group"]),
        frames[np.array(shown, int)],
        np.array(corners, int).reshape(len(shown), 4),
        str(entry["kind"]) if entry.get("kind") else None,
        tuple(int(frames[frame]) for frame in entry.get("prompted", ())),
    )


def _tracklet(entry: dict[str, Any], frames: range, size: Size) -> StoredTracklet:
    frame, box = None, None
    if "box" in entry:
        frame = frames[entry["frame"]]
        box = tuple(_real(edge) / side for edge, side in zip(entry["box"], size * 2, strict=True))
    first, last, reason = frames[entry["first"]], frames[entry["last"]], entry.get("reason", "")
    gain, kept = _real(entry["gain"]), entry["kept"]
    return str(entry["class"]), first, last, gain, kept, str(reason), frame, box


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
    size, frames = _size(tracks["size"]), range(len(stems))
    return StoredVideo(
        root,
        name,
        size,
        sizes,
        times,
        stems,
        images,
        numbers,
        int(tracks["source_frames"]),
        [_tracklet(entry, frames, size) for entry in tracks["tracklets"]],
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
