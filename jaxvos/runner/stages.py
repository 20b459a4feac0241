"""The one loop over a collection: discover in each video, select among all, segment each."""

import contextlib
import errno
import logging
import pickle
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from tqdm.auto import tqdm

from jaxvos.errors import VideoError
from jaxvos.io import Video
from jaxvos.recipes.base import Recipe, Segmentation
from jaxvos.results import Results, VideoResult
from jaxvos.runner.frames import Frames
from jaxvos.runner.progress import VideoProgress, frame_bar

_QUICK_TO_OPEN = 30  # Videos that need no bar for it.

_log = logging.getLogger(__name__)


class Run:
    """One collection's way through a recipe. A video that fails does not stop the others.

    Args:
        videos: The collection; their names differ. They are opened here.
        progress: Whether to draw progress bars on standard error.

    Attributes:
        results: What there is so far.
    """

    def __init__(self, videos: Sequence[Video], *, progress: bool) -> None:
        self.results = Results({}, {}, {})
        self._videos = videos
        self._progress = progress
        with self.timed("open"):
            shown = progress and len(videos) > _QUICK_TO_OPEN
            for video in tqdm(videos, f"{'open':8}", unit="video", disable=not shown):
                with self._reported(video):
                    _ = len(video), video.size

    @property
    def pending(self) -> list[Video]:
        """The videos that have not failed."""
        return [video for video in self._videos if video.name not in self.results.failures]

    @contextlib.contextmanager
    def timed(self, stage: str) -> Iterator[None]:
        """Records how long a stage takes."""
        start = time.perf_counter()
        yield
        self.results.seconds[stage] = round(time.perf_counter() - start, 3)

    def through(
        self,
        recipe: Recipe[Any, Any, Any],
        consume: Callable[[Video, Segmentation], VideoResult],
        *,
        tags: Mapping[str, Sequence[str]],
        keep_all: bool,
    ) -> None:
        """Runs a prepared recipe's three stages.

        Args:
            recipe: The method.
            consume: Takes a video's masks as they stream.
            tags: Each video's classes, as `recipe.canonical` spells them.
            keep_all: Whether to keep every confident object, not just the prominent ones.
        """
        summaries, offsets = {}, {}
        # Payloads wait on disk, in a file with no name, which not even a kill leaves behind.
        with tempfile.TemporaryFile() as payloads:

            def discover(video: Video, progress: VideoProgress) -> None:
                summary, payload = recipe.discover(Frames(video, progress.read), tags[video.name])
                summaries[video.name], offsets[video.name] = summary, payloads.tell()
                pickle.dump(payload, payloads)

            def segment(video: Video, progress: VideoProgress) -> None:
                payloads.seek(offsets[video.name])
                clip = Frames(video, progress.read)
                found = recipe.segment(clip, pickle.load(payloads), choices[video.name])
                found = found._replace(masks=progress.masked(found.masks))
                self.results.videos[video.name] = consume(video, found)

            self._each("discover", discover, reading=1.0)
            if not summaries:
                return
            with self.timed("select"):
                their_tags = [tags[name] for name in summaries]
                chosen = recipe.select(list(summaries.values()), their_tags, keep_all)
                choices = dict(zip(summaries, chosen, strict=True))
            self._each("segment", segment, reading=0.7)

    def _each(
        self, stage: str, work: Callable[[Video, VideoProgress], None], *, reading: float
    ) -> None:
        videos = self.pending
        with self.timed(stage), frame_bar(stage, sum(map(len, videos)), self._progress) as bar:
            for video in videos:
                with VideoProgress(bar, len(video), reading) as progress, self._reported(video):
                    work(video, progress)

    @contextlib.contextmanager
    def _reported(self, video: Video) -> Iterator[None]:
        try:
            yield
        except (VideoError, OSError) as error:
            if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
                raise  # Every later video would fail too.
            self.results.failures[video.name] = str(error)
            _log.error("%s", error)
