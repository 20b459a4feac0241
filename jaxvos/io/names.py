"""What a file's name says about it, and when two names are the same."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path

import natsort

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

_SYSTEM_FOLDERS = frozenset({"$RECYCLE.BIN", "@eaDir", "System Volume Information", "__MACOSX"})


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


def files_with(suffixes: frozenset[str], paths: Iterable[Path]) -> list[Path]:
    """Keeps the files that have one of the lower-case `suffixes`, in any case."""
    return [path for path in paths if path.suffix.lower() in suffixes and not path.is_dir()]


def images_by_stem(folder: Path) -> dict[str, Path]:
    """Maps the stem of each image in a folder to its path, in natural order.

    Raises:
        ValueError: Two images have one stem.
    """
    images: dict[str, Path] = {}
    for path in files_with(IMAGE_SUFFIXES, entries(folder)):
        if (other := images.setdefault(folded(path.stem), path)) != path:
            raise ValueError(f"{other.name} and {path.name} are the same frame; remove one")
    return {path.stem: path for path in images.values()}
