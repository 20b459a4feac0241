"""Turns a user's clicks on one frame into a mask.

One click could mean a part or the whole, and SAM 2 mostly answers with a part. Users mean the
whole, so the detector's boxes under the click are tried first. Later clicks change the mask only
in the region that they touch.
"""

import math
from collections.abc import Sequence

import cv2
import jax
import numpy as np
from ml_collections import ConfigDict

from jaxvos import ops
from jaxvos.configs.default import check
from jaxvos.models import sam2
from jaxvos.models.detector import DetrDetector
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.recipes.default.corrections import Click, brushed, deepest, patched
from jaxvos.recipes.default.tracking import tracking_window
from jaxvos.vision import windows
from jaxvos.vision.masks import MAX_LOGIT
from jaxvos.vision.tracking import MaskTracker, Prompt, TrackedMask

_CONFIDENCE, _BOXES = 0.3, 4  # The detector's boxes that are tried under a click.
_NEAR = -2.0  # A click on a greater logit is on the object, or on its rim.
_SAME_WINDOW = 0.5  # A mask whose own window has a lesser IoU with the first is made again there.
_CLICKS = 4  # In each correction's prompt. Another number would be another program to compile.
_BRUSH = 1 / 32  # Of the window: the radius that a click changes if the tracker changes nothing.


class Prompter:
    """Makes boolean masks `[H, W]`, at the size of the frames. Networks load when first needed.

    Attributes:
        config: The settings of `jaxvos/configs/default.py`, `fast.py` or `quality.py`.
        detector: DETR, with its doubtful boxes.
        tracker: SAM 2, as the settings describe it.
    """

    def __init__(self, config: ConfigDict) -> None:
        check(config)
        self.config, track = config, config.track
        self.tracker = _RefiningTracker(
            track.network, config.precision, memories=track.memories, pointers=track.pointers
        )
        self.detector = DetrDetector(config.precision, confidence=_CONFIDENCE)

    def in_box(self, image: np.ndarray, box: np.ndarray) -> np.ndarray:
        """Returns the mask of the object that a box holds."""
        return self._crop(image, box[None]).logits(Prompt(box)) > 0

    def under(self, image: np.ndarray, click: tuple[int, int], taken: np.ndarray) -> np.ndarray:
        """Returns the mask of the whole object under a click.

        `taken` marks the known objects. A click beside them does not mean one of them again.
        """
        point, (x, y) = np.array(click) + 0.5, click
        boxes, scores = self._boxes_under(image, point)
        crop = self._crop(image, boxes if len(boxes) else windows.whole(image)[None])
        best, prompt, found = (False, 0.0), Prompt(points=point[None]), None
        for box, score in zip(boxes, scores, strict=True):
            logits = crop.logits(Prompt(box))
            area = np.sum(logits > 0)
            is_new = taken[y, x] or np.sum(taken & (logits > 0)) < area / 2
            merit = logits[y, x] > 0, score * area  # A walker wins over their backpack.
            if logits[y, x] > _NEAR and is_new and merit > best:
                best, prompt, found = merit, Prompt(box), logits
        mask = (crop.logits(prompt) if found is None else found) > 0
        if not mask.any():
            return mask
        box = _box(mask) if prompt.box is None else prompt.box
        if ops.box_iou(self._window(image, box[None])[None], crop.window[None]) < _SAME_WINDOW:
            return self.in_box(image, box)
        return mask

    def corrected(self, image: np.ndarray, mask: np.ndarray, clicks: Sequence[Click]) -> np.ndarray:
        """Returns a mask that agrees with the clicks, and is changed only in regions under them."""
        if not mask.any() or all(mask[y, x] == is_on for x, y, is_on in clicks):
            return mask
        places = np.array([(x, y, x + 1, y + 1) for x, y, _ in clicks])
        crop = self._crop(image, np.vstack([_box(mask), places]))
        for click in clicks:
            x, y, is_on = click
            if mask[y, x] != is_on and mask.any():
                nearest = sorted(clicks, key=lambda other: math.dist((x, y), other[:2]))
                mask = patched(mask, crop.logits(_correction(mask, nearest)) > 0, click)
        for click in clicks:
            mask = brushed(mask, click, _BRUSH * max(crop.window[2:] - crop.window[:2]))
        return mask

    def _boxes_under(self, image: np.ndarray, point: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Returns the most confident detections that hold a point, in pixels, and their scores."""
        size = image.shape[1::-1]
        scan = windows.nearest_shape(self.config.scan.sizes, size)
        (found,) = self.detector([cv2.resize(image, scan, interpolation=cv2.INTER_AREA)])
        boxes = found.boxes * np.tile(size, 2)
        under = np.flatnonzero(np.all((boxes[:, :2] <= point) & (point <= boxes[:, 2:]), axis=1))
        under = under[np.argsort(-found.scores[under])][:_BOXES]
        return boxes[under], found.scores[under]

    def _window(self, image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        return tracking_window(boxes, image.shape[1::-1], self.config.track)

    def _crop(self, image: np.ndarray, boxes: np.ndarray) -> "_Crop":
        return _Crop(self.tracker, image, self._window(image, boxes), self.config)


class _Crop:
    """One window of a frame, encoded by the tracker. It takes and gives the frame's pixels."""

    def __init__(
        self, tracker: MaskTracker, image: np.ndarray, window: np.ndarray, config: ConfigDict
    ) -> None:
        self._tracker, self._shape, self.window = tracker, image.shape[:2], window
        self._side, self._bias = config.track.side, config.paint.bias
        (self._features,) = tracker.encode([windows.crop(image, window, self._side)])

    def logits(self, prompt: Prompt) -> np.ndarray:
        """Returns a prompt's mask, as a logit for each pixel of the frame."""
        window, side, (box, on, off, mask) = self.window, self._side, prompt
        corner, extent = window[:2], window[2:] - window[:2]
        box = None if box is None else windows.to_canvas(box, window, side)
        on, off = (None if xy is None else (xy - corner) * side / extent for xy in (on, off))
        mask = None if mask is None else windows.crop(mask.astype("f4"), window, side) > 0.5
        (found,) = self._tracker.prompt(self._features, [Prompt(box, on, off, mask)])
        logits, (left, top, right, bottom) = np.full(self._shape, -MAX_LOGIT, "f4"), window
        logits[top:bottom, left:right] = cv2.resize(found.logits, (right - left, bottom - top))
        return logits + self._bias


class _RefiningTracker(Sam2Tracker):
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


def _box(mask: np.ndarray) -> np.ndarray:
    return windows.mask_box(mask, windows.whole(mask))


def _correction(mask: np.ndarray, clicks: Sequence[Click]) -> Prompt:
    """Returns the prompt of a mask, a point deep inside it, and the first few clicks."""
    inside = mask.copy()
    for x, y, is_on in clicks:
        inside[y, x] &= is_on
    rows = np.resize([(*deepest(inside), True), *clicks], (_CLICKS, 3))
    points, are_on = rows[:, :2] + 0.5, rows[:, 2] > 0
    return Prompt(None, points[are_on], points[~are_on], mask)
