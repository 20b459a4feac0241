"""Discovery's pass over a video: flow where it changes, the detector on a few frames."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.observation import Motion, Observation, nameless
from jaxvos.recipes.default.timeline import change_map, shows_newcomer, warp_error
from jaxvos.vision.cuts import same_backdrop
from jaxvos.vision.detection import Detections, Detector
from jaxvos.vision.flow import Flow, grey
from jaxvos.vision.frames import Frame, with_flow
from jaxvos.vision.gate import Gate
from jaxvos.vision.warping import chain
from jaxvos.vision.windows import nearest_shape

SURE = 0.9
"""The confidence of a detection that is taken for an object when choosing samples."""

_SAME = 0.65  # The IoU of the boxes of an object that keeps its place in the picture.
_DWARFED = 0.1  # Of the area of the largest.
_APART = 0.3  # A box of which less lies in another is of something else.

# A marked change is a solid patch that the flow fails to explain by so many grey levels, from a
# still camera. What moves smoothly leaves errors only along its edges.
_MARKED_PATCH, _MARKED_CHANGE = np.ones((5, 5), np.uint8), 25.0


class Pace(NamedTuple):
    """What a scan needs in order to go on after a sampled frame.

    Attributes:
        gate: After that frame.
        seen: The detector's last observation.
        seen_at: Its time.
        is_sure: Whether the observation before had the same objects, in about the same places.
        drift: The flow from that frame back to the detector's last, unless they are one.
        error: The sum of the squared warp errors in the objects' boxes, since the detector ran.
            It is infinite if something else has changed.
    """

    gate: Gate
    seen: Observation
    seen_at: float
    is_sure: bool = False
    drift: np.ndarray | None = None
    error: float = 0.0


class Sample(NamedTuple):
    """A sampled frame.

    Attributes:
        detected: What the detector saw, or last saw if nothing has changed. None if it was skipped.
        movers: The regions that move.
        is_fixed: Whether it has the backdrop of the last sampled frame.
        pace: To go on from.
    """

    detected: Observation | None
    movers: Observation
    is_fixed: bool
    pace: Pace


class Step(NamedTuple):
    """One frame of the scan.

    Attributes:
        ends_shot: Whether a cut, or the end of the video, comes after it.
        change: Its `change_map`.
        is_still: Whether nothing has changed since the frame before.
        sample: If it is sampled.
    """

    ends_shot: bool
    change: np.ndarray
    is_still: bool
    sample: Sample | None


def scan(
    clip: Clip,
    detector: Detector,
    flow: Flow,
    start: int,
    pace: Pace | None,
    config: FrozenConfigDict,
) -> Iterator[Step]:
    """Yields a step for each frame from `start`, which is 0 or follows a sample that had `pace`.

    It samples both ends of each shot, and regularly between. If the times are only nominal, the
    frames may be photographs, so it also samples both sides of each marked change.
    """
    times, frames = clip.times, _gated_frames(clip, flow, start, pace and pace.gate, config)
    drift, error, sampled, sampled_at = None, 0.0, None, times[max(start - 1, 0)]
    for this, following in itertools.pairwise(itertools.chain(frames, [None])):
        assert this is not None
        (frame, gate), after = this, following and following[0]
        if frame.number < start:
            sampled = frame.grey
            continue
        change, time = change_map(frame.error), times[frame.number]
        if pace and frame.flow is not None and not gate.is_still:
            drift = frame.flow if drift is None else chain(frame.flow, drift)
            boxes = pace.seen.detections.boxes[_are_objects(pace.seen.detections)]
            is_unknown = not len(boxes) or shows_newcomer(change, boxes)
            error += np.inf if is_unknown else warp_error(change, boxes) ** 2
        ends_shot, taken = after is None or after.flow is None, None
        is_marked = not clip.timed and any(map(_differs_markedly, (frame, after)))
        is_forced = frame.flow is None or ends_shot or is_marked
        if is_forced or time - sampled_at >= config.interval:
            seconds = time - times[frame.number - 1]
            detected: Observation | None
            if pace is None or frame.flow is None:
                seen = Observation.of(frame.image, *detector([frame.image]))
                detected, movers, pace = seen, _no_movers(frame), Pace(gate, seen, time)
            else:
                pace = pace._replace(gate=gate, error=pace.error + error)
                detected, movers, pace = _sample(
                    frame, (time, seconds), drift, pace, is_forced, detector, config
                )
            is_fixed = sampled is not None and same_backdrop(frame.grey, sampled)
            taken = Sample(detected, movers, is_fixed, pace)
            drift, error, sampled_at, sampled = None, 0.0, time, frame.grey
        yield Step(ends_shot, change, gate.is_still, taken)


def _gated_frames(
    clip: Clip, flow: Flow, start: int, gate: Gate | None, config: FrozenConfigDict
) -> Iterator[tuple[Frame, Gate]]:
    """Yields each frame with its gate, from the one before `start`, whose gate is given."""
    times, size = clip.times, nearest_shape(config.sizes, clip.size)
    numbers, half = range(max(start - 1, 0), len(times)), (size[0] // 2, size[1] // 2)

    def images() -> Iterator[np.ndarray]:
        nonlocal gate
        for number, image in zip(numbers, clip.frames(numbers, size), strict=True):
            if gate is None or (not config.gate and number >= start):
                gate = Gate.of(grey(image), times[number])
            elif number >= start:
                gate = gate.after(grey(image), times[number])
            yield image

    still = (gate is not None and gate.is_still for _ in numbers)
    for frame in with_flow(
        numbers, images(), half, cut_match=config.cut_match, flow=flow, still=still
    ):
        assert gate is not None
        yield frame, gate


def _sample(
    frame: Frame,
    moment: tuple[float, float],
    drift: np.ndarray | None,
    pace: Pace,
    is_forced: bool,
    detector: Detector,
    config: FrozenConfigDict,
) -> tuple[Observation | None, Observation, Pace]:
    """Returns the detections and the movers of a sample within a shot, and the pace after it.

    `moment` is its time and the seconds since the frame before. `drift` is its flow back to the
    last sample, or None if nothing has changed since.
    """
    (time, seconds), seen = moment, pace.seen
    if drift is None and pace.drift is None:
        unmoved = seen._replace(origins=seen.detections.boxes, cues=seen.cues * (0, 0, 0, 1))
        return unmoved, _no_movers(frame), pace
    assert frame.flow is not None
    drift = frame.flow if drift is None else drift
    since_seen = drift if pace.drift is None else chain(drift, pace.drift)
    if not is_forced and _is_steady(pace, time - pace.seen_at, config):
        movers = Motion(frame, seen.detections.boxes, seconds).movers(drift, config.movers)
        known = ops.box_containment(movers.detections.boxes, seen.detections.boxes)
        if np.all(np.max(known, axis=1, initial=0) > _APART):
            return None, movers, pace._replace(drift=since_seen)
    (found,) = detector([frame.image])
    motion = Motion(frame, found.boxes, seconds)
    seen = motion.observe(found, since_seen)
    is_sure = _stay(found, pace.seen.detections) and _stay(pace.seen.detections, found)
    return seen, motion.movers(drift, config.movers), Pace(pace.gate, seen, time, is_sure)


def _labels(found: Detections) -> np.ndarray:
    return np.array([max(votes, key=votes.__getitem__) for votes in found.classes], str)


def _are_objects(found: Detections) -> np.ndarray:
    """Returns which detections are sure, no furniture, and not dwarfed by another such."""
    is_fixture = kinds.among([kinds.FIXTURE], map(kinds.branch_of, _labels(found)))
    area = np.asarray(ops.box_area(found.boxes)) * ((found.scores >= SURE) & ~is_fixture)
    return np.asarray(area > _DWARFED * area.max(initial=0))


def _stay(found: Detections, other: Detections) -> bool:
    """Returns whether each object of one frame has about the same box on another."""
    overlaps = ops.box_iou(found.boxes[_are_objects(found)], other.boxes)
    return bool(np.all(np.max(overlaps, axis=1, initial=0) > _SAME))


def _is_steady(pace: Pace, elapsed: float, config: FrozenConfigDict) -> bool:
    """Returns whether the flow explains the objects, and no two of a class might be confused.

    The longer the detector has rested, the less error is allowed.
    """
    is_explained = pace.error**0.5 * elapsed <= config.warp_error * config.interval
    if not (pace.is_sure and is_explained and elapsed < config.patience):
        return False
    found = pace.seen.detections
    boxes, labels = (column[_are_objects(found)] for column in (found.boxes, _labels(found)))
    overlap = np.asarray(ops.box_containment(boxes, boxes)) - np.eye(len(boxes))
    return not np.any((overlap > _APART) & (labels == labels[:, None]))


def _differs_markedly(frame: Frame | None) -> bool:
    """Returns whether something came or went since the frame before."""
    if frame is None or frame.flow is None:
        return True
    camera_step = np.median(np.linalg.norm(frame.flow[::8, ::8], axis=-1))
    # The flow errs more as the camera moves faster.
    return bool(cv2.erode(frame.error, _MARKED_PATCH).max() > _MARKED_CHANGE * (1 + camera_step))


def _no_movers(frame: Frame) -> Observation:
    return Observation.of(frame.image, nameless(frame.image, np.zeros((0, 4)), 1.0))
