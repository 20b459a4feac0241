"""What passes between the three stages."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxvos import ops
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.cues import Cues

CLOSE_UP = 0.05
"""The share of the frame from which a still thing may be a subject."""

SURE = 0.9
"""The confidence from which a detection is taken for an object."""

_EDGE = 0.015  # A side of a box within this share of the frame's edge is cut off by it.
_MOST = 0.6  # Of the frame.
_CONFIDENCE_POWER, _AREA_POWER, _CUT_OFF_FACTOR = 8, 0.25, 0.85


class Belief(NamedTuple):
    """What a tracklet is taken for.

    Attributes:
        name: Its tag; or else its class, or "animal", "vehicle" or "object" if that is in doubt.
        kind: A finer name, if one is sure.
        branch: The likeliest of `names.BRANCHES`.
        score: The probability of the tag, or of the likeliest class.
        is_tagged: Whether it is one that a tag asks for.
    """

    name: str
    kind: str | None
    branch: str
    score: float
    is_tagged: bool = False

    @property
    def is_alive(self) -> bool:
        """Whether it is a person or an animal."""
        return self.branch in (kinds.PERSON, kinds.ANIMAL)


class Tracklet(NamedTuple):
    """One object's detections within one shot, in order of time.

    Attributes:
        shot: The shot's number.
        frames: (n,).
        times: (n,), in seconds.
        boxes: (n, 4), in shares of the frame.
        confidences: (n,), that each box holds an object.
        cues: The mean of the detections'.
        classes: The mean of the detections' probabilities, by name.
        feature: The mean of their features, scaled to unit length; a single 0 if they have none.
        appearance: The mean of their appearances, scaled to unit length.
        embedding: The vocabulary's unit vector, or empty if it was not shown the tracklet.
        belief: What this video alone says of a tracklet that has an embedding.
        is_proposal: Whether only a search vouches for it, and neither the detector nor motion.
        moves_alone: Whether it moves with no subject in view, whose shadow it could be.
    """

    shot: int
    frames: np.ndarray
    times: np.ndarray
    boxes: np.ndarray
    confidences: np.ndarray
    cues: Cues
    classes: Mapping[str, float]
    feature: np.ndarray
    appearance: np.ndarray = np.zeros(0, np.float16)
    embedding: np.ndarray = np.zeros(0, np.float16)
    belief: Belief | None = None
    is_proposal: bool = False
    moves_alone: bool = False

    def box_at(self, frame: int) -> np.ndarray:
        """Returns the box on any frame: linear between detections, and the nearest one beyond."""
        return np.array([np.interp(frame, self.frames, edge) for edge in self.boxes.T])

    @property
    def speed(self) -> float:
        """Against the scene, in frame sizes a second."""
        return self.cues.speed

    @property
    def quality(self) -> np.ndarray:
        """How good a view each detection is: confident above all, large, and not cut off."""
        merit = self.confidences**_CONFIDENCE_POWER * ops.box_area(self.boxes) ** _AREA_POWER
        return np.asarray(merit * _CUT_OFF_FACTOR ** cut_off(self.boxes).sum(1))

    @property
    def label(self) -> str:
        """The detector's most probable class."""
        return likeliest(self.classes)

    @property
    def probability(self) -> float:
        """That of its `label`."""
        return max(self.classes.values())

    @property
    def sureness(self) -> float:
        """The detector's confidence in its better views, or 0 if that is in another sort of thing.

        A crop of a backpack shows a person too, and so the vocabulary may take it for one.
        """
        is_overruled = self.branch == kinds.PERSON != kinds.branch_of(self.label)
        return 0.0 if is_overruled else float(np.quantile(self.confidences, 0.9))

    @property
    def branch(self) -> str:
        """Of the vocabulary: that of its belief, or else of its `label`."""
        return self.belief.branch if self.belief else kinds.branch_of(self.label)


def likeliest(classes: Mapping[str, float]) -> str:
    """Returns the name that has the most votes."""
    return max(classes, key=classes.__getitem__)


def by_shot(tracklets: Sequence[Tracklet], shots: int) -> list[list[int]]:
    """Returns the indices of each shot's tracklets."""
    indices: list[list[int]] = [[] for _ in range(shots)]
    for index, tracklet in enumerate(tracklets):
        indices[tracklet.shot].append(index)
    return indices


def spans_the_scene(boxes: np.ndarray) -> np.ndarray:
    """Returns which boxes fill most of the frame or are cut off on three sides."""
    return np.asarray((ops.box_area(boxes) > _MOST) | (cut_off(boxes).sum(1) > 2))


def cut_off(boxes: np.ndarray, within: float = _EDGE) -> np.ndarray:
    """Returns which sides of boxes, given in shares of the frame, lie on its edge."""
    return np.abs(boxes - (0, 0, 1, 1)) < within
