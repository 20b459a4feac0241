"""The first stage: one video to its tracklets of boxes."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.linking import Linker
from jaxvos.recipes.default.prominence import prominence
from jaxvos.recipes.default.recognition import is_in_question
from jaxvos.recipes.default.relations import relate
from jaxvos.recipes.default.scan import CHANGE_GRID, scan
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.detection import Detector
from jaxvos.vision.flow import Flow


class Timeline(NamedTuple):
    """What the last stage needs in order to place its keyframes.

    Attributes:
        shots: Each shot's sampled frames, which include its first and its last.
        change: (frames, rows, columns), each frame's `Step.change`.
    """

    shots: list[np.ndarray]
    change: np.ndarray


@dataclasses.dataclass
class ScanState:
    """What is known of the frames before `frame`."""

    timeline: Timeline
    frame: int = 0
    detected: list[Tracklet] = dataclasses.field(default_factory=list)
    movers: list[Tracklet] = dataclasses.field(default_factory=list)
    # The next two are of the shot that is under way.
    samples: list[int] = dataclasses.field(default_factory=list)
    linkers: tuple[Linker, Linker] = dataclasses.field(default_factory=lambda: (Linker(), Linker()))

    @classmethod
    def of(cls, clip: Clip) -> Self:
        """Returns the state before the first frame."""
        return cls(Timeline([], np.zeros((len(clip.times), CHANGE_GRID, CHANGE_GRID), np.uint8)))


def link(
    clip: Clip, detector: Detector, flow: Flow, config: FrozenConfigDict, state: ScanState
) -> Iterator[ScanState]:
    """Scans the rest of a video into tracklets, and yields the state after each sampled frame."""
    shots, change = state.timeline
    steps = scan(clip, detector, flow, state.frame, config.scan)
    for frame, step in enumerate(steps, state.frame):
        change[frame] = step.change
        if step.observations is None:
            continue
        lists = state.detected, state.movers
        for done, linker, observation in zip(lists, state.linkers, step.observations, strict=True):
            ended = linker.add(frame, clip.times[frame], observation, config.link)
            if step.ends_shot:
                ended += linker.close_before(np.inf, config.link)
            done += [track.tracklet(len(shots)) for track in ended]
        state.samples.append(frame)
        if step.ends_shot:
            shots.append(np.array(state.samples))
            state.samples, state.linkers = [], (Linker(), Linker())
        state.frame = frame + 1
        yield state


def candidates(
    state: ScanState, tags: Sequence[str], config: FrozenConfigDict
) -> tuple[list[Tracklet], list[int]]:
    """Returns the tracklets to select among, and the indices of those to show the classifier.

    Movers are dropped if they are brief or beside a subject, since what moves there is mostly its
    dust, its shadow or parallax. Where a tag names something beyond COCO, people are no subjects.
    """
    named, beyond_coco = state.detected, bool(set(tags) - kinds.KNOWN)
    rivals = [i for i, t in enumerate(named) if not (beyond_coco and t.label in kinds.PERSON)]
    standing = np.zeros(len(named))
    if rated := [named[i] for i in rivals]:
        standing[rivals] = prominence(rated, relate(rated), beyond_coco, config.select)
    subjects = np.flatnonzero(standing >= config.select.opening_cost)
    firsts, lasts = (np.sort([named[i].frames[end] for i in subjects]) for end in (0, -1))
    movers = [
        t
        for t in state.movers
        if len(t.frames) >= config.scan.movers.sightings
        and np.searchsorted(firsts, t.frames[-1], "right") == np.searchsorted(lasts, t.frames[0])
    ]
    standing = np.concatenate([standing, np.ones(len(movers))])
    return named + movers, [
        index
        for index, tracklet in enumerate(named + movers)
        if standing[index] >= config.name.prominence
        and (beyond_coco or (not tags and is_in_question(tracklet, config.name)))
    ]
