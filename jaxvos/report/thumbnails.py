"""A small picture of each object, and of each tracklet that selection dropped.

A file is named for its frame and box. So it stays right when ids and classes change.
"""

import collections
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from PIL import Image

from jaxvos.io import Video, atomic_path, stored
from jaxvos.io.tracks import TrackedObject, in_pixels
from jaxvos.io.video import resized
from jaxvos.recipes.base import Candidate
from jaxvos.results import VideoResult
from jaxvos.vision import windows

_LISTED = 100  # Of a video's dropped tracklets. Its tracks file has all.
_SIDE, _MARGIN, _SMALLEST_WINDOW = 144, 0.15, 0.1


class View(NamedTuple):
    """A frame's index, and a box on it in the masks' pixels."""

    frame: int
    box: list[int]

    def path(self, name: str, result: VideoResult) -> str:
        """Returns the path of its thumbnail, below the output folder."""
        parts = result.numbers[self.frame], *self.box
        return stored.thumbnail_path(name, "-".join(map(str, parts)))


def object_view(item: TrackedObject) -> View | None:
    """Returns where an object is largest, if any frame shows it."""
    if not len(item.frames):
        return None
    row = (item.boxes[:, 2:] - item.boxes[:, :2]).prod(1).argmax()
    return View(int(item.frames[row]), item.boxes[row].tolist())


def tracklet_view(tracklet: Candidate, size: tuple[int, int]) -> View:
    """Returns the view that the recipe gave, or else all of the tracklet's middle frame."""
    if tracklet.frame is None or tracklet.box is None:
        return View((tracklet.first + tracklet.last) // 2, [0, 0, *size])
    return View(tracklet.frame, in_pixels(tracklet.box, size))


def dropped(result: VideoResult) -> dict[int, Candidate]:
    """Returns the dropped tracklets that the report lists, by index, the greatest gain first."""
    left_out = [(i, tracklet) for i, tracklet in enumerate(result.tracklets) if not tracklet.kept]
    return dict(sorted(left_out, key=lambda pair: -round(pair[1].gain, 4))[:_LISTED])


def views(name: str, result: VideoResult) -> dict[str, View]:
    """Returns what each of a result's thumbnails shows, by its path."""
    shown = [*filter(None, map(object_view, result.objects))]
    shown += [tracklet_view(tracklet, result.size) for tracklet in dropped(result).values()]
    return {view.path(name, result): view for view in shown}


def write_thumbnails(root: Path, video: Video, wanted: Mapping[str, View]) -> None:
    """Writes each view, with its box drawn, to its path below `root`. It reads the video once."""
    by_frame = collections.defaultdict(list)
    for path, view in wanted.items():
        by_frame[view.frame].append(path)
    frames = sorted(by_frame)
    for frame, image in zip(frames, video.read_roughly(frames, video.size), strict=True):
        for path in by_frame[frame]:
            with atomic_path(root / path) as temporary:
                Image.fromarray(_thumbnail(image, np.array(wanted[path].box))).save(
                    temporary, "JPEG"
                )


def _thumbnail(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    window = windows.window_around(
        box[None], image.shape[1::-1], margin=_MARGIN, smallest=_SMALLEST_WINDOW
    )
    (left, top), (right, bottom) = window[:2], window[2:]
    scale = _SIDE / max(right - left, bottom - top)
    width, height = (max(round(side * scale), 1) for side in (right - left, bottom - top))
    picture = resized(image[top:bottom, left:right], (width, height))
    x0, y0, x1, y1 = np.round((box - np.tile(window[:2], 2)) * scale).astype(int).tolist()
    return cv2.rectangle(picture, (x0, y0), (x1 - 1, y1 - 1), (255, 255, 255))
