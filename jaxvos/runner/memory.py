"""The destination of a run that writes no files."""

import functools
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxvos.recipes.base import Recipe
from jaxvos.results import VideoResult
from jaxvos.runner import tasks
from jaxvos.runner.collect import locate, result_of
from jaxvos.runner.progress import Report
from jaxvos.runner.store import WorkStore
from jaxvos.runner.tasks import SegmentJob, Task
from jaxvos.vision.masks import Compressed


class Memory:
    """Keeps the masks deflated, at a few kilobytes each."""

    edited: frozenset[str] = frozenset()

    def store(self, key: str) -> WorkStore:
        """Returns an empty store."""
        return WorkStore()

    def task(self, job: SegmentJob) -> Task:
        """Returns the task that segments a video."""
        return functools.partial(_deflated, job)

    def finish(self, job: SegmentJob, outcome: VideoResult) -> VideoResult:
        """Returns the outcome as it is."""
        return outcome


def _deflated(job: SegmentJob, recipe: Recipe[Any, Any], report: Report) -> VideoResult:
    packed: list[Compressed] = []

    def passing(masks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        for _, mask in zip(range(len(job.video)), masks, strict=True):
            packed.append(Compressed.of(mask))
            yield mask

    with job.video.keeping():
        kept, masks = tasks.segment(job, 0, recipe, report)
        located, read = locate(kept, passing(masks)), functools.partial(_inflate, packed)
    return result_of(job, located, read, tasks.known_damage(job.video, job.steps))


def _inflate(packed: list[Compressed], frame: int) -> np.ndarray:
    return packed[frame].array()
