"""Follows a shot's chosen objects over its keyframes with a mask tracker.

Each object starts from its best early detection, and is tracked in each direction. The tracker
sees windows that follow the objects. Later detections correct a mask, its colours tell when it has
slid onto something else, and a pixel goes to one object. Where the flow would not bridge the gap
between two keyframes, the gap is halved, and halved again.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.errors import VideoError
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import occlusion
from jaxvos.recipes.default.keyframes import Gap
from jaxvos.recipes.default.sightings import Keyframe, Sighting, colours, replaces
from jaxvos.recipes.default.targets import TRUSTED, Target, first_prompt
from jaxvos.recipes.default.timeline import Timeline
from jaxvos.recipes.default.tracklet import Tracklet, cut_off
from jaxvos.vision import windows
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.tracking import MaskTracker, Prompt

MAX_AT_ONCE = 256
"""The most chosen tracklets at one moment. DETR gives at most 100 boxes a frame."""

# As shares of the frame's shorter side: the smallest window, and one that any objects may share.
_SMALLEST_WINDOW, _SHARED_WINDOW = 0.2, 0.3
# A trusted detection prompts the tracker again if its box disagrees with the mask's. One that is
# not trusted does so only for a lost object, and the tracker must then be sure of its mask.
_AGREEING_IOU, _FOUND_AGAIN = 0.85, 0.75
_MINOR = 0.15  # Of all the objects' area. A window that holds less may have twice the warp error.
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
    timeline: Timeline
    size: tuple[int, int]
    tracker: MaskTracker
    config: FrozenConfigDict

    @functools.cached_property
    def _times(self) -> np.ndarray:
        """An object that stands still needs no detection to stay masked."""
        return self.timeline.active_times(self.clip.times)

    def start(self, tracklets: Sequence[Tracklet], shot_start: int, direction: int) -> TrackState:
        """Returns the state before a shot's pass forwards (1) or backwards (-1)."""
        targets, coast = [], self.config.coast
        for tracklet in tracklets:
            reach = self._times[tracklet.frames[[0, -1]]] + (-coast, coast)
            start = first_prompt(tracklet)
            earliest, latest = self._times.searchsorted(reach).tolist()
            forwards = (start, max(latest, int(tracklet.frames[-1])))
            backwards = (earliest, start if start > shot_start else -1)
            targets.append(Target(tracklet, *(forwards if direction > 0 else backwards)))
        return TrackState(targets)

    def advance(self, keyframes: Sequence[int], state: TrackState) -> Iterator[TrackState]:
        """Fills the targets' masks on rising or falling keyframes, and yields after each."""
        firsts, lasts = np.array([(target.first, target.last) for target in state.targets]).T
        rows = [i for i, f in enumerate(keyframes) if np.any((firsts <= f) & (f <= lasts))]
        visits = [keyframes[i] for i in rows]
        starts = set((firsts if keyframes[0] <= keyframes[-1] else lasts).tolist())

        def wanted(visit: int) -> list[int]:
            """Returns the frames that a visit may look at, which are none if nothing changed."""
            frame = visits[visit]
            if not visit or rows[visit] - rows[visit - 1] > 1:
                return [frame]
            if not self.timeline.moves(previous := visits[visit - 1], frame):
                return [frame] * (frame in starts)
            step = 1 if frame > previous else -1
            return [*range(previous + step, frame + step, step)]

        plan = {i: wanted(i) for i in range(state.visited, len(visits))}
        stream = self.clip.frames([*itertools.chain(*plan.values())], self.size)
        for i, numbers in plan.items():
            frame, previous = visits[i], visits[i - 1] if i else None
            images = dict(zip(numbers, stream, strict=False))
            near = np.flatnonzero((firsts <= frame) & (frame <= lasts)).tolist()
            self._visit({k: state.targets[k] for k in near}, frame, previous, images)
            for k in near:
                target = state.targets[k]
                lasts[k] = target.last
                if i + 1 == len(visits) or not target.first <= visits[i + 1] <= target.last:
                    target.memory = target.colours = None
            state.visited = i + 1
            yield state

    def _visit(
        self,
        targets: dict[int, Target],
        frame: int,
        previous: int | None,
        images: Mapping[int, np.ndarray],
    ) -> None:
        """Masks the targets on a keyframe, and back to the previous one as far as need be."""
        if not images:
            for target in (t for t in targets.values() if previous in t.masks):
                target.masks[frame] = target.masks[target.last_seen()]
            return
        sought = {k: t for k, t in targets.items() if self._is_sought(t, frame, previous)}
        begun = {k: target for k, target in sought.items() if target.masks}
        if sought:
            self._step(sought, frame, images[frame], previous)
        if previous is None or len(images) < 2:
            return
        ends = sorted((previous, frame))
        before, after = ({k: t.masks[f] for k, t in begun.items() if f in t.masks} for f in ends)
        gap = Gap(ends[0], ends[1], before, after)
        for group in self._groups(gap.places()):
            before, after = ({k: side[k] for k in group if k in side} for side in gap[2:])
            part = gap._replace(before=before, after=after)
            limit = self.config.warp_error * (2 if part.area < _MINOR * gap.area else 1)
            self._bisect({k: begun[k] for k in group}, part, images, limit)

    def _bisect(
        self, targets: dict[int, Target], gap: Gap, images: Mapping[int, np.ndarray], limit: float
    ) -> None:
        """Masks targets that share a window in the middle of a gap, if its error passes a limit.

        Their memories hold both of its ends, and are left as they are.
        """
        frame = gap.middle
        if frame - gap.start < self.config.min_gap or gap.error(self.timeline, self.size) <= limit:
            return
        places = gap.places()
        (view,) = self._views(images[frame], places, [[*places]])
        keyframe = Keyframe(frame, self.clip.times[frame], images[frame], targets, places)
        masks = _apart(targets, self._track(view, keyframe))
        for k, target in targets.items():
            target.between[frame] = masks.get(k)
        self._bisect(targets, gap._replace(stop=frame, after=masks), images, limit)
        self._bisect(targets, gap._replace(start=frame, before=masks), images, limit)

    def _is_sought(self, target: Target, frame: int, previous: int | None) -> bool:
        """Returns whether the object was detected or seen lately enough to be looked for."""
        if frame in target.tracklet.frames:
            return not target.is_taken_over
        if not target.masks:
            return False
        times, last, patience = self._times, target.last_seen(), self.config.patience
        undetected = np.abs(times[target.tracklet.frames] - times[frame]).min()
        unseen = abs(times[frame] - times[last])
        if last != previous and cut_off(target.masks[last].box / np.tile(self.size, 2)).any():
            patience *= _LEFT
        return bool(min(undetected, unseen) <= patience and undetected <= self.config.coast)

    def _step(
        self, targets: dict[int, Target], frame: int, image: np.ndarray, previous: int | None
    ) -> None:
        """Masks the targets on one keyframe, and has the tracker remember them."""
        time, scale = self.clip.times[frame], np.tile(self.size, 2)
        places = {
            k: windows.hull(t.expected(frame, time, previous, scale)) for k, t in targets.items()
        }
        views = self._views(image, places, self._groups(places))
        keyframe = Keyframe(frame, time, image, targets, places)
        tracked = {k: s for view in views for k, s in self._track(view, keyframe).items()}
        found = {k: s for view in views for k, s in self._prompt(view, keyframe, tracked).items()}
        masks = _apart(targets, found)
        for _, features, members in views:
            seen = [k for k in members if k in masks]
            sightings = [found[k].with_mask(masks[k]).tracked for k in seen]
            memories = self.tracker.remember(features, sightings, [targets[k].memory for k in seen])
            for k, memory in zip(seen, memories, strict=True):
                targets[k].see(frame, masks[k], colours(image, masks[k]), memory)

    def _groups(self, places: dict[int, np.ndarray]) -> list[list[int]]:
        """Returns few groups of targets, in whose windows each is large enough."""
        config, keys, boxes = self.config, [*places], np.reshape([*places.values()], (-1, 4))
        least = _SHARED_WINDOW * min(self.size)
        groups = windows.share_windows(
            boxes, coarsest=config.coarsest, free=least, most=config.windows
        )
        return [[keys[i] for i in group] for group in groups]

    def _views(
        self, image: np.ndarray, places: dict[int, np.ndarray], groups: list[list[int]]
    ) -> list[_View]:
        """Returns each group's window, with its features."""
        config, boxes = self.config, (np.stack([places[k] for k in group]) for group in groups)
        frames = [tracking_window(own, self.size, config) for own in boxes]
        features = self.tracker.encode([windows.crop(image, w, config.side) for w in frames])
        return [*itertools.starmap(_View, zip(frames, features, groups, strict=True))]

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


def _apart(targets: Mapping[int, Target], found: Mapping[int, Sighting]) -> dict[int, SoftMask]:
    """Returns the masks of the targets that are really in view, with each pixel in one object."""
    masks = occlusion.settle(targets, found)
    owners = {k: k if target.whole is None else target.whole for k, target in targets.items()}
    return occlusion.separate(masks, owners)
