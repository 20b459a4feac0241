"""The single-object and the unsupervised multi-object tasks of DAVIS."""

from collections.abc import Sequence

import numpy as np
import scipy  # It loads `optimize` on first use.

from jaxvos.errors import UsageError
from jaxvos.evaluation.metrics import NOWHERE, Outcome, Region, Scores
from jaxvos.evaluation.pairing import FramePair, Videos, map_frames
from jaxvos.io.runs import Runs

_VOID = 255
_MAX_OBJECTS = 20


def davis2016(videos: Videos) -> Outcome:
    """Merges all objects, skips the first and last frame, and averages over frames, then videos."""
    for frames in videos.values():
        if len(frames) < 3:
            raise UsageError(
                f"{frames[0].truth.parent}: davis2016 skips the first and last frame, "
                "which leaves none to score"
            )
    scores = {
        name: Scores.mean(map_frames(_score_foreground, frames[1:-1]))
        for name, frames in videos.items()
    }
    return Outcome(Scores.mean(scores.values()), scores, {}, {})


def davis2017(videos: Videos) -> Outcome:
    """Matches objects one to one by (J + F) / 2, and averages over frames, then all objects."""
    objects = {name: _score_objects(frames) for name, frames in videos.items()}
    overall = Scores.mean(scores for video in objects.values() for scores in video)
    return Outcome(overall, {name: Scores.mean(video) for name, video in objects.items()}, {}, {})


def _score_foreground(frame: FramePair) -> Scores:
    return Scores.of(*(labels > 0 for labels in frame.read()))


def _score_objects(frames: Sequence[FramePair]) -> list[Scores]:
    """Scores each true object of a video against its match."""
    found, true = (set().union(*ids) for ids in zip(*map_frames(_ids, frames), strict=True))
    if not true:
        raise UsageError(f"{frames[0].truth.parent}: the truth has no object")
    if len(found) > _MAX_OBJECTS:
        raise UsageError(
            f"{frames[0].mask.parent}: davis2017 allows {_MAX_OBJECTS} objects, not {len(found)}"
        )
    # No pixel is -1: as in the official tool, empty masks make up for too few objects.
    candidates = sorted(found) + [-1] * (len(true) - len(found))

    def score_pairs(frame: FramePair) -> list[list[Scores]]:
        mask, truth = frame.read()
        masks = _regions(mask * (truth != _VOID), candidates)
        return [[m.scores(t) for m in masks] for t in _regions(truth, sorted(true))]

    table = np.mean(map_frames(score_pairs, frames), axis=0)
    matches = scipy.optimize.linear_sum_assignment(table.mean(-1), maximize=True)
    return [Scores(*pair) for pair in table[matches].tolist()]


def _regions(labels: np.ndarray, ids: Sequence[int]) -> list[Region]:
    boxes = Runs.of(labels).boxes()
    return [Region.of(labels, i, boxes.get(i, NOWHERE)) for i in ids]


def _ids(frame: FramePair) -> tuple[set[int], set[int]]:
    found, true = (set(Runs.of(labels).boxes()) for labels in frame.read())
    return found, true - {_VOID}
