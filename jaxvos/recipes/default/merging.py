"""Settles, by their masks, which of a shot's chosen tracklets are one object.

Boxes cannot always tell: the detector may lose an object and find it anew, or see a skirt as an
umbrella.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from jaxvos.recipes.default.occlusion import may_be_part
from jaxvos.recipes.default.sightings import INSIDE
from jaxvos.recipes.default.targets import Target
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.merging import group, overlaps


def merge(targets: Sequence[Target]) -> dict[int, int]:
    """Returns, for each target that has a mask, the index of the first target of its object.

    Args:
        targets: The main one first, with their masks from both directions. Masks that strayed
            onto another object are removed.
    """
    tracklets, tracks = [t.tracklet for t in targets], [t.masks for t in targets]
    shares = overlaps(tracks)
    same = {(a, b): _are_one(tracklets[a], tracklets[b], shares[a, b]) for a, b in shares}
    for part, target in enumerate(targets):
        if target.whole is not None and tracks[part] and tracks[target.whole]:
            same[min(part, target.whole), max(part, target.whole)] = True
    owners = group([index for index, masks in enumerate(tracks) if masks], same)
    for (a, b), frames in shares.items():
        if owners[a] != owners[b]:
            for frame in (f for f, both in frames.items() if both.min() >= INSIDE):
                stray = max(b, a, key=lambda i: np.abs(tracklets[i].frames - frame).min())
                tracks[stray].pop(frame, None)
    return owners


def _are_one(first: Tracklet, second: Tracklet, shares: Mapping[int, np.ndarray]) -> bool:
    """Returns whether the masks mostly coincide, or one mostly lies in its possible whole."""
    # A mask may stray where its object is undetected, so frames that detect both have the say.
    frames = np.intersect1d(first.frames, second.frames)
    judged = [shares[frame] for frame in frames if frame in shares] or list(shares.values())
    inside = np.array(judged) >= INSIDE
    parts = [may_be_part(first, second), may_be_part(second, first)]
    return bool(np.mean(inside.all(1) | (inside & parts).any(1)) > 0.5)
