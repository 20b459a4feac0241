"""Places the frames on which SAM 2 runs: closer together where the flow loses the objects."""

import itertools
from collections.abc import Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.default.scan import CHANGE_STEPS
from jaxvos.recipes.default.tracklet import Tracklet

_REACH = 4  # Sampled frames beyond its detections for which an object may still be followed.
_GROWTH = 1.6  # A box whose area changes by more is coming or going.
_MUCH = 0.25  # Of all the objects' area.


def place_keyframes(
    samples: np.ndarray,
    change: np.ndarray,
    tracklets: Sequence[Tracklet],
    config: FrozenConfigDict,
) -> list[int]:
    """Returns a shot's sampled frames and, evenly between them, as many more as it takes.

    Args:
        samples: The frames that the detector saw, which include the shot's first and last.
        change: The video's `Timeline.change`.
        tracklets: The shot's chosen ones.
        config: The `track` section.
    """
    keyframes = [int(samples[0])]
    firsts, lasts = np.array([t.frames[[0, -1]] for t in tracklets]).reshape(-1, 2).T
    for start, stop in itertools.pairwise(samples):
        reach = _REACH * (stop - start)
        is_near = (firsts - reach <= stop) & (start <= lasts + reach)
        near = [tracklets[i] for i in np.flatnonzero(is_near).tolist()]
        parts = max((stop - start) // config.min_gap, 1)
        if not _come_or_go(near, start, stop):
            # Squares, since a little error is mostly texture and a lot is a change of shape.
            errors = [_warp_error(change[f], near, f) for f in range(start + 1, stop + 1)]
            parts = np.clip(np.ceil(np.square(errors).sum() / config.warp_error**2), 1, parts)
        keyframes += np.linspace(start, stop, int(parts) + 1)[1:].round().astype(int).tolist()
    return keyframes


def _come_or_go(tracklets: Sequence[Tracklet], start: int, stop: int) -> bool:
    """Returns whether much of the objects shows on just one of two frames, beyond any warp."""
    areas = [[ops.box_area(t.boxes[t.frames == f]).sum() for f in (start, stop)] for t in tracklets]
    less, more = np.sort(np.reshape(areas, (-1, 2))).T
    return bool(more[more > _GROWTH * less].sum() > _MUCH * more.sum())


def _warp_error(change: np.ndarray, tracklets: Sequence[Tracklet], frame: int) -> float:
    """Returns the grey levels that the flow fails to explain, within the objects' boxes."""
    region = np.zeros(change.shape, bool)
    for tracklet in tracklets:
        x0, y0, x1, y1 = tracklet.box_at(frame) * len(change)
        region[int(y0) : int(y1) + 1, int(x0) : int(x1) + 1] = True
    return change[region].mean() / CHANGE_STEPS if region.any() else 0.0
