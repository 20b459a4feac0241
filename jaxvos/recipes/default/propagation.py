"""Follows one given mask through its shot, with the recipe's own scan, tracking and painting."""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.cues import Cues
from jaxvos.recipes.default.discover import ScanState, link
from jaxvos.recipes.default.keyframes import place_keyframes
from jaxvos.recipes.default.painting import paint
from jaxvos.recipes.default.tracking import KeyframeTracker
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision import windows
from jaxvos.vision.detection import Detections
from jaxvos.vision.flow import dense_flow
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.tracking import MaskTracker

_Report = Callable[[float], None]

_SCAN, _TRACK, _PAINT = (0.0, 0.1), (0.1, 0.7), (0.8, 0.2)  # Each one's start and share of work.


def propagate(
    clip: Clip,
    frame: int,
    mask: np.ndarray,
    span: range,
    tracker: MaskTracker,
    config: ConfigDict,
    report: _Report,
) -> Iterator[tuple[int, np.ndarray]]:
    """Yields the other frames of a mask's shot with their masks, backwards and then forwards.

    Args:
        clip: The video.
        frame: That of the mask.
        mask: Boolean, at the clip's size, and not empty.
        span: The frames beyond which it does not look.
        tracker: Follows it from keyframe to keyframe.
        config: The recipe's.
        report: Is told the share of the work that is done.
    """
    config = ConfigDict(config.to_dict())
    config.track.update(coast=math.inf, patience=math.inf)  # No detection will confirm it.
    frozen, done = FrozenConfigDict(config), 0.0
    for numbers in range(frame, span.start - 1, -1), range(frame, span.stop):
        if len(numbers) > 1:
            share = (len(numbers) - 1) / (len(span) - 1)
            yield from _one_way(clip, numbers, mask, tracker, frozen, _part(report, done, share))
            done += share


def _one_way(
    clip: Clip,
    numbers: range,
    mask: np.ndarray,
    tracker: MaskTracker,
    config: FrozenConfigDict,
    report: _Report,
) -> Iterator[tuple[int, np.ndarray]]:
    """Yields what follows the first of `numbers`, which has the mask, up to the first cut."""
    size = windows.fit_within(clip.size, config.working_side)
    part = _Subclip(clip, numbers, _part(report, *_SCAN))
    states = link(part, _no_detections, dense_flow, config, ScanState.of(part))
    (samples, *_), change = next(s.timeline for s in states if s.timeline.shots)
    numbers = numbers[: samples[-1] + 1]

    part = _Subclip(clip, numbers, _part(report, *_TRACK))
    box = windows.mask_box(mask, windows.whole(mask))
    still = box / np.tile(clip.size, 2)
    # Where the object goes is not known yet, so its first place stands in for keyframes.
    frames = place_keyframes(samples, change, [_still(still, samples, part)], config.track)
    keyframe_tracker = KeyframeTracker(part, size, tracker, config.track)
    state = keyframe_tracker.start([_still(still, samples[:1], part)], 0, 1)
    window = windows.window_around(box[None], clip.size, margin=config.track.margin, smallest=0)
    coverage = windows.crop(mask.astype("f4"), window, config.track.side)
    (target,) = state.targets
    target.given[0] = SoftMask.of_coverage(
        coverage, window * np.tile(np.divide(size, clip.size), 2)
    )
    for _ in keyframe_tracker.advance(frames, state):
        pass

    part = _Subclip(clip, numbers, _part(report, *_PAINT))
    keyframes = {f: {0: target.masks[f]} if f in target.masks else {} for f in frames}
    painted = zip(numbers, paint(part, size, keyframes, {0: 1}, config.paint), strict=True)
    yield from ((number, ids > 0) for number, ids in painted if number != numbers[0])


@dataclasses.dataclass
class _Subclip:
    """The `Clip` of some of another's frames, rising or falling, with time running forwards."""

    clip: Clip
    numbers: range
    report: _Report
    masked = 0

    def __post_init__(self) -> None:
        self.size, self.timed = self.clip.size, self.clip.timed
        self.times = self.clip.times[self.numbers] * self.numbers.step

    def frames(self, indices: Sequence[int], size: tuple[int, int]) -> Iterator[np.ndarray]:
        images = self.clip.frames([self.numbers[i] for i in indices], size)
        for index, image in zip(indices, images, strict=True):
            self.report(index / len(self.numbers))
            yield image

    def cached(self, name: str, inputs: object, compute: Callable[[], Any]) -> Any:
        return self.clip.cached(name, (self.numbers, inputs), compute)

    def resumable(self, name: str, inputs: object, advance: Callable[..., Any], state: Any) -> Any:
        return self.clip.resumable(name, (self.numbers, inputs), advance, state)


def _still(box: np.ndarray, frames: np.ndarray, clip: Clip) -> Tracklet:
    """Returns a sure tracklet that has one box on all these frames."""
    boxes, confidences = np.tile(box, (len(frames), 1)), np.ones(len(frames))
    return Tracklet(0, frames, clip.times[frames], boxes, confidences, Cues(), {}, np.zeros(1))


def _no_detections(images: Sequence[np.ndarray]) -> list[Detections]:
    return [Detections.of(image, [], [], []) for image in images]


def _part(report: _Report, start: float, share: float) -> _Report:
    return lambda done: report(start + share * done)
