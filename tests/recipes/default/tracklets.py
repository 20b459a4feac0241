"""Made-up tracklets."""

import numpy as np

from jaxvos import imagenet
from jaxvos.recipes.default.tracklet import Tracklet


def tracklet(box, classes="dog", *, speed=0.3, frames=range(0, 48, 6), look=0, seen=None):
    """One that stays in `box`. `classes` is a name, or probabilities by name, as `seen` is."""
    votes = {classes: 0.999} if isinstance(classes, str) else classes
    frames = np.array(frames)
    boxes, confidences = np.tile(box, (len(frames), 1)), np.full(len(frames), sum(votes.values()))
    feature = np.eye(8, dtype=np.float16)[look]
    recognition = np.zeros(0 if seen is None else 1000, np.float16)
    for name, share in (seen or {}).items():
        recognition[imagenet.lookup(name).indices[0]] = share
    return Tracklet(
        0, frames, frames / 24, boxes, confidences, speed, votes, feature, feature, recognition
    )
