"""Follows a shot's chosen objects over its keyframes with SAM 2.

Each object starts from its best early detection and is tracked forwards, then backwards. The
network sees a window that follows the objects, and later detections correct it.
"""

import dataclasses
import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.models import sam2
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.tracklet import Tracklet, cut_off
from jaxvos.recipes.tracker import Tracker
from jaxvos.vision import windows
from jaxvos.vision.patch import Patch


@dataclasses.dataclass
class _Target:
    """An object on its way through the keyframes, in one direction."""

    tracklet: Tracklet
    frames: range  # From its first prompt to as far as it may be followed.
    patches: dict[int, Patch] = dataclasses.field(default_factory=dict)  # In the order seen.
    bank: sam2.Bank | None = None
    unseen_sides: np.ndarray | bool = True  # Those that the frame's edge has always cut off.

    def last_seen(self, back: int = 0) -> int:
        """The frame of the latest mask, or of the one `back` before it, if there are so many."""
        return [*itertools.islice(reversed(self.patches), back + 1)][-1]


class _Sight(NamedTuple):
    prediction: sam2.Prediction
    patch: Patch | None  # None if the object is out of view.
    prompted: bool


@dataclasses.dataclass
class Pursuit:
    """The tracking of one shot, as plain data that can be saved at any keyframe."""

    _forwards: list[_Target]
    _backwards: list[_Target]
    _visited: int = 0  # Keyframes, in both directions.

    @classmethod
    def of(
        cls, tracklets: Sequence[Tracklet], times: np.ndarray, first: int, config: FrozenConfigDict
    ) -> Self:
        """Begins on a shot whose first frame is `first`."""
        forwards, backwards = [], []
        for tracklet in tracklets:
            start = _first_prompt(tracklet, config)
            reach = tracklet.times[[0, -1]] + (-config.coast, config.coast)
            earliest, latest = np.searchsorted(times, reach)
            forwards.append(_Target(tracklet, range(start, latest + 1)))
            earlier = range(start, earliest - 1, -1) if start > first else range(0)
            backwards.append(_Target(tracklet, earlier))
        return cls(forwards, backwards)

    def advance(self, follower: "Follower", keyframes: Sequence[int]) -> Iterator[None]:
        """Goes on to the end, and yields after each keyframe."""
        done = self._visited
        for targets, order in (self._forwards, keyframes), (self._backwards, keyframes[::-1]):
            visits = list(_visits(targets, order))
            for _ in follower.follow(visits, done):
                self._visited += 1
                yield
            done = max(done - len(visits), 0)

    def patches(self) -> list[dict[int, Patch]]:
        """Each tracklet's masks by keyframe, where it is in view."""
        pairs = zip(self._backwards, self._forwards, strict=True)
        return [back.patches | forth.patches for back, forth in pairs]


def _visits(
    targets: Sequence[_Target], keyframes: Sequence[int]
) -> Iterator[tuple[int, list[_Target]]]:
    """The keyframes that are within any target's reach, each with those targets."""
    targets = [target for target in targets if target.frames]
    ends = np.array([(t.frames[0], t.frames[-1]) for t in targets]).reshape(-1, 2)
    firsts, lasts = np.sort(ends).T
    for frame in keyframes:
        if len(within := np.flatnonzero((firsts <= frame) & (frame <= lasts))):
            yield frame, [targets[i] for i in within]


def _first_prompt(tracklet: Tracklet, config: FrozenConfigDict) -> int:
    """The earliest detection that is nearly as sure, large and whole as the best early one."""
    early = tracklet.times <= tracklet.times[0] + config.lead
    boxes = tracklet.boxes[early]
    whole = 0.85 ** cut_off(boxes).sum(1)
    merit = tracklet.confidences[early] ** 8 * ops.box_area(boxes) ** 0.25 * whole
    return int(tracklet.frames[np.argmax(merit >= config.nearly * merit.max())])


def _shifted(box: np.ndarray, step: np.ndarray) -> np.ndarray:
    """A box moved as far as `step`, the difference of two boxes, moves a centre."""
    return box + np.tile(step.reshape(2, 2).mean(0), 2)


