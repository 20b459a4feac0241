"""Settles, by their masks, which of a shot's chosen tracklets are one object.

Boxes cannot always tell: the detector may lose an object and find it anew, or see a skirt as an
umbrella.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.merging import group, overlaps

_INSIDE = 0.8  # A mask lies in another if this share of it does.
_SURE = 0.85  # A tracklet whose class is less probable may be a part of any object.


def merge(tracklets: Sequence[Tracklet], tracks: Sequence[dict[int, SoftMask]]) -> dict[int, int]:
    """Returns, for each tracklet that has a mask, the index of the first tracklet of its object.

    Args:
        tracklets: The greatest gain first.
        tracks: Each one's masks, by keyframe. Masks that strayed onto another object are removed.
    """
    shares = overlaps(tracks)
    same = {(a, b): _are_one(tracklets[a], tracklets[b], shares[a, b]) for a, b in shares}
    owners = group([index for index, masks in enumerate(tracks) if masks], same)
    for (a, b), frames in shares.items():
        if owners[a] != owners[b]:
            for frame in (f for f, both in frames.items() if both.min() >= _INSIDE):
                stray = max(b, a, key=lambda i: np.abs(tracklets[i].frames - frame).min())
                tracks[stray].pop(frame, None)
    return owners


def _are_one(first: Tracklet, second: Tracklet, shares: Mapping[int, np.ndarray]) -> bool:
    """Returns whether the masks mostly coincide, or one mostly lies in its possible whole."""
    # A mask may stray where its object is undetected, so frames that detect both have the say.
    frames = np.intersect1d(first.frames, second.frames)
    judged = [shares[frame] for frame in frames if frame in shares] or list(shares.values())
    inside = np.array(judged) >= _INSIDE
    akin = kinds.confusion([first.label, second.label]).all()
    may_be_part = akin | (np.array([first.probability, second.probability]) < _SURE)
    return bool(np.mean(inside.all(1) | (inside & may_be_part).any(1)) > 0.5)
