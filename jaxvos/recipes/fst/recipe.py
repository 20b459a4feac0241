"""FST as a recipe: the baseline of both papers' tables."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.errors import UsageError
from jaxvos.recipes.base import Clip, Segmentation, Subject
from jaxvos.recipes.fst.labelling import fst_masks
from jaxvos.recipes.spacetime import check_settings

_CLASS = "object"


class Fst:
    """Segments what moves, as one object of the class "object". Each video stands alone.

    A summary is the share of frames that have any foreground, which is also the object's score.
    The payload is the masks, compressed.
    """

    needs_tags = False

    def __init__(self, config: FrozenConfigDict) -> None:
        check_settings(config.spacetime)
        if config.rounds < 1 or not 0 <= config.motion.boundary_share <= 1:
            raise UsageError("rounds must be positive, and motion.boundary_share from 0 to 1")
        self._config = config

    def canonical(self, tag: str) -> str:
        """Refuses any tag but "object"."""
        if tag != _CLASS:
            raise UsageError(f"fst knows no classes, so it cannot look for {tag!r}: give no tags")
        return tag

    def prepare(self) -> Mapping[str, object]:
        """There is no network to load."""
        return {"weights": {}}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[float, list[bytes]]:
        """Runs the whole method."""
        packed, found = [], 0
        for mask in fst_masks(clip, self._config):
            packed.append(zlib.compress(np.packbits(mask).tobytes()))
            found += bool(mask.any())
        return found / len(packed), packed

    def select(
        self, summaries: Sequence[float], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> Sequence[float]:
        """Keeps every video's object."""
        return summaries

    def segment(self, clip: Clip, payload: list[bytes], choice: float) -> Segmentation:
        """Unpacks the masks."""
        width, height = clip.size
        bits = (np.frombuffer(zlib.decompress(packed), np.uint8) for packed in payload)
        masks = (np.unpackbits(b, count=width * height).reshape(height, width) for b in bits)
        return Segmentation([Subject(_CLASS, choice, 0.0, _CLASS)] if choice else [], masks)
