"""Pairing a folder of masks with its truth, video by video and frame by frame."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxvos.errors import UsageError
from jaxvos.io.masks import read_mask
from jaxvos.io.names import IMAGE_SUFFIXES, files_with, images_by_stem, walk


class FramePair(NamedTuple):
    """The files of one frame."""

    mask: Path
    truth: Path

    def read(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns both label maps, which have one size."""
        mask, truth = read_mask(self.mask), read_mask(self.truth)
        if mask.shape != truth.shape:
            raise UsageError(
                f"{self.mask} is {mask.shape[1]}×{mask.shape[0]}, but its truth {self.truth} is "
                f"{truth.shape[1]}×{truth.shape[0]}"
            )
        return mask, truth


def mask_folders(root: Path) -> dict[str, Path]:
    """Maps the name of each folder of images in a tree, its path below `root`, to the folder."""
    try:
        return {
            folder.relative_to(root).as_posix(): folder
            for folder, files in walk(root)
            if files_with(IMAGE_SUFFIXES, files)
        }
    except OSError as error:
        raise UsageError(f"{error.filename}: {error.strerror}") from error


def pair_frames(masks: Path, truth: Path) -> list[FramePair]:
    """Pairs each image of a video's truth with the mask that has its stem."""
    found, wanted = images_by_stem(masks), images_by_stem(truth)
    if missing := [stem for stem in wanted if stem not in found]:
        raise UsageError(
            f"{masks}: frame {missing[0]} is missing "
            f"({len(missing)} of the truth's {len(wanted)} frames have no mask)"
        )
    return [FramePair(found[stem], path) for stem, path in wanted.items()]
