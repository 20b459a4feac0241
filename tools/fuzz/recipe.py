"""A recipe without networks, so that a case's time goes into reading and writing."""

from collections.abc import Iterable, Mapping, Sequence

import cv2
import numpy as np

from jaxvos import classes
from jaxvos.recipes.base import Candidate, Choice, Clip, Segmentation, Subject

_SIZE = 64, 48


class Threshold:
    """Takes a video's red pixels for one object and its blue ones for another."""

    needs_tags = False
    canonical = staticmethod(classes.canonical)

    def prepare(self) -> Mapping[str, object]:
        """Returns a version, without which no work would be reused."""
        return {"weights": {}, "version": "1"}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[int, list[np.ndarray]]:
        """Returns the number of frames, and their small masks."""

        def advance(masks: list[np.ndarray]) -> Iterable[list[np.ndarray]]:
            for image in clip.frames(range(len(masks), len(clip.times)), _SIZE):
                red, _, blue = np.moveaxis(image > 150, -1, 0)
                masks.append(np.select([red, blue], [1, 2]).astype(np.uint8))
                yield masks

        masks: list[np.ndarray] = clip.resumable("threshold", None, advance, [])
        return len(masks), masks

    def select(
        self, summaries: Sequence[int], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """Keeps both objects of each video, and names them after its tags."""
        choices = []
        for length, given in zip(summaries, tags, strict=True):
            names = [*given, "cat", "cat"][:2]
            subjects = [Subject(name, 0.9, 0.5, name) for name in names]
            candidates = [Candidate(name, 0, length - 1, 0.5, True) for name in names]
            choices.append(Choice(None, subjects, candidates))
        return choices

    def segment(self, clip: Clip, payload: list[np.ndarray], plan: None) -> Segmentation:
        """Scales the masks to the video's size."""
        masks = (cv2.resize(mask, clip.size, interpolation=cv2.INTER_NEAREST) for mask in payload)
        return Segmentation([0, 1], masks)
