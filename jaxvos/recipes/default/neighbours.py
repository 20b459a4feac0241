"""What the rest of the collection says of each tracklet, in time linear in their number."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.default.tracklet import Belief, Tracklet
from jaxvos.vision.batching import bucket, pad

_RECURS = 0.1  # The least vote for a class that another video surely shows, since classes recur.
_QUERIES = 256  # Tracklets that are compared with the exemplars at once.

_nearest = jax.jit(ops.nearest_neighbours, static_argnames="k")


class Rated(NamedTuple):
    """A tracklet, with its name and its prominence."""

    tracklet: Tracklet
    belief: Belief
    prominence: float


def vectors_of(rated: Sequence[Rated]) -> list[np.ndarray]:
    """Returns the embeddings if there are any, and else the features. Missing ones are zeros."""
    vectors = [t.embedding for t, *_ in rated]
    if not any(map(len, vectors)):
        vectors = [t.feature for t, *_ in rated]
    blank = np.zeros(max(map(len, vectors), default=1), np.float16)
    return [vector if len(vector) == len(blank) else blank for vector in vectors]


def consult(
    videos: Sequence[Sequence[Rated]], sure: float, config: FrozenConfigDict
) -> Iterator[list[dict[str, float]]]:
    """Finds each tracklet's nearest subjects in the other videos, among those that score `sure`.

    Yields:
        For each video, each tracklet's votes: by class, its greatest likeness, from 0 to 1.
    """
    rated, counts = [*itertools.chain(*videos)], [*map(len, videos)]
    owners, vectors = np.repeat(np.arange(len(videos)), counts), vectors_of(rated)
    votes = [dict[str, float]() for _ in rated]
    subjects = [
        i for i, (_, b, p) in enumerate(rated) if p >= config.opening_cost and b.score >= sure
    ]
    chosen = exemplars(rated, owners, subjects)[: config.exemplars]
    if chosen and np.count_nonzero(counts) > 1:
        size, asking = bucket(len(chosen), 256), np.flatnonzero([*map(np.any, vectors)])
        keys = jax.device_put(pad(np.array([vectors[i] for i in chosen], "f4"), size))
        for start in range(0, len(asking), _QUERIES):
            rows = asking[start : start + _QUERIES]
            nearest = _nearest(
                pad(np.array([vectors[i] for i in rows], "f4"), _QUERIES),
                keys,
                k=config.neighbours,
                query_groups=pad(owners[rows], _QUERIES),
                key_groups=pad(owners[chosen], size),
                key_valid=np.arange(size) < len(chosen),
            )
            similarity, index = (np.asarray(a)[: len(rows)] for a in nearest[:2])
            likeness = np.interp(similarity, config.alike, (0, 1))
            for row, k in zip(*np.nonzero(likeness), strict=True):
                name = rated[chosen[index[row, k]]].belief.name
                votes[rows[row]].setdefault(name, float(likeness[row, k]))
    shown = collections.defaultdict(set)
    for i in subjects:
        shown[rated[i].belief.name].add(owners[i])
    for video, (start, stop) in enumerate(itertools.pairwise(np.cumsum([0, *counts]))):
        prior = {name: _RECURS for name, where in shown.items() if where != {video}}
        yield [
            prior | {name: max(vote, _RECURS) for name, vote in own.items()} if own else prior
            for own in votes[start:stop]
        ]


def exemplars(rated: Sequence[Rated], owners: np.ndarray, among: Sequence[int]) -> list[int]:
    """Returns the indices `among`, so that any first few are spread over names and videos."""
    # The boxes break ties, so that the order of the videos does not.
    order = sorted(
        among, key=lambda i: (-rated[i].prominence, rated[i].tracklet.boxes[:4].tobytes())
    )
    for group in (lambda i: (owners[i], rated[i].belief.name)), (lambda i: rated[i].belief.name):
        turns: dict[object, Iterator[int]] = collections.defaultdict(itertools.count)
        turn = {i: next(turns[group(i)]) for i in order}
        order.sort(key=turn.__getitem__)
    return order
