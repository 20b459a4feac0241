"""Chooses the frames to learn from, and reads them in a few fixed shapes."""

import bisect
import collections
import hashlib
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from jaxvos.errors import UsageError
from jaxvos.io import FolderVideo, Size, Video
from jaxvos.io.images import read_image
from jaxvos.io.video import resized
from jaxvos.runner.frames import Frames
from jaxvos.training.labels import LabelledVideo

_ASPECTS = (9 / 16, 3 / 4, 1)


class Example(NamedTuple):
    """A frame of a video, by their indices, or its mirror image."""

    video: int
    frame: int
    mirrored: bool


class Survey(NamedTuple):
    """What one pass over the examples finds.

    Attributes:
        shapes: Each example's height and width.
        pixels: (examples, classes): how many pixels each class has.
        sha256: Of every image and its labels.
    """

    shapes: list[tuple[int, int]]
    pixels: np.ndarray
    sha256: str


def choose(videos: Sequence[LabelledVideo], limit: int) -> list[Example]:
    """Returns up to `limit` examples, spread evenly over the videos, but at least one of each.

    Every other one is mirrored, so a frame is used twice only when there are too few.
    """
    supply = np.array([2 * len(video.masks) for video in videos])
    shares = range(2, supply.max() + 1)
    share = 1 + bisect.bisect_right(shares, limit, key=lambda n: np.minimum(supply, n).sum())
    examples = []
    for index, video in enumerate(videos):
        frames, count = list(video.masks), min(share, supply[index])
        for i in range(count):
            frame = frames[(2 * i + 1) * len(frames) // (2 * count)]
            examples.append(Example(index, frame, i % 2 == 1))
    return examples


def read(
    videos: Sequence[LabelledVideo], examples: Sequence[Example], side: int
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yields the uint8 image and labels of the examples that `choose` gave, in their order."""
    mirrors: dict[int, dict[int, list[bool]]] = collections.defaultdict(dict)
    for example in examples:
        mirrors[example.video].setdefault(example.frame, []).append(example.mirrored)
    for index, frames in mirrors.items():
        source = videos[index]
        for frame, image in zip(frames, _images(source.video, list(frames)), strict=True):
            labels = source.read_labels(frame)
            if labels.shape != image.shape[:2]:
                raise UsageError(
                    f"{source.masks[frame]} is {labels.shape[1]}×{labels.shape[0]}, "
                    f"but its frame is {image.shape[1]}×{image.shape[0]}"
                )
            size = _nearest_size(labels.shape[0], labels.shape[1], side)
            image = resized(image, size)
            labels = cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
            for mirrored in frames[frame]:
                yield (cv2.flip(image, 1), cv2.flip(labels, 1)) if mirrored else (image, labels)


def survey(pairs: Iterable[tuple[np.ndarray, np.ndarray]], classes: int) -> Survey:
    """Returns the shapes, class counts and hash of what `read` yields."""
    shapes, pixels, digest = [], [], hashlib.sha256()
    for image, labels in pairs:
        shapes.append((labels.shape[0], labels.shape[1]))
        pixels.append(np.bincount(labels.ravel(), minlength=classes)[:classes])
        digest.update(image.tobytes() + labels.tobytes())
    return Survey(shapes, np.array(pixels), digest.hexdigest())


def _images(video: Video, frames: list[int]) -> Iterator[np.ndarray]:
    if isinstance(video, FolderVideo):  # It may hold photographs, which differ in size.
        return (read_image(video.files[frame]) for frame in frames)
    return Frames(video).frames(frames, video.size)


def _nearest_size(height: int, width: int, side: int) -> Size:
    aspect = min(height, width) / max(height, width)
    short = round(side * min(_ASPECTS, key=lambda a: abs(math.log(a / aspect))))
    return (side, short) if width >= height else (short, side)
