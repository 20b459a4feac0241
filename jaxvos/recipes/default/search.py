"""Searches a frame for what neither the detector nor motion has shown."""

import dataclasses
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.describing import FRAME_SIDE, crops
from jaxvos.recipes.default.linking import Linker
from jaxvos.recipes.default.naming import Namer
from jaxvos.recipes.default.observation import Observation, nameless
from jaxvos.recipes.default.tracklet import CLOSE_UP, Tracklet, spans_the_scene
from jaxvos.vision import windows
from jaxvos.vision.cuts import same_backdrop
from jaxvos.vision.detection import Detections, Detector
from jaxvos.vision.flow import grey
from jaxvos.vision.tracking import MaskTracker, Prompt
from jaxvos.vision.vocabulary import Vocabulary

_BLOB_SCALES = 1.5, 3, 6, 12  # Of the spots that get a click, in pixels of the tracker's canvas.
_CONTRAST = 6.0  # The least by which a spot differs from its surroundings, in Lab.
_SAME, _INSIDE = 0.6, 0.8  # An IoU, and the share of a box that lies in another.
_THUMBNAIL = 96, 64


@dataclasses.dataclass
class SearchState:
    """What is known after `visited` of a run of frames.

    Attributes:
        backdrop: A thumbnail of the last frame that was searched, if that was in vain.
    """

    visited: int = 0
    backdrop: np.ndarray | None = None
    linker: Linker = dataclasses.field(default_factory=Linker)
    found: list[Tracklet] = dataclasses.field(default_factory=list)


@dataclasses.dataclass
class Searcher:
    """Proposes boxes with no class, and keeps those that the vocabulary is sure of.

    Attributes:
        detector: Gives its doubtful boxes too. It may be None.
    """

    clip: Clip
    detector: Detector | None
    tracker: MaskTracker
    vocabulary: Vocabulary
    namer: Namer
    config: FrozenConfigDict

    def advance(
        self, shot: int, frames: Sequence[int], state: SearchState
    ) -> Iterator[SearchState]:
        """Searches frames of one shot, links the finds, and yields the state after each frame.

        A fixed camera's view is not searched in vain twice, since what comes into it is a change.
        """
        clip, link, left = self.clip, self.config.link, frames[state.visited :]
        images = clip.frames(left, windows.fit_within(clip.size, FRAME_SIDE))
        for frame, image in zip(left, images, strict=True):
            thumbnail = cv2.resize(grey(image), _THUMBNAIL, interpolation=cv2.INTER_AREA)
            ended = []
            if state.backdrop is None or not same_backdrop(thumbnail, state.backdrop):
                sure, doubtful = self._recognise(image, self._propose(image))
                ended = state.linker.add(
                    frame, clip.times[frame], Observation.of(image, sure), link
                )
                state.backdrop = None if len(sure.boxes) else thumbnail
                lone = Linker()  # Other videos may yet vouch for these.
                lone.add(frame, clip.times[frame], Observation.of(image, doubtful), link)
                ended += lone.close_before(np.inf, link)
            if frame == frames[-1]:
                ended += state.linker.close_before(np.inf, link)
            for tracklet in (track.tracklet(shot) for track in ended):
                state.found.append(tracklet._replace(embedding=tracklet.feature, is_proposal=True))
            state.visited += 1
            yield state

    def _propose(self, image: np.ndarray) -> np.ndarray:
        """Returns the best of the detector's boxes and of the clicked masks', in shares."""
        config, side = self.config.search, self.config.track.side
        canvas = windows.crop(image, windows.whole(image), side)
        detected, clicked = np.zeros((0, 4)), np.zeros((0, 4))
        if not (points := _spots(canvas, config.clicks)):
            return clicked
        if self.detector:
            size = windows.nearest_shape(self.config.scan.sizes, self.clip.size)
            (found,) = self.detector([cv2.resize(image, size, interpolation=cv2.INTER_AREA)])
            detected = _distinct(found.boxes)[: config.proposals // 2]
        (features,) = self.tracker.encode([canvas])
        masks = self.tracker.prompt(features, [Prompt(points=point[None]) for point in points])
        ranked = sorted(masks, key=lambda mask: -mask.confidence)
        clicked = np.array([windows.mask_box(m.logits > 0, np.array([0, 0, 1, 1])) for m in ranked])
        return _distinct(np.vstack([detected, clicked]))[: config.proposals]

    def _recognise(self, image: np.ndarray, boxes: np.ndarray) -> tuple[Detections, Detections]:
        """Returns the boxes that surely hold what is sought, and those that may.

        Their features are their embeddings.
        """
        found, area, fits, sure = nameless(image, boxes, 1.0), ops.box_area(boxes), {}, set()
        if not len(boxes):
            return found, found
        vectors = self.vocabulary.embed_crops(crops(image, boxes))
        for i, vector in enumerate(vectors):
            belief, fit = self.namer.recognise(vector)
            is_clear = belief.branch in kinds.THINGS and area[i] >= CLOSE_UP
            if belief.is_tagged if self.namer.tags else belief.is_alive or is_clear:
                fits[i] = fit
                sure |= {i} if belief.score >= self.config.name.surer else set()
        # A box that merely contains the thing fits about as well, and a part of it fits worse.
        inside, kept = np.asarray(ops.box_containment(boxes, boxes)) > _INSIDE, list[int]()
        for i in sorted(fits, key=lambda i: (i not in sure, np.log(area[i]) - fits[i])):
            if not (inside | inside.T)[i, kept].any():
                kept.append(i)

        def some(rows: list[int]) -> Detections:
            scores = np.full(len(rows), self.config.scan.movers.confidence)
            return nameless(image, boxes[rows], 1.0)._replace(scores=scores, features=vectors[rows])

        return some([i for i in kept if i in sure]), some([i for i in kept if i not in sure])


def _spots(canvas: np.ndarray, count: int) -> list[np.ndarray]:
    """Returns the (x, y) of the blobs that stand out most, as many of each scale."""
    lab, points = cv2.cvtColor(canvas, cv2.COLOR_RGB2Lab).astype(np.float32), []
    for scale in _BLOB_SCALES:
        centre, surround = (cv2.GaussianBlur(lab, (0, 0), s) for s in (scale, 3 * scale))
        contrast = np.linalg.norm(centre - surround, axis=-1)
        for _ in range(count // len(_BLOB_SCALES)):
            _, peak, _, place = cv2.minMaxLoc(contrast)
            if peak >= _CONTRAST:
                points.append(np.add(place, 0.5))
                cv2.circle(contrast, place, round(4 * scale + len(canvas) / 24), (0,), -1)
    return points


def _distinct(boxes: np.ndarray) -> np.ndarray:
    """Returns the boxes that are not empty, not scenery, and not like an earlier one."""
    boxes = boxes[(ops.box_area(boxes) > 0) & ~spans_the_scene(boxes)]
    return boxes[~np.tril(ops.box_iou(boxes, boxes) > _SAME, -1).any(1)]
