"""The one pass over a video that discovery makes: flow on every frame, the detector on a few."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple, Self

import cv2
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.cues import Cues, mirrored, motion_cues
from jaxvos.vision.camera import moving_regions, residual_flow
from jaxvos.vision.cuts import same_backdrop
from jaxvos.vision.detection import Detections, Detector, describe
from jaxvos.vision.flow import Flow, box_points, sample
from jaxvos.vision.frames import Frame, with_flow
from jaxvos.vision.warping import chain
from jaxvos.vision.windows import nearest_shape

CHANGE_GRID = 16  # Cells along each side of a `Step.change`.
CHANGE_STEPS = 10  # In a grey level.

# A marked change is a solid patch that the flow fails to explain by so many grey levels, from a
# still camera. What moves smoothly leaves errors only along its edges.
_MARKED_PATCH, _MARKED_CHANGE = np.ones((5, 5), np.uint8), 25.0


class Observation(NamedTuple):
    """What the detector and the flow say of one sampled frame.

    Attributes:
        detections: The objects.
        origins: (n, 4), where the flow puts each box on the previous sampled frame.
        cues: (n, 4), the fields of `Cues`.
    """

    detections: Detections
    origins: np.ndarray
    cues: np.ndarray

    @classmethod
    def of(cls, image: np.ndarray, detections: Detections) -> Self:
        """Returns the observation of detections whose motion is unknown."""
        cues = np.full((len(boxes := detections.boxes), len(Cues._fields)), np.nan)
        if len(boxes):
            cues[:, -1] = mirrored(image, boxes)
        return cls(detections, boxes, cues)


def nameless(image: np.ndarray, boxes: np.ndarray, confidence: float) -> Detections:
    """Returns the detections of boxes that have no class, given in shares of the image."""
    count = len(boxes)
    scores, classes = np.full(count, confidence), [{kinds.NAMELESS: confidence}] * count
    return Detections(boxes, scores, classes, describe(image, boxes), np.zeros((count, 1)))


class Step(NamedTuple):
    """One frame of the scan.

    Attributes:
        ends_shot: Whether a cut, or the end of the video, comes after it.
        change: A coarse uint8 map of what the flow fails to explain.
        observations: On a sampled frame, of the detections and of the regions that move.
        is_fixed: Whether it is sampled, and has the backdrop of the last frame that was.
    """

    ends_shot: bool
    change: np.ndarray
    observations: tuple[Observation, Observation] | None
    is_fixed: bool


def scan(
    clip: Clip, detector: Detector, flow: Flow, start: int, config: FrozenConfigDict
) -> Iterator[Step]:
    """Yields a step for each frame from `start`, which is 0 or follows a sampled frame.

    It samples both ends of each shot, and regularly between. If the times are only nominal, the
    frames may be photographs, so it also samples both sides of each marked change.
    """
    times, size = clip.times, nearest_shape(config.sizes, clip.size)
    numbers, half = range(max(start - 1, 0), len(times)), (size[0] // 2, size[1] // 2)
    images = clip.frames(numbers, size)
    frames = with_flow(numbers, images, half, cut_match=config.cut_match, flow=flow)

    drift, sampled_at = None, times[numbers[0]]  # The flow back to the last sampled frame.
    sampled = None
    for frame, following in itertools.pairwise(itertools.chain(frames, [None])):
        assert frame is not None
        if frame.number < start:
            sampled = frame.grey
            continue
        drift = frame.flow if drift is None or frame.flow is None else chain(frame.flow, drift)
        ends_shot, time = following is None or following.flow is None, times[frame.number]
        is_due = frame.flow is None or ends_shot or time - sampled_at >= config.interval
        observations, is_fixed = None, False
        if is_due or (not clip.timed and any(map(_differs_markedly, (frame, following)))):
            (found,) = detector([frame.image])
            seconds = time - times[frame.number - 1]
            observations = _observe(frame, found, drift, seconds, config.movers)
            is_fixed = sampled is not None and same_backdrop(frame.grey, sampled)
            drift, sampled_at, sampled = None, time, frame.grey
        change = cv2.resize(
            frame.error.astype("f4"), (CHANGE_GRID,) * 2, interpolation=cv2.INTER_AREA
        )
        yield Step(
            ends_shot, cv2.convertScaleAbs(change, alpha=CHANGE_STEPS), observations, is_fixed
        )


def _differs_markedly(frame: Frame | None) -> bool:
    """Returns whether something came or went since the frame before."""
    if frame is None or frame.flow is None:
        return True
    camera_step = np.median(np.linalg.norm(frame.flow[::8, ::8], axis=-1))
    # The flow errs more as the camera moves faster.
    return bool(cv2.erode(frame.error, _MARKED_PATCH).max() > _MARKED_CHANGE * (1 + camera_step))


def _observe(
    frame: Frame,
    found: Detections,
    drift: np.ndarray | None,
    seconds: float,
    config: FrozenConfigDict,
) -> tuple[Observation, Observation]:
    def movers(boxes: np.ndarray) -> Detections:
        return nameless(frame.image, boxes, config.confidence)

    if (flow := frame.flow) is None or drift is None:
        return Observation.of(frame.image, found), Observation.of(
            frame.image, movers(np.zeros((0, 4)))
        )
    size = np.array(flow.shape[1::-1])
    scale, unit = np.tile(size, 2), np.sqrt(size.prod()) * max(seconds, 1e-3)
    residual = residual_flow(flow, found.boxes * scale)

    def moved(detections: Detections) -> Observation:
        still = Observation.of(frame.image, detections)
        if not len(boxes := detections.boxes):
            return still
        shift = np.median(sample(drift, box_points(boxes * scale, 5, 0.5)), axis=1) / size
        still.cues[:, :-1] = motion_cues(flow, residual, boxes * scale, unit)
        return still._replace(origins=boxes + np.tile(shift, 2))

    regions = moving_regions(residual, least_step=config.speed * unit, least_area=config.area)
    return moved(found), moved(movers(regions / scale))
