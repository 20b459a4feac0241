"""What the detector and the flow say of one sampled frame."""

from typing import NamedTuple, Self

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.cues import Cues, mirrored, motion_cues
from jaxvos.vision.camera import moving_regions, residual_flow
from jaxvos.vision.detection import Detections, describe
from jaxvos.vision.flow import box_points, sample
from jaxvos.vision.frames import Frame


class Observation(NamedTuple):
    """One frame's detections, with their motion.

    Attributes:
        detections: The objects.
        origins: (n, 4), where the flow puts each box on the previous sampled frame.
        cues: (n, 4), the fields of `Cues`.
    """

    detections: Detections
    origins: np.ndarray
    cues: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, detections: Detections) -> Self:
        """Returns the observation of detections whose motion is unknown."""
        cues = np.full((len(boxes := detections.boxes), len(Cues._fields)), np.nan)
        if len(boxes):
            cues[:, -1] = mirrored(image, boxes)
        return cls(detections, boxes, cues)


def nameless(image: np.ndarray, boxes: np.ndarray, confidence: float) -> Detections:
    """Returns the detections of boxes that have no class, given in shares of the image."""
    count = len(boxes)
    scores, classes = np.full(count, confidence), [{kinds.NAMELESS: confidence}] * count
    return Detections(boxes, scores, classes, describe(image, boxes), np.zeros((count, 1)))


class Motion:
    """A frame's flow, split into the camera's and the rest. `boxes` are not of the scene."""

    def __init__(self, frame: Frame, boxes: np.ndarray, seconds: float) -> None:
        assert frame.flow is not None
        self._image, self._flow = frame.image, frame.flow
        self._scale = np.tile(frame.flow.shape[1::-1], 2)
        self._unit = np.sqrt(self._scale[:2].prod()) * max(seconds, 1e-3)
        self._residual = residual_flow(frame.flow, boxes * self._scale)

    def observe(self, detections: Detections, drift: np.ndarray) -> Observation:
        """Returns detections with their cues, and their origins along `drift`."""
        still = Observation.of(self._image, detections)
        if not len(boxes := detections.boxes * self._scale):
            return still
        shift = np.median(sample(drift, box_points(boxes, 5, 0.5)), axis=1)
        still.cues[:, :-1] = motion_cues(self._flow, self._residual, boxes, self._unit)
        return still._replace(origins=detections.boxes + np.tile(shift, 2) / self._scale)

    def movers(self, drift: np.ndarray, config: FrozenConfigDict) -> Observation:
        """Returns the observation of the regions that move against the scene."""
        least = config.speed * self._unit
        regions = moving_regions(self._residual, least_step=least, least_area=config.area)
        return self.observe(nameless(self._image, regions / self._scale, config.confidence), drift)
