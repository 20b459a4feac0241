"""Shows the detector those of a video's samples on which it may have something new to say."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.models.compiled import batch_sizes
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.observation import Motion, Observation, nameless
from jaxvos.recipes.default.sampling import Sample, samples
from jaxvos.recipes.default.timeline import shows_newcomer, warp_error
from jaxvos.recipes.default.tracklet import SURE, likeliest
from jaxvos.vision.detection import Detections, Detector
from jaxvos.vision.flow import Flow
from jaxvos.vision.frames import Frame
from jaxvos.vision.gate import Gate
from jaxvos.vision.warping import chain

_SAME = 0.65  # The IoU of the boxes of an object that keeps its place in the picture.
_DWARFED = 0.1  # Of the area of the largest.
_APART = 0.3  # A box of which less lies in another is of something else.


class Pace(NamedTuple):
    """What a scan needs in order to go on after a sample.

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


class Step(NamedTuple):
    """What is found on a sample.

    Attributes:
        detected: What the detector saw, or last saw if nothing has changed. None if it was skipped.
        movers: The regions that move.
        pace: To go on from.
    """

    detected: Observation | None
    movers: Observation
    pace: Pace


def scan(
    clip: Clip,
    detector: Detector,
    flow: Flow,
    start: int,
    pace: Pace | None,
    config: FrozenConfigDict,
) -> Iterator[tuple[Sample, Step]]:
    """Yields the samples from `start` on, which is 0 or follows a step that had `pace`."""
    stream = samples(clip, flow, start, pace and pace.gate, config)
    while batch := [*itertools.islice(stream, batch_sizes()[-1])]:
        found: dict[int, Detections] = {}
        for i, sample in enumerate(batch):
            detect = functools.partial(_detect, detector, batch[i:], found)
            step = _step(sample, clip.times, pace, detect, config)
            pace = step.pace
            yield sample, step


def _detect(
    detector: Detector, batch: Sequence[Sample], found: dict[int, Detections]
) -> Detections:
    """Returns the first sample's detections, and keeps them in `found`.

    An accelerator takes the later ones that have changed too. Whether they will be needed depends
    on the first, but to wait for that would cost more than the waste.
    """
    first, *later = batch
    if first.frame.number not in found:
        frames = [first.frame, *(s.frame for s in later if not s.stills.all())]
        detections = detector([frame.image for frame in frames])
        found.update(zip((frame.number for frame in frames), detections, strict=True))
    return found[first.frame.number]


def _step(
    sample: Sample,
    times: np.ndarray,
    pace: Pace | None,
    detect: Callable[[], Detections],
    config: FrozenConfigDict,
) -> Step:
    frame, time = sample.frame, times[sample.frame.number]
    if pace is None or frame.flow is None:
        seen = Observation.of(frame.image, detect())
        return Step(seen, _no_movers(frame), Pace(sample.gate, seen, time))
    before = pace.seen.detections
    pace = pace._replace(gate=sample.gate, error=pace.error + _unexplained(sample, before))
    if sample.drift is None and pace.drift is None:
        unmoved = pace.seen._replace(origins=before.boxes, cues=pace.seen.cues * (0, 0, 0, 1))
        return Step(unmoved, _no_movers(frame), pace)
    drift = frame.flow if sample.drift is None else sample.drift
    since_seen = drift if pace.drift is None else chain(drift, pace.drift)
    seconds = time - times[frame.number - 1]
    if not sample.is_forced and _is_steady(pace, time - pace.seen_at, config):
        movers = Motion(frame, before.boxes, seconds).movers(drift, config.movers)
        known = ops.box_containment(movers.detections.boxes, before.boxes)
        if np.all(np.max(known, axis=1, initial=0) > _APART):
            return Step(None, movers, pace._replace(drift=since_seen))
    motion = Motion(frame, (found := detect()).boxes, seconds)
    seen, is_sure = motion.observe(found, since_seen), _stay(found, before) and _stay(before, found)
    return Step(seen, motion.movers(drift, config.movers), Pace(sample.gate, seen, time, is_sure))


def _unexplained(sample: Sample, found: Detections) -> float:
    """Returns what the frames since the last sample add to `Pace.error`."""
    boxes = found.boxes[_are_objects(found)]
    changes = sample.changes[~sample.stills]
    if any(not len(boxes) or shows_newcomer(change, boxes) for change in changes):
        return np.inf
    return sum(warp_error(change, boxes) ** 2 for change in changes)


def _labels(found: Detections) -> np.ndarray:
    return np.array([*map(likeliest, found.classes)], str)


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


def _no_movers(frame: Frame) -> Observation:
    return Observation.of(frame.image, nameless(frame.image, np.zeros((0, 4)), 1.0))
