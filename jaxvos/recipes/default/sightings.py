"""Judges the masks that a tracker gives: whether each shows its object, and which is better."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import cv2
import numpy as np

from jaxvos import ops
from jaxvos.recipes.default.targets import Target
from jaxvos.vision import windows
from jaxvos.vision.colour import colour_histogram
from jaxvos.vision.masks import MAX_LOGIT, SoftMask
from jaxvos.vision.tracking import TrackedMask

INSIDE = 0.8
"""A mask lies in another if this share of it does."""

_FEWEST_CELLS = 4  # A mask with fewer positive logits is out of view.
_SUPPORT = 0.3  # The IoU of a mask's box with a detection that supports it.
# A mask that no detection supports must be this sure, and have this share of familiar colours.
_SURE, _FAMILIAR = 0.5, 0.7
# A detection's mask replaces a tracked one if it is better by a margin, which is smaller if it only
# adds to it. At most so much of it may be taken from another object.
_RESTART_MARGIN, _GROWTH_MARGIN, _TAKEN = 0.2, 0.05, 0.25
_CLEARLY = 0.1  # More familiar. Among look-alikes, a smaller lead is chance.
_COLOUR_BINS = 8


class Sighting(NamedTuple):
    """A target's mask on a keyframe.

    Attributes:
        fit: Its box's IoU with the target's detection, or 0 if there is none.
        familiarity: Of its colours, to the target.
    """

    tracked: TrackedMask
    mask: SoftMask
    fit: float
    familiarity: float

    def with_mask(self, mask: SoftMask) -> Self:
        """Returns it with what is left of its mask, once others have taken their pixels."""
        if mask is self.mask:
            return self
        return self._replace(tracked=self.tracked._replace(logits=mask.own_logits()), mask=mask)

    @property
    def is_supported(self) -> bool:
        """Whether the detector sees the object there too."""
        return self.fit >= _SUPPORT

    @property
    def merit(self) -> float:
        """How good a mask it is, to the detector and to the tracker."""
        return self.fit * self.tracked.confidence


class Keyframe(NamedTuple):
    """A frame, the targets that are sought on it, and the box in which each is expected."""

    number: int
    time: float
    image: np.ndarray
    targets: dict[int, Target]
    places: dict[int, np.ndarray]

    def vet(self, k: int, tracked: TrackedMask, window: np.ndarray) -> Sighting | None:
        """Returns a target's sighting, unless its mask is empty or has slid onto something else."""
        target, scale = self.targets[k], np.tile(self.image.shape[1::-1], 2)
        tracked = tracked._replace(logits=_near(tracked.logits, self.places[k], window))
        if tracked.confidence <= 0 or np.count_nonzero(tracked.logits > 0) < _FEWEST_CELLS:
            return None
        mask, guide = SoftMask.of(tracked.logits, window), target.guide(self.number, self.time)
        fit = 0.0 if guide is None else ops.box_iou(mask.box[None], guide[None] * scale).item()
        sighting = Sighting(tracked, mask, fit, target.familiarity(colours(self.image, mask)))
        is_itself = tracked.confidence >= _SURE and sighting.familiarity >= _FAMILIAR
        is_itself &= _is_within_reach(mask.box, self.places[k])
        is_vouched = sighting.is_supported or self.number in target.given
        return sighting if is_itself or is_vouched else None


def replaces(fresh: Sighting, old: Sighting | None, others: Iterable[Sighting]) -> bool:
    """Returns whether a detection's mask should stand for an object that is being tracked.

    Args:
        fresh: The detection's. It may have been linked wrongly, or may span two objects.
        old: The tracked one, unless the tracker has lost the object.
        others: The tracked masks of the other objects.
    """
    return (old is None or _is_better(fresh, old)) and not _takes(fresh, old, others)


def _is_better(fresh: Sighting, old: Sighting) -> bool:
    if old.mask.share_in(fresh.mask) > INSIDE:
        return fresh.merit > old.merit + _GROWTH_MARGIN
    is_familiar = fresh.familiarity >= min(old.familiarity, _FAMILIAR)
    return is_familiar and fresh.merit > old.merit + _RESTART_MARGIN


def _takes(fresh: Sighting, old: Sighting | None, others: Iterable[Sighting]) -> bool:
    """Returns whether much of a detection's mask is another object's, as the tracked one is not."""
    return any(
        fresh.mask.share_in(other.mask) > _TAKEN + (old.mask.share_in(other.mask) if old else 0)
        and (old or other.mask.share_in(fresh.mask) > INSIDE)
        for other in others
        if other.is_supported or other.familiarity > fresh.familiarity + _CLEARLY
    )


def colours(image: np.ndarray, mask: SoftMask) -> np.ndarray:
    """Returns the histogram of what a mask covers."""
    return colour_histogram(image, mask.window, mask.own_logits() > 0, bins=_COLOUR_BINS)


def _is_within_reach(box: np.ndarray, place: np.ndarray) -> bool:
    """Returns whether a box is nearer to where it was expected than that place is wide or high."""
    gaps = np.maximum(box[:2] - place[2:], place[:2] - box[2:])
    return bool(np.all(gaps < place[2:] - place[:2]))


def _near(logits: np.ndarray, place: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Returns the logits without the islands that lie wholly outside a box, but for the largest."""
    count, regions, stats, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    if count <= 2:
        return logits
    boxes = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:4]])
    box = windows.to_canvas(place, window, len(logits))
    is_stray = np.asarray(ops.box_intersection(boxes, box[None]))[:, 0] <= 0
    is_stray[0] = is_stray[1 + int(stats[1:, 4].argmax())] = False
    return np.where(is_stray[regions.astype(int)], -MAX_LOGIT, logits).astype(logits.dtype)
