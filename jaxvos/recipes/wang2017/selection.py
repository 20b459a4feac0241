"""Describes tracks, and chooses among them by facility location: §3."""

import collections
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.padding import bucket, pad
from jaxvos.recipes.wang2017.batches import in_batches
from jaxvos.recipes.wang2017.classifier import Classifier, warped_crops
from jaxvos.recipes.wang2017.mining import Track, confidences
from jaxvos.recipes.wang2017.regions import Region
from jaxvos.recipes.wang2017.scoring import working_size


class Node(NamedTuple):
    """A track, as the selection sees it.

    Attributes:
        feature: F, the mean of its proposals' L2-normalised fc6.
        confidence: Φ, the mean of their confidences, as `confidences` scales it.
    """

    feature: np.ndarray
    confidence: float


Gains = dict[int, float]
"""What each track adds to Eq. 5, by its index. The dropped ones are those that would lose."""


def describe(
    clip: Clip, tracks: Sequence[Track], classify: Classifier, config: FrozenConfigDict
) -> list[Node]:
    """Returns each track's node. VGG-16 sees `selection.samples` proposals, spread along it."""
    samples = config.selection.samples
    owners: dict[int, list[tuple[int, Region]]] = collections.defaultdict(list)
    for index, track in enumerate(tracks):
        for position in np.unique(((np.arange(samples) + 0.5) * len(track) / samples).astype(int)):
            owners[track[position].frame].append((index, track[position]))

    def crops() -> Iterator[tuple[int, np.ndarray]]:
        numbers = sorted(owners)
        images = clip.frames(numbers, working_size(clip, config))
        for number, image in zip(numbers, images, strict=True):
            indices, regions = zip(*owners[number], strict=True)
            boxes = (region.box for region in regions)
            yield from zip(
                indices, warped_crops(image, boxes, config.classifier.margin), strict=True
            )

    features: list[list[np.ndarray]] = [[] for _ in tracks]
    stream, size = crops(), config.classifier.batch
    while batch := list(itertools.islice(stream, size)):
        indices, images = zip(*batch, strict=True)
        for index, fc6 in zip(
            indices, in_batches(classify, np.stack(images), size).fc6, strict=True
        ):
            features[index].append(np.asarray(fc6))
    nodes = []
    for rows, confidence in zip(features, confidences(tracks), strict=True):
        feature = _track_feature(pad(np.stack(rows), samples), valid=np.arange(samples) < len(rows))
        nodes.append(Node(np.asarray(feature), float(confidence)))
    return nodes


def choose(nodes: Sequence[Node], config: FrozenConfigDict) -> Gains:
    """Maximises Eq. 5 greedily over one graph, until a gain would be negative.

    A track that is much like a chosen one has little left to add, since that one serves its
    clients. But it may be all that there is of the object on its frames, so it is kept, at a gain
    of 0.
    """
    if not nodes:
        return {}
    size = bucket(len(nodes), 64)
    features, confidence = (
        pad(np.array(column, np.float32), size) for column in zip(*nodes, strict=True)
    )
    valid = np.arange(size) < len(nodes)
    similarity = np.asarray(_similarity(features, features))
    picks = jax.device_get(
        ops.greedy_select(
            similarity,
            opening_cost=config.opening_cost,
            unary=config.confidence_weight * confidence,
            candidate_valid=valid,
        )
    )
    chosen, lengths = picks.order[: picks.count], np.sqrt(similarity.diagonal())
    alike = similarity[chosen] > config.likeness * np.outer(lengths[chosen], lengths)
    gains = dict(zip(chosen.tolist(), picks.gains[: picks.count].tolist(), strict=True))
    left = np.maximum(similarity - similarity[chosen].max(0, initial=0), 0).sum(1)
    loss = left + config.confidence_weight * confidence - config.opening_cost
    rest = np.where(alike.any(0), 0.0, np.minimum(loss, -1e-9))
    return dict(enumerate(rest[: len(nodes)].tolist())) | gains


def choose_together(videos: Sequence[Sequence[Node]], config: FrozenConfigDict) -> list[Gains]:
    """Like `choose`, on one graph that holds several videos' nodes."""
    places = [(v, index) for v, nodes in enumerate(videos) for index in range(len(nodes))]
    chosen: list[Gains] = [{} for _ in videos]
    for node, gain in choose([videos[v][index] for v, index in places], config).items():
        v, index = places[node]
        chosen[v][index] = gain
    return chosen


_track_feature = jax.jit(ops.tracklet_features)
_similarity = jax.jit(ops.similarity_matrix)
