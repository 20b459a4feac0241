"""Makes a video's tracklets, and measures what Eq. 3 and 4 need of each."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.tsai2016.objects import Masks, identify, join
from jaxvos.recipes.tsai2016.segments import VideoSegments
from jaxvos.recipes.tsai2016.starts import choose_starts
from jaxvos.recipes.tsai2016.tracking import Track, track_clusters
from jaxvos.vision.batching import bucket, pad

_objectness = jax.jit(ops.objectness)
_shape_consistency = jax.jit(ops.shape_consistency)
_tracklet_features = jax.jit(ops.tracklet_features)


class Tracklet(NamedTuple):
    """What §3.3 knows of a track.

    Attributes:
        class_name: Its category.
        object_id: In its video. With `track.paired`, the other direction's tracklet shares it.
        length: Its number of frames.
        feature: F, (448,).
        objectness: Φo.
        motion: Φm.
        shape: Φs.
        area: Of its masks on all frames, in pixels.
        span: Its first and last frame.
    """

    class_name: str
    object_id: int
    length: int
    feature: np.ndarray
    objectness: float
    motion: float
    shape: float
    area: float
    span: tuple[int, int]


def make_tracklets(
    clip: Clip, found: VideoSegments, config: FrozenConfigDict
) -> tuple[list[Tracklet], dict[int, Masks]]:
    """Returns the tracklets, and each object's masks. Clusters are tracked both ways."""
    chosen = choose_starts(found, config) if config.tracking else list(found.segments.items())
    starts = [{segment.frame: segment.mask for segment in cluster} for _, cluster in chosen]
    forwards = range(len(clip.times))
    orders = [forwards, forwards[::-1]] if config.tracking else [forwards]
    clusters = list(zip(*(track_clusters(clip, o, starts, config) for o in orders), strict=True))
    names = [name for name, _ in chosen]
    if not config.track.paired:
        names = [name for name in names for _ in orders]
        clusters = [(track,) for tracks in clusters for track in tracks]
    ids = identify(names, [join(tracks) for tracks in clusters], config.track.agreement)
    tracklets = []
    objects: dict[int, list[Track]] = defaultdict(list)
    for name, object_id, tracks in zip(names, ids, clusters, strict=True):
        objects[object_id] += tracks
        tracklets += [_measure(track, name, object_id, found, config) for track in tracks if track]
    return tracklets, {object_id: join(tracks) for object_id, tracks in objects.items()}


def _measure(
    track: Track, name: str, object_id: int, found: VideoSegments, config: FrozenConfigDict
) -> Tracklet:
    changes = [each.change for each in track.values() if each.change]
    feature = _over_frames(_tracklet_features, [each.feature for each in track.values()])
    # Φo is measured on the segmented frames. The class's probability is 0 where it has no map.
    masks = {frame: each.mask for frame, each in track.items() if frame in found.frames}
    maps, mass, grid = found.probabilities[name], 0.0, config.track.grid
    for frame in masks.keys() & maps.keys():
        inside, chance = (m[frame].coverage(maps[frame].window, grid)[None] for m in (masks, maps))
        mass += masks[frame].area * float(_objectness(inside > 0.5, chance))
    objectness = mass / sum(mask.area for mask in masks.values())
    motion = float(np.mean([motion for motion, _ in changes] or 0))
    shape = float(_over_frames(_shape_consistency, [iou for _, iou in changes]))
    area, span = sum(each.mask.area for each in track.values()), (min(track), max(track))
    return Tracklet(name, object_id, len(track), feature, objectness, motion, shape, area, span)


def _over_frames(kernel: Callable[..., jax.Array], rows: Sequence[object]) -> np.ndarray:
    size = bucket(len(rows), 128)
    return np.asarray(kernel(pad(np.array(rows), size), valid=np.arange(size) < len(rows)))
