"""Turns a stream of masks into a video's result."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from jaxvos.io import Video
from jaxvos.io.tracks import StoredVideo, TrackedObject, find_boxes
from jaxvos.recipes.base import Candidate
from jaxvos.results import Masks, VideoResult
from jaxvos.runner.tasks import SegmentJob


class Located(NamedTuple):
    """The objects of a video's masks, by id.

    Attributes:
        kept: Each one's index among the choice's subjects.
        tables: Each one's frame, x0, y0, x1, y1 on the frames that show it, in one row.
    """

    kept: list[int]
    tables: Sequence[Sequence[int]]


def locate(kept: list[int], masks: Iterable[np.ndarray]) -> Located:
    """Returns where each object is."""
    boxes = find_boxes(masks)
    numbers = range(1, len(kept) + 1)
    return Located(kept, [boxes[n].ravel().tolist() if n in boxes else [] for n in numbers])


def result_of(
    job: SegmentJob, located: Located, read: Callable[[int], np.ndarray], damage: str | None
) -> VideoResult:
    """Returns a video's result, with its objects named. `read` gives a frame's mask."""
    video, objects = job.video, []
    for number, (index, row) in enumerate(zip(*located, strict=True), 1):
        name, score, gain, group, kind = job.choice.subjects[index]
        table = np.array(row, int).reshape(-1, 5)
        objects.append(
            TrackedObject(
                number, name, float(score), float(gain), group, table[:, 0], table[:, 1:], kind
            )
        )
    return VideoResult(
        tuple(objects),
        Masks(len(video), read),
        video.size,
        video.times,
        video.numbers,
        tuple(map(_plain, job.choice.candidates)),
        video,
        damage,
        video.clock,
    )


def _plain(candidate: Candidate) -> Candidate:
    """Returns a candidate whose numbers are Python's own."""
    name, first, last, gain, kept, reason, frame, box = candidate
    view = (None, None) if frame is None or box is None else (int(frame), tuple(map(float, box)))
    return Candidate(name, int(first), int(last), float(gain), bool(kept), reason, *view)


def result_from(stored: StoredVideo, video: Video | None) -> VideoResult:
    """Returns a result that was read back. `video` is its source, if the run has that."""
    fits = video is not None and (video.size, [*video.numbers]) == (stored.size, stored.numbers)
    return VideoResult(
        stored.objects,
        Masks(len(stored.stems), stored.mask),
        stored.size,
        stored.times,
        np.array(stored.numbers),
        tuple(Candidate(*tracklet) for tracklet in stored.tracklets),
        video if fits else None,
        stored.damage,
        stored.clock,
    )
