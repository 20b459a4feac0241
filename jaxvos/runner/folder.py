"""The output folder. jaxvos overwrites and deletes only what it wrote there."""

import contextlib
import functools
import json
import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import filelock
import numpy as np

from jaxvos.errors import UsageError
from jaxvos.io import OverlayWriter, Video, read_mask, write_json, write_mask
from jaxvos.recipes.base import Segmentation
from jaxvos.results import VideoResult
from jaxvos.runner.collect import collect

FORMAT = 1
"""The version of the tracks files and of the run record."""

_RECORD = "run.json"
_OUTPUTS = (_RECORD, "masks", "overlays", "tracks")


@contextlib.contextmanager
def claim(path: str | os.PathLike[str], *, overlays: bool) -> Iterator["OutputFolder"]:
    """Makes an output folder, or takes an earlier run's, and keeps other runs out of it.

    Raises:
        UsageError: The folder cannot be written, is in use, or has outputs of another program.
    """
    if not os.fspath(path):
        raise UsageError("the output folder's name is empty")
    root = Path(path).absolute()
    foreign = [name for name in _OUTPUTS if _has_content(root / name)]
    if foreign and "jaxvos" not in _read(root / _RECORD).get("versions", ()):
        raise UsageError(
            f"{Path(path, foreign[0])} was not written by jaxvos; choose another output folder"
        )
    work = root / ".jaxvos"
    with contextlib.ExitStack() as stack:
        try:
            work.mkdir(parents=True, exist_ok=True)
            stack.enter_context(filelock.FileLock(work / "lock", timeout=0))
        except filelock.Timeout as error:
            raise UsageError(f"{path}: another run is writing to this folder") from error
        except OSError as error:
            raise UsageError(f"{path}: cannot write there: {error.strerror}") from error
        yield OutputFolder(root, work / "staged", overlays)


class OutputFolder:
    """Writes a run's files. A video's earlier result stays until the new one is whole."""

    def __init__(self, root: Path, staging: Path, overlays: bool) -> None:
        self._root, self._staging, self._overlays = root, staging, overlays

    def write_record(self, record: Mapping[str, object]) -> None:
        """Writes `run.json`."""
        write_json(self._root / _RECORD, {"format": FORMAT, **record})

    def write_video(self, video: Video, found: Segmentation) -> VideoResult:
        """Writes a video's masks, its overlay unless it is empty, and last of all its tracks."""
        shutil.rmtree(self._staging, ignore_errors=True)
        try:
            result = self._stage(video, found)
            self._publish(video, result)
        finally:
            shutil.rmtree(self._staging, ignore_errors=True)
        return result

    def _stage(self, video: Video, found: Segmentation) -> VideoResult:
        labels = {i: f"{s.class_name} {i}" for i, s in enumerate(found.subjects, 1)}
        images = video.read() if self._overlays and labels else None
        stems, times = video.stems, video.times
        with OverlayWriter(self._staging / "overlay.mp4", video.size, labels) as overlay:

            def write(frame: int, mask: np.ndarray) -> None:
                write_mask(self._staging / f"{stems[frame]}.png", mask, objects=len(labels))
                if images is not None:
                    overlay.write(next(images), mask, times[frame])

            read = functools.partial(_read_mask, self._root / "masks" / video.name, stems)
            return collect(video, found, write=write, read=read)

    def _publish(self, video: Video, result: VideoResult) -> None:
        masks = self._root / "masks" / video.name
        tracks = self._root / "tracks" / f"{video.name}.json"
        overlay = self._root / "overlays" / f"{video.name}.mp4"
        moves = {self._staging / f"{stem}.png": masks / f"{stem}.png" for stem in video.stems}
        if (self._staging / "overlay.mp4").exists():
            moves[self._staging / "overlay.mp4"] = overlay
        for folder in {path.parent for path in moves.values()}:
            folder.mkdir(parents=True, exist_ok=True)

        # Another video's masks may lie below this one's, so the old ones go one by one.
        earlier = _read(tracks).get("stems", ())
        if earlier:
            tracks.unlink()
            overlay.unlink(missing_ok=True)
        for stem in set(earlier) - set(video.stems):
            (masks / f"{Path(stem).name}.png").unlink(missing_ok=True)
        for staged, path in moves.items():
            shutil.move(staged, path)
        write_json(tracks, _tracks(result, video.stems), indent=None)


def _tracks(result: VideoResult, stems: Sequence[str]) -> dict[str, Any]:
    objects = [
        {
            "id": item.id,
            "class": item.class_name,
            "score": round(item.score, 4),
            "gain": round(item.gain, 4),
            "group": item.group,
            "frames": item.frames.tolist(),
            "boxes": item.boxes.tolist(),
        }
        for item in result.objects
    ]
    return {
        "format": FORMAT,
        "frames": len(stems),
        "size": result.size,
        "objects": objects,
        "times": result.times.round(6).tolist(),
        "stems": stems,
    }


def _has_content(path: Path) -> bool:
    return any(path.iterdir()) if path.is_dir() else path.exists()


def _read(path: Path) -> dict[str, Any]:
    """A JSON object, or an empty one if the file holds none."""
    try:
        return dict(json.loads(path.read_bytes()))
    except (OSError, ValueError, TypeError):
        return {}


def _read_mask(folder: Path, stems: Sequence[str], frame: int) -> np.ndarray:
    return read_mask(folder / f"{stems[frame]}.png")
