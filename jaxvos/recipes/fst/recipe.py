"""FST as a recipe: the baseline of both papers' tables."""

from collections.abc import Mapping, Sequence

from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos.configs.fst import check
from jaxvos.errors import UsageError
from jaxvos.recipes.base import Choice, Clip, Segmentation, Subject
from jaxvos.recipes.fst.labelling import fst_masks
from jaxvos.vision.masks import Compressed

ANY_CLASS = "object"


class Fst:
    """Segments what moves, as one object of the class "object". Each video stands alone."""

    needs_tags = False

    def __init__(self, config: ConfigDict) -> None:
        self._config = FrozenConfigDict(config)
        check(self._config)

    def canonical(self, tag: str) -> str:
        """Returns "object", and refuses any other tag."""
        if tag != ANY_CLASS:
            raise UsageError(f"fst knows no classes, so it cannot look for {tag!r}: give no tags")
        return tag

    def prepare(self) -> Mapping[str, object]:
        """Returns the record of a recipe that has no network."""
        return {"weights": {}}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[float, list[Compressed]]:
        """Returns the share of frames that have any foreground, and the masks."""
        masks = [(Compressed.of(m), bool(m.any())) for m in fst_masks(clip, self._config)]
        return sum(shown for _, shown in masks) / len(masks), [mask for mask, _ in masks]

    def select(
        self, summaries: Sequence[float], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """Keeps every video's object, with that share as its score."""
        return [
            Choice([0], [Subject(ANY_CLASS, share, 0.0, ANY_CLASS)]) if share else Choice([], [])
            for share in summaries
        ]

    def segment(self, clip: Clip, payload: list[Compressed], plan: list[int]) -> Segmentation:
        """Returns the masks that `discover` found."""
        return Segmentation(plan, (mask.array().view("uint8") for mask in payload))
