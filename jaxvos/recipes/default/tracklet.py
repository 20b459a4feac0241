"""What passes between the three stages."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

_EDGE = 0.015  # A side of a box within this share of the frame's edge is cut off by it.


class Tracklet(NamedTuple):
    """One object's detections within one shot, in order of time.

    Attributes:
        shot: The shot's number.
        frames: (n,).
        times: (n,), in seconds.
        boxes: (n, 4), in shares of the frame.
        confidences: (n,), that each box holds an object.
        speed: The median speed against the scene, in frame sizes a second.
        classes: The mean of the detections' probabilities, by name.
        feature: The mean of their features, scaled to unit length; a single 0 if they have none.
        appearance: The mean of their appearances, scaled to unit length.
        recognition: (1000,), ImageNet's probabilities, or empty if the classifier was not asked.
    """

    shot: int
    frames: np.ndarray
    times: np.ndarray
    boxes: np.ndarray
    confidences: np.ndarray
    speed: float
    classes: Mapping[str, float]
    feature: np.ndarray
    appearance: np.ndarray = np.zeros(0, np.float16)
    recognition: np.ndarray = np.zeros(0, np.float16)

    def box_at(self, frame: int) -> np.ndarray:
        """Returns the box on any frame: linear between detections, and the nearest one beyond."""
        return np.array([np.interp(frame, self.frames, edge) for edge in self.boxes.T])

    @property
    def label(self) -> str:
        """Its most probable class."""
        return max(self.classes, key=self.classes.__getitem__)

    @property
    def probability(self) -> float:
        """That of its `label`."""
        return max(self.classes.values())


def by_shot(tracklets: Sequence[Tracklet], shots: int) -> list[list[int]]:
    """Returns the indices of each shot's tracklets."""
    indices: list[list[int]] = [[] for _ in range(shots)]
    for index, tracklet in enumerate(tracklets):
        indices[tracklet.shot].append(index)
    return indices


def cut_off(boxes: np.ndarray) -> np.ndarray:
    """Returns which sides of boxes, given in shares of the frame, lie on its edge."""
    return np.abs(boxes - (0, 0, 1, 1)) < _EDGE
