"""A finished run in the formats of labelling tools and benchmarks."""

import os
from pathlib import Path

from jaxvos.errors import UsageError
from jaxvos.io.export.coco import write_coco, write_ytvis
from jaxvos.io.export.cvat import write_cvat
from jaxvos.io.export.run import read_run

__all__ = ["export"]

_WRITERS = {"coco": write_coco, "ytvis": write_ytvis, "cvat": write_cvat}


def export(folder: str | os.PathLike[str], format: str, to: str | os.PathLike[str]) -> int:
    """Writes an output folder's objects, from its masks as they are now.

    Args:
        folder: The `out` of a finished run.
        format: "coco" or "ytvis" for one JSON file, or "cvat" for an XML file for each video.
        to: The file, or for "cvat" the folder. Only an unchanged export is replaced.

    Returns:
        The number of videos.

    Raises:
        UsageError: The call is wrong, the run is unfinished, or a file is in the way.
        VideoError: A mask is missing or does not fit its video.
    """
    if format not in _WRITERS:
        raise UsageError(f"unknown format {format!r}; choose from {', '.join(_WRITERS)}")
    videos = read_run(Path(folder))
    _WRITERS[format](videos, Path(to))
    return len(videos)
