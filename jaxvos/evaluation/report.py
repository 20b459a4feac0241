"""Scoring a folder of masks."""

import dataclasses
import os
import statistics
from pathlib import Path
from typing import Any

from jaxvos.errors import UsageError, VideoError
from jaxvos.evaluation.metrics import Scores
from jaxvos.evaluation.pairing import pair_videos
from jaxvos.evaluation.protocols import PROTOCOLS


@dataclasses.dataclass(frozen=True)
class Report:
    """The result of an evaluation.

    Attributes:
        overall: The protocol's average over the scored videos.
        videos: The scores of each video that has both masks and truth.
        classes: The scores of each class, in the protocols that have classes.
        class_ap: Each class's average precision, for `youtube_objects` on masks with tracks.
        not_found: The truth's videos that have no masks. They do not count.
        without_truth: The videos that have masks but no truth. They do not count.
    """

    overall: Scores
    videos: dict[str, Scores]
    classes: dict[str, Scores]
    class_ap: dict[str, float]
    not_found: tuple[str, ...]
    without_truth: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        """Returns `{"J": …, "F": …, "videos": {name: {"J": …, "F": …}}}`.

        If there are classes, "classes" has the form of "videos". If there are average precisions,
        "AP" is their mean, and each class has its own.
        """
        result: dict[str, Any] = {**self.overall.to_json()}
        classes = {name: scores.to_json() for name, scores in self.classes.items()}
        for name, precision in self.class_ap.items():
            classes[name]["AP"] = precision
        if self.class_ap:
            result["AP"] = statistics.fmean(self.class_ap.values())
        if classes:
            result["classes"] = classes
        return result | {"videos": {name: s.to_json() for name, s in self.videos.items()}}


def evaluate(
    masks_dir: str | os.PathLike[str],
    truth_dir: str | os.PathLike[str],
    protocol: str = "davis2016",
) -> Report:
    """Scores the videos that two trees of masks have in common.

    Args:
        masks_dir: The masks to score.
        truth_dir: The true masks.
        protocol: A key of `PROTOCOLS`.

    Raises:
        UsageError: The protocol is unknown, no video is in both trees, or a mask is missing,
            unreadable or breaks the protocol's rules.
    """
    if protocol not in PROTOCOLS:
        raise UsageError(f"unknown protocol {protocol!r}; choose from {', '.join(PROTOCOLS)}")
    layout, score = PROTOCOLS[protocol]
    try:
        pairing = pair_videos(Path(masks_dir), Path(truth_dir), layout)
        outcome = score(pairing.videos)
    except VideoError as error:  # A score that leaves out a video would mislead.
        raise UsageError(str(error)) from error
    return Report(*outcome, pairing.not_found, pairing.without_truth)
