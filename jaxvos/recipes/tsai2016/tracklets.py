"""Makes a video's tracklets, and measures what Eq. 3 and 4 need of each."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.tsai2016.objects import Masks, identify, join, masks_of
from jaxvos.recipes.tsai2016.segments import VideoSegments
from jaxvos.recipes.tsai2016.starts import choose_starts
from jaxvos.recipes.tsai2016.tracking import Track, find_cuts, track_clusters
from jaxvos.vision.batching import bucket, pad

_NOISE = 0.01  # Boundary motions of less than about this count as equal.
_objectness = jax.jit(ops.objectness)
_shape_consistency = jax.jit(ops.shape_consistency)
_tracklet_features = jax.jit(ops.tracklet_features)


class Tracklet(NamedTuple):
    """What §3.3 knows of a track.

    Attributes:
        class_name: Its category.
        object_id: In its video.
        feature: F, (448,).
        objectness: Φo.
        motion: Φm.
        shape: Φs.
        area: Of its masks on all frames, in pixels.
        span: Its first and last frame.
        relative_motion: Φm from 0 to 1: the mean square of its share of each frame's strongest.
        embedding: The vocabulary's, by which the class-free mode groups.
    """

    class_name: str
    object_id: int
    feature: np.ndarray
    objectness: float
    motion: float
    shape: float
    area: float
    span: tuple[int, int]
    relative_motion: float
    embedding: np.ndarray | None = None


def make_tracklets(
    clip: Clip, found: VideoSegments, config: FrozenConfigDict
) -> tuple[list[Tracklet], dict[int, Masks]]:
    """Returns each object's tracklet, and its masks. Clusters are tracked both ways."""
    chosen = choose_starts(found, config) if config.tracking else list(found.segments.items())
    starts = [(name, {s.frame: s.mask for s in cluster}) for name, cluster in chosen]
    refine = config.tracking and (found.rough or config.starts.refine_all)
    forwards = range(len(clip.times))
    orders = [forwards, forwards[::-1]] if config.tracking else [forwards]
    cuts = find_cuts(clip, config) if chosen and config.tracking and config.track.meet else ()
    passes = (track_clusters(clip, order, starts, refine, config, cuts) for order in orders)
    clusters = list(zip(*passes, strict=True))
    names = [name for name, _ in chosen]
    if not config.track.paired:
        names = [name for name in names for _ in orders]
        clusters = [(track,) for tracks in clusters for track in tracks]
    ids = identify(names, [masks_of(join(tracks)) for tracks in clusters], config.track.agreement)
    parts: dict[int, list[Track]] = defaultdict(list)
    for object_id, tracks in zip(ids, clusters, strict=True):
        parts[object_id] += tracks
    objects = {object_id: join(tracks) for object_id, tracks in parts.items() if any(tracks)}
    strongest = strongest_motions(objects.values())
    tracklets = [_measure(t, names[i], i, found, strongest, config) for i, t in objects.items()]
    return tracklets, {object_id: masks_of(track) for object_id, track in objects.items()}


def strongest_motions(tracks: Iterable[Track]) -> dict[int, float]:
    """Returns, by frame, the greatest boundary motion of any track."""
    strongest: dict[int, float] = {}
    for track in tracks:
        for frame, each in track.items():
            if each.change:
                strongest[frame] = max(strongest.get(frame, 0), each.change[0])
    return strongest


def _measure(
    track: Track,
    name: str,
    object_id: int,
    found: VideoSegments,
    strongest: Mapping[int, float],
    config: FrozenConfigDict,
) -> Tracklet:
    changes = {frame: each.change for frame, each in track.items() if each.change}
    feature = _over_frames(_tracklet_features, [each.feature for each in track.values()])
    # Φo is measured on the segmented frames. The class's probability is 0 where it has no map.
    masks = {frame: each.mask for frame, each in track.items() if frame in found.frames}
    maps, mass, grid = found.probabilities[name], 0.0, config.track.grid
    for frame in masks.keys() & maps.keys():
        inside, chance = (m[frame].coverage(maps[frame].window, grid)[None] for m in (masks, maps))
        mass += masks[frame].area * float(_objectness(inside > 0.5, chance))
    objectness = mass / sum(mask.area for mask in masks.values())
    motion = float(np.mean([motion for motion, _ in changes.values()] or 0))
    shares = [(m + _NOISE) / (strongest[frame] + _NOISE) for frame, (m, _) in changes.items()]
    # A lone frame shows no motion, which counts against it only if another track shows some.
    relative = float(np.square(shares).mean() if shares else not strongest)
    shape = float(_over_frames(_shape_consistency, [iou for _, iou in changes.values()]))
    area, span = sum(each.mask.area for each in track.values()), (min(track), max(track))
    return Tracklet(name, object_id, feature, objectness, motion, shape, area, span, relative)


def _over_frames(kernel: Callable[..., jax.Array], rows: Sequence[object]) -> np.ndarray:
    size = bucket(len(rows), 128)
    return np.asarray(kernel(pad(np.array(rows), size), valid=np.arange(size) < len(rows)))
