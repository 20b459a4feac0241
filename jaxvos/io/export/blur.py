"""The footage with the chosen objects blurred. People use it for privacy."""

import collections
import logging
from collections.abc import Callable, Iterable, Sequence

import cv2
import numpy as np

from jaxvos.io import stored
from jaxvos.io.encoding import h264
from jaxvos.io.export.cover import Covers
from jaxvos.io.export.footage import Effect
from jaxvos.io.tracks import StoredVideo

_CELLS = 5  # All that is left of a cover is the mean colour of this many cells along its length.

_log = logging.getLogger(__name__)


def _numbers(video: StoredVideo) -> range:
    """Returns the frames from the first that was segmented to the last.

    Those that thinning has left at the source's end count too, unless the run had an `end`.
    """
    first, last = video.numbers[0], video.numbers[-1]
    with stored.reading(video.root / stored.RECORD, "run") as record:
        has_end = record.get("end") is not None
    if not has_end and video.source_frames - last <= np.diff(video.numbers).max(initial=1):
        last = video.source_frames - 1
    return range(first, last + 1)


def _prepare(video: StoredVideo, times: np.ndarray) -> Callable[[int, np.ndarray], np.ndarray]:
    covers = Covers(video, times)

    def blur(number: int, pixels: np.ndarray) -> np.ndarray:
        scale = np.divide(pixels.shape[1::-1], video.size)
        for polygon in covers.at(number):
            _blur_within(pixels, ((polygon + 0.5) * scale - 0.5).round().astype(np.int32))
        return pixels

    return blur


def _blur_within(pixels: np.ndarray, polygon: np.ndarray) -> None:
    (left, top), (right, bottom) = polygon.min(0).clip(0), polygon.max(0) + 1
    patch = pixels[top:bottom, left:right]
    size = np.array(patch.shape[1::-1])
    cells = np.ceil(_CELLS * size / size.max()).astype(int)
    means = cv2.resize(patch, cells.tolist(), interpolation=cv2.INTER_AREA)
    inside = np.zeros(patch.shape[:2], np.uint8)
    cv2.fillConvexPoly(inside, polygon - np.array([left, top], np.int32), 1)
    cv2.copyTo(cv2.resize(means, size.tolist(), interpolation=cv2.INTER_CUBIC), inside, patch)


BLUR = Effect(h264("superfast", crf=20), _numbers, _prepare)


def warn_of_limits(found: Sequence[StoredVideo], chosen: Sequence[StoredVideo]) -> None:
    """Logs what the blurred videos may still show, given the results before and after filtering."""
    for whole, video in zip(found, chosen, strict=True):
        if not video.objects:
            continue
        name, numbers = video.name, _numbers(video)
        if len(numbers) < video.source_frames:
            span = f"{numbers[0]} to {numbers[-1]} of {video.source_frames}"
            _log.warning("%s is cut to what was segmented: frames %s", name, span)
        if len(numbers) > len(video.numbers):
            share = f"{len(video.numbers)} of {len(numbers)}"
            _log.warning("%s has masks on %s frames; between them the blur is a guess", name, share)
        blurred = {item.id for item in video.objects}
        if others := _counted(item.class_name for item in whole.objects if item.id not in blurred):
            _log.warning("%s still shows what the filters left out: %s", name, others)
        classes = {item.class_name for item in video.objects}
        if dropped := _counted(t[0] for t in video.tracklets if t[0] in classes and not t[4]):
            _log.warning("%s may still show what selection dropped: %s", name, dropped)
    _log.warning(
        "watch the result before you share it: blur hides only what was found and chosen, "
        "and not voices, reflections or text"
    )


def _counted(names: Iterable[str]) -> str:
    return ", ".join(f"{name} ×{count}" for name, count in collections.Counter(names).items())
