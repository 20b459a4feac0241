"""The first stage: one video's detections, linked into tracklets of boxes."""

import bisect
import dataclasses
from collections.abc import Iterator
from typing import Self

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.changes import shifts, travels, with_box_speed
from jaxvos.recipes.default.linking import Linker
from jaxvos.recipes.default.scan import Pace, scan
from jaxvos.recipes.default.timeline import Timeline
from jaxvos.recipes.default.tracklet import SURE, Tracklet
from jaxvos.vision.detection import Detector
from jaxvos.vision.flow import Flow


@dataclasses.dataclass
class ScanState:
    """What is known of the frames before `frame`."""

    timeline: Timeline
    frame: int = 0
    pace: Pace | None = None
    detected: list[Tracklet] = dataclasses.field(default_factory=list)
    movers: list[Tracklet] = dataclasses.field(default_factory=list)
    fixed: list[int] = dataclasses.field(default_factory=list)  # The frames with `is_fixed`.
    # The next two are of the shot that is under way.
    samples: list[int] = dataclasses.field(default_factory=list)
    linkers: tuple[Linker, Linker] = dataclasses.field(default_factory=lambda: (Linker(), Linker()))

    @classmethod
    def of(cls, clip: Clip) -> Self:
        """Returns the state before the first frame."""
        return cls(Timeline.empty(len(clip.times)))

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
        """Yields each run of sampled frames that share a backdrop, after its shot's number.

        Those that repeat the one before are left out.
        """
        starts = np.setdiff1d(np.concatenate(self.timeline.shots), self.fixed)
        for shot, samples in enumerate(self.timeline.shots):
            within = starts[slice(*np.searchsorted(starts, samples[[0, -1]], "right"))]
            for run in np.split(samples, np.searchsorted(samples, within)):
                yield shot, run[[True, *map(self.timeline.moves, run, run[1:])]]


def link(
    clip: Clip, detector: Detector, flow: Flow, config: FrozenConfigDict, state: ScanState
) -> Iterator[ScanState]:
    """Scans the rest of a video into tracklets, and yields the state after each sampled frame."""
    timeline = state.timeline
    for sample, step in scan(clip, detector, flow, state.frame, state.pace, config.scan):
        frame, since = sample.frame.number, slice(state.frame, sample.frame.number + 1)
        timeline.change[since], timeline.is_still[since] = sample.changes, sample.stills
        timeline.is_skipped[frame] = step.detected is None
        state.samples.append(frame)
        lists, observations = (state.detected, state.movers), (step.detected, step.movers)
        for done, linker, observation in zip(lists, state.linkers, observations, strict=True):
            if observation is None:
                continue
            ended = linker.add(frame, clip.times[frame], observation, config.link)
            if sample.ends_shot:
                ended += linker.close_before(np.inf, config.link)
            tracklets = (track.tracklet(len(timeline.shots)) for track in ended)
            done += [_bridged(t, state.samples, timeline.is_skipped, clip.times) for t in tracklets]
        state.fixed += [frame] * sample.is_fixed
        if sample.ends_shot:
            timeline.shots.append(np.array(state.samples))
            state.samples, state.linkers = [], (Linker(), Linker())
        state.frame, state.pace = frame + 1, step.pace
        yield state


def _bridged(
    tracklet: Tracklet, samples: list[int], is_skipped: np.ndarray, times: np.ndarray
) -> Tracklet:
    """Returns a tracklet with a box on each sample that was skipped between two of its own.

    If its last detection is sure, it also lasts through those that were skipped on its account.
    """
    first, last = (bisect.bisect_left(samples, frame) for frame in tracklet.frames[[0, -1]])
    is_sure = tracklet.confidences[-1] >= SURE
    while is_sure and last + 1 < len(samples) and is_skipped[samples[last + 1]]:
        last += 1
    near = np.array(samples[first : last + 1])
    is_own = np.isin(near, tracklet.frames)
    judged = is_own | ~is_skipped[near]
    frames = near[np.interp(near, near[judged], is_own[judged]) == 1]
    *edges, confidences = (
        np.interp(frames, tracklet.frames, values).astype(values.dtype)
        for values in (*tracklet.boxes.T, tracklet.confidences)
    )
    return tracklet._replace(
        frames=frames, times=times[frames], boxes=np.column_stack(edges), confidences=confidences
    )
