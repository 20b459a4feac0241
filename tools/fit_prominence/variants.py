"""Derives further examples from a clip's tracklets, for cases that the footage seldom shows."""

import itertools
from collections.abc import Iterator

import numpy as np

from jaxvos import ops
from jaxvos.recipes.default import Tracklet, kinds
from jaxvos.recipes.default.cues import STILL, Cues
from jaxvos.recipes.default.tracklet import Belief
from tools.fit_prominence.examples import Example

_MAY_LEAD = kinds.PERSON, kinds.ANIMAL, kinds.VEHICLE
_BYSTANDERS = ("person", kinds.PERSON), ("car", kinds.VEHICLE)
_SURE = 0.995
_LONG = 8  # Detections.


def variants(example: Example) -> Iterator[Example]:
    """Yields the clip with nothing going on, with bystanders, with more subjects, and a crowd."""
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
        if len(lead.frames) >= _LONG and lead.branch in _MAY_LEAD and lead.belief:
            unknown = [np.nan] * len(subjects)
            more = [*subjects, _latecomer(lead), _in_the_distance(lead, 0.3, 0.6)]
            yield example._replace(tracklets=more, labels=np.array([*unknown, 1, 1]))
            crowd = [_in_the_distance(lead, 0.15, x) for x in np.arange(0, 0.85, 0.15)]
            labels = np.array([*unknown, 0, 0, *[np.nan] * (len(crowd) - 2)])
            yield example._replace(tracklets=subjects + crowd, labels=labels)


def _latecomer(lead: Tracklet) -> Tracklet:
    """Returns a smaller one of its kind, which comes in from the side in the clip's second half."""
    late = slice(len(lead.frames) // 2, None)
    width, height = 0.7 * np.median(lead.boxes[:, 2:] - lead.boxes[:, :2], axis=0)
    front = np.linspace(0.4, 1.3, len(lead.frames[late]))[:, None] * width
    boxes = np.clip(front * (1, 0, 1, 0) + (-width, 0.9 - height, 0, 0.9), 0, 1)
    return lead._replace(
        frames=lead.frames[late],
        times=lead.times[late],
        boxes=boxes,
        confidences=lead.confidences[late],
        cues=Cues(3 * STILL, -1.0),
    )


def _in_the_distance(lead: Tracklet, scale: float, left: float) -> Tracklet:
    """Returns a smaller and slower one of its kind, high in the frame."""
    return lead._replace(boxes=scale * lead.boxes + (left, 0.2) * 2, cues=Cues(2 * STILL, -0.7))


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
