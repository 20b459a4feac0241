"""FST as a recipe: the baseline of both papers' tables."""

import zlib
from collections.abc import Mapping, Sequence

import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos.errors import UsageError
from jaxvos.recipes.base import Choice, Clip, Segmentation, Subject
from jaxvos.recipes.fst.labelling import fst_masks
from jaxvos.recipes.spacetime import check_settings
from jaxvos.rules import Rule, at_least

_CLASS = "object"


class Fst:
    """Segments what moves, as one object of the class "object". Each video stands alone.

    A summary is the share of frames that have any foreground, which is also the object's score.
    The payload is the masks, compressed.
    """

    needs_tags = False

    def __init__(self, config: ConfigDict) -> None:
        config = FrozenConfigDict(config)
        check_settings(config.spacetime)
        at_least(1).check(config, "rounds")
        Rule("from 0 to 1", lambda x: 0 <= x <= 1).check(config, "motion.boundary_share")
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
    ) -> list[Choice]:
        """Keeps every video's object."""
        return [
            Choice([0], [Subject(_CLASS, share, 0.0, _CLASS)]) if share else Choice([], [])
            for share in summaries
        ]

    def segment(self, clip: Clip, payload: list[bytes], plan: list[int]) -> Segmentation:
        """Unpacks the masks."""
        width, height = clip.size
        bits = (np.frombuffer(zlib.decompress(packed), np.uint8) for packed in payload)
        masks = (np.unpackbits(b, count=width * height).reshape(height, width) for b in bits)
        return Segmentation(plan, masks)
