"""Drawing objects on a frame."""

import functools
from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from jaxvos.io.masks import palette_color
from jaxvos.io.runs import Box, Runs

_FILL_OPACITY = 0.4
_HARMLESS = 0.2  # The share of an object's box, or of another label, that a label may cover.


@functools.cache
def overlay_color(object_id: int) -> tuple[int, ...]:
    """Returns an id's palette colour, brightened to stand out on footage."""
    levels = np.interp(palette_color(object_id), [0, 64, 128, 255], [48, 150, 235, 255])
    return tuple(round(level) for level in levels)


def draw_objects(frame: np.ndarray, label_map: np.ndarray, labels: Mapping[int, str]) -> np.ndarray:
    """Returns a copy of a frame with each object tinted, outlined and labelled.

    Args:
        frame: uint8 RGB `[H, W, 3]`.
        label_map: Integers `[H, W]`; 0 is the background.
        labels: The text for each id. An id without one is labelled with its number.
    """
    canvas = frame.copy()
    scale = max(frame.shape[:2]) / 854
    boxes = Runs.of(label_map).boxes()
    for object_id, (x0, y0, x1, y1) in boxes.items():
        patch, mask = canvas[y0:y1, x0:x1], (label_map[y0:y1, x0:x1] == object_id).view(np.uint8)
        cv2.copyTo(cv2.transform(patch, _tint(object_id)), mask, patch)
        contours, _ = cv2.findContours(
            mask, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE, offset=(x0, y0)
        )
        color, width = overlay_color(object_id), max(round(2 * scale), 1)
        cv2.drawContours(canvas, contours, -1, color, width)
    taken: list[Box] = [*boxes.values()]
    for object_id, corners in boxes.items():
        text = labels.get(object_id, str(object_id))
        badge = _badge(text, overlay_color(object_id), max(round(17 * scale), 11))
        badge = badge[: canvas.shape[0], : canvas.shape[1]]
        left, top, right, bottom = _place(badge.shape[1::-1], corners, taken, canvas.shape[1::-1])
        canvas[top:bottom, left:right] = badge
        taken.append((left, top, right, bottom))
    return canvas


@functools.cache
def _tint(object_id: int) -> np.ndarray:
    """Returns the affine map of RGB that blends a pixel with an id's colour."""
    color = np.multiply(overlay_color(object_id), _FILL_OPACITY)
    return np.column_stack([np.eye(3) * (1 - _FILL_OPACITY), color])


@functools.lru_cache(maxsize=256)
def _badge(text: str, color: tuple[int, ...], font_size: int) -> np.ndarray:
    font = ImageFont.load_default(font_size)
    width, height = round(font.getlength(text)) + font_size * 2 // 3, font_size * 4 // 3
    badge = Image.new("RGB", (width, height), color)
    ink = "black" if np.dot(color, [0.299, 0.587, 0.114]) > 140 else "white"
    ImageDraw.Draw(badge).text((width / 2, height / 2), text, ink, font, anchor="mm")
    return np.asarray(badge)


def _place(size: tuple[int, ...], box: Box, boxes: Sequence[Box], frame: tuple[int, ...]) -> Box:
    """Returns a label's box: the first of above, below, right and left that hides none of `boxes`.

    It hides one if it covers much of it. If each place does, the one that covers least wins.
    """
    (width, height), (x0, y0, x1, y1), gap = size, box, size[1] // 5
    x, y = (x0 + x1 - width) // 2, (y0 + y1 - height) // 2
    corners = [(x, y0 - height - gap), (x, y1 + gap), (x1 + gap, y), (x0 - width - gap, y)]
    places: dict[Box, float] = {}
    for left, top in corners:
        left, top = min(max(left, 0), frame[0] - width), min(max(top, 0), frame[1] - height)
        place = left, top, left + width, top + height
        places[place] = _most_covered(place, boxes)
        if places[place] <= _HARMLESS:
            break
    return min(places, key=places.__getitem__)


def _most_covered(cover: Box, boxes: Sequence[Box]) -> float:
    """Returns the greatest share of any of the boxes that another covers."""
    left, top, right, bottom = cover
    shares = (
        (min(x1, right) - max(x0, left)) * (min(y1, bottom) - max(y0, top)) / (x1 - x0) / (y1 - y0)
        for x0, y0, x1, y1 in boxes
        if x0 < right and left < x1 and y0 < bottom and top < y1
    )
    return max(shares, default=0.0)
