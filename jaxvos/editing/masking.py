"""From a user's marks to an object's masks. No other part of an edit runs a network."""

import functools

import numpy as np
from ml_collections import ConfigDict

from jaxvos.editing import changes
from jaxvos.editing.snapshot import Marks, Snapshot
from jaxvos.errors import UsageError
from jaxvos.io.tracks import TrackedObject
from jaxvos.recipes.default.corrections import Correction
from jaxvos.recipes.default.prompting import Prompter
from jaxvos.recipes.default.propagation import propagate
from jaxvos.runner.frames import Frames
from jaxvos.runner.progress import Report


class Masker:
    """Masks what is marked. `item` is the object that the marks refine, or None for a new one."""

    def __init__(self, config: ConfigDict) -> None:
        if config.get("recipe") != "default":
            raise UsageError("clicks need a config made from default, fast or quality")
        self._prompter = Prompter(config)
        self._first_mask = functools.lru_cache(1)(self._find)

    def on_frame(self, now: Snapshot, marks: Marks, item: TrackedObject | None) -> np.ndarray:
        """Returns the boolean mask of the marked frame."""
        frame, clicks, box = marks
        if item and marks.corrects(item):
            mask = now.video.mask(frame) == item.id
        else:
            mask = self._first_mask(now, Marks(frame, () if box else clicks[:1], box))
        mask = self._prompter.corrected(now.image(frame), mask, clicks)
        if not mask.any():
            raise UsageError("that gives an empty mask; try another point, or a box")
        return mask

    def tracked(
        self,
        now: Snapshot,
        marks: Marks,
        item: TrackedObject | None,
        mask: np.ndarray,
        report: Report,
    ) -> changes.FrameMasks:
        """Yields each frame that the marks reach with its mask, given that of `on_frame`."""
        video, frame = now.video, marks.frame
        yield frame, mask
        span = changes.reach(item, frame, len(video.stems)) if item else range(len(video.stems))
        networks, config = (self._prompter.detector, self._prompter.tracker), self._prompter.config
        masks = propagate(Frames(now.source), frame, mask, span, *networks, config, report)
        if item and marks.corrects(item):
            correction = Correction.of(video.mask(frame) == item.id, mask)
            masks = ((t, correction.applied(video.mask(t) == item.id, new)) for t, new in masks)
        yield from masks

    def _find(self, now: Snapshot, marks: Marks) -> np.ndarray:
        """Returns the mask of a box, or of one click. Further clicks in a preview reuse it."""
        image = now.image(marks.frame)
        if marks.box:
            return self._prompter.in_box(image, np.array(marks.box))
        x, y, is_on = marks.clicks[0]
        if not is_on:
            raise UsageError("give a point on the object, or its box")
        return self._prompter.under(image, (x, y), now.video.mask(marks.frame) > 0)
