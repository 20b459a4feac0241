"""The one loop over a collection: discover in each video, select among all, segment each."""

import contextlib
import copy
import functools
import logging
import time
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any, Protocol

from jaxvos.io import Video
from jaxvos.recipes.base import CoSegmenter, Keep, Recipe
from jaxvos.results import Results, VideoResult
from jaxvos.runner import tasks
from jaxvos.runner.executors import Executor
from jaxvos.runner.packing import digest, unpack
from jaxvos.runner.progress import Bar
from jaxvos.runner.record import Identity
from jaxvos.runner.store import WorkStore
from jaxvos.runner.tasks import SegmentJob, Task

_QUICK_TO_OPEN = 30  # Videos that need no bar for it.

_log = logging.getLogger(__name__)


class Destination(Protocol):
    """Where a run's work goes."""

    @property
    def edited(self) -> Container[str]:
        """The videos that take part in selection, and are not to be segmented."""

    def store(self, key: str) -> WorkStore:
        """Returns the store of the work that has this key."""

    def task(self, job: SegmentJob) -> Task:
        """Returns what a worker must do for a video's result."""

    def finish(self, job: SegmentJob, outcome: Any) -> VideoResult | None:
        """Takes what that task returned. Returns None if the video has been edited meanwhile."""


class Run:
    """One collection's way through a recipe. A video that fails does not stop the others.

    Args:
        executor: Does the work on each video.
        progress: Whether to show progress on standard error.

    Attributes:
        results: What there is so far.
        sources: The fingerprint of each video that has been opened.
    """

    def __init__(self, executor: Executor, *, progress: bool) -> None:
        self.results = Results({}, {}, {})
        self.sources: dict[str, str] = {}
        self._executor, self._progress = executor, progress
        self._videos: dict[str, Video] = {}
        self._contents: dict[str, str] = {}

    def open(self, videos: Sequence[Video], *, hashed: bool) -> None:
        """Counts each video's frames and, if its work is to be kept, hashes it. Names differ."""
        self._videos = {video.name: video for video in videos}

        def take(name: str, opened: tuple[Video, str, str]) -> None:
            self._videos[name], self.sources[name], self._contents[name] = opened

        shown = self._progress and len(videos) > _QUICK_TO_OPEN
        bar = Bar("open", dict.fromkeys(self._videos, 1), "video", shown)
        self._map("open", lambda v: functools.partial(tasks.open_video, v, hashed), take, bar)

    def rename(self, names: Mapping[str, str]) -> None:
        """Gives each video the name that `names` has for it."""
        self._videos = {names[name]: copy.copy(video) for name, video in self._videos.items()}
        self._contents = {names[name]: content for name, content in self._contents.items()}
        for name, video in self._videos.items():
            video.name = name

    def load(self) -> dict[str, object]:
        """Loads the networks, and returns the run record's entries on them and on the machine."""
        with self._timed("load"):
            ((_, result),) = self._executor.map({"": tasks.prepare}, lambda *_: None)
            return result()

    @property
    def pending(self) -> dict[str, Video]:
        """The videos that have not failed, by their names."""
        return {n: video for n, video in self._videos.items() if n not in self.results.failures}

    def through(
        self,
        recipe: Recipe[Any, Any],
        destination: Destination,
        *,
        identity: Identity,
        tags: Mapping[str, Sequence[str]],
        keep: Keep,
    ) -> None:
        """Runs the recipe's three stages.

        Args:
            recipe: The executor's.
            destination: Takes the work.
            identity: Stands for the recipe in the keys of work that a later run may reuse.
            tags: Each video's classes, as `recipe.canonical` spells them.
            keep: Which objects. For "common", the recipe must be a `CoSegmenter`.
        """
        keys = {
            name: digest(identity.run, self._contents[name], tags[name]) for name in self.pending
        }
        stores = {name: destination.store(key) for name, key in keys.items()}
        steps = {n: destination.store(digest(identity.steps, self._contents[n])) for n in keys}
        summaries: dict[str, Any] = {}
        self._map(
            "discover",
            lambda v: functools.partial(
                tasks.discover, v, tags[v.name], stores[v.name], steps[v.name]
            ),
            lambda name, packed: summaries.update({name: unpack(packed)}),
        )
        if not summaries:
            return

        with self._timed("select"):
            names = sorted(summaries)  # So that not even a tie depends on the order of the inputs.
            found, asked = [summaries.pop(name) for name in names], [tags[name] for name in names]
            if keep == "common" and isinstance(recipe, CoSegmenter):
                choices = recipe.select_common(found, asked)
            else:
                choices = recipe.select(found, asked, keep == "all")
            del found
        jobs = {
            name: SegmentJob(self._videos[name], keys[name], stores[name], steps[name], choice)
            for name, choice in zip(names, choices, strict=True)
        }

        done: dict[str, VideoResult | None] = {}
        self._map(
            "segment",
            lambda video: destination.task(jobs[video.name]),
            lambda name, outcome: done.update({name: destination.finish(jobs[name], outcome)}),
            without=destination.edited,
        )
        self.results.videos.update({name: r for name in self.pending if (r := done.get(name))})

    def _map(
        self,
        stage: str,
        task_of: Callable[[Video], Task],
        take: Callable[[str, Any], None],
        bar: Bar | None = None,
        without: Container[str] = (),
    ) -> None:
        videos = {name: video for name, video in self.pending.items() if name not in without}
        frames = {} if bar else {name: len(video) for name, video in videos.items()}
        bar = bar or Bar(stage, frames, "frame", self._progress)
        with self._timed(stage), contextlib.closing(bar):
            work = {}
            # The longest first, so that no worker is left alone with one at the end.
            for name in sorted(videos, key=lambda name: -frames.get(name, 0)):
                with self._reported(name):
                    work[name] = task_of(videos[name])
            with contextlib.closing(self._executor.map(work, bar.report)) as outcomes:
                for name, result in outcomes:
                    with self._reported(name):
                        take(name, result())
                    bar.report(name, 1.0)

    @contextlib.contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.results.seconds[stage] = round(time.perf_counter() - start, 3)

    @contextlib.contextmanager
    def _reported(self, name: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            cause = self.results.failures[name] = tasks.cause_of(error)
            is_named = name in cause and not cause.startswith("unexpected")
            _log.error("%s", cause if is_named else f"{name}: {cause}")
