"""Where each result's video is. Paths tell of their owner, so they lie in the hidden folder."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
from PIL import Image

from jaxvos.errors import UsageError, VideoError
from jaxvos.io import stored
from jaxvos.io.atomic import atomic_path, write_json
from jaxvos.io.discovery import find_videos
from jaxvos.io.excerpt import Excerpt, Sampling
from jaxvos.io.names import is_folder
from jaxvos.io.video import Video
from jaxvos.io.video_file import FileVideo
from jaxvos.io.video_folder import FolderVideo

Override = str | os.PathLike[str] | Video
"""A video's file or folder of frames, a folder to look for it in, or the video itself."""


class Segmented(Excerpt):
    """The frames that a stored result is of, with its name and times. `source` has all frames."""

    def __init__(
        self, source: Video, name: str, numbers: Sequence[int], times: Sequence[float]
    ) -> None:
        super().__init__(source, Sampling())
        self.name, self.numbers, self._times = name, np.array(numbers), np.array(times)

    @property
    def times(self) -> np.ndarray:
        """Each frame's time, as in the tracks file."""
        return self._times.copy()


class _Origin(NamedTuple):
    """What a folder remembers. An array has no paths, and an earlier release left nothing."""

    paths: Sequence[Path] = ()
    fingerprint: str | None = None
    frame_rate: float | None = None


def remember(root: Path, name: str, video: Video, fingerprint: str) -> None:
    """Notes where a result's video is: outright, and from the folder, in case both move."""
    while isinstance(video, Excerpt):
        video = video.source
    paths = []
    if isinstance(video, FileVideo | FolderVideo):
        paths.append(str(video.path))
        with contextlib.suppress(ValueError):  # Windows has no way from one drive to another.
            paths.append(
                os.path.relpath(video.path.parent.resolve() / video.path.name, root.resolve())
            )
    origin = {"paths": paths, "fingerprint": fingerprint, "frame_rate": video.frame_rate}
    write_json(_origin_path(root, name), {"format": stored.FORMAT, "name": name, **origin})


def keep_copy(root: Path, name: str, frames: np.ndarray) -> None:
    """Saves the array that a result is of as JPEG files in the hidden folder, as its source."""
    folder = _origin_path(root, name).with_suffix("")
    for number, frame in enumerate(frames):
        with atomic_path(folder / f"{number:05d}.jpg") as temporary:
            Image.fromarray(frame).save(temporary, "JPEG", quality=95)
    remember(root, name, video := FolderVideo(folder), video.fingerprint())


def open_source(root: Path, name: str, override: Override | None = None) -> Segmented:
    """Returns the frames that were segmented, a frame for each mask. It changes no file.

    The video must have the content that it had, which takes one reading of it to check. Up to
    0.2.0 no hash was kept, and then size, length and the images' names must do.

    Args:
        root: The output folder.
        name: The video's name there.
        override: Is tried before the place that the folder remembers.

    Raises:
        UsageError: The video has moved or changed, or the folder does not say where it is.
    """
    with stored.reading(root / stored.tracks_path(name), "tracks") as tracks:
        shape, images = (*tracks["size"], tracks["source_frames"]), tracks["images"]
        numbers = [range(shape[-1])[number] for number in tracks["numbers"]]
        times = [*map(float, tracks["times"])]
    origin = _read_origin(root, name)
    misfit: object = None
    for video in _candidates(name, origin, override):
        frames = Segmented(video, name, numbers, times)
        with contextlib.suppress(VideoError):
            if (*video.size, len(video)) == shape and (
                video.fingerprint() == origin.fingerprint
                if origin.fingerprint
                else [*(frames.image_names or ())] == (images or [])
            ):
                return frames
        misfit = misfit or getattr(video, "path", "the array")
    if misfit:
        cause = f"{misfit} has changed, or is not the video that was segmented"
    elif override is not None:
        cause = f"its video is not in {override}"
    elif origin.paths:
        cause = f"its video is no longer at {origin.paths[0]}"
    elif origin.fingerprint:
        raise UsageError(f"{name} was segmented from an array; in Python, pass that as `source`")
    else:
        cause = "this folder does not say where its video is, as those of earlier releases do not"
    raise UsageError(f"{name}: {cause}; give the video, or a folder that has it, with --source")


def _origin_path(root: Path, name: str) -> Path:
    return root / stored.HIDDEN / "sources" / f"{stored.key(name)}.json"


def _read_origin(root: Path, name: str) -> _Origin:
    with (
        contextlib.suppress(UsageError),
        stored.reading(_origin_path(root, name), "source") as data,
    ):
        paths, rate = [root / path for path in data["paths"]], data["frame_rate"]
        return _Origin(paths, str(data["fingerprint"]), rate and float(rate))
    return _Origin()


def _candidates(name: str, origin: _Origin, override: Override | None) -> Iterator[Video]:
    """Yields the videos that may be the source, the likeliest and the cheapest to find first."""

    def at(*paths: Path) -> Iterator[Video]:
        for path in filter(os.path.exists, paths):
            yield (FolderVideo if is_folder(path) else FileVideo)(
                path, frame_rate=origin.frame_rate
            )

    if isinstance(override, Video):
        yield override
    elif override is not None:
        parts, wanted = origin.paths[0].parts if origin.paths else (), PurePosixPath(name)
        yield from at(*(Path(override, *parts[i:]) for i in range(1, len(parts))))
        found = find_videos([override], frame_rate=origin.frame_rate)
        yield from (video for video in found if video.name == name or len(found) == 1)
        if origin.fingerprint:  # Without one, a namesake in another folder could pass for it.
            yield from (video for video in found if PurePosixPath(video.name).name == wanted.name)
    yield from at(*origin.paths)
