"""Puts tracks together into objects, and paints them."""

from collections.abc import Iterator, Sequence

import numpy as np
from ml_collections import FrozenConfigDict
from scipy.cluster.hierarchy import DisjointSet

from jaxvos.recipes.base import Clip
from jaxvos.recipes.tsai2016.tracking import Track
from jaxvos.vision.labels import paste_labels
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.merging import overlaps
from jaxvos.vision.windows import fit_within

_HALF = np.full((1, 1), 0.5, np.float32)

Masks = dict[int, SoftMask]
"""By frame."""


def join(tracks: Sequence[Track]) -> Track:
    """Returns, on each frame, the observation nearest its start. The larger mask wins a tie."""
    found = [item for track in tracks for item in track.items()]
    found.sort(key=lambda item: (-item[1].age, item[1].mask.area))
    return dict(found)


def masks_of(track: Track) -> Masks:
    """Returns a track's masks."""
    return {frame: observation.mask for frame, observation in track.items()}


def identify(names: Sequence[str], clusters: Sequence[Masks], agreement: float) -> list[int]:
    """Returns each cluster's object: the first cluster of its class that followed the same thing.

    Two did if, on average, each one's mask has the share `agreement` of it in the other's.
    """
    same = DisjointSet(range(len(clusters)))
    for (i, j), shares in overlaps(clusters).items():
        if names[i] == names[j] and np.min(list(shares.values()), 1).mean() >= agreement:
            same.merge(i, j)
    return [min(same.subset(i)) for i in range(len(clusters))]


def paint(clip: Clip, objects: Sequence[Masks], config: FrozenConfigDict) -> Iterator[np.ndarray]:
    """Yields each frame's labels. Objects come by falling G, and the earlier wins an overlap."""
    scale = np.tile(np.divide(clip.size, fit_within(clip.size, config.frame_side)), 2)
    for frame in range(len(clip.times)):
        labels = np.zeros(clip.size[::-1], np.min_scalar_type(len(objects)))
        for label, masks in reversed(list(enumerate(objects, 1))):
            if mask := masks.get(frame):
                coverage = mask.coverage(mask.window, config.segments.side)
                paste_labels(labels, mask.window * scale, [(0, _HALF), (label, coverage)])
        yield labels
