"""The benchmarks' rules for which frames count and how scores are averaged."""

import concurrent.futures
import os
from collections.abc import Callable, Mapping, Sequence

from jaxvos.errors import UsageError
from jaxvos.evaluation.metrics import Scores, boundary_f, jaccard
from jaxvos.evaluation.pairing import FramePair

Protocol = Callable[[Mapping[str, Sequence[FramePair]]], tuple[Scores, dict[str, Scores]]]
"""Takes each video's frames. Returns the overall scores and each video's."""


def davis2016(videos: Mapping[str, Sequence[FramePair]]) -> tuple[Scores, dict[str, Scores]]:
    """Merges all objects, skips the first and last frame, and averages over frames, then videos."""
    for frames in videos.values():
        if len(frames) < 3:
            raise UsageError(
                f"{frames[0].truth.parent}: davis2016 skips the first and last frame, "
                "which leaves none to score"
            )
    with concurrent.futures.ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        scores = {
            name: Scores.mean(pool.map(_score_foreground, frames[1:-1]))
            for name, frames in videos.items()
        }
    return Scores.mean(scores.values()), scores


def _score_foreground(frame: FramePair) -> Scores:
    mask, truth = (labels > 0 for labels in frame.read())
    return Scores(jaccard(mask, truth), boundary_f(mask, truth))


PROTOCOLS: dict[str, Protocol] = {"davis2016": davis2016}
