"""The second stage: facility location over the collection's tracklets.

The facilities are tracklets. The clients are detections, weighted so that those of one tracklet
add up to its prominence. A tracklet covers its own detections, and others that show the same
object or a part of it. Opening one has a fixed cost, and greedy stops on a negative gain.

The other videos enter through a bonus that is never negative and through a vote on the class, so
adding a video takes no subject away from another.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse
from ml_collections import FrozenConfigDict

from jaxvos.classes import COCO_CLASSES
from jaxvos.recipes.base import Choice, Subject, Verdict
from jaxvos.recipes.default.blocks import maximise
from jaxvos.recipes.default.discover import Tracklet
from jaxvos.recipes.default.neighbours import consult
from jaxvos.recipes.default.prominence import prominence
from jaxvos.recipes.default.relations import relate


class _Problem(NamedTuple):
    """One video's part of the objective, before the other videos have their say."""

    tracklets: list[Tracklet]
    allowed: np.ndarray  # (80,), the classes that it may hold.
    prominence: np.ndarray  # (tracklets,).
    cover: scipy.sparse.csr_array  # (tracklets, detections), times the detections' weights.


def select(
    videos: Sequence[Sequence[Tracklet]],
    tags: Sequence[Sequence[str]],
    keep_all: bool,
    config: FrozenConfigDict,
) -> list[Choice]:
    """Returns each video's choice. Its plan is the chosen tracklets, the greatest gain first."""
    problems = [_pose(v, t, keep_all, config) for v, t in zip(videos, tags, strict=True)]
    advice = consult([p.tracklets for p in problems], [p.prominence for p in problems], config)
    return [_solve(p, *heard, config) for p, heard in zip(problems, advice, strict=True)]


def _pose(
    tracklets: Sequence[Tracklet], tags: Sequence[str], keep_all: bool, config: FrozenConfigDict
) -> _Problem:
    allowed = np.isin(COCO_CLASSES, tags or COCO_CLASSES)
    tracklets = [
        t for t in tracklets if t.classes[allowed].sum() >= config.tag_share * t.classes.sum()
    ]
    if not tracklets:
        return _Problem([], allowed, np.zeros(0), scipy.sparse.csr_array((0, 0)))
    relations = relate(tracklets)
    prominent = worth = prominence(tracklets, relations, bool(tags), config)
    if keep_all:
        sure = np.array([t.confidences.mean() >= config.confident for t in tracklets])
        worth = prominent + 2 * config.opening_cost * sure
    weights = (worth / np.bincount(relations.owner))[relations.owner]
    return _Problem(tracklets, allowed, prominent, (relations.cover * weights).tocsr())


def _solve(
    problem: _Problem, support: np.ndarray, votes: np.ndarray, config: FrozenConfigDict
) -> Choice:
    order, gains = maximise(problem.cover, config.bonus * support - config.opening_cost)
    tracklets, kept = problem.tracklets, set(order)
    names = [
        COCO_CLASSES[(t.classes * (1 + config.vote * vote) * problem.allowed).argmax()]
        for t, vote in zip(tracklets, votes, strict=True)
    ]
    subjects = [
        Subject(names[i], float(tracklets[i].confidences.mean()), float(gains[i]), names[i])
        for i in order
    ]
    verdicts = [
        Verdict(names[i], int(t.frames[0]), int(t.frames[-1]), float(gains[i]), i in kept)
        for i, t in enumerate(tracklets)
    ]
    return Choice([tracklets[i] for i in order], subjects, verdicts)
