"""§3.3: Eq. 3 to 5 and Algorithm 1 on each class's graph, then re-ranking within each video."""

import dataclasses
import functools
from collections import defaultdict
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.tsai2016.tracklets import Tracklet
from jaxvos.vision.batching import bucket, pad

_SMALLEST_GRAPH = 32


@dataclasses.dataclass(eq=False)
class Node:
    """A tracklet in its class's graph.

    Attributes:
        video: Its video's index.
        tracklet: Its measurements.
        group: Its class, or in the class-free mode its feature cluster.
        gain: H, what it adds to Eq. 5, which does not depend on the other picks.
        rank: G, its gain over its class's first gain in the collection.
        eligible: Whether it may be chosen.
        kept: Whether it is.
    """

    video: int
    tracklet: Tracklet
    group: str
    gain: float = 0.0
    rank: float = 0.0
    eligible: bool = True
    kept: bool = False


def co_select(
    videos: Sequence[Sequence[Tracklet]],
    tagged: Sequence[bool],
    config: FrozenConfigDict,
    keep_all: bool = False,
) -> list[list[Node]]:
    """Returns each video's nodes, rated and chosen.

    Args:
        videos: Each one's tracklets.
        tagged: For each video, whether its classes are given, and so cannot be false.
        config: The `select` settings.
        keep_all: Whether to add every confident tracklet that was passed over.
    """
    nodes, graphs = [], defaultdict(list)
    for video, tracklets in enumerate(videos):
        own = [Node(video, tracklet, tracklet.class_name) for tracklet in tracklets]
        nodes.append(own)
        for node in own:
            graphs[node.group].append(node)
    for members in graphs.values():
        _run_algorithm(members, tagged, config)
    for own, is_tagged in zip(nodes, tagged, strict=True):
        chosen = [node for node in own if node.kept and node.rank >= config.threshold]
        if config.spare:
            chosen += spared([node for node in own if node.eligible], is_tagged, config.shortest)
        for node in own:
            is_confident = node.tracklet.objectness >= config.confident
            node.kept = node in chosen or (keep_all and is_confident)
    return nodes


def ranked(nodes: Sequence[Node]) -> list[Node]:
    """Returns the kept nodes, best first."""
    return sorted((node for node in nodes if node.kept), key=lambda n: (n.rank, n.gain))[::-1]


def spared(nodes: Sequence[Node], tagged: bool, shortest: int) -> list[Node]:
    """Returns the best node of each of a video's main classes, which is kept whatever its G.

    Those classes are its tags. Without tags, they are those of its best node and of its largest,
    since a bystander of a rare class has G = 1. Eq. 4 does not rate length, so here a span of
    fewer than `shortest` frames ranks below any longer one.
    """

    def merit(node: Node) -> tuple[float, ...]:
        first, last = node.tracklet.span
        return min(last - first + 1, shortest), node.rank, node.gain

    best = {node.group: node for node in sorted(nodes, key=merit)}
    if tagged or not nodes:
        return list(best.values())
    return [max(nodes, key=merit), best[max(nodes, key=lambda node: node.tracklet.area).group]]


def _run_algorithm(nodes: Sequence[Node], tagged: Sequence[bool], config: FrozenConfigDict) -> None:
    """Rates one class's nodes, and marks Algorithm 1's picks as kept."""
    size, tracklets = bucket(len(nodes), _SMALLEST_GRAPH), [node.tracklet for node in nodes]
    video = np.array([node.video for node in nodes])
    terms = np.array(
        [
            (t.objectness, t.relative_motion if config.scaled else t.motion, t.shape)
            for t in tracklets
        ]
    )
    features = pad(np.stack([t.feature for t in tracklets]), size)
    gains = np.asarray(_gains(features, pad(terms, size), len(nodes), config))
    # A class's best tracklet has G = 1 however poor it is, and no other video speaks for this one.
    eligible = (terms[:, 0] >= config.confident) | (len(set(video)) > 1 or tagged[video[0]])
    picks = []
    for scope in video == np.unique(video)[:, None] if config.scope == "video" else [True]:
        rows = np.flatnonzero(eligible & scope)
        size = bucket(len(rows), _SMALLEST_GRAPH)
        found = ops.greedy_select(
            pad(gains[rows, None], size),
            coverage="sum",
            budget=config.budget,
            gain_ratio=config.gain_ratio,
            candidate_valid=np.arange(size) < len(rows),
        )
        picks += rows[np.flatnonzero(found.selected)].tolist()
    first = float(gains[picks].max(initial=0)) or 1
    for i, (node, gain) in enumerate(zip(nodes, gains.tolist(), strict=False)):
        node.gain, node.rank = gain, gain / first
        node.eligible, node.kept = bool(eligible[i]), i in picks


@functools.partial(jax.jit, static_argnames="config")
def _gains(
    features: jax.Array, terms: jax.Array, count: int, config: FrozenConfigDict
) -> jax.Array:
    """Returns each node's H: Eq. 3's Σw − ε, plus δ times Eq. 4. Padding must be 0."""
    similarity = ops.similarity_matrix(features, features).sum(1)
    if config.scaled:  # The sum grows with the collection, and would drown Eq. 4.
        similarity *= config.unary / count
    unary = (terms * jnp.array([config.objectness, config.motion, config.shape])).sum(1)
    return similarity - config.opening_cost + config.unary * unary
