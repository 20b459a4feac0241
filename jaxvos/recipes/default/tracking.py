"""Follows a shot's chosen objects over its keyframes with a mask tracker.

Each object starts from its best early detection, and is tracked in each direction. The tracker
sees a window that follows the objects, and later detections correct it.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.errors import VideoError
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.tracklet import Tracklet, cut_off
from jaxvos.vision import windows
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.tracking import MaskTracker, Prompt, TrackedMask

MAX_AT_ONCE = 256
"""The most chosen tracklets at one moment. DETR gives at most 100 boxes a frame."""

# The first prompt is the earliest detection that is nearly as good as the best in a tracklet's
# first seconds.
_LEAD_SECONDS, _NEARLY = 2.0, 0.85
# A detection this near in time places the window. Otherwise the last mask does, with slack on each
# side. The window's least size is a share of the frame's shorter side.
_GUIDE_SECONDS, _SLACK, _SMALLEST_WINDOW = 0.15, 0.2, 0.3
# A trusted detection whose box disagrees with the mask's restarts the object, if its own mask is
# better by a margin.
_TRUSTED, _AGREEING_IOU, _RESTART_MARGIN = 0.95, 0.7, 0.1
_FEWEST_CELLS = 4  # A mask with fewer positive logits is out of view.


@dataclasses.dataclass
class Target:
    """An object on its way through the keyframes, in one direction."""

    tracklet: Tracklet
    first: int  # With `last`, the frames between its first prompt and the end of its reach.
    last: int
    masks: dict[int, SoftMask] = dataclasses.field(default_factory=dict)  # In the order seen.
    given: dict[int, SoftMask] = dataclasses.field(default_factory=dict)  # A user's, by frame.
    memory: Any = None
    unseen_sides: np.ndarray | bool = True  # Those that the frame's edge has always cut off.

    def last_seen(self, back: int = 0) -> int:
        """Returns the frame of the latest mask, or of the one `back` before it if there is one."""
        return [*itertools.islice(reversed(self.masks), back + 1)][-1]


@dataclasses.dataclass
class TrackState:
    """One pass over a shot, after `visited` of the keyframes that its targets reach."""

    targets: list[Target]
    visited: int = 0


def check_crowding(chosen: Sequence[Tracklet]) -> None:
    """Raises `VideoError` if over `MAX_AT_ONCE` tracklets overlap in time."""
    firsts, lasts = (np.sort([t.frames[end] for t in chosen]) for end in (0, -1))
    at_once = np.arange(1, len(chosen) + 1) - np.searchsorted(lasts, firsts)
    if at_once.max(initial=0) > MAX_AT_ONCE:
        raise VideoError(f"{at_once.max()} objects at once are above the limit of {MAX_AT_ONCE}")


@dataclasses.dataclass
class KeyframeTracker:
    """Runs a mask tracker over a clip's keyframes, scaled to `size`."""

    clip: Clip
    size: tuple[int, int]
    tracker: MaskTracker
    config: FrozenConfigDict

    def start(self, tracklets: Sequence[Tracklet], shot_start: int, direction: int) -> TrackState:
        """Returns the state before a shot's pass forwards (1) or backwards (-1)."""
        targets, coast = [], self.config.coast
        for tracklet in tracklets:
            start, reach = _first_prompt(tracklet), tracklet.times[[0, -1]] + (-coast, coast)
            earliest, latest = np.searchsorted(self.clip.times, reach).tolist()
            backwards = (earliest, start if start > shot_start else -1)
            targets.append(Target(tracklet, *((start, latest) if direction > 0 else backwards)))
        return TrackState(targets)

    def advance(self, keyframes: Sequence[int], state: TrackState) -> Iterator[TrackState]:
        """Fills the targets' masks on rising or falling keyframes, and yields after each."""
        firsts, lasts = np.array([(target.first, target.last) for target in state.targets]).T
        visits = [frame for frame in keyframes if np.any((firsts <= frame) & (frame <= lasts))]
        images = self.clip.frames(visits[state.visited :], self.size)
        for i, image in enumerate(images, state.visited):
            frame, previous = visits[i], visits[i - 1] if i else None
            near = [state.targets[k] for k in np.flatnonzero((firsts <= frame) & (frame <= lasts))]
            if sought := [target for target in near if self._is_sought(target, frame)]:
                self._step(sought, frame, image, previous)
            for target in near:
                if i + 1 == len(visits) or not target.first <= visits[i + 1] <= target.last:
                    target.memory = None
            state.visited = i + 1
            yield state

    def _is_sought(self, target: Target, frame: int) -> bool:
        """Returns whether the object was detected or seen lately enough to be looked for."""
        if frame in target.tracklet.frames:
            return True
        if not target.masks:
            return False
        times = self.clip.times
        undetected = np.abs(target.tracklet.times - times[frame]).min()
        unseen = abs(times[frame] - times[target.last_seen()])
        return min(undetected, unseen) <= self.config.patience and undetected <= self.config.coast

    def _expected_boxes(self, target: Target, frame: int, previous: int | None) -> np.ndarray:
        """Returns boxes whose hull should hold the object on this frame."""
        tracklet, scale = target.tracklet, np.tile(self.size, 2)
        detection = tracklet.box_at(frame) * scale
        if previous not in target.masks:
            return (detection if frame in tracklet.frames else scale * (0, 0, 1, 1))[None]
        last, before = target.last_seen(), target.last_seen(1)
        box = target.masks[last].box
        undetected = np.abs(tracklet.times - self.clip.times[frame]).min()
        if undetected < _GUIDE_SECONDS and tracklet.frames[0] <= frame <= tracklet.frames[-1]:
            return np.stack([detection, _shifted(box, detection - tracklet.box_at(last) * scale)])
        step = (box - target.masks[before].box) * (frame - last) / (last - before or 1)
        slack = _SLACK * np.tile(box[2:] - box[:2], 2) * (-1, -1, 1, 1)
        return np.stack([box, _shifted(box, step)]) + slack

    def _step(
        self, targets: Sequence[Target], frame: int, image: np.ndarray, previous: int | None
    ) -> None:
        """Tracks the targets, and restarts those whose masks misfit a trusted detection."""
        config, tracker = self.config, self.tracker
        expected = np.concatenate([self._expected_boxes(t, frame, previous) for t in targets])
        window = windows.window_around(
            expected, self.size, margin=config.margin, smallest=_SMALLEST_WINDOW
        )
        (features,) = tracker.encode([windows.crop(image, window, config.side)])
        boxes = np.stack([t.tracklet.box_at(frame) for t in targets]) * np.tile(self.size, 2)

        def fit(i: int, mask: TrackedMask) -> float:
            box = windows.mask_box(mask.logits > 0, window)
            return ops.box_iou(box[None], boxes[i, None]).item() * _is_in_view(mask)

        known = [i for i, target in enumerate(targets) if target.memory is not None]
        tracked = tracker.track(features, [targets[i].memory for i in known])
        found = dict(zip(known, tracked, strict=True))
        margins = {}  # By how much a fresh mask must beat the tracked one, for those to prompt.
        for i, target in enumerate(targets):
            tracklet, unseen = target.tracklet, _unseen_sides(target.tracklet, frame)
            if i not in found:
                target.unseen_sides, margins[i] = unseen, 0.0
            elif tracklet.confidences[tracklet.frames == frame].sum() >= _TRUSTED:
                # SAM 2 would never add the legs of someone whom it first saw from the waist up.
                revealed = np.any(target.unseen_sides & ~unseen)
                target.unseen_sides &= unseen
                if revealed or fit(i, found[i]) < _AGREEING_IOU:
                    margins[i] = 0.0 if revealed else _RESTART_MARGIN
        prompts = [Prompt(windows.to_canvas(boxes[i], window, config.side)) for i in margins]
        for i, fresh in zip(margins, tracker.prompt(features, prompts), strict=True):
            old = found.setdefault(i, fresh)
            if fit(i, fresh) * fresh.confidence > fit(i, old) * old.confidence + margins[i]:
                found[i] = fresh

        for i, target in enumerate(targets):
            if frame in target.given:
                mask = target.given[frame].logits(window, config.side) > 0
                (found[i],) = tracker.prompt(features, [Prompt(mask=mask)])

        seen = [(targets[i], mask) for i, mask in found.items() if _is_in_view(mask)]
        memories = tracker.remember(features, [m for _, m in seen], [t.memory for t, _ in seen])
        for (target, mask), memory in zip(seen, memories, strict=True):
            target.masks[frame], target.memory = SoftMask.of(mask.logits, window), memory


def _is_in_view(mask: TrackedMask) -> bool:
    return bool(mask.confidence > 0 and np.count_nonzero(mask.logits > 0) >= _FEWEST_CELLS)


def _unseen_sides(tracklet: Tracklet, frame: int) -> np.ndarray:
    """Returns the sides that the frame's edge cuts off. One box that falls short reveals none."""
    row, unseen = np.searchsorted(tracklet.frames, frame), cut_off(tracklet.box_at(frame))
    if 0 < row < len(tracklet.frames) - 1:
        unseen |= cut_off(tracklet.boxes[[row - 1, row + 1]]).all(0)
    return unseen


def _first_prompt(tracklet: Tracklet) -> int:
    merit = tracklet.quality[tracklet.times <= tracklet.times[0] + _LEAD_SECONDS]
    return int(tracklet.frames[np.argmax(merit >= _NEARLY * merit.max())])


def _shifted(box: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Returns a box moved as far as `step`, the difference of two boxes, moves a centre."""
    return box + np.tile(step.reshape(2, 2).mean(0), 2)
