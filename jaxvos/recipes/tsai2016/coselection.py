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
from jaxvos.recipes.tsai2016.starts import cluster_labels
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
        kept: Whether it is chosen.
    """

    video: int
    tracklet: Tracklet
    group: str
    gain: float = 0.0
    rank: float = 0.0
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
        # Eq. 4 does not rate length, and a fragment varies least: it would have the best Φs.
        longest = {t.class_name: t.length for t in sorted(tracklets, key=lambda t: t.length)}
        least = {name: 0 if keep_all else min(config.shortest, n) for name, n in longest.items()}
        own = [Node(video, t, t.class_name) for t in tracklets if t.length >= least[t.class_name]]
        nodes.append(own)
        for node in own:
            graphs[node.group].append(node)
    for members in graphs.values():
        _run_algorithm(members, tagged, config)
    for own, is_tagged in zip(nodes, tagged, strict=True):
        chosen = re_rank(ranked(own), is_tagged, config)
        for node in own:
            is_confident = node.tracklet.objectness >= config.confident
            node.kept = node in chosen or (keep_all and is_confident)
    return nodes


def ranked(nodes: Sequence[Node]) -> list[Node]:
    """Returns the kept nodes, best first."""
    return sorted((node for node in nodes if node.kept), key=lambda n: (n.rank, n.gain))[::-1]


def re_rank(picks: Sequence[Node], tagged: bool, config: FrozenConfigDict) -> list[Node]:
    """Returns those of a video's `ranked` picks whose G passes.

    `config.spare` adds the best of each main class. Those are its tags. Without tags, they are the
    classes of its best pick and of its largest, since a bystander of a rare class has G = 1.
    """
    best = {pick.group: pick for pick in reversed(picks)}
    if picks and not tagged:
        largest = max(picks, key=lambda pick: pick.tracklet.area)
        best = {pick.group: best[pick.group] for pick in (picks[0], largest)}
    spared = list(best.values()) if config.spare else []
    return [pick for pick in picks if pick.rank >= config.threshold or pick in spared]


def group_by_features(videos: Sequence[Sequence[Node]], bandwidth: float) -> None:
    """Gives kept nodes that look alike, in whichever videos, the same group: §4.3."""
    if picks := [pick for nodes in videos for pick in ranked(nodes)]:
        features = np.asarray(ops.l2_normalise(np.stack([pick.tracklet.feature for pick in picks])))
        for pick, label in zip(picks, cluster_labels(features, bandwidth), strict=True):
            pick.group = f"group {label + 1}"


def _run_algorithm(nodes: Sequence[Node], tagged: Sequence[bool], config: FrozenConfigDict) -> None:
    """Rates one class's nodes, and marks Algorithm 1's picks as kept."""
    size, tracklets = bucket(len(nodes), _SMALLEST_GRAPH), [node.tracklet for node in nodes]
    video = np.array([node.video for node in nodes])
    terms = np.array([(t.objectness, t.motion, t.shape) for t in tracklets])
    features = pad(np.stack([t.feature for t in tracklets]), size)
    gains = np.asarray(_gains(features, pad(terms, size), np.arange(size) < len(nodes), config))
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
        node.gain, node.rank, node.kept = gain, gain / first, i in picks


@functools.partial(jax.jit, static_argnames="config")
def _gains(
    features: jax.Array, terms: jax.Array, valid: jax.Array, config: FrozenConfigDict
) -> jax.Array:
    """Returns each node's H: Eq. 3's Σw − ε, plus δ times Eq. 4. Padding must be 0."""

    def scale(values: jax.Array, valid: jax.Array) -> jax.Array:
        return ops.min_max_scale(values, valid=valid) if config.scaled else values

    similarity = scale(ops.similarity_matrix(features, features), valid & valid[:, None])
    weights = config.objectness, config.motion, config.shape
    scaled = (scale(term, valid) for term in jnp.unstack(terms, axis=1))
    unary = sum(weight * term for weight, term in zip(weights, scaled, strict=True))
    return similarity.sum(1) - config.opening_cost + config.unary * unary
