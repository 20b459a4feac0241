"""§3.2, "Selecting Objects Segments via Clustering": the segments from which tracking starts."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Sequence

import jax
import numpy as np
from ml_collections import FrozenConfigDict
from scipy.optimize import linear_sum_assignment

from jaxvos import ops
from jaxvos.ops.clustering import mean_shift
from jaxvos.recipes.tsai2016.segments import Segment, VideoSegments
from jaxvos.vision.batching import bucket, pad

Cluster = list[Segment]


def choose_starts(found: VideoSegments, config: FrozenConfigDict) -> list[tuple[str, Cluster]]:
    """Returns the class and the starts of each cluster that is to be tracked, largest first."""
    named = []
    for name, segments in found.segments.items():
        clusters = colour_clusters(segments, config.starts.bandwidth)
        if config.starts.regroup:
            clusters = regroup(clusters, found.frames.step, config.starts.overlap)
        named += [(name, cluster) for cluster in largest_clusters(clusters, config.starts)]
    named.sort(key=lambda item: _total_area(item[1]), reverse=True)

    key = jax.random.fold_in(jax.random.key(config.seed), found.checksum)
    chosen, reach = [], min(config.track.reach, found.frames.stop)
    load: Counter[int] = Counter()  # How many clusters may be tracked on each frame.
    for i, (name, cluster) in enumerate(named):
        starts = draw_starts(jax.random.fold_in(key, i), cluster, config.starts.gap)
        if starts := [start for start in starts if load[start.frame] < config.starts.at_once]:
            chosen.append((name, starts))
            load.update({s.frame + step for s in starts for step in range(-reach, reach + 1)})
    return chosen


def cluster_labels(points: np.ndarray, bandwidth: float) -> np.ndarray:
    """Returns each of (n, d) points' cluster, by mean shift."""
    size = bucket(len(points), 64)
    found = mean_shift(pad(points, size), bandwidth, valid=np.arange(size) < len(points))
    return np.asarray(found.labels)[: len(points)]


def colour_clusters(segments: Sequence[Segment], bandwidth: float) -> list[Cluster]:
    """Returns one class's segments, clustered by their histograms."""
    labels = cluster_labels(np.stack([s.histogram for s in segments]), bandwidth)
    return [list(itertools.compress(segments, labels == k)) for k in np.unique(labels)]


def largest_clusters(clusters: Sequence[Cluster], config: FrozenConfigDict) -> list[Cluster]:
    """Returns the clusters by falling size, without the smallest."""
    clusters = sorted(clusters, key=lambda c: (len(c), _total_area(c)), reverse=True)
    held = np.cumsum([len(cluster) if config.by_segments else 1 for cluster in clusters])
    return clusters[: np.searchsorted(held / held[-1], config.kept) + 1]


def regroup(clusters: Sequence[Cluster], stride: int, overlap: float) -> list[Cluster]:
    """Returns a group for each object: colour confuses look-alikes, and changes with the light.

    In order of time, a frame's segments join different groups, the nearest that will have them. A
    group takes a segment from a cluster that it already draws on, or one whose box has an IoU of
    `overlap` with its own box `stride` frames earlier. Any other segment begins a group.
    """
    frames = defaultdict(list)
    for label, cluster in enumerate(clusters):
        for segment in cluster:
            frames[segment.frame].append((label, segment))
    groups: list[Cluster] = []
    sources: list[set[int]] = []
    for frame, labelled in sorted(frames.items()):
        boxes = np.stack([segment.mask.box for _, segment in labelled])
        last = np.reshape([group[-1].mask.box for group in groups], (-1, 4))
        waits = frame - np.array([group[-1].frame for group in groups])
        alike = np.array([[label in mine for mine in sources] for label, _ in labelled], bool)
        allowed = alike | ((ops.box_iou(boxes, last) >= overlap) & (waits <= stride))
        # A long wait counts against a group, so that a stray segment cannot capture a passer-by.
        nearness = allowed / (waits * (1 + np.abs(boxes[:, None] - last).sum(-1)))
        pairs = zip(*linear_sum_assignment(nearness, maximize=True), strict=True)
        joins = {i: group for i, group in pairs if allowed[i, group]}
        for i, (label, segment) in enumerate(labelled):
            if i not in joins:
                groups.append([])
                sources.append(set())
            groups[joins.get(i, -1)].append(segment)
            sources[joins.get(i, -1)].add(label)
    return groups


def draw_starts(key: jax.Array, cluster: Sequence[Segment], gap: int) -> list[Segment]:
    """Returns segments drawn in random order, each at least `gap` frames from the rest."""
    order = np.asarray(jax.random.permutation(key, bucket(len(cluster), 64)))
    starts: list[Segment] = []
    for i in order[order < len(cluster)]:
        if all(abs(cluster[i].frame - start.frame) >= gap for start in starts):
            starts.append(cluster[i])
    return starts


def _total_area(cluster: Sequence[Segment]) -> float:
    return sum(segment.mask.area for segment in cluster)
