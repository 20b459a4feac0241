"""Scoring a folder of masks."""

import dataclasses
import os
from pathlib import Path
from typing import Any

from jaxvos.errors import UsageError, VideoError
from jaxvos.evaluation.metrics import Scores
from jaxvos.evaluation.pairing import mask_folders, pair_frames
from jaxvos.evaluation.protocols import PROTOCOLS


@dataclasses.dataclass(frozen=True)
class Report:
    """The result of an evaluation.

    Attributes:
        overall: The protocol's average over the scored videos.
        videos: The scores of each video that has both masks and truth.
        not_found: The truth's videos that have no masks. They do not count.
        without_truth: The videos that have masks but no truth. They do not count.
    """

    overall: Scores
    videos: dict[str, Scores]
    not_found: tuple[str, ...]
    without_truth: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        """Returns `{"J": …, "F": …, "videos": {name: {"J": …, "F": …}}}`."""
        videos = {name: scores.to_json() for name, scores in self.videos.items()}
        return {**self.overall.to_json(), "videos": videos}


def evaluate(
    masks_dir: str | os.PathLike[str],
    truth_dir: str | os.PathLike[str],
    protocol: str = "davis2016",
) -> Report:
    """Scores the videos that two trees of `<video>/<frame>.png` have in common.

    Args:
        masks_dir: The masks to score.
        truth_dir: The true masks.
        protocol: A key of `PROTOCOLS`.

    Raises:
        UsageError: The protocol is unknown, no video is in both trees, or a mask is missing,
            unreadable or of another size than its truth.
    """
    if protocol not in PROTOCOLS:
        raise UsageError(f"unknown protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}")
    masks, truth = mask_folders(Path(masks_dir)), mask_folders(Path(truth_dir))
    if not masks.keys() & truth.keys():
        raise UsageError(
            f"no video is in both {masks_dir} ({_sample(masks)}) and {truth_dir} ({_sample(truth)})"
        )
    try:
        frames = {name: pair_frames(masks[name], truth[name]) for name in truth if name in masks}
        overall, videos = PROTOCOLS[protocol](frames)
    except VideoError as error:  # A score that leaves out a video would mislead.
        raise UsageError(str(error)) from error
    return Report(
        overall,
        videos,
        not_found=tuple(name for name in truth if name not in masks),
        without_truth=tuple(name for name in masks if name not in truth),
    )


def _sample(videos: dict[str, Path]) -> str:
    return f"which has {next(iter(videos))!r}" if videos else "which has no masks"
