"""Derives further examples from a clip's tracklets, for cases that the footage seldom shows."""

import itertools
from collections.abc import Iterator

import numpy as np

from jaxvos import ops
from jaxvos.recipes.default import Tracklet, kinds
from jaxvos.recipes.default.cues import STILL
from jaxvos.recipes.default.tracklet import Belief
from tools.fit_prominence.examples import Example

_MAY_LEAD = kinds.PERSON, kinds.ANIMAL, kinds.VEHICLE
_BYSTANDERS = ("person", kinds.PERSON), ("car", kinds.VEHICLE)
_SURE = 0.995


def variants(example: Example) -> Iterator[Example]:
    """Yields the clip with nothing going on, and with an onlooker and a parked car."""
    _, _, tracklets, labels = example
    is_scenery = (labels == 0) & ~kinds.among(_MAY_LEAD, (t.branch for t in tracklets))
    if scenery := [*itertools.compress(tracklets, is_scenery)]:
        yield example._replace(tracklets=scenery, labels=labels[is_scenery])
    subjects = [*itertools.compress(tracklets, labels == 1)]
    if subjects and (lead := max(subjects, key=_extent)).speed > 2 * STILL:
        # They stand where scenery stood, and so have its parallax.
        places = [
            t for t in itertools.compress(tracklets, labels == 0) if _extent(t) < _extent(lead) / 2
        ]
        places = sorted(places, key=_extent, reverse=True)
        if added := [*map(_dressed, places, _BYSTANDERS)]:
            known = np.array([np.nan] * len(subjects) + [0] * len(added))
            known[: len(subjects)][[t is lead for t in subjects]] = 1
            yield example._replace(tracklets=subjects + added, labels=known)


def _extent(tracklet: Tracklet) -> float:
    return float(ops.box_area(tracklet.boxes).sum())


def _dressed(tracklet: Tracklet, kind: tuple[str, str]) -> Tracklet:
    """Returns the tracklet as something of a class and a branch, of which all are sure."""
    name, branch = kind
    return tracklet._replace(
        confidences=np.full(len(tracklet.frames), _SURE),
        classes={name: _SURE},
        belief=Belief(name, None, branch, _SURE),
    )
