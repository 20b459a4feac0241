"""Finding and naming the videos of a collection."""

import collections
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from jaxvos.errors import UsageError
from jaxvos.io import stored
from jaxvos.io.decoding import is_video
from jaxvos.io.names import IMAGE_SUFFIXES, VIDEO_SUFFIXES, files_with, folded, is_folder, walk
from jaxvos.io.video import Video
from jaxvos.io.video_file import FileVideo
from jaxvos.io.video_folder import FolderVideo

_PROXY_SUFFIXES = frozenset({".lrf", ".lrv"})  # Small copies that cameras keep of each recording.


class _Named(NamedTuple):
    """A video, its name so far, and the folder that the name is relative to."""

    path: Path
    name: str
    base: Path

    def rank(self) -> tuple[bool, int]:
        """Returns a key that puts first the names which pass no link, and then the longest."""
        below = self.path.relative_to(self.base)
        return _place(self.path) != self.base.resolve() / below, -len(self.name)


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
    """Returns the videos of a collection, and what was passed over.

    Only files with an unfamiliar extension are opened, for FFmpeg to say whether they are videos.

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
    unique: dict[Path, _Named] = {}
    others: dict[Path, None] = {}
    unreadable: dict[str, None] = {}
    for given in inputs:
        videos, files, errors = _search(given, excluded)
        for video in videos:
            place = _place(video.path)
            unique[place] = min(unique.get(place, video), video, key=_Named.rank)
        others |= dict.fromkeys(map(_place, files))
        unreadable |= dict.fromkeys(error.filename for error in errors)
    if not unique:
        raise UsageError("no input is given")
    found = _rename_clashes(list(unique.values()), _with_folder)
    found = _rename_clashes(found, _with_extension)
    for first, second, *_ in (clash for clash in _by_name(found).values() if len(clash) > 1):
        raise UsageError(
            f"{first.path} and {second.path} would share the output {first.name!r}; "
            "rename one, or give a folder that holds both"
        )
    kinds = (path.suffix.lower() or "no extension" for path in others if path not in unique)
    return Found(
        [
            (FolderVideo if is_folder(v.path) else FileVideo)(v.path, v.name, frame_rate=frame_rate)
            for v in found
        ],
        dict(collections.Counter(kinds).most_common()),
        list(unreadable),
    )


def _place(path: Path) -> Path:
    """Returns a path without links to folders. A link to a file is a video of its own."""
    return path.resolve() if is_folder(path) else path.parent.resolve() / path.name


def _search(
    given: str | os.PathLike[str], excluded: Path | None
) -> tuple[list[_Named], list[Path], list[OSError]]:
    """Returns one input's videos, its other files, and the errors of listing its folders."""
    root = Path(given).absolute()
    try:
        if not os.fspath(given) or not root.exists():
            raise UsageError(f"{os.fspath(given) or repr('')}: no such file or folder")
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from error
    root = root.resolve() if root.name == ".." else root
    if files_with(IMAGE_SUFFIXES, [root]):
        raise UsageError(f"{given}: this is one image; give the folder of frames")
    if not root.is_dir():
        return [_Named(root, root.stem, root.parent)], [], []
    folders, errors = walk(root, lambda folder: _is_output(folder, excluded))
    paths, others = _videos_among(folders)
    if not paths:
        cause = f"; cannot read {errors[0].filename} ({errors[0].strerror})" if errors else ""
        raise UsageError(f"{given}: no video files or folders of frames in it{cause}")
    found = []
    for path in paths:
        base = root.parent if path == root else root
        below = path.relative_to(base)
        name = below if path in folders else below.with_suffix("")
        found.append(_Named(path, name.as_posix(), base))
    return found, others, errors


def _is_output(folder: Path, excluded: Path | None) -> bool:
    # The input may itself be an output folder, with its videos beside the results.
    return any(
        place.resolve() == excluded
        or ((place / stored.RECORD).is_file() and (place / "masks").is_dir())
        for place in ([folder, folder.parent] if folder.name in stored.FOLDERS else [folder])
    )


def _videos_among(folders: dict[Path, list[Path]]) -> tuple[list[Path], list[Path]]:
    """Returns a tree's video files and folders of frames, and the files that are in neither."""
    below: dict[Path, list[Path]] = collections.defaultdict(list)
    videos, others = [], []
    for folder, files in reversed(folders.items()):
        videos, images = (
            _video_files(files) + below.pop(folder, []),
            files_with(IMAGE_SUFFIXES, files),
        )
        taken = set(videos)
        if _are_frames(images, videos):
            videos.insert(0, folder)
            taken.update(images)
        others += [path for path in files if path not in taken]
        below[folder.parent][:0] = videos
    return videos, others


def _video_files(files: list[Path]) -> list[Path]:
    """Returns the files that are named as videos, or are videos to FFmpeg and no sidecars."""
    named = set(files_with(VIDEO_SUFFIXES, files))
    stems, never = {folded(path.stem) for path in named}, IMAGE_SUFFIXES | _PROXY_SUFFIXES
    return [
        path
        for path in files
        if path in named
        or (path.suffix.lower() not in never and folded(path.stem) not in stems and is_video(path))
    ]


def _are_frames(images: list[Path], videos: list[Path]) -> bool:
    """Returns whether images are frames, and not posters of the videos beside or below them."""
    if not videos:
        return bool(images)
    stems = {folded(video.stem) for video in videos}
    numbered = [
        image
        for image in images
        if re.search(r"\d", image.stem) and folded(Path(image.stem).stem) not in stems
    ]
    return len(numbered) > len(videos)


def _by_name(found: list[_Named]) -> dict[str, list[_Named]]:
    groups = collections.defaultdict(list)
    for video in found:
        groups[folded(video.name)].append(video)
    return groups


def _rename_clashes(
    found: list[_Named], rename: Callable[[_Named, list[_Named]], str]
) -> list[_Named]:
    groups = _by_name(found)
    return [video._replace(name=rename(video, groups[folded(video.name)])) for video in found]


def _with_folder(video: _Named, namesakes: list[_Named]) -> str:
    if all(other.base == video.base for other in namesakes):
        return video.name
    return str(PurePosixPath(video.base.resolve().name, video.name))


def _with_extension(video: _Named, namesakes: list[_Named]) -> str:
    return video.name + ("" if len(namesakes) == 1 or is_folder(video.path) else video.path.suffix)
