"""Finding and naming the videos of a collection."""

import collections
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from jaxvos.errors import UsageError
from jaxvos.io import stored
from jaxvos.io.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, files_with, folded, walk
from jaxvos.io.video import Video
from jaxvos.io.video_file import FileVideo
from jaxvos.io.video_folder import FolderVideo


class _Found(NamedTuple):
    """A video, its name so far, and the folder that the name is relative to."""

    path: Path
    name: str
    base: Path


class Found(NamedTuple):
    """The outcome of a search.

    Attributes:
        videos: Each video once, in the order of the inputs. Files precede the folders beside them.
        passed_over: How many files were not taken, by lower-case suffix or a short description.
        unreadable: The folders that could not be listed.
    """

    videos: list[Video]
    passed_over: dict[str, int]
    unreadable: list[str]


def find_videos(
    inputs: Iterable[str | os.PathLike[str]],
    *,
    exclude: str | os.PathLike[str] | None = None,
    frame_rate: float | None = None,
) -> list[Video]:
    """Returns the videos that `search` finds."""
    return search(inputs, exclude=exclude, frame_rate=frame_rate).videos


def search(
    inputs: Iterable[str | os.PathLike[str]],
    *,
    exclude: str | os.PathLike[str] | None = None,
    frame_rate: float | None = None,
) -> Found:
    """Finds the videos of a collection, without opening any.

    A video's name is its path below its input, or its own name if it is the input, without the
    extension. Names that clash, in any letter case, gain the folder above them if they come from
    different inputs, and their extension if they still clash.

    Args:
        inputs: Video files, folders of frames, or trees of either.
        exclude: The output folder. It is skipped, as are the output folders of earlier runs.
        frame_rate: The frames a second of folders, and of raw streams without timestamps.

    Raises:
        UsageError: An input is missing or has no videos, or two names cannot be told apart.
    """
    excluded = None if exclude is None else Path(exclude).resolve()
    unique: dict[Path, _Found] = {}
    for given in inputs:
        for video in _search(given, excluded):
            place = video.path.parent.resolve() / video.path.name
            unique[place] = min(unique.get(place, video), video, key=lambda v: -len(v.name))
    if not unique:
        raise UsageError("no input is given")
    found = _rename_clashes(list(unique.values()), _with_folder)
    found = _rename_clashes(found, _with_extension)
    for first, second, *_ in (clash for clash in _by_name(found).values() if len(clash) > 1):
        raise UsageError(
            f"{first.path} and {second.path} would share the output {first.name!r}; "
            "rename one, or give a folder that holds both"
        )
    return Found(
        [
            (FolderVideo if v.path.is_dir() else FileVideo)(v.path, v.name, frame_rate=frame_rate)
            for v in found
        ],
        {},
        [],
    )


def _search(given: str | os.PathLike[str], excluded: Path | None) -> list[_Found]:
    root = Path(given).absolute()
    try:
        if not os.fspath(given) or not root.exists():
            raise UsageError(f"{os.fspath(given) or repr('')}: no such file or folder")
        root = root.resolve() if root.name == ".." else root
        if files_with(IMAGE_SUFFIXES, [root]):
            raise UsageError(f"{given}: this is one image; give the folder of frames")
        paths = _videos_below(root, excluded) if root.is_dir() else [root]
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from error
    if not paths:
        raise UsageError(f"{given}: no video files or folders of frames in it")
    found = []
    for path in paths:
        base = root.parent if path == root else root
        below = path.relative_to(base)
        found.append(
            _Found(path, (below if path.is_dir() else below.with_suffix("")).as_posix(), base)
        )
    return found


def _videos_below(root: Path, excluded: Path | None) -> list[Path]:
    def is_output(folder: Path) -> bool:
        is_earlier_run = (folder / stored.RECORD).is_file() and (folder / "masks").is_dir()
        return is_earlier_run or folder.resolve() == excluded

    def skip(folder: Path) -> bool:
        # The input may itself be an output folder, with its videos beside the results.
        return is_output(folder) or (folder.name in stored.FOLDERS and is_output(folder.parent))

    below: dict[Path, list[Path]] = collections.defaultdict(list)
    for folder, files in walk(root, skip):
        videos = files_with(VIDEO_SUFFIXES, files) + below.pop(folder, [])
        if _are_frames(files_with(IMAGE_SUFFIXES, files), videos):
            videos.insert(0, folder)
        below[folder.parent] += videos
    return below[root.parent]


def _are_frames(images: list[Path], videos: list[Path]) -> bool:
    """Tells frames from the posters and thumbnails of the videos beside or below them."""
    if not videos:
        return bool(images)
    stems = {folded(video.stem) for video in videos}
    numbered = [
        image
        for image in images
        if re.search(r"\d", image.stem) and folded(Path(image.stem).stem) not in stems
    ]
    return len(numbered) > len(videos)


def _by_name(found: list[_Found]) -> dict[str, list[_Found]]:
    groups = collections.defaultdict(list)
    for video in found:
        groups[folded(video.name)].append(video)
    return groups


def _rename_clashes(
    found: list[_Found], rename: Callable[[_Found, list[_Found]], str]
) -> list[_Found]:
    groups = _by_name(found)
    return [video._replace(name=rename(video, groups[folded(video.name)])) for video in found]


def _with_folder(video: _Found, namesakes: list[_Found]) -> str:
    if all(other.base == video.base for other in namesakes):
        return video.name
    return str(PurePosixPath(video.base.resolve().name, video.name))


def _with_extension(video: _Found, namesakes: list[_Found]) -> str:
    return video.name + ("" if len(namesakes) == 1 or video.path.is_dir() else video.path.suffix)
