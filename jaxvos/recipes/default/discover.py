"""The first stage: one video's detections, linked into tracklets of boxes."""

import dataclasses
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.changes import shifts, travels, with_box_speed
from jaxvos.recipes.default.linking import Linker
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
    fixed: list[int] = dataclasses.field(default_factory=list)  # The frames with `Step.is_fixed`.
    # The next two are of the shot that is under way.
    samples: list[int] = dataclasses.field(default_factory=list)
    linkers: tuple[Linker, Linker] = dataclasses.field(default_factory=lambda: (Linker(), Linker()))

    @classmethod
    def of(cls, clip: Clip) -> Self:
        """Returns the state before the first frame."""
        return cls(Timeline([], np.zeros((len(clip.times), CHANGE_GRID, CHANGE_GRID), np.uint8)))

    def detections(self) -> list[Tracklet]:
        """Returns the detector's tracklets. Before a fixed camera, their boxes give their speed."""
        fixed = set(self.fixed)
        return [
            with_box_speed(t)
            if (travels(t) or shifts(t)) and fixed.issuperset(t.frames[1:].tolist())
            else t
            for t in self.detected
        ]

    def fixed_views(self) -> Iterator[tuple[int, np.ndarray]]:
        """Yields each run of sampled frames that share a backdrop, after its shot's number."""
        starts = np.setdiff1d(np.concatenate(self.timeline.shots), self.fixed)
        for shot, samples in enumerate(self.timeline.shots):
            within = starts[slice(*np.searchsorted(starts, samples[[0, -1]], "right"))]
            yield from ((shot, run) for run in np.split(samples, np.searchsorted(samples, within)))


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
        state.fixed += [frame] * step.is_fixed
        if step.ends_shot:
            shots.append(np.array(state.samples))
            state.samples, state.linkers = [], (Linker(), Linker())
        state.frame = frame + 1
        yield state
