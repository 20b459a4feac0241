"""Follows a shot's chosen objects over its keyframes with a mask tracker.

Each object starts from its best early detection, and is tracked in each direction. The tracker
sees windows that follow the objects. Later detections correct a mask, its colours tell when it has
slid onto something else, and a pixel goes to one object.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.errors import VideoError
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import occlusion
from jaxvos.recipes.default.sightings import Keyframe, Sighting, colours, replaces
from jaxvos.recipes.default.targets import TRUSTED, Target, first_prompt
from jaxvos.recipes.default.tracklet import Tracklet, cut_off
from jaxvos.vision import windows
from jaxvos.vision.tracking import MaskTracker, Prompt

MAX_AT_ONCE = 256
"""The most chosen tracklets at one moment. DETR gives at most 100 boxes a frame."""

_SMALLEST_WINDOW = 0.3  # As a share of the frame's shorter side.
# A trusted detection prompts the tracker again if its box disagrees with the mask's. One that is
# not trusted does so only for a lost object, and the tracker must then be sure of its mask.
_AGREEING_IOU, _FOUND_AGAIN = 0.85, 0.75
_LEFT = 0.2  # Of the usual patience, for an object that was lost at the frame's edge.


class _View(NamedTuple):
    """A window of a keyframe, the tracker's features of it, and the indices of its targets."""

    window: np.ndarray
    features: Any
    members: list[int]


@dataclasses.dataclass
class TrackState:
    """One pass over a shot, after `visited` of the keyframes that its targets reach."""

    targets: list[Target]
    visited: int = 0


def tracking_window(
    boxes: np.ndarray, size: tuple[int, int], config: FrozenConfigDict
) -> np.ndarray:
    """Returns the window in which the tracker sees (n, 4) boxes."""
    return windows.window_around(boxes, size, margin=config.margin, smallest=_SMALLEST_WINDOW)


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
            start, reach = first_prompt(tracklet), tracklet.times[[0, -1]] + (-coast, coast)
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
            near = np.flatnonzero((firsts <= frame) & (frame <= lasts)).tolist()
            if sought := {
                k: t for k in near if self._is_sought(t := state.targets[k], frame, previous)
            }:
                self._step(sought, frame, image, previous)
            for k in near:
                target = state.targets[k]
                lasts[k] = target.last
                if i + 1 == len(visits) or not target.first <= visits[i + 1] <= target.last:
                    target.memory = target.colours = None
            state.visited = i + 1
            yield state

    def _is_sought(self, target: Target, frame: int, previous: int | None) -> bool:
        """Returns whether the object was detected or seen lately enough to be looked for."""
        if frame in target.tracklet.frames:
            return not target.is_taken_over
        if not target.masks:
            return False
        times = self.clip.times
        undetected = target.undetected(times[frame])
        unseen, patience = (
            abs(times[frame] - times[last := target.last_seen()]),
            self.config.patience,
        )
        if last != previous and cut_off(target.masks[last].box / np.tile(self.size, 2)).any():
            patience *= _LEFT
        return min(undetected, unseen) <= patience and undetected <= self.config.coast

    def _step(
        self, targets: dict[int, Target], frame: int, image: np.ndarray, previous: int | None
    ) -> None:
        """Masks the targets on one keyframe, and has the tracker remember them."""
        time, scale = self.clip.times[frame], np.tile(self.size, 2)
        places = {
            k: windows.hull(t.expected(frame, time, previous, scale)) for k, t in targets.items()
        }
        views = self._views(image, places)
        keyframe = Keyframe(frame, time, image, targets, places)
        tracked = {k: s for view in views for k, s in self._track(view, keyframe).items()}
        found = {k: s for view in views for k, s in self._prompt(view, keyframe, tracked).items()}
        masks = occlusion.settle(targets, found)
        owners = {k: k if t.whole is None else t.whole for k, t in targets.items()}
        masks = occlusion.separate(masks, owners)
        for _, features, members in views:
            seen = [k for k in members if k in masks]
            sightings = [found[k].with_mask(masks[k]).tracked for k in seen]
            memories = self.tracker.remember(features, sightings, [targets[k].memory for k in seen])
            for k, memory in zip(seen, memories, strict=True):
                targets[k].see(frame, masks[k], colours(image, masks[k]), memory)

    def _views(self, image: np.ndarray, places: dict[int, np.ndarray]) -> list[_View]:
        """Returns few windows in which each target is large enough, with their features."""
        config, keys, boxes = self.config, [*places], np.stack([*places.values()])
        least = _SMALLEST_WINDOW * min(self.size)
        groups = windows.share_windows(
            boxes, coarsest=config.coarsest, free=least, most=config.windows
        )
        frames = [tracking_window(boxes[group], self.size, config) for group in groups]
        features = self.tracker.encode([windows.crop(image, w, config.side) for w in frames])
        members = ([keys[i] for i in group] for group in groups)
        return [*itertools.starmap(_View, zip(frames, features, members, strict=True))]

    def _track(self, view: _View, keyframe: Keyframe) -> dict[int, Sighting]:
        """Returns the masks that the tracker's memories give on one window."""
        known = [k for k in view.members if keyframe.targets[k].memory is not None]
        masks = self.tracker.track(view.features, [keyframe.targets[k].memory for k in known])
        found = {k: keyframe.vet(k, m, view.window) for k, m in zip(known, masks, strict=True)}
        return {k: sighting for k, sighting in found.items() if sighting}

    def _prompt(
        self, view: _View, keyframe: Keyframe, tracked: dict[int, Sighting]
    ) -> dict[int, Sighting]:
        """Returns a window's masks: the tracked ones, or those from prompts if they are better."""
        (window, features, members), side, frame = view, self.config.side, keyframe.number
        found = {k: tracked[k] for k in members if k in tracked}
        prompts, least = {}, {}
        for k in members:
            target, old = keyframe.targets[k], found.get(k)
            confidence = target.tracklet.confidences[target.tracklet.frames == frame].sum()
            is_trusted = min(confidence, target.tracklet.confidences.mean()) >= TRUSTED
            if given := target.given.get(frame):
                prompts[k] = Prompt(mask=given.logits(window, side) > 0)
                found.pop(k, None)
            elif confidence and (not old or (is_trusted and old.fit < _AGREEING_IOU)):
                box = target.tracklet.box_at(frame) * np.tile(self.size, 2)
                prompts[k] = Prompt(windows.to_canvas(box, window, side))
                if target.masks:
                    least[k] = 0.0 if is_trusted else _FOUND_AGAIN
        masks = self.tracker.prompt(features, [*prompts.values()])
        for k, mask in zip(prompts, masks, strict=True):
            fresh, others = keyframe.vet(k, mask, window), (s for i, s in tracked.items() if i != k)
            if fresh and (
                k not in least
                or (mask.confidence >= least[k] and replaces(fresh, found.get(k), others))
            ):
                found[k] = fresh
        return found
