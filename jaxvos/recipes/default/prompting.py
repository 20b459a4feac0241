"""Turns a user's clicks into a mask, and follows that mask through its shot.

One click could mean a part or the whole, and SAM 2 mostly answers with a part. Users mean the
whole, so the detector's boxes under the click are tried first. Later clicks change the mask only
in the region that they touch.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Self

import cv2
import jax
import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos import ops
from jaxvos.configs.default import check
from jaxvos.models import sam2
from jaxvos.models.detector import DetrDetector
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.cues import Cues
from jaxvos.recipes.default.discover import ScanState, link
from jaxvos.recipes.default.keyframes import place_keyframes
from jaxvos.recipes.default.painting import paint
from jaxvos.recipes.default.tracking import KeyframeTracker
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision import windows
from jaxvos.vision.detection import Detections, Detector
from jaxvos.vision.flow import dense_flow
from jaxvos.vision.masks import MAX_LOGIT, SoftMask
from jaxvos.vision.tracking import MaskTracker, Prompt, TrackedMask

_CONFIDENCE, _BOXES = 0.3, 4  # The detector's boxes that are tried under a click.
_NEAR = -2.0  # A click on a greater logit is on the object, or on its rim.
_SMALLEST_WINDOW = 0.3  # As a share of the frame's shorter side.
_SAME_WINDOW = 0.5  # A mask whose own window has a lesser IoU with the first gets a second look.
_CLICKS = 4  # In each correction's prompt. Another number would be another program to compile.
_BRUSH = 1 / 32  # Of the window: the radius that a click changes if the tracker changes nothing.
_PASSES = {"scan": (0.0, 0.1), "track": (0.1, 0.7), "paint": (0.8, 0.2)}  # Start, share of work.


Click = tuple[int, int, bool]
"""A pixel's x and y, and whether it belongs to the object."""


class _Refining(Sam2Tracker):
    """Also takes clicks together with a mask, which they correct."""

    def prompt(self, features: sam2.Features, prompts: Sequence[Prompt]) -> list[TrackedMask]:
        match prompts:
            case [Prompt(None, np.ndarray() as on, np.ndarray() as off, np.ndarray() as mask)]:
                labels = np.repeat([[1, 0]], [len(on), len(off)], axis=1)
                share = cv2.resize(mask.astype("f4"), None, None, 0.25, 0.25, cv2.INTER_AREA)
                inputs = np.vstack([on, off])[None], labels, (2 * share[None] - 1) * MAX_LOGIT
                found = self.network.run(_refine, features, *inputs)
                return [TrackedMask(np.asarray(found.logits[0]), found.iou.item())]
        return super().prompt(features, prompts)


def _refine(
    model: sam2.Sam2, features: sam2.Features, xy: jax.Array, labels: jax.Array, logits: jax.Array
) -> sam2.Prediction:
    return model.prompt(features, points=sam2.Points(xy, labels), logits=logits)


class _Look:
    """The tracker's view of one window. It takes and gives the frame's pixels."""

    def __init__(
        self, tracker: MaskTracker, image: np.ndarray, window: np.ndarray, config: FrozenConfigDict
    ) -> None:
        self._tracker, self._shape, self.window = tracker, image.shape[:2], window
        self._side, self._bias = config.track.side, config.paint.bias
        (self._features,) = tracker.encode([windows.crop(image, window, self._side)])

    def prompt(self, prompt: Prompt) -> TrackedMask:
        """Returns a prompt's mask, with a logit for each pixel of the frame."""
        window, side = self.window, self._side
        (left, top), (right, bottom) = window[:2], window[2:]
        box, points, not_points = (
            None
            if xy is None
            else (xy.reshape(-1, 2) - window[:2]) * side / (window[2:] - window[:2])
            for xy in prompt[:3]
        )
        mask = None if prompt.mask is None else _coverage(prompt.mask, window, side) > 0.5
        scaled = Prompt(None if box is None else box.ravel(), points, not_points, mask)
        (found,) = self._tracker.prompt(self._features, [scaled])
        logits = np.full(self._shape, -MAX_LOGIT, "f4")
        logits[top:bottom, left:right] = cv2.resize(found.logits, (right - left, bottom - top))
        return TrackedMask(logits + self._bias, found.confidence)


@dataclasses.dataclass
class _Run:
    """The `Clip` of some of another's frames, rising or falling, with time running forwards."""

    clip: Clip
    numbers: range
    report: Callable[[float], None]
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


