"""The first stage: one video to its tracklets of boxes."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.default.linking import Linker, Track
from jaxvos.recipes.default.scan import Step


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


def discover(
    steps: Iterable[Step], times: np.ndarray, config: FrozenConfigDict
) -> tuple[list[Tracklet], Timeline]:
    """Links a scan's sightings. A cut ends every tracklet."""
    tracklets: list[Tracklet] = []
    shots: list[np.ndarray] = []
    linker, samples, changes = Linker(config), [], []
    for frame, step in enumerate(steps):
        changes.append(step.change)
        if step.sighting is not None:
            linker.add(frame, times[frame], step.sighting)
            samples.append(frame)
        if step.ends_shot:
            tracklets += [_summarise(track, len(shots)) for track in linker.finish()]
            shots.append(np.array(samples))
            linker, samples = Linker(config), []
    return tracklets, Timeline(shots, np.stack(changes))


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
