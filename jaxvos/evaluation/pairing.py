"""Pairing a folder of masks with its truth, video by video and frame by frame."""

import concurrent.futures
import os
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path, PurePath
from typing import NamedTuple, TypeVar

import numpy as np

from jaxvos.errors import UsageError
from jaxvos.io.datasets import image_folders, shot_of_frames, shot_of_truth
from jaxvos.io.masks import read_mask
from jaxvos.io.names import images_by_stem

T = TypeVar("T")


class FramePair(NamedTuple):
    """The files of one frame."""

    mask: Path
    truth: Path

    def read(
        self, read_truth: Callable[[Path], np.ndarray] = read_mask
    ) -> tuple[np.ndarray, np.ndarray]:
        """Returns both label maps, which have one size."""
        mask, truth = read_mask(self.mask), read_truth(self.truth)
        if mask.shape != truth.shape:
            raise UsageError(
                f"{self.mask} is {mask.shape[1]}×{mask.shape[0]}, but its truth {self.truth} is "
                f"{truth.shape[1]}×{truth.shape[0]}"
            )
        return mask, truth


Videos = Mapping[str, Sequence[FramePair]]
"""The frames that have truth, by the name of the video's masks."""


class Layout(NamedTuple):
    """Gives keys that are equal for what belongs together. What has the key None is passed over.

    Attributes:
        masks: Takes the name and the absolute path of a folder of masks.
        truth: The same for a folder of truth.
        frame: Takes an image's stem.
    """

    masks: Callable[[str, PurePath], Hashable]
    truth: Callable[[str, PurePath], Hashable]
    frame: Callable[[str], Hashable]


def frame_number(stem: str) -> int | None:
    """Returns the last number in a stem.

    >>> frame_number("frame0011"), frame_number("00011"), frame_number("poster")
    (11, 11, None)
    """
    numbers = re.findall(r"\d+", stem)
    return int(numbers[-1]) if numbers else None


BY_NAME = Layout(lambda name, _: name, lambda name, _: name, lambda stem: stem)
BY_SHOT = Layout(
    lambda _, path: shot_of_frames(path), lambda _, path: shot_of_truth(path), frame_number
)


class Pairing(NamedTuple):
    """The videos in both trees, and the names of those only in the truth or only in the masks."""

    videos: Videos
    not_found: tuple[str, ...]
    without_truth: tuple[str, ...]


def pair_videos(masks_dir: Path, truth_dir: Path, layout: Layout) -> Pairing:
    """Pairs each image of the truth with its mask, in the videos that both trees have."""
    masks, truth = image_folders(masks_dir), image_folders(truth_dir)
    found = _index(masks_dir, ((layout.masks(n, p.absolute()), n) for n, p in masks.items()))
    wanted = _index(truth_dir, ((layout.truth(n, p.absolute()), n) for n, p in truth.items()))
    videos = {
        found[key]: _pair_frames(masks[found[key]], truth[name], layout)
        for key, name in wanted.items()
        if key in found
    }
    if not videos:
        raise UsageError(
            f"no video is in both {masks_dir} ({_sample(masks)}) and {truth_dir} ({_sample(truth)})"
        )
    return Pairing(
        videos,
        not_found=tuple(name for key, name in wanted.items() if key not in found),
        without_truth=tuple(name for name in masks if name not in videos),
    )


def map_frames(function: Callable[[FramePair], T], frames: Iterable[FramePair]) -> list[T]:
    """Applies a function to each frame, on several threads."""
    with concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        return list(pool.map(function, frames))


def _pair_frames(masks: Path, truth: Path, layout: Layout) -> list[FramePair]:
    found, wanted = (
        _index(folder, ((layout.frame(s), p.name) for s, p in images_by_stem(folder).items()))
        for folder in (masks, truth)
    )
    if not wanted:
        raise UsageError(f"{truth}: no image has a frame number in its name")
    if missing := [name for key, name in wanted.items() if key not in found]:
        raise UsageError(
            f"{masks}: frame {PurePath(missing[0]).stem} is missing "
            f"({len(missing)} of the truth's {len(wanted)} frames have no mask)"
        )
    return [FramePair(masks / found[key], truth / name) for key, name in wanted.items()]


def _index(folder: Path, keyed_names: Iterable[tuple[Hashable, str]]) -> dict[Hashable, str]:
    index: dict[Hashable, str] = {}
    for key, name in keyed_names:
        if key is not None and index.setdefault(key, name) != name:
            raise UsageError(f"{folder}: {index[key]} and {name} stand for the same; remove one")
    return index


def _sample(videos: dict[str, Path]) -> str:
    return f"which has {next(iter(videos))!r}" if videos else "which has no masks"
