"""The first stage: one video to its tracklets of boxes."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.linking import Linker, Track
from jaxvos.recipes.default.scan import CHANGE_GRID, scan
from jaxvos.recipes.detector import Detections


class Tracklet(NamedTuple):
    """One object's detections within one shot, in order of time.

    Attributes:
        shot: The shot's number.
        frames: (n,).
        times: (n,), in seconds.
        boxes: (n, 4), in shares of the frame.
        confidences: (n,), that each box holds an object.
        speed: The median speed against the scene, in frame sizes a second.
        classes: (80,), the mean of the detections' class probabilities.
        feature: The mean of their features, scaled to unit length.
    """

    shot: int
    frames: np.ndarray
    times: np.ndarray
    boxes: np.ndarray
    confidences: np.ndarray
    speed: float
    classes: np.ndarray
    feature: np.ndarray

    def box_at(self, frame: int) -> np.ndarray:
        """The box on any frame: linear between detections, and the nearest one beyond them."""
        return np.array([np.interp(frame, self.frames, edge) for edge in self.boxes.T])


class Timeline(NamedTuple):
    """What the last stage needs in order to place its keyframes.

    Attributes:
        shots: Each shot's sampled frames, which include its first and its last.
        change: (frames, rows, columns), each frame's `Step.change`.
    """

    shots: list[np.ndarray]
    change: np.ndarray


@dataclasses.dataclass
class _Progress:
    """What is known of the frames before `frame`."""

    timeline: Timeline
    frame: int = 0
    tracklets: list[Tracklet] = dataclasses.field(default_factory=list)
    # The next two are of the shot that is under way.
    samples: list[int] = dataclasses.field(default_factory=list)
    linker: Linker = dataclasses.field(default_factory=Linker)


def discover(
    clip: Clip, detect: Callable[[np.ndarray], Detections], config: FrozenConfigDict
) -> tuple[list[Tracklet], Timeline]:
    """Scans a video and links its sightings. A cut ends every tracklet."""
    change = np.zeros((len(clip.times), CHANGE_GRID, CHANGE_GRID), np.uint8)
    state = clip.restore(_Progress(Timeline([], change)))
    shots, change = state.timeline
    for frame, step in enumerate(scan(clip, detect, state.frame, config.scan), state.frame):
        change[frame] = step.change
        if step.sighting is None:
            continue
        shot = len(shots)
        ended = state.linker.add(frame, clip.times[frame], step.sighting, config.link)
        state.samples.append(frame)
        if step.ends_shot:
            ended += state.linker.close_before(np.inf, config.link)
            shots.append(np.array(state.samples))
            state.samples, state.linker = [], Linker()
        state.tracklets += [_summarise(track, shot) for track in ended]
        state.frame = frame + 1
        clip.checkpoint(state)
    return state.tracklets, state.timeline


def _summarise(track: Track, shot: int) -> Tracklet:
    frames, times, boxes, confidences, speeds = map(np.array, zip(*track.rows, strict=True))
    speeds = speeds[np.isfinite(speeds)]
    return Tracklet(
        shot,
        frames,
        times,
        boxes,
        confidences,
        speed=float(np.median(speeds)) if len(speeds) else 0.0,
        classes=track.classes / len(frames),
        feature=(track.feature / np.linalg.norm(track.feature)).astype(np.float16),
    )
