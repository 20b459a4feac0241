"""Settles, by their masks, which of a shot's chosen tracklets are one object.

Boxes cannot always tell: the detector may lose an object and find it anew, or see a skirt as an
umbrella.
"""

import collections
import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.patch import Patch


class Merged(NamedTuple):
    """A shot's objects. Tracklets go by their indices.

    Attributes:
        owners: For each tracklet that has a mask, the first tracklet of its object.
        patches: For each keyframe, each tracklet's mask.
    """

    owners: dict[int, int]
    patches: dict[int, dict[int, Patch]]


def merge(
    tracklets: Sequence[Tracklet], tracked: Sequence[Mapping[int, Patch]], config: FrozenConfigDict
) -> Merged:
    """Joins tracklets that share their masks, and ends a mask that has strayed onto another's.

    Args:
        tracklets: The greatest gain first.
        tracked: Each one's masks, by keyframe.
        config: The `merge` section.
    """
    patches: dict[int, dict[int, Patch]] = collections.defaultdict(dict)
    for index, masks in enumerate(tracked):
        for frame, patch in masks.items():
            patches[frame][index] = patch

    # For each pair and each keyframe that shows both, the share of each one's mask in the other's.
    shares: dict[tuple[int, int], dict[int, tuple[float, float]]] = collections.defaultdict(dict)
    for frame, present in patches.items():
        boxes = np.stack([patch.box for patch in present.values()])
        touch = ops.box_intersection(boxes, boxes) > 0
        for (i, (a, first)), (j, (b, second)) in itertools.combinations(
            enumerate(present.items()), 2
        ):
            both = (first.share_in(second), second.share_in(first)) if touch[i, j] else (0, 0)
            shares[a, b][frame] = both

    same = {
        (a, b): _are_one(tracklets[a], tracklets[b], frames, config)
        for (a, b), frames in shares.items()
    }
    owners = _group([index for index, masks in enumerate(tracked) if masks], same)
    for (a, b), frames in shares.items():
        if owners[a] != owners[b]:
            for frame in (f for f, both in frames.items() if min(both) >= config.overlap):
                stray = max(b, a, key=lambda i: np.abs(tracklets[i].frames - frame).min())
                patches[frame].pop(stray, None)
    return Merged(owners, patches)


def _are_one(
    first: Tracklet,
    second: Tracklet,
    shares: Mapping[int, tuple[float, float]],
    config: FrozenConfigDict,
) -> bool:
    """Whether the masks mostly coincide, or one mostly lies in another that it may be a part of."""
    # A mask may stray where its object is undetected, so frames that detect both have the say.
    frames = np.intersect1d(first.frames, second.frames)
    judged = [shares[frame] for frame in frames if frame in shares] or list(shares.values())
    inside = np.array(judged) >= config.overlap
    akin = kinds.CONFUSABLE[first.label, second.label] > 0
    may_be_part = [akin or tracklet.classes.max() < config.sure for tracklet in (first, second)]
    return bool(np.mean(inside.all(1) | (inside & may_be_part).any(1)) > 0.5)


def _group(indices: Sequence[int], same: Mapping[tuple[int, int], bool]) -> dict[int, int]:
    """Adds each tracklet to the first object that holds its twin and nothing distinct from it."""
    verdicts = collections.defaultdict(list)
    for (earlier, later), verdict in same.items():
        verdicts[later].append((earlier, verdict))
    owners: dict[int, int] = {}
    for index in indices:
        twins = {owners[other] for other, verdict in verdicts[index] if verdict}
        others = {owners[other] for other, verdict in verdicts[index] if not verdict}
        owners[index] = min(twins - others, default=index)
    return owners
