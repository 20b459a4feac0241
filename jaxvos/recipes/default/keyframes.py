"""Places the frames on which SAM 2 runs: closer together where the flow loses the objects."""

import itertools
from collections.abc import Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.default.discover import Tracklet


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
    cells = change.shape[1]
    for start, stop in itertools.pairwise(samples):
        # An object is followed some way beyond its detections.
        reach = 4 * (stop - start)
        near = [
            t for t in tracklets if t.frames[0] - reach <= stop and start <= t.frames[-1] + reach
        ]
        error = 0.0
        for frame in range(start + 1, stop + 1):
            region = np.zeros((cells, cells), bool)
            for tracklet in near:
                x0, y0, x1, y1 = tracklet.box_at(frame) * cells
                region[int(y0) : int(y1) + 1, int(x0) : int(x1) + 1] = True
            error += change[frame][region].mean() / 10 if region.any() else 0.0
        parts = np.clip(
            np.ceil(error / config.warp_error), 1, max((stop - start) // config.min_gap, 1)
        )
        keyframes += np.linspace(start, stop, int(parts) + 1)[1:].round().astype(int).tolist()
    return keyframes
