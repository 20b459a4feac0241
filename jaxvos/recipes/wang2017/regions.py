"""Scored regions, the map that they pool to, and the new regions that are cut from it."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.ops.components import level_regions
from jaxvos.vision import windows
from jaxvos.vision.batching import bucket, pad
from jaxvos.vision.masks import Compressed

_pool_masks = jax.jit(ops.pool_masks)


class Region(NamedTuple):
    """A proposal for one tag, on a frame's canvas."""

    frame: int
    box: np.ndarray
    confidence: float
    mask: Compressed

    @classmethod
    def of(cls, frame: int, mask: np.ndarray, confidence: float) -> Self:
        """Returns the region of a boolean mask."""
        return cls(frame, box_of(mask), float(confidence), Compressed.of(mask))


Track = list[Region]
"""Regions in the order of their frames. A frame may have several."""


def box_of(mask: np.ndarray) -> np.ndarray:
    """Returns a mask's box, in shares of the frame's width and height."""
    return windows.mask_box(mask, np.array([0, 0, 1, 1]))


def pooled(regions: Sequence[Region], config: FrozenConfigDict) -> np.ndarray:
    """Returns the map of Eq. 1 for one frame's regions, each weighted by its confidence to a power.

    With `config.rescale`, it is scaled until the heaviest region alone gives 1, and clipped there.
    """
    size = bucket(len(regions), 16)
    masks = pad(np.stack([region.mask.array() for region in regions]), size)
    confidence = pad(np.array([region.confidence for region in regions], np.float32), size)
    weights = (confidence / (confidence.max() or 1)) ** config.power
    scale = weights.sum() if config.rescale else 1
    return np.minimum(np.asarray(_pool_masks(masks, weights)) * scale, 1)


def regenerate(regions: Sequence[Region], config: FrozenConfigDict) -> list[Region]:
    """Returns the new proposals of §2.2: components of a frame's pooled map, at rising thresholds.

    Each takes the map's mean within it. `config.inherit` brings that back to the units that were
    pooled, so that on a frame where nothing looks like the tag, even the best region is weak.
    """
    if not regions:
        return []
    confidence, thresholds = pooled(regions, config), np.array(config.thresholds)
    cut = jax.device_get(level_regions(confidence, thresholds, count=config.per_threshold))
    large = cut.areas > config.smallest * confidence.size
    unit = max(region.confidence for region in regions) if config.inherit else 1
    return [
        Region.of(regions[0].frame, mask, unit * mean ** (1 / config.power))
        for mask, mean in zip(cut.masks[large], cut.confidence[large], strict=True)
    ]
