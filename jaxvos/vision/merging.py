"""Tells, by the overlap of their masks, which tracks show one object."""

import collections
import itertools
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from jaxvos import ops
from jaxvos.vision.masks import SoftMask

Pair = tuple[int, int]
"""The indices of two tracks, the lower first."""


def overlaps(tracks: Sequence[Mapping[int, SoftMask]]) -> dict[Pair, dict[int, np.ndarray]]:
    """Returns, for each pair and each frame that shows both, the share of each mask in the other.

    Args:
        tracks: Each one's masks, by frame.
    """
    frames: dict[int, dict[int, SoftMask]] = collections.defaultdict(dict)
    for index, track in enumerate(tracks):
        for frame, mask in track.items():
            frames[frame][index] = mask
    shares: dict[Pair, dict[int, np.ndarray]] = collections.defaultdict(dict)
    for frame, masks in frames.items():
        boxes = np.stack([mask.box for mask in masks.values()])
        touch = ops.box_intersection(boxes, boxes) > 0
        for (i, (a, first)), (j, (b, second)) in itertools.combinations(
            enumerate(masks.items()), 2
        ):
            both = (first.share_in(second), second.share_in(first)) if touch[i, j] else (0, 0)
            shares[a, b][frame] = np.array(both)
    return shares


def group(indices: Iterable[int], same: Mapping[Pair, bool]) -> dict[int, int]:
    """Returns, for each of the rising `indices`, the first track of its object.

    A track joins the first object that holds a match for it and nothing that is known to differ
    from it, so a mask that covers two objects does not make them one.

    >>> group(range(3), {(0, 1): True, (0, 2): True, (1, 2): False})
    {0: 0, 1: 0, 2: 2}
    """
    compared = collections.defaultdict(list)
    for (earlier, later), is_same in same.items():
        compared[later].append((earlier, is_same))
    owners: dict[int, int] = {}
    for index in indices:
        matches = {owners[other] for other, is_same in compared[index] if is_same}
        conflicts = {owners[other] for other, is_same in compared[index] if not is_same}
        owners[index] = min(matches - conflicts, default=index)
    return owners
