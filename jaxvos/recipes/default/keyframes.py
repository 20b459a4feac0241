"""Places the frames on which SAM 2 runs: the detector's, and more where the flow would fail."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.targets import first_prompt
from jaxvos.recipes.default.timeline import Timeline, warp_error
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision import windows
from jaxvos.vision.masks import SoftMask

_USUAL_CHANGE = 0.3  # One less the IoU of a moving object's shapes on two sampled frames.
_SHAPE_SIDE, _SHAPE_MARGIN = 64, 0.1
_TRAVEL = 0.25  # What counts as a change of shape when an object moves by its own size.
_SLACK = 0.15  # By how much of its step an object may be off the straight line.


def place_keyframes(timeline: Timeline, shot: int, tracklets: Sequence[Tracklet]) -> list[int]:
    """Returns the frames from which a shot's chosen tracklets are tracked to the next."""
    samples = timeline.shots[shot]
    frames = {*samples[~timeline.is_skipped[samples]].tolist(), *map(first_prompt, tracklets)}
    frames.update(*(t.frames.tolist() for t in tracklets if t.label == kinds.NAMELESS))
    return sorted(frames)


class Gap(NamedTuple):
    """Two keyframes, the earlier first, and some objects' masks on each, where they have one."""

    start: int
    stop: int
    before: Mapping[int, SoftMask]
    after: Mapping[int, SoftMask]

    @property
    def middle(self) -> int:
        """The frame that would halve it."""
        return (self.start + self.stop) // 2

    @property
    def area(self) -> float:
        """Of all its masks."""
        return sum(mask.area for side in (self.before, self.after) for mask in side.values())

    def ends(self) -> dict[int, np.ndarray]:
        """Returns each object's two boxes. One stands in for the other if that is missing."""
        either = {**self.before, **self.after}
        return {
            k: np.stack([side.get(k, mask).box for side in (self.before, self.after)])
            for k, mask in either.items()
        }

    def places(self) -> dict[int, np.ndarray]:
        """Returns the box that should hold each object on the middle frame."""
        progress, places = (self.middle - self.start) / (self.stop - self.start), {}
        for k, (first, last) in self.ends().items():
            doubt = np.abs(last - first).max()
            if k not in self.before or k not in self.after:
                doubt = 2 * (last[2:] - last[:2]).max()
            places[k] = (
                first + progress * (last - first) + _SLACK * doubt * np.array([-1, -1, 1, 1])
            )
        return places

    def error(self, timeline: Timeline, size: tuple[int, int]) -> float:
        """Returns how badly warps from its ends would mask the frames between, in grey levels.

        That is what the flow fails to explain, as far as the objects also change their shape or
        their backdrop: otherwise it is texture, or water. No warp tells when one comes or goes.
        """
        if not (self.before and self.after):
            return np.inf if self.before or self.after else 0.0
        first, last = np.stack([*self.ends().values()], 1) / np.tile(size, 2)
        steps = np.linspace(0, 1, self.stop - self.start + 1)[1:]
        errors = [
            warp_error(timeline.change[frame], first + step * (last - first))
            for frame, step in enumerate(steps, self.start + 1)
        ]
        one, other = _shape(self.before, size), _shape(self.after, size)
        change = np.sum(one != other) / max(np.sum(one | other), 1)
        low, high = np.split(np.stack([windows.hull(first), windows.hull(last)]), 2, axis=1)
        travel = np.abs(np.diff(low + high, axis=0) / (high - low).sum(0)).max()
        change += _TRAVEL * min(travel, 1)
        return float(np.linalg.norm(errors) * change / _USUAL_CHANGE)


def _shape(masks: Mapping[int, SoftMask], size: tuple[int, int]) -> np.ndarray:
    """Returns the union of masks, on a canvas that fits them."""
    boxes = np.stack([mask.box for mask in masks.values()])
    window = windows.window_around(boxes, size, margin=_SHAPE_MARGIN, smallest=0)
    return np.any([mask.logits(window, _SHAPE_SIDE) > 0 for mask in masks.values()], axis=0)
