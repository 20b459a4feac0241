"""Follows one given mask through its shot, with the recipe's own scan, tracking and painting.

A window that follows only the mask shrinks while the object is partly hidden, and then misses the
parts that come back. So if the detector sees the object, its boxes guide the window.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.cues import Cues
from jaxvos.recipes.default.discover import ScanState, link
from jaxvos.recipes.default.keyframes import place_keyframes
from jaxvos.recipes.default.painting import paint
from jaxvos.recipes.default.targets import Target, as_guide
from jaxvos.recipes.default.tracking import KeyframeTracker, TrackState
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision import windows
from jaxvos.vision.detection import Detections, Detector
from jaxvos.vision.flow import dense_flow
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.tracking import MaskTracker

_Report = Callable[[float], None]

_SAME_OBJECT = 0.7  # The IoU of a mask's box with a detection of the same object.
_SCAN, _TRACK, _PAINT = (0.0, 0.3), (0.3, 0.5), (0.8, 0.2)  # Each one's start and share of work.


def propagate(
    clip: Clip,
    frame: int,
    mask: np.ndarray,
    span: range,
    detector: Detector,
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
        detector: Runs beyond that frame only if it sees the object there.
        tracker: Follows it from keyframe to keyframe.
        config: The recipe's.
        report: Is told the share of the work that is done.
    """
    config = ConfigDict(config.to_dict())
    config.track.update(coast=math.inf, patience=math.inf)  # No detection need confirm it.
    frozen, done = FrozenConfigDict(config), 0.0
    alone = _Subclip(clip, range(frame, frame + 1), lambda _: None)
    if len(span) > 1 and not _guide(mask, _scanned(alone, detector, frozen)):
        detector = _no_detections
    for numbers in range(frame, span.start - 1, -1), range(frame, span.stop):
        if len(numbers) > 1:
            share = (len(numbers) - 1) / (len(span) - 1)
            yield from _one_way(
                clip, numbers, mask, detector, tracker, frozen, _part(report, done, share)
            )
            done += share


def _one_way(
    clip: Clip,
    numbers: range,
    mask: np.ndarray,
    detector: Detector,
    tracker: MaskTracker,
    config: FrozenConfigDict,
    report: _Report,
) -> Iterator[tuple[int, np.ndarray]]:
    """Yields what follows the first of `numbers`, which has the mask, up to the first cut."""
    size = windows.fit_within(clip.size, config.working_side)
    scanned = _scanned(_Subclip(clip, numbers, _part(report, *_SCAN)), detector, config)
    timeline = scanned.timeline
    numbers = numbers[: timeline.shots[0][-1] + 1]

    part, guide = _Subclip(clip, numbers, _part(report, *_TRACK)), _guide(mask, scanned)
    frames = place_keyframes(timeline, 0, [])
    target = Target(guide or _still(mask, np.array([0]), part), 0, len(numbers) - 1)
    target.given[0] = _soft(mask, size, config.track)
    state = TrackState([target])
    for _ in KeyframeTracker(part, timeline, size, tracker, config.track).advance(frames, state):
        pass

    part = _Subclip(clip, numbers, _part(report, *_PAINT))
    keyframes = {f: {0: target.masks[f]} if f in target.masks else {} for f in frames}
    between = {frame: {0: found} for frame, found in target.between.items()}
    maps = paint(part, size, keyframes, {0: 1}, config.paint, between=between)
    painted = zip(numbers, maps, strict=True)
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


def _scanned(clip: Clip, detector: Detector, config: FrozenConfigDict) -> ScanState:
    """Returns the scan of a clip's first shot."""
    states = link(clip, detector, dense_flow, config, ScanState.of(clip))
    return next(state for state in states if state.timeline.shots)


def _guide(mask: np.ndarray, scanned: ScanState) -> Tracklet | None:
    """Returns the detections of the object that has this mask on the first frame, if any."""
    box = _box(mask)[None]
    fits = [ops.box_iou(t.boxes[:1], box).item() * (t.frames[0] == 0) for t in scanned.detected]
    if max(fits, default=0) < _SAME_OBJECT:
        return None
    return as_guide(scanned.detected[np.argmax(fits)])


def _still(mask: np.ndarray, frames: np.ndarray, clip: Clip) -> Tracklet:
    """Returns a tracklet that has a mask's box on all these frames."""
    boxes, confidences = np.tile(_box(mask), (len(frames), 1)), np.ones(len(frames))
    return Tracklet(0, frames, clip.times[frames], boxes, confidences, Cues(), {}, np.zeros(1))


def _soft(mask: np.ndarray, size: tuple[int, int], config: FrozenConfigDict) -> SoftMask:
    """Returns a mask as one of a frame that is scaled to `size`."""
    own = np.tile(mask.shape[::-1], 2)
    window = windows.window_around(
        _box(mask)[None] * own, mask.shape[::-1], margin=config.margin, smallest=0
    )
    coverage = windows.crop(mask.astype("f4"), window, config.side)
    return SoftMask.of_coverage(coverage, window / own * np.tile(size, 2))


def _box(mask: np.ndarray) -> np.ndarray:
    """Returns a mask's box, in shares of the frame."""
    return windows.mask_box(mask, np.array([0, 0, 1, 1]))


def _no_detections(images: Sequence[np.ndarray]) -> list[Detections]:
    return [Detections.of(image, [], [], []) for image in images]


def _part(report: _Report, start: float, share: float) -> _Report:
    return lambda done: report(start + share * done)