class Prompter:
    """Masks are boolean `[H, W]`, at the size of the frames. Networks load when first needed.

    Args:
        config: The settings of `jaxvos/configs/default.py` or `quality.py`.
        detector: Takes DETR's place.
        tracker: Takes SAM 2's place. It must take a prompt that has both a mask and clicks.
    """

    def __init__(
        self,
        config: ConfigDict,
        *,
        detector: Detector | None = None,
        tracker: MaskTracker | None = None,
    ) -> None:
        check(config)
        config = ConfigDict(config.to_dict())
        config.track.update(coast=math.inf, patience=math.inf)  # No detection will confirm it.
        self._config, track = FrozenConfigDict(config), config.track
        self._detector = detector or DetrDetector(config.precision, confidence=_CONFIDENCE)
        self._tracker = tracker or _Refining(
            track.network, config.precision, memories=track.memories, pointers=track.pointers
        )

    def in_box(self, image: np.ndarray, box: np.ndarray) -> np.ndarray:
        """Returns the mask of the object that a box holds."""
        return self._look(image, box[None]).prompt(Prompt(box)).logits > 0

    def under(self, image: np.ndarray, click: tuple[int, int], taken: np.ndarray) -> np.ndarray:
        """Returns the mask of the whole object under a click.

        `taken` marks the known objects. A click beside them does not mean one of them again.
        """
        point, (x, y) = np.array(click) + 0.5, click
        boxes, scores = self._boxes_under(image, point)
        look = self._look(image, boxes if len(boxes) else windows.whole(image)[None])
        best, prompt, found = 0.0, Prompt(points=point[None]), None
        for box, score in zip(boxes, scores, strict=True):
            logits, confidence, _ = look.prompt(Prompt(box))
            is_new = taken[y, x] or np.sum(taken & (logits > 0)) < np.sum(logits > 0) / 2
            if logits[y, x] > _NEAR and is_new and score * confidence > best:
                best, prompt, found = score * confidence, Prompt(box), logits
        mask = (look.prompt(prompt).logits if found is None else found) > 0
        if not mask.any():
            return mask
        box = _box(mask) if prompt.box is None else prompt.box
        if ops.box_iou(self._window(image, box[None])[None], look.window[None]) < _SAME_WINDOW:
            return self.in_box(image, box)
        return mask

    def corrected(self, image: np.ndarray, mask: np.ndarray, clicks: Sequence[Click]) -> np.ndarray:
        """Returns a mask that agrees with the clicks, and is changed only in regions under them."""
        if not mask.any() or all(mask[y, x] == is_on for x, y, is_on in clicks):
            return mask
        places = np.array([(x, y, x + 1, y + 1) for x, y, _ in clicks])
        look = self._look(image, np.vstack([_box(mask), places]))
        for x, y, is_on in clicks:
            if mask[y, x] != is_on and mask.any():
                nearest = sorted(clicks, key=lambda other: math.dist((x, y), other[:2]))
                found = look.prompt(_correction(mask, nearest)).logits > 0
                change = (found == is_on) & (mask != is_on)
                _, regions = cv2.connectedComponents(change.view(np.uint8), connectivity=4)
                mask = mask ^ (change & (regions == regions[y, x]))
        for click in clicks:
            mask = _brushed(mask, click, _BRUSH * max(look.window[2:] - look.window[:2]))
        return mask

    def follow(
        self, clip: Clip, frame: int, mask: np.ndarray, span: range, report: Callable[[float], None]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yields frames with their masks: the given one, and then each way to the end of its shot.

        Args:
            clip: The video.
            frame: That of the mask.
            mask: Not empty.
            span: The frames beyond which it does not look.
            report: Is told the share of the work that is done.
        """
        yield frame, mask
        done = 0.0
        for numbers in range(frame, span.start - 1, -1), range(frame, span.stop):
            if len(numbers) > 1:
                part = (len(numbers) - 1) / (len(span) - 1)
                yield from self._onwards(clip, numbers, mask, _part_of(report, done, part))
                done += part

    def _onwards(
        self, clip: Clip, numbers: range, mask: np.ndarray, report: Callable[[float], None]
    ) -> Iterator[tuple[int, np.ndarray]]:
        """Yields what follows the first of `numbers`, which has the mask, up to the first cut."""
        config, size = self._config, windows.fit_within(clip.size, self._config.working_side)
        run = _Run(clip, numbers, _part_of(report, *_PASSES["scan"]))
        states = link(run, _no_detections, dense_flow, config, ScanState.of(run))
        (samples, *_), change = next(s.timeline for s in states if s.timeline.shots)
        numbers = numbers[: samples[-1] + 1]

        run = _Run(clip, numbers, _part_of(report, *_PASSES["track"]))
        box = _box(mask) / np.tile(clip.size, 2)
        # Where the object goes is not known yet, so its first place stands in for keyframes.
        frames = place_keyframes(samples, change, [_still(box, samples, run)], config.track)
        tracker = KeyframeTracker(run, size, self._tracker, config.track)
        state = tracker.start([_still(box, samples[:1], run)], 0, 1)
        window = self._window(mask, _box(mask)[None])
        scaled = window * np.tile(np.divide(size, clip.size), 2)
        (target,) = state.targets
        target.given[0] = SoftMask.of_coverage(_coverage(mask, window, config.track.side), scaled)
        for _ in tracker.advance(frames, state):
            pass

        run = _Run(clip, numbers, _part_of(report, *_PASSES["paint"]))
        keyframes = {f: {0: target.masks[f]} if f in target.masks else {} for f in frames}
        painted = zip(numbers, paint(run, size, keyframes, {0: 1}, config.paint), strict=True)
        yield from ((number, ids > 0) for number, ids in painted if number != numbers[0])

    def _boxes_under(self, image: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the most confident detections that hold a point, in pixels, and their scores."""
        size = image.shape[1::-1]
        scan = windows.nearest_shape(self._config.scan.sizes, size)
        (found,) = self._detector([cv2.resize(image, scan, interpolation=cv2.INTER_AREA)])
        boxes = found.boxes * np.tile(size, 2)
        under = np.flatnonzero(np.all((boxes[:, :2] <= point) & (point <= boxes[:, 2:]), axis=1))
        under = under[np.argsort(-found.scores[under])][:_BOXES]
        return boxes[under], found.scores[under]

    def _window(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        size, margin = image.shape[1::-1], self._config.track.margin
        return windows.window_around(boxes, size, margin=margin, smallest=_SMALLEST_WINDOW)

    def _look(self, image: np.ndarray, boxes: np.ndarray) -> _Look:
        return _Look(self._tracker, image, self._window(image, boxes), self._config)


class Correction(NamedTuple):
    """How deep the regions are that clicks have added to a mask, and taken from it, in pixels.

    Tracking again moves a whole outline a little, for better or worse. So on other frames, only
    changes of the same kind and of about that depth are taken over.
    """

    added: float
    removed: float

    @classmethod
    def of(cls, old: np.ndarray, new: np.ndarray) -> Self:
        """Returns the correction that turned one mask into another."""
        return cls(_depth(new & ~old).max(), _depth(old & ~new).max())

    def applied(self, old: np.ndarray, tracked: np.ndarray) -> np.ndarray:
        """Returns another frame's mask, given what it was and what tracking now makes of it.

        Clicks that changed nothing vouch for their frame, so the tracked mask is then taken whole.
        """
        if not any(self):
            return tracked
        return old ^ _deep(tracked & ~old, self.added) ^ _deep(old & ~tracked, self.removed)


def _deep(regions: np.ndarray, depth: float) -> np.ndarray:
    """Returns the parts of regions that are within `depth` of a place half as deep."""
    if not depth or not (cores := _depth(regions) >= depth / 2).any():
        return np.zeros_like(regions)
    return regions & (cv2.distanceTransform((~cores).view(np.uint8), cv2.DIST_L2, 3) <= depth)


def _box(mask: np.ndarray) -> np.ndarray:
    return windows.mask_box(mask, windows.whole(mask))


def _coverage(mask: np.ndarray, window: np.ndarray, side: int) -> np.ndarray:
    return windows.crop(mask.astype("f4"), window, side)


def _depth(mask: np.ndarray) -> np.ndarray:
    """Returns each pixel's distance from the background, or from the frame's edge."""
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def _correction(mask: np.ndarray, clicks: Sequence[Click]) -> Prompt:
    """Returns the prompt of a mask, a point deep inside it, and the first few clicks."""
    inside = mask.copy()
    for x, y, is_on in clicks:
        inside[y, x] &= is_on
    y, x = divmod(int(_depth(inside).argmax()), mask.shape[1])
    rows = np.resize([(x, y, True), *clicks], (_CLICKS, 3))
    points, is_on = rows[:, :2] + 0.5, rows[:, 2] > 0
    return Prompt(None, points[is_on], points[~is_on], mask)


def _brushed(mask: np.ndarray, click: Click, radius: float) -> np.ndarray:
    """Returns the mask with a click's pixel right: a disc that reaches to the outline at most."""
    x, y, is_on = click
    if mask[y, x] == is_on:
        return mask
    reach = min(_depth(mask != is_on)[y, x] + 1, radius)
    return cv2.circle(mask.astype(np.uint8), (x, y), int(reach), (int(is_on),), cv2.FILLED) > 0


def _still(box: np.ndarray, frames: np.ndarray, clip: Clip) -> Tracklet:
    """Returns a sure tracklet that has one box on all these frames."""
    boxes, confidences = np.tile(box, (len(frames), 1)), np.ones(len(frames))
    return Tracklet(0, frames, clip.times[frames], boxes, confidences, Cues(), {}, np.zeros(1))


def _no_detections(images: Sequence[np.ndarray]) -> list[Detections]:
    return [Detections.of(image, [], [], []) for image in images]


def _part_of(
    report: Callable[[float], None], start: float, share: float
) -> Callable[[float], None]:
    return lambda done: report(start + share * done)
