"""Regions in a form small enough to keep, and the two ways between them and confidence maps."""

import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.ops.components import level_regions
from jaxvos.recipes.padding import bucket, pad
from jaxvos.vision import windows

_UNIT_SQUARE = np.array([0, 0, 1, 1])
_pool_masks = jax.jit(ops.pool_masks)


def box_of(mask: np.ndarray) -> np.ndarray:
    """A mask's box, as shares of the frame's width and height."""
    return windows.mask_box(mask, _UNIT_SQUARE)


class Region(NamedTuple):
    """A proposal for one tag.

    Attributes:
        frame: Its index in the video.
        box: From `box_of`.
        confidence: s · c, or for a new proposal its equivalent.
        packed: The square mask, compressed.
    """

    frame: int
    box: np.ndarray
    confidence: float
    packed: bytes

    @classmethod
    def of(cls, frame: int, mask: np.ndarray, confidence: float) -> Self:
        """Packs a square boolean mask."""
        return cls(frame, box_of(mask), float(confidence), zlib.compress(mask.tobytes(), 1))

    @property
    def mask(self) -> np.ndarray:
        """The square boolean mask."""
        flat = np.frombuffer(zlib.decompress(self.packed), bool)
        return flat.reshape(math.isqrt(flat.size), -1)


def pooled(regions: Sequence[Region], power: float) -> np.ndarray:
    """Eq. 1 on one frame's regions, of which there is at least one.

    A weight is a confidence to the given power. The map is scaled until the heaviest region alone
    gives 1, and is clipped there.
    """
    size = bucket(len(regions), 16)
    masks = pad(np.stack([region.mask for region in regions]), size)
    confidence = pad(np.array([region.confidence for region in regions], np.float32), size)
    weights = (confidence / (confidence.max() or 1)) ** power
    return np.minimum(np.asarray(_pool_masks(masks, weights)) * weights.sum(), 1)


def regenerate(regions: Sequence[Region], config: FrozenConfigDict) -> list[Region]:
    """The new proposals of §2.2: components of one frame's pooled map, at rising thresholds.

    Each takes the map's mean within it, brought back to the units of the confidences that were
    pooled. So on a frame where nothing looks like the tag, even the best region is weak.
    """
    confidence, thresholds = pooled(regions, config.power), np.array(config.thresholds)
    cut = jax.device_get(level_regions(confidence, thresholds, count=config.per_threshold))
    large = cut.areas > config.smallest * confidence.size
    best = max(region.confidence for region in regions)
    return [
        Region.of(regions[0].frame, mask, best * mean ** (1 / config.power))
        for mask, mean in zip(cut.masks[large], cut.confidence[large], strict=True)
    ]
