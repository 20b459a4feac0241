"""The second stage: facility location over the collection's tracklets.

The facilities are tracklets. The clients are detections, weighted so that those of one tracklet
add up to its prominence. A tracklet covers its own detections, and others that show the same
object or a part of it. Opening one has a fixed cost, and greedy stops on a negative gain.

The other videos enter through a bonus that is never negative and through a vote on the class, so
adding a video takes no subject away from another.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Candidate, Choice, Subject
from jaxvos.recipes.default.naming import claim, name_of
from jaxvos.recipes.default.neighbours import consult
from jaxvos.recipes.default.prominence import prominence
from jaxvos.recipes.default.relations import relate
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.greedy import maximise


class _Problem(NamedTuple):
    """One video's part of the objective, before the other videos have their say."""

    tracklets: list[Tracklet]
    tags: Sequence[str]  # The classes that it may hold; any, if there are none.
    claimed: list[str | None]  # (tracklets,), the tag beyond COCO that names each, if any does.
    prominence: np.ndarray  # (tracklets,).
    cover: scipy.sparse.csr_array  # (tracklets, detections), times the detections' weights.


def select(
    videos: Sequence[Sequence[Tracklet]],
    tags: Sequence[Sequence[str]],
    keep_all: bool,
    config: FrozenConfigDict,
) -> list[Choice]:
    """Returns each video's choice. Its plan is the chosen tracklets, the greatest gain first."""
    blank = np.zeros(max((len(t.feature) for video in videos for t in video), default=1), "f2")
    videos = [[t if t.feature.any() else t._replace(feature=blank) for t in v] for v in videos]
    claims = claim(videos, tags, config)
    problems = [_pose(*v, keep_all, config.select) for v in zip(videos, tags, claims, strict=True)]
    advice = consult(
        [p.tracklets for p in problems], [p.prominence for p in problems], config.select
    )
    return [_solve(p, *heard, config) for p, heard in zip(problems, advice, strict=True)]


def _pose(
    tracklets: Sequence[Tracklet],
    tags: Sequence[str],
    claims: Mapping[int, str],
    keep_all: bool,
    config: FrozenConfigDict,
) -> _Problem:
    admitted = [
        i
        for i, t in enumerate(tracklets)
        if not tags
        or i in claims
        or sum(t.classes.get(tag, 0) for tag in tags) >= config.tag_share * sum(t.classes.values())
    ]
    if not admitted:
        return _Problem([], tags, [], np.zeros(0), scipy.sparse.csr_array((0, 0)))
    tracklets, claimed = [tracklets[i] for i in admitted], [claims.get(i) for i in admitted]
    relations = relate(tracklets)
    prominent = worth = prominence(tracklets, relations, bool(tags), config)
    if keep_all:
        sure = np.array([t.confidences.mean() >= config.confident for t in tracklets])
        worth = prominent + 2 * config.opening_cost * sure
    weights = (worth / np.bincount(relations.owner))[relations.owner]
    return _Problem(tracklets, tags, claimed, prominent, (relations.cover * weights).tocsr())


def _solve(
    problem: _Problem, support: np.ndarray, votes: list[dict[str, float]], config: FrozenConfigDict
) -> Choice:
    order, gains = maximise(
        problem.cover, config.select.bonus * support - config.select.opening_cost
    )
    tracklets, kept = problem.tracklets, set(order)
    names = [
        tag or name_of(t, vote, problem.tags, config)
        for t, tag, vote in zip(tracklets, problem.claimed, votes, strict=True)
    ]
    subjects = [
        Subject(names[i], float(tracklets[i].confidences.mean()), float(gains[i]), names[i])
        for i in order
    ]
    candidates = [
        Candidate(names[i], int(t.frames[0]), int(t.frames[-1]), float(gains[i]), i in kept)
        for i, t in enumerate(tracklets)
    ]
    return Choice([tracklets[i] for i in order], subjects, candidates)
