"""§3.3: Eq. 3 to 5 and Algorithm 1 on each class's graph, then re-ranking within each video."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.padding import bucket, pad
from jaxvos.recipes.tsai2016.starts import cluster_labels
from jaxvos.recipes.tsai2016.tracklets import Tracklet

_SMALLEST_GRAPH = 32


class Pick(NamedTuple):
    """A chosen tracklet.

    Attributes:
        rank: G, its gain over its class's first gain in the collection.
        gain: H, what it added to Eq. 5.
        place: Among its video's tracklets.
        group: Its class, or in the class-free mode its feature cluster.
    """

    rank: float
    gain: float
    place: int
    group: str


class _Node(NamedTuple):
    video: int
    place: int
    tracklet: Tracklet


def co_select(
    videos: Sequence[Sequence[Tracklet]],
    trusted: Sequence[bool],
    config: FrozenConfigDict,
    *,
    keep_all: bool = False,
) -> tuple[list[list[Pick]], list[dict[int, float]]]:
    """Returns each video's picks, best first, and H of all its nodes, by their places.

    Args:
        videos: Each one's tracklets.
        trusted: For each video, whether its classes are given, and so cannot be false.
        config: The `select` settings.
        keep_all: Whether to add every confident tracklet that was passed over.
    """
    graphs = defaultdict(list)
    for video, tracklets in enumerate(videos):
        longest = {t.class_name: t.length for t in sorted(tracklets, key=lambda t: t.length)}
        for place, tracklet in enumerate(tracklets):
            # Eq. 4 does not rate length, and a fragment varies least: it would have the best Φs.
            if keep_all or tracklet.length >= min(config.shortest, longest[tracklet.class_name]):
                graphs[tracklet.class_name].append(_Node(video, place, tracklet))
    selected: list[list[Pick]] = [[] for _ in videos]
    confident: list[list[Pick]] = [[] for _ in videos]
    rated: list[dict[int, float]] = [{} for _ in videos]
    for name, nodes in graphs.items():
        gains, every = _select_in_class(nodes, trusted, config)
        spare = {}
        for i, (video, place, tracklet) in enumerate(nodes):
            rated[video][place] = gains.get(i, every[i])
            if keep_all and tracklet.objectness >= config.confident:
                spare[i] = every[i]
        first = max(gains.values(), default=0) or 1
        for picks, found in ((selected, gains), (confident, spare)):
            for i, gain in found.items():
                picks[nodes[i].video].append(Pick(gain / first, gain, nodes[i].place, name))
    kept = (re_rank(*video, config) for video in zip(selected, videos, trusted, strict=True))
    return [
        sorted({pick.place: pick for pick in extra + picks}.values(), reverse=True)
        for picks, extra in zip(kept, confident, strict=True)
    ], rated


def re_rank(
    picks: Sequence[Pick], tracklets: Sequence[Tracklet], trusted: bool, config: FrozenConfigDict
) -> list[Pick]:
    """Applies the threshold on G to one video's picks, but spares the best of its main classes.

    Those are its tags. Without tags, they are the classes of its best pick and of its largest,
    since a bystander of a rare class has G = 1.
    """
    leaders = {pick.group: pick for pick in sorted(picks)}
    if picks and not trusted:
        largest = max(picks, key=lambda pick: tracklets[pick.place].area)
        leaders = {pick.group: leaders[pick.group] for pick in (max(picks), largest)}
    return [pick for pick in picks if pick.rank >= config.threshold or pick in leaders.values()]


def group_by_features(
    videos: Sequence[Sequence[Tracklet]], picks: Sequence[Sequence[Pick]], bandwidth: float
) -> list[list[Pick]]:
    """§4.3: gives picks that look alike, in whichever videos, the same group."""
    features = [videos[v][pick.place].feature for v, mine in enumerate(picks) for pick in mine]
    if not features:
        return [[] for _ in picks]
    labels = iter(cluster_labels(np.asarray(ops.l2_normalise(np.stack(features))), bandwidth))
    return [[pick._replace(group=f"group {next(labels) + 1}") for pick in mine] for mine in picks]


def _select_in_class(
    nodes: Sequence[_Node], trusted: Sequence[bool], config: FrozenConfigDict
) -> tuple[dict[int, float], dict[int, float]]:
    """The gains of Algorithm 1's picks, and those of all the nodes."""
    size = bucket(len(nodes), _SMALLEST_GRAPH)
    video = np.array([node.video for node in nodes])
    terms = np.array([(t.objectness, t.motion, t.shape) for _, _, t in nodes])
    features = pad(np.stack([node.tracklet.feature for node in nodes]), size)
    scaled = graph(features, pad(terms, size), np.arange(size) < len(nodes), config)
    similarity, unary = map(np.asarray, scaled)

    def greedy(among: np.ndarray) -> Iterator[tuple[int, float]]:
        rows = np.flatnonzero(among)
        size = bucket(len(rows), _SMALLEST_GRAPH)
        found = ops.greedy_select(
            pad(similarity[rows], size),
            coverage="sum",
            budget=config.budget,
            gain_ratio=config.gain_ratio,
            opening_cost=config.opening_cost,
            unary=pad(unary[rows], size),
            candidate_valid=np.arange(size) < len(rows),
        )
        picked = zip(found.order.tolist(), found.gains.tolist(), strict=True)
        return ((int(rows[i]), gain) for i, gain in picked if i >= 0)

    confident = terms[:, 0] >= config.confident
    # A class's best tracklet has G = 1 however poor it is, and no other video speaks for this one.
    eligible = confident | (len(set(video)) > 1 or trusted[video[0]])
    scopes = video == np.unique(video)[:, None] if config.scope == "video" else [True]
    gains = dict(pick for scope in scopes for pick in greedy(eligible & scope))
    # Gains do not depend on the other picks.
    every = (similarity.sum(1) + unary - config.opening_cost)[: len(nodes)]
    return gains, dict(enumerate(every.tolist()))


@functools.partial(jax.jit, static_argnames="config")
def graph(
    features: jax.Array, terms: jax.Array, valid: jax.Array, config: FrozenConfigDict
) -> tuple[jax.Array, jax.Array]:
    """Eq. 3's w and Eq. 4's term times δ, with each quantity scaled to [0, 1] over the class."""
    similarity = ops.similarity_matrix(features, features)
    weights = config.objectness, config.motion, config.shape
    scaled = (ops.min_max_scale(term, valid=valid) for term in jnp.unstack(terms, axis=1))
    unary = sum(weight * term for weight, term in zip(weights, scaled, strict=True))
    return ops.min_max_scale(similarity, valid=valid & valid[:, None]), config.unary * unary
