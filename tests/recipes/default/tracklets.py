"""Made-up tracklets."""

import numpy as np

from jaxvos.classes import COCO_CLASSES
from jaxvos.recipes.default.discover import Tracklet


def tracklet(box, classes="dog", *, speed=0.3, frames=range(0, 48, 6), look=0):
    """One that stays in `box`. `classes` is a name, or probabilities by name."""
    votes = np.zeros(len(COCO_CLASSES))
    for name, share in ({classes: 0.999} if isinstance(classes, str) else classes).items():
        votes[COCO_CLASSES.index(name)] = share
    frames = np.array(frames)
    boxes, confidences = np.tile(box, (len(frames), 1)), np.full(len(frames), votes.sum())
    feature = np.eye(8, dtype=np.float16)[look]
    return Tracklet(0, frames, frames / 24, boxes, confidences, speed, votes, feature)
