"""The one pass over a video that discovery makes: flow on every frame, the detector on a few."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import kinds
from jaxvos.recipes.detector import Detections, Detector, colour_looks
from jaxvos.vision.camera import moving_regions, own_motion, residual_flow
from jaxvos.vision.cuts import detail_match
from jaxvos.vision.flow import Flow, box_points, dense_flow, grey, pixel_grid, sample
from jaxvos.vision.windows import nearest_shape

CHANGE_GRID = 16  # Cells along each side of a `Step.change`.


class Sighting(NamedTuple):
    """What the detector and the flow say of one sampled frame.

    Attributes:
        detections: The objects.
        origins: (n, 4), where the flow puts each box at the previous sighting.
        speeds: (n,), against the scene, in frame sizes a second; NaN on a shot's first frame.
    """

    detections: Detections
    origins: np.ndarray
    speeds: np.ndarray


class Step(NamedTuple):
    """One frame of the scan.

    Attributes:
        ends_shot: Whether a cut, or the end of the video, comes after it.
        change: A coarse uint8 map of what the flow fails to explain, in tenths of a grey level.
        sightings: On a sampled frame, of the detections and of the regions that move.
    """

    ends_shot: bool
    change: np.ndarray
    sightings: tuple[Sighting, Sighting] | None


class _Frame(NamedTuple):
    image: np.ndarray
    flow: np.ndarray | None  # Back to the previous frame, at half size; None after a cut.
    change: np.ndarray


def scan(
    clip: Clip, detect: Detector, flow: Flow | None, start: int, config: FrozenConfigDict
) -> Iterator[Step]:
    """Yields a step for each frame, and samples both ends of each shot and regularly between.

    It begins at the frame `start`, which is 0 or follows a sampled frame.
    """
    times, first = clip.times, max(start - 1, 0)
    size = nearest_shape(config.sizes, clip.size)
    grid = pixel_grid(size[1] // 2, size[0] // 2)
    images = clip.frames(range(first, len(times)), size)
    frames = _with_flow(images, flow or dense_flow, grid, config.cut_match)

    origins, sampled_at = grid, times[first]
    pairs = enumerate(itertools.pairwise(itertools.chain(frames, [None])), first)
    for index, (frame, following) in itertools.islice(pairs, start - first, None):
        assert frame is not None
        if frame.flow is not None:
            origins = sample(origins - grid, grid + frame.flow) + grid + frame.flow
        ends_shot = following is None or following.flow is None
        sightings = None
        if frame.flow is None or ends_shot or times[index] - sampled_at >= config.interval:
            seconds = times[index] - times[index - 1]
            sightings = _sight(frame, detect(frame.image), origins - grid, seconds, config.movers)
            origins, sampled_at = grid, times[index]
        yield Step(ends_shot, frame.change, sightings)


def _with_flow(
    images: Iterator[np.ndarray], estimate: Flow, grid: np.ndarray, cut: float
) -> Iterator[_Frame]:
    previous = None
    for image in images:
        small = cv2.resize(grey(image), grid.shape[1::-1], interpolation=cv2.INTER_AREA)
        frame = _Frame(image, None, np.zeros((CHANGE_GRID, CHANGE_GRID), np.uint8))
        if previous is not None:
            flow = estimate(small, previous)
            warped = sample(previous, grid + flow)
            if detail_match(small, warped) >= cut:
                error = cv2.absdiff(small, warped).astype(np.float32)
                change = cv2.resize(error, frame.change.shape, interpolation=cv2.INTER_AREA)
                frame = _Frame(image, flow, cv2.convertScaleAbs(change, alpha=10))
        yield frame
        previous = small


def _sight(
    frame: _Frame, found: Detections, drift: np.ndarray, seconds: float, config: FrozenConfigDict
) -> tuple[Sighting, Sighting]:
    found = found._replace(classes=np.pad(found.classes, ((0, 0), (0, 1))))
    if frame.flow is None:
        unmoved = Sighting(found, found.boxes, np.full(len(found.boxes), np.nan))
        return unmoved, Sighting(Detections(*(x[:0] for x in found)), found.boxes[:0], np.zeros(0))

    size = np.array(frame.flow.shape[1::-1])
    scale, unit = np.tile(size, 2), np.sqrt(size.prod()) * max(seconds, 1e-3)
    residual = residual_flow(frame.flow, found.boxes * scale)

    def sighting(detections: Detections) -> Sighting:
        if not len(boxes := detections.boxes):
            return Sighting(detections, boxes, np.zeros(0))
        shift = np.median(sample(drift, box_points(boxes * scale, 5, 0.5)), axis=1) / size
        speeds = own_motion(residual, boxes * scale) / unit
        return Sighting(detections, boxes + np.tile(shift, 2), speeds)

    regions = moving_regions(residual, least_step=config.speed * unit, least_area=config.area)
    movers = Detections(
        regions / scale,
        np.tile(config.confidence * kinds.NAMELESS, (len(regions), 1)),
        colour_looks(frame.image, regions / scale),
        np.zeros((len(regions), 1)),
    )
    return sighting(found), sighting(movers)
