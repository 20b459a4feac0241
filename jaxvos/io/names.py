"""Listing folders, and what a file's name says about it."""

import collections
import os
import unicodedata
from collections.abc import Callable, Iterable
from pathlib import Path

import natsort

from jaxvos.errors import VideoError

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
# fmt: off
VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3gp", ".asf", ".avi", ".dav", ".dv", ".flv", ".gif", ".h264", ".h265",
    ".hevc", ".ivf", ".m2ts", ".m2v", ".m4v", ".mjpeg", ".mjpg", ".mkv", ".mov", ".mp4", ".mpeg",
    ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m",
})
# fmt: on

_SYSTEM_FOLDERS = frozenset(
    {"$RECYCLE.BIN", "@eaDir", "System Volume Information", "__MACOSX", "lost+found"}
)


def folded(name: str) -> str:
    """Returns a key that is equal for names which some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def is_folder(path: Path) -> bool:
    """Returns whether a path leads to a folder. Unlike `Path.is_dir`, it never raises."""
    return os.path.isdir(path)  # noqa: PTH112


def entries(folder: Path) -> list[Path]:
    """Returns a folder's entries in natural order (f1, f2, f10), except hidden and system ones."""
    names = sorted(path.name for path in folder.iterdir())
    return [
        folder / name
        for name in natsort.natsorted(names, alg=natsort.ns.PATH | natsort.ns.IGNORECASE)
        if not name.startswith(".") and name not in _SYSTEM_FOLDERS
    ]


def walk(
    root: Path, skip: Callable[[Path], bool] = lambda _: False
) -> tuple[dict[Path, list[Path]], list[OSError]]:
    """Returns each folder of a tree with its files, in natural order, and the errors of listing.

    A folder is visited once, by the path with the fewest links. Those to `skip` are not entered.
    """
    listed, errors, seen = [], [], set()
    queue: collections.deque[tuple[tuple[int, ...], Path]] = collections.deque([((), root)])
    while queue:
        order, folder = queue.popleft()
        try:
            if (real := folder.resolve()) in seen or (order and skip(folder)):
                continue
            seen.add(real)
            files = []
            for i, child in enumerate(entries(folder)):
                if not is_folder(child):
                    files.append(child)
                else:
                    (queue.append if child.is_symlink() else queue.appendleft)(((*order, i), child))
            listed.append((order, folder, files))
        except OSError as error:
            errors.append(OSError(error.errno, error.strerror, str(folder)))
    return {folder: files for _, folder, files in sorted(listed)}, errors


def files_with(suffixes: frozenset[str], paths: Iterable[Path]) -> list[Path]:
    """Returns the files that have one of the lower-case `suffixes`, in any case."""
    return [path for path in paths if path.suffix.lower() in suffixes and not is_folder(path)]


def images_by_stem(folder: Path) -> dict[str, Path]:
    """Returns the path of each image in a folder by its stem, in natural order.

    Raises:
        VideoError: The folder is unreadable, or two images have one stem.
    """
    try:
        paths = files_with(IMAGE_SUFFIXES, entries(folder))
    except OSError as error:
        raise VideoError(f"{folder}: {error.strerror}") from error
    images: dict[str, Path] = {}
    for path in paths:
        if (other := images.setdefault(folded(path.stem), path)) != path:
            raise VideoError(f"{other} and {path.name} are the same frame; remove one")
    return {path.stem: path for path in images.values()}
