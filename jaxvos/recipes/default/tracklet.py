"""What passes between the three stages."""

from typing import NamedTuple

import numpy as np


class Tracklet(NamedTuple):
    """One object's detections within one shot, in order of time.

    Attributes:
        shot: The shot's number.
        frames: (n,).
        times: (n,), in seconds.
        boxes: (n, 4), in shares of the frame.
        confidences: (n,), that each box holds an object.
        speed: The median speed against the scene, in frame sizes a second.
        classes: The mean of the detections' probabilities, one for each of `kinds.LABELS`.
        feature: The mean of their features, scaled to unit length; a single 0 if they have none.
        recognition: (1000,), ImageNet's probabilities, or empty if the classifier was not asked.
    """

    shot: int
    frames: np.ndarray
    times: np.ndarray
    boxes: np.ndarray
    confidences: np.ndarray
    speed: float
    classes: np.ndarray
    feature: np.ndarray
    recognition: np.ndarray = np.zeros(0, np.float16)

    def box_at(self, frame: int) -> np.ndarray:
        """The box on any frame: linear between detections, and the nearest one beyond them."""
        return np.array([np.interp(frame, self.frames, edge) for edge in self.boxes.T])

    @property
    def label(self) -> int:
        """Its most probable class."""
        return int(self.classes.argmax())


def cut_off(boxes: np.ndarray) -> np.ndarray:
    """Which sides of boxes, given in shares of the frame, lie on its edge."""
    return np.abs(boxes - (0, 0, 1, 1)) < 0.015
