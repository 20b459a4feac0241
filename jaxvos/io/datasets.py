"""The two layouts of YouTube-Objects with Jain and Grauman's masks.

Original:
    `<class>/data/<video>/shots/<shot>/frame0001.jpg`
    `youtube_masks/<class>/data/<video>/shots/<shot>/labels/00001.jpg`

Repackaged:
    `JPEGImages/<class>/<video>/` and `Annotations/<class>/<video>/`
"""

import os
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import NamedTuple

from jaxvos.classes import canonical
from jaxvos.errors import UsageError
from jaxvos.io.names import IMAGE_SUFFIXES, files_with, walk
from jaxvos.io.video_folder import FolderVideo

# fmt: off
YOUTUBE_OBJECTS_CLASSES = (
    "airplane", "bird", "boat", "car", "cat", "cow", "dog", "horse", "motorcycle", "train"
)
# fmt: on


class Shot(NamedTuple):
    """What a shot's frames, truth and masks have in common, wherever they lie.

    Attributes:
        tag: The class of its folder, in COCO's spelling.
        place: Its video's name and, in the original layout, its own.
    """

    tag: str
    place: tuple[str, ...]


class Dataset(NamedTuple):
    """Videos and their tags by name, as `jaxvos.segment` takes them."""

    videos: list[FolderVideo]
    tags: dict[str, str]


def image_folders(root: Path) -> dict[str, Path]:
    """Returns each folder of images in a tree by its name, which is its path below `root`."""
    folders, errors = walk(root)
    if errors:
        raise UsageError(f"{errors[0].filename}: {errors[0].strerror}")
    return {
        folder.relative_to(root).as_posix(): folder
        for folder, files in folders.items()
        if files_with(IMAGE_SUFFIXES, files)
    }


def shot_of_frames(folder: PurePath) -> Shot | None:
    """Returns the shot whose frames, or masks made from them, a folder holds; or None.

    >>> shot_of_frames(PurePath("out/masks/aeroplane/data/0002/shots/001"))
    Shot(tag='airplane', place=('0002', '001'))
    """
    return _original(folder) or _repackaged(folder, unless_in="Annotations")


def shot_of_truth(folder: PurePath) -> Shot | None:
    """Returns the shot whose truth a folder holds, or None.

    >>> shot_of_truth(PurePath("Annotations/cat/0007")), shot_of_truth(PurePath("cat/0007/x"))
    (Shot(tag='cat', place=('0007',)), None)
    """
    if folder.name == "labels":
        return _original(folder.parent)
    return _repackaged(folder, unless_in="JPEGImages")


def youtube_objects(root: str | os.PathLike[str]) -> Dataset:
    """Returns the shots that have truth, each tagged by its folder.

    Args:
        root: A folder that holds both the frames and the truth, in either layout.

    Raises:
        UsageError: No shot has truth, or one that has truth has no frames.
    """
    folders = image_folders(Path(root).absolute())

    def shots(shot_of: Callable[[PurePath], Shot | None]) -> dict[str, Shot]:
        return {name: shot for name, path in folders.items() if (shot := shot_of(path))}

    truth, frames = shots(shot_of_truth), shots(shot_of_frames)
    if not truth:
        raise UsageError(
            f"{root}: found neither youtube_masks/<class>/data/<video>/shots/<shot>/labels nor "
            "Annotations/<class>/<video>"
        )
    # Outside JPEGImages and Annotations, a repackaged folder passes for frames and truth alike.
    frames = {name: shot for name, shot in frames.items() if name not in truth}
    for name, shot in truth.items():
        if shot not in frames.values():
            raise UsageError(f"{root}: found no frames for the truth in {name}")
    tags = {name: shot.tag for name, shot in frames.items() if shot in truth.values()}
    return Dataset([FolderVideo(folders[name], name) for name in tags], tags)


def _original(folder: PurePath) -> Shot | None:
    match folder.parts:
        case (*_, name, "data", video, "shots", shot):
            return _shot(name, video, shot)
    return None


def _repackaged(folder: PurePath, *, unless_in: str) -> Shot | None:
    above = folder.parent
    return None if above.parent.name == unless_in else _shot(above.name, folder.name)


def _shot(name: str, *place: str) -> Shot | None:
    try:
        tag = canonical(name)
    except UsageError:
        return None
    return Shot(tag, place) if tag in YOUTUBE_OBJECTS_CLASSES else None
