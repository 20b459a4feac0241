"""A finished run as a data set, as labels for other tools, or as footage."""

import os
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from jaxvos.errors import UsageError
from jaxvos.io.export.blur import BLUR, warn_of_limits
from jaxvos.io.export.coco import write_coco, write_coco_with_images, write_ytvis
from jaxvos.io.export.cutout import CUTOUT
from jaxvos.io.export.cvat import write_cvat
from jaxvos.io.export.footage import write_footage
from jaxvos.io.export.mot import write_mot
from jaxvos.io.export.run import read_run
from jaxvos.io.export.selection import select, thinned
from jaxvos.io.export.yolo import write_yolo
from jaxvos.io.sources import Override, open_source
from jaxvos.io.tracks import StoredVideo
from jaxvos.io.video import Video

__all__ = ["export"]

_LABELS = {"coco": write_coco, "ytvis": write_ytvis, "cvat": write_cvat, "mot": write_mot}
_EFFECTS = {"cutout": CUTOUT, "blur": BLUR}
_FORMATS = (*_LABELS, "yolo", *_EFFECTS)


def export(
    folder: str | os.PathLike[str],
    format: str,
    to: str | os.PathLike[str],
    *,
    classes: str | Iterable[str] | None = None,
    objects: Mapping[str, Collection[int]] | Collection[int] | None = None,
    min_score: float = 0.0,
    stride: int = 1,
    images: bool = False,
    sound: bool = True,
    source: Override | None = None,
) -> int:
    """Writes an output folder's objects, from its masks as they are now.

    Args:
        folder: The `out` of a finished run.
        format: "coco", "ytvis", "cvat", "mot", "yolo", "cutout" or "blur".
        to: A folder, or a JSON file for "ytvis" and for "coco" without images. Only an unchanged
            export is replaced.
        classes: Takes only objects of these classes or kinds.
        objects: Takes only these videos, and in each these ids. A lone video needs no name.
        min_score: Takes only objects that score at least this.
        stride: Takes every so many of the segmented frames, for "coco" and "yolo".
        images: Whether "coco" gets its images, and "cutout" and "blur" are PNGs and not videos.
        sound: Whether the videos of "cutout" and "blur" have their sources' sound.
        source: The video, or a folder with the videos, if they are not where they were.

    Returns:
        The number of videos.

    Raises:
        UsageError: The call is wrong, the run is unfinished, a source has moved or changed, or a
            file is in the way.
        VideoError: A mask is missing or does not fit its video.
    """
    _check(format, min_score, stride, images)
    if objects is not None and not objects:
        raise UsageError("no object is named")
    target = Path(to)
    found = read_run(Path(folder), objects if isinstance(objects, Mapping) else None)
    if objects is not None and not isinstance(objects, Mapping):
        if len(found) > 1:
            raise UsageError(
                f"the run has {len(found)} videos, so an object needs its video's name"
            )
        objects = {found[0].name: objects}
    videos = [thinned(video, stride) for video in select(found, classes, objects, min_score)]

    def opened(video: StoredVideo) -> Video:
        return open_source(video.root, video.name, source).source

    if format in _EFFECTS:
        count = write_footage(videos, target, opened, _EFFECTS[format], images=images, sound=sound)
        if format == "blur":
            warn_of_limits(found, videos)
        return count
    if format == "yolo":
        write_yolo(videos, target, opened)
    elif images:
        write_coco_with_images(videos, target, opened)
    else:
        _LABELS[format](videos, target)
    return len(videos)


def _check(format: str, min_score: float, stride: int, images: bool) -> None:
    if format not in _FORMATS:
        raise UsageError(f"unknown format {format!r}; choose from {', '.join(_FORMATS)}")
    if not 0 <= min_score <= 1:
        raise UsageError(f"min_score must be from 0 to 1, not {min_score}")
    if not isinstance(stride, int) or not 1 <= stride < 2**31:
        raise UsageError(f"stride must be a number of frames from 1, not {stride}")
    if stride > 1 and format not in ("coco", "yolo"):
        raise UsageError(f"coco and yolo take a stride, and {format} does not")
    if images and format in ("ytvis", "cvat", "mot"):
        raise UsageError(f"{format} holds no images; coco, yolo, cutout and blur can")
