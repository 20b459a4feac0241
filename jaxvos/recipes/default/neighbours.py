"""What the rest of the collection says of each tracklet, in time linear in their number."""

import collections
import itertools
from collections.abc import Iterator, Sequence

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.batching import bucket, pad

_QUERIES = 256  # Tracklets that are compared with the exemplars at once.

_nearest = jax.jit(ops.nearest_neighbours, static_argnames="k")


def consult(
    videos: Sequence[Sequence[Tracklet]],
    prominences: Sequence[np.ndarray],
    config: FrozenConfigDict,
) -> Iterator[tuple[np.ndarray, list[dict[str, float]]]]:
    """Finds each tracklet's nearest prominent tracklets in the other videos.

    Yields:
        For each video, how much its tracklets resemble them, (tracklets,) from 0 to 1, and the
        votes for each one's own classes, by name, with sums of at most 1.
    """
    tracklets = [tracklet for video in videos for tracklet in video]
    counts = [len(video) for video in videos]
    owners = np.repeat(np.arange(len(videos)), counts)
    support = np.zeros(len(tracklets))
    votes = [dict.fromkeys(tracklet.classes, 0.0) for tracklet in tracklets]
    chosen = _exemplars(tracklets, owners, np.concatenate(prominences), config)
    if chosen and np.count_nonzero(counts) > 1:
        size = bucket(len(chosen), 256)
        keys = jax.device_put(pad(np.array([tracklets[i].feature for i in chosen], "f4"), size))
        for start in range(0, len(tracklets), _QUERIES):
            rows = slice(start, start + _QUERIES)
            queries = np.array([t.feature for t in tracklets[rows]], "f4")
            nearest = _nearest(
                pad(queries, _QUERIES),
                keys,
                k=config.neighbours,
                query_groups=pad(owners[rows], _QUERIES),
                key_groups=pad(owners[chosen], size),
                key_valid=np.arange(size) < len(chosen),
            )
            similarity, index = (np.asarray(a)[: len(queries)] for a in nearest[:2])
            likeness = np.interp(similarity, config.alike, (0, 1))
            support[rows] = likeness.mean(1)
            for row, k in zip(*np.nonzero(likeness), strict=True):
                mine, theirs = votes[start + row], tracklets[chosen[index[row, k]]].classes
                for name in mine:
                    mine[name] += likeness[row, k] * theirs.get(name, 0) / config.neighbours
    for start, stop in itertools.pairwise(np.cumsum([0, *counts])):
        yield support[start:stop], votes[start:stop]


def _exemplars(
    tracklets: Sequence[Tracklet],
    owners: np.ndarray,
    prominence: np.ndarray,
    config: FrozenConfigDict,
) -> list[int]:
    """Returns up to `config.exemplars` prominent tracklets, spread over classes and videos."""
    prominent = np.flatnonzero(prominence >= config.opening_cost).tolist()
    # The feature breaks ties, so that the order of the videos does not.
    order = sorted(prominent, key=lambda i: (-prominence[i], tracklets[i].feature[:32].tobytes()))
    labels = {i: tracklets[i].label for i in order}
    for group in (lambda i: (owners[i], labels[i])), labels.__getitem__:
        turns: dict[object, Iterator[int]] = collections.defaultdict(itertools.count)
        turn = {i: next(turns[group(i)]) for i in order}
        order.sort(key=turn.__getitem__)
    return order[: config.exemplars]
