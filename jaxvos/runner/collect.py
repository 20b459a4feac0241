"""Turns a recipe's stream of masks into a video's result."""

import functools
import zlib
from collections.abc import Callable

import numpy as np
import scipy.ndimage

from jaxvos.io import Size, Video
from jaxvos.recipes.base import Segmentation
from jaxvos.results import Masks, TrackedObject, VideoResult


def collect(
    video: Video,
    found: Segmentation,
    *,
    write: Callable[[int, np.ndarray], None],
    read: Callable[[int], np.ndarray],
) -> VideoResult:
    """Hands each frame's mask to `write`, and notes where each object is.

    Args:
        video: The source.
        found: Its segmentation.
        write: Takes a frame's number and its mask.
        read: Gives a frame's mask back.
    """
    rows: list[list[tuple[int, ...]]] = [[] for _ in found.subjects]
    for frame, mask in zip(range(len(video)), found.masks, strict=True):
        mask = mask.astype(_dtype(found), copy=False)
        for index, place in enumerate(scipy.ndimage.find_objects(mask)):
            if place is not None:
                y, x = place
                rows[index].append((frame, x.start, y.start, x.stop, y.stop))
        write(frame, mask)
    tables = (np.array(table, int).reshape(-1, 5) for table in rows)
    objects = tuple(
        TrackedObject(i, s.class_name, float(s.score), float(s.gain), s.group, t[:, 0], t[:, 1:])
        for i, (s, t) in enumerate(zip(found.subjects, tables, strict=True), 1)
    )
    return VideoResult(objects, Masks(len(video), read), video.size, video.times)


def in_memory(video: Video, found: Segmentation) -> VideoResult:
    """Keeps the masks deflated, at a few kilobytes each."""
    packed: list[bytes] = []
    return collect(
        video,
        found,
        write=lambda _, mask: packed.append(zlib.compress(mask.tobytes(), 1)),
        read=functools.partial(_inflate, packed, _dtype(found), video.size),
    )


def _dtype(found: Segmentation) -> np.dtype:
    # 255 stands for "void" in the data sets' 8-bit masks.
    return np.min_scalar_type(len(found.subjects) + 1)


def _inflate(packed: list[bytes], dtype: np.dtype, size: Size, frame: int) -> np.ndarray:
    return np.frombuffer(bytearray(zlib.decompress(packed[frame])), dtype).reshape(size[::-1])
