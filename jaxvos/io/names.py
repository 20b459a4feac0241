"""Listing folders, and what a file's name says about it."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import natsort

from jaxvos.errors import VideoError

IMAGE_SUFFIXES = frozenset(
    {".avif", ".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
# fmt: off
VIDEO_SUFFIXES = frozenset({
    ".264", ".265", ".3gp", ".asf", ".avi", ".dv", ".flv", ".gif", ".h264", ".h265", ".hevc",
    ".ivf", ".m2ts", ".m2v", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf",
    ".ogv", ".ts", ".vob", ".webm", ".wmv", ".y4m",
})
# fmt: on

_SYSTEM_FOLDERS = frozenset(
    {"$RECYCLE.BIN", "@eaDir", "System Volume Information", "__MACOSX", "lost+found"}
)


def folded(name: str) -> str:
    """Returns a key that is equal for names which some file system takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def entries(folder: Path) -> list[Path]:
    """Lists a folder in natural order (f1, f2, f10), without hidden and system entries."""
    names = sorted(path.name for path in folder.iterdir())
    return [
        folder / name
        for name in natsort.natsorted(names, alg=natsort.ns.PATH | natsort.ns.IGNORECASE)
        if not name.startswith(".") and name not in _SYSTEM_FOLDERS
    ]


def walk(
    folder: Path, skip: Callable[[Path], bool] = lambda _: False, _above: tuple[Path, ...] = ()
) -> Iterator[tuple[Path, list[Path]]]:
    """Yields each folder of a tree with its files, after the folders below it.

    Links are followed unless they form a loop. Folders for which `skip` is true are not entered.
    """
    if (real := folder.resolve()) in _above:
        return
    files = []
    for child in entries(folder):
        if not child.is_dir():
            files.append(child)
        elif not skip(child):
            yield from walk(child, skip, (*_above, real))
    yield folder, files


def files_with(suffixes: frozenset[str], paths: Iterable[Path]) -> list[Path]:
    """Keeps the files that have one of the lower-case `suffixes`, in any case."""
    return [path for path in paths if path.suffix.lower() in suffixes and not path.is_dir()]


def images_by_stem(folder: Path) -> dict[str, Path]:
    """Maps the stem of each image in a folder to its path, in natural order.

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
