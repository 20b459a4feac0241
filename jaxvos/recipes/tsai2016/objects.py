"""Puts tracks together into objects."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from jaxvos.vision.patch import Patch

_COMPARED = 8  # Frames on which two clusters' masks are compared, at most.


class Track(NamedTuple):
    """By frame, a tracklet's masks, and how many frames each is from its start."""

    patches: dict[int, Patch]
    ages: dict[int, int]


def join(tracks: Sequence[Track]) -> dict[int, Patch]:
    """On each frame, takes the mask that has been tracked for the fewest frames."""
    masks = [(age, frame, t.patches[frame]) for t in tracks for frame, age in t.ages.items()]
    return {frame: patch for _, frame, patch in sorted(masks, key=lambda mask: -mask[0])}


def identify(
    names: Sequence[str], clusters: Sequence[Mapping[int, Patch]], agreement: float
) -> list[int]:
    """Gives the same number to clusters of one class that have followed the same thing.

    Args:
        names: Each cluster's class.
        clusters: Each one's masks by frame.
        agreement: The least share of each one's mask in the other's, on average.
    """
    same = DisjointSet(range(len(clusters)))
    for i, j in itertools.combinations(range(len(clusters)), 2):
        shared = sorted(clusters[i].keys() & clusters[j].keys())
        if names[i] == names[j] and shared:
            pairs = [
                (clusters[i][f], clusters[j][f]) for f in shared[:: -(-len(shared) // _COMPARED)]
            ]
            if np.mean([min(a.share_in(b), b.share_in(a)) for a, b in pairs]) >= agreement:
                same.merge(i, j)
    return [min(same.subset(i)) for i in range(len(clusters))]
