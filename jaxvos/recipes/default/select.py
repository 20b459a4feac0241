"""The second stage: facility location over the collection's tracklets.

The facilities are tracklets. The clients are detections, weighted so that those of one tracklet
add up to its prominence. A tracklet covers its own detections, and others that show the same
object or a part of it. Opening one has a fixed cost, and greedy stops on a negative gain.

The other videos enter through a bonus that is never negative and through a vote on the class, so
adding a video takes no subject away from another.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.classes import COCO_CLASSES
from jaxvos.recipes.base import Subject
from jaxvos.recipes.default.discover import Tracklet
from jaxvos.recipes.default.prominence import prominence
from jaxvos.recipes.default.relations import relate
from jaxvos.recipes.padding import bucket, pad


class Chosen(NamedTuple):
    """A tracklet that selection has kept, and what to call it."""

    tracklet: Tracklet
    subject: Subject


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
) -> list[list[Chosen]]:
    """Returns each video's chosen tracklets, the greatest gain first."""
    problems = [_pose(v, t, keep_all, config) for v, t in zip(videos, tags, strict=True)]
    choices = []
    for problem, (support, votes) in zip(problems, _consult(problems, config), strict=True):
        chosen = []
        for index, gain in _maximise(problem.cover, config.bonus * support - config.opening_cost):
            tracklet = problem.tracklets[index]
            voted = tracklet.classes * (1 + config.vote * votes[index]) * problem.allowed
            name = COCO_CLASSES[voted.argmax()]
            chosen.append(
                Chosen(tracklet, Subject(name, float(tracklet.confidences.mean()), gain, name))
            )
        choices.append(sorted(chosen, key=lambda choice: -choice.subject.gain))
    return choices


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


def _consult(
    problems: Sequence[_Problem], config: FrozenConfigDict
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Finds each tracklet's nearest prominent tracklets in the other videos.

    Yields:
        For each video, how much its tracklets resemble them, (tracklets,) from 0 to 1, and the
        classes that they vote for, (tracklets, 80) with sums of at most 1.
    """
    tracklets = [tracklet for problem in problems for tracklet in problem.tracklets]
    counts = [len(problem.tracklets) for problem in problems]
    support, votes = np.zeros(len(tracklets)), np.zeros((len(tracklets), len(COCO_CLASSES)))
    if np.count_nonzero(counts) > 1:
        video = np.repeat(np.arange(len(problems)), counts)
        features = np.stack([t.feature for t in tracklets])
        keys = np.flatnonzero(
            np.concatenate([p.prominence for p in problems]) >= config.opening_cost
        )
        rows, columns = bucket(len(features), 256), bucket(len(keys), 256)
        nearest = ops.nearest_neighbours(
            pad(features, rows),
            pad(features[keys], columns),
            config.neighbours,
            query_groups=pad(video, rows),
            key_groups=pad(video[keys], columns),
            key_valid=np.arange(columns) < len(keys),
        )
        similarity, index = (np.asarray(a)[: len(features)] for a in nearest[:2])
        likeness = np.interp(similarity, config.alike, (0, 1))
        classes = np.stack([t.classes for t in tracklets])[pad(keys, columns)]
        support, votes = likeness.mean(1), (likeness[..., None] * classes[index]).mean(1)
    splits = np.cumsum(counts)[:-1]
    yield from zip(np.split(support, splits), np.split(votes, splits), strict=False)


def _maximise(cover: scipy.sparse.csr_array, unary: np.ndarray) -> Iterator[tuple[int, float]]:
    """Yields greedy's picks with their gains.

    The objective is a sum over groups of tracklets that share no client, so each group is solved
    alone, and one that would lose even as the first pick is left out. Neither changes the picks,
    and a long video needs no large dense matrix.
    """
    viable = np.flatnonzero(cover.sum(1) + unary >= 0)
    cover = cover[viable]
    count, groups = scipy.sparse.csgraph.connected_components(cover @ cover.T, directed=False)
    for group in range(count):
        members = np.flatnonzero(groups == group)
        block = cover[members]
        affinity = block[:, np.unique(block.indices)].toarray().astype(np.float32)
        rows, columns = bucket(len(members), 16), bucket(affinity.shape[1], 256)
        picks = ops.greedy_select(
            pad(affinity, rows, columns),
            unary=pad(unary[viable[members]].astype(np.float32), rows),
            candidate_valid=np.arange(rows) < len(members),
        )
        order, gains = (np.asarray(a)[: int(picks.count)] for a in (picks.order, picks.gains))
        yield from zip(viable[members[order]].tolist(), gains.tolist(), strict=True)