@dataclasses.dataclass
class Follower:
    """Runs the tracker over a clip's keyframes, scaled to `size`."""

    clip: Clip
    size: tuple[int, int]
    tracker: Tracker
    config: FrozenConfigDict

    def follow(self, visits: Sequence[tuple[int, list[_Target]]], start: int) -> Iterator[None]:
        """Fills the targets' patches, from the visit `start` on, and yields after each."""
        images = self.clip.frames([frame for frame, _ in visits[start:]], self.size)
        for index, image in enumerate(images, start):
            frame, targets = visits[index]
            previous, earlier = visits[index - 1] if index else (None, [])
            for target in earlier:
                if frame not in target.frames:
                    target.bank = None
            if active := [target for target in targets if self._is_sought(target, frame)]:
                self._step(active, frame, image, previous)
            yield

    def _is_sought(self, target: _Target, frame: int) -> bool:
        """Whether the object was detected or seen lately enough to be looked for."""
        if frame in target.tracklet.frames:
            return True
        if not target.patches:
            return False
        times = self.clip.times
        undetected = np.abs(target.tracklet.times - times[frame]).min()
        unseen = abs(times[frame] - times[target.last_seen()])
        return min(undetected, unseen) <= self.config.patience and undetected <= self.config.coast

    def _step(
        self, targets: Sequence[_Target], frame: int, image: np.ndarray, previous: int | None
    ) -> None:
        config = self.config
        expected = np.concatenate([self._expect(target, frame, previous) for target in targets])
        window = windows.window_around(
            expected, self.size, margin=config.margin, smallest=config.smallest
        )
        features = self.tracker.encode(windows.crop(image, window, config.side))
        for target in targets:
            prediction, patch, prompted = self._look(target, frame, features, window)
            if patch is None:
                continue
            target.patches[frame] = patch
            bank = target.bank or sam2.empty_bank(
                1, features.image_size, slots=config.memories, pointers=config.pointers
            )
            target.bank = self.tracker.remember(bank, features, prediction, prompted)

    def _expect(self, target: _Target, frame: int, previous: int | None) -> np.ndarray:
        """Boxes whose hull should hold the object on this frame."""
        tracklet, scale = target.tracklet, np.tile(self.size, 2)
        detection = tracklet.box_at(frame) * scale
        if previous not in target.patches:
            return (detection if frame in tracklet.frames else scale * (0, 0, 1, 1))[None]
        last, before = target.last_seen(), target.last_seen(1)
        box = target.patches[last].box
        undetected = np.abs(tracklet.times - self.clip.times[frame]).min()
        if undetected < self.config.guide and tracklet.frames[0] <= frame <= tracklet.frames[-1]:
            return np.stack([detection, _shifted(box, detection - tracklet.box_at(last) * scale)])
        step = (box - target.patches[before].box) * (frame - last) / (last - before or 1)
        slack = self.config.slack * np.tile(box[2:] - box[:2], 2) * (-1, -1, 1, 1)
        return np.stack([box, _shifted(box, step)]) + slack

    def _look(
        self, target: _Target, frame: int, features: sam2.Features, window: np.ndarray
    ) -> _Sight:
        """Tracks the object, and starts it anew from a sure detection that the mask misfits."""
        tracklet, config = target.tracklet, self.config
        box = tracklet.box_at(frame) * np.tile(self.size, 2)

        def sight(prediction: sam2.Prediction, prompted: bool) -> _Sight:
            logits = np.asarray(prediction.logits)[0]
            in_view = np.asarray(prediction.presence)[0] > 0 and np.count_nonzero(logits > 0) >= 4
            return _Sight(prediction, Patch.of(logits, window) if in_view else None, prompted)

        def prompted() -> _Sight:
            on_canvas = windows.to_canvas(box, window, config.side).astype(np.float32)
            return sight(self.tracker.prompt(features, on_canvas), True)

        def fit(sight: _Sight) -> float:
            return ops.box_iou(sight.patch.box[None], box[None]).item() if sight.patch else 0.0

        def merit(sight: _Sight) -> float:
            return fit(sight) * np.asarray(sight.prediction.iou).item()

        unseen = cut_off(tracklet.box_at(frame))
        if target.bank is None:
            target.unseen_sides = unseen
            return prompted()
        tracked = sight(self.tracker.track(features, target.bank), False)
        if tracklet.confidences[tracklet.frames == frame].sum() < config.trust:
            return tracked
        # SAM 2 would never add the legs of someone whom it first saw from the waist up.
        revealed = np.any(target.unseen_sides & ~unseen)
        target.unseen_sides &= unseen
        if revealed or fit(tracked) < config.agreement:
            fresh = prompted()
            if merit(fresh) > merit(tracked) + (0 if revealed else config.edge):
                return fresh
        return tracked
