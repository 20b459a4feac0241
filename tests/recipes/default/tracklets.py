"""Made-up tracklets, and a vocabulary in which each phrase has an axis of its own."""

import numpy as np

from jaxvos import names
from jaxvos.models.siglip import LOGIT_BIAS, LOGIT_SCALE
from jaxvos.recipes.default.cues import Cues
from jaxvos.recipes.default.tracklet import Tracklet

PHRASES = [*dict.fromkeys(entry.phrase for entry in names.entries()), "worker in a helmet"]
_LOOKS = 8


def axes(phrases):
    """Phrases that it does not know share a spare axis, on which no picture lies."""
    rows = [PHRASES.index(p) if p in PHRASES else len(PHRASES) for p in phrases]
    return np.eye(len(PHRASES) + 1 + _LOOKS, dtype=np.float32)[rows]


def picture(seen, look=0):
    """The unit vector that fits each name with the odds in `seen`, and every other with none."""
    vector = 0 * axes([""])[0]
    for name, odds in seen.items():
        own = (e.phrase for e in names.entries() if name == (e.kind or e.class_name))
        vector += axes([next(own, name)])[0] * (np.log(odds) - LOGIT_BIAS) / LOGIT_SCALE
    vector[-1 - look] = np.sqrt(1 - vector @ vector)
    return vector


class Axes:
    """A vocabulary for selection, which looks at no crop."""

    def embed_phrases(self, phrases):
        return axes(phrases)


def tracklet(box, classes="dog", *, speed=0.3, frames=range(0, 48, 6), look=0, seen=None):
    """One that stays in `box`. `classes` is a name, or probabilities by name."""
    votes = {classes: 0.999} if isinstance(classes, str) else classes
    frames = np.array(frames)
    boxes, confidences = np.tile(box, (len(frames), 1)), np.full(len(frames), sum(votes.values()))
    feature = np.eye(_LOOKS, dtype=np.float16)[look]
    embedding = np.zeros(0) if seen is None else picture(seen, look)
    return Tracklet(
        0,
        frames,
        frames / 24,
        boxes,
        confidences,
        Cues(speed, -float(speed > 0)),
        votes,
        feature,
        feature,
        embedding,
    )
