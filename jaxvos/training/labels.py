"""Pairs videos with their masks, and says which class each id in a mask stands for."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxvos.classes import canonical
from jaxvos.errors import UsageError
from jaxvos.io import Video, read_mask, stored
from jaxvos.io.names import images_by_stem
from jaxvos.io.runs import Runs

VOID = 255
"""The label of pixels that count for nothing."""

_log = logging.getLogger(__name__)


class LabelledVideo(NamedTuple):
    """A video, the mask of each labelled frame in rising order, and the label of each id."""

    video: Video
    masks: dict[int, Path]
    label_of: dict[int, int]

    def read_labels(self, frame: int) -> np.ndarray:
        """Returns uint8 (height, width): each pixel's index among the classes, or `VOID`."""
        runs = Runs.of(read_mask(self.masks[frame]))
        ids, places = np.unique(runs.ids, return_inverse=True)
        if unknown := set(ids.tolist()) - self.label_of.keys():
            raise UsageError(f"{self.masks[frame]}: no class is given for id {min(unknown)}")
        labels = np.array([self.label_of[id_] for id_ in ids.tolist()], np.uint8)
        return runs._replace(ids=labels[places]).array()


def find_labels(
    videos: Sequence[Video], root: Path, classes: Sequence[str]
) -> tuple[tuple[str, ...], list[LabelledVideo]]:
    """Returns the classes, "background" first, and the videos that have masks, by name.

    Args:
        videos: The frames.
        root: A `segment` run's output, or a folder of label images `<video>/<frame>.png`.
        classes: For label images, the names of the ids 1, 2, ... For a run, the classes to learn,
            the rest being background; none means all.
    """
    if not root.is_dir():
        raise UsageError(f"{root}: no such folder")
    names = [_spelling(name) for name in classes]
    is_run = (root / "masks").is_dir() and (root / "tracks").is_dir()
    paired = _pair(videos, root / "masks" if is_run else root)
    if is_run:
        ids = [_read_tracks(root / stored.tracks_path(video.name)) for video, _ in paired]
        present = sorted({name for objects in ids for name in objects.values()})
        if absent := [name for name in names if name not in present]:
            raise UsageError(f"{root} has no {absent[0]!r} in these videos, only {present}")
        names = names or present
    elif names:
        ids = [dict(enumerate(names, 1))] * len(paired)
    else:
        raise UsageError(f"{root} is not a segment run, so name the masks' ids with --classes")
    index = {name: i for i, name in enumerate(dict.fromkeys(["background", *names]))}
    if len(index) > VOID:
        raise UsageError(f"{len(index) - 1} classes are above the limit of {VOID - 1}")
    labelled = []
    for (video, masks), objects in zip(paired, ids, strict=True):
        label_of = {0: 0, VOID: VOID} | {id_: index.get(name, 0) for id_, name in objects.items()}
        labelled.append(LabelledVideo(video, masks, label_of))
    return tuple(index), labelled


def _spelling(name: str) -> str:
    name = name.strip()
    if name.casefold() in ("", "background"):
        raise UsageError(f"{name!r} cannot name a class: id 0 is the background; name ids from 1")
    try:
        return canonical(name)
    except UsageError:
        return name


def _pair(videos: Sequence[Video], root: Path) -> list[tuple[Video, dict[int, Path]]]:
    paired = []
    for video in sorted(videos, key=lambda video: video.name):
        folder = root / video.name
        if len(videos) == 1 and not folder.is_dir():
            folder = root
        if not (folder.is_dir() and (files := images_by_stem(folder))):
            continue
        frames = {stem: i for i, stem in enumerate(video.stems)}
        if stray := [path for stem, path in files.items() if stem not in frames]:
            raise UsageError(
                f"{stray[0]}: {video.name} has no such frame; "
                f"its frames are {video.stems[0]} to {video.stems[-1]}"
            )
        paired.append((video, dict(sorted((frames[stem], path) for stem, path in files.items()))))
    if not paired:
        raise UsageError(f"no video has masks in {root}; looked for {root / videos[0].name}")
    if len(paired) < len(videos):
        _log.warning("%d of the %d videos have no masks", len(videos) - len(paired), len(videos))
    return paired


def _read_tracks(path: Path) -> dict[int, str]:
    with stored.reading(path, "tracks") as tracks:
        return {int(item["id"]): _spelling(item["class"]) for item in tracks["objects"]}
