"""Rectangles of a frame, stretched onto square canvases of a fixed size.

A window is (x0, y0, x1, y1) in whole pixels. Working on a canvas gives a small object as many
pixels as a large one, and keeps array shapes the same from video to video.
"""

from collections.abc import Iterable

import cv2
import numpy as np
import numpy.typing as npt

_MAX_STRETCH = 1.8
_STRETCH_FOR_FREE = 1.1  # A window that grows by no more than this is no coarser to speak of.


def fit_within(size: tuple[int, int], side: int) -> tuple[int, int]:
    """Returns a width and height, shrunk if need be until the longer is `side`."""
    width, height = np.maximum(np.round(np.multiply(size, min(side / max(size), 1))), 1)
    return int(width), int(height)


def whole(image: np.ndarray) -> np.ndarray:
    """Returns the window that is all of an image."""
    return np.array([0, 0, image.shape[1], image.shape[0]])


def nearest_shape(sizes: Iterable[tuple[int, int]], size: tuple[int, int]) -> tuple[int, int]:
    """Returns the one of several sizes that stretches `size` least."""
    return min(sizes, key=lambda other: abs(np.log(other[0] / other[1] * size[1] / size[0])))


def hull(boxes: npt.ArrayLike) -> np.ndarray:
    """Returns the smallest box that holds (n, 4) boxes."""
    boxes = np.asarray(boxes)
    return np.hstack([boxes[:, :2].min(0), boxes[:, 2:].max(0)])


def window_around(
    boxes: np.ndarray, size: tuple[int, int], *, margin: float, smallest: float
) -> np.ndarray:
    """Returns the window that holds all `boxes`, within a frame of `size`.

    Args:
        boxes: (n, 4), in pixels.
        size: The frame's width and height.
        margin: Added on each side, as a share of the size of the boxes' hull.
        smallest: The least width and height, as a share of the frame's shorter side.
    """
    low, high = np.clip(hull(boxes).reshape(2, 2), 0, size)
    extent = high - low + 2 * margin * np.sqrt((high - low).prod())
    extent = np.maximum(extent, max(extent.max() / _MAX_STRETCH, smallest * min(size), 1))
    extent = np.minimum(np.ceil(extent), size)
    corner = np.clip(np.round((low + high - extent) / 2), 0, size - extent)
    return np.concatenate([corner, corner + extent]).astype(int)


def share_windows(boxes: np.ndarray, *, coarsest: float, free: float, most: int) -> list[list[int]]:
    """Returns groups of (n, 4) boxes, by their indices, each of which can share a window.

    Args:
        boxes: In pixels.
        coarsest: A group is at most so many times as long as the smallest box in it, unless that
            box lies within a larger one's place anyway.
        free: A group of this many pixels across is never too coarse.
        most: There are no more groups than this, however coarse they then are.

    Examples:
        >>> boxes = np.array([[0, 0, 10, 10], [200, 0, 210, 10], [15, 0, 25, 10]])
        >>> share_windows(boxes, coarsest=5, free=0, most=4)
        [[0, 2], [1]]
    """
    groups, hulls = [[i] for i in range(len(boxes))], np.array(boxes, float)
    room = np.maximum(coarsest * _length(hulls), free)
    while len(groups) > 1:
        low, high = np.split(hulls, 2, axis=1)
        joint = np.dstack([np.minimum(low, low[:, None]), np.maximum(high, high[:, None])])
        own = _STRETCH_FOR_FREE * _length(hulls)
        allowed = np.maximum(np.minimum.outer(room, room), np.maximum.outer(own, own))
        strain = _length(joint) / allowed + np.diag(np.full(len(groups), np.inf))
        a, b = sorted(np.unravel_index(strain.argmin(), strain.shape))
        if strain[a, b] > 1 and len(groups) <= most:
            break
        groups[a], hulls[a], room[a] = (
            sorted(groups[a] + groups[b]),
            joint[a, b],
            room[[a, b]].min(),
        )
        del groups[b]
        hulls, room = np.delete(hulls, b, 0), np.delete(room, b)
    return groups


def _length(boxes: np.ndarray) -> np.ndarray:
    return np.maximum((boxes[..., 2:] - boxes[..., :2]).max(-1), 1)


def crop(image: np.ndarray, window: np.ndarray, side: int) -> np.ndarray:
    """Returns the canvas of an image's window."""
    x0, y0, x1, y1 = window
    shrinks = min(x1 - x0, y1 - y0) > 1.5 * side
    method = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cv2.resize(image[y0:y1, x0:x1], (side, side), interpolation=method)


def to_canvas(box: np.ndarray, window: np.ndarray, side: int) -> np.ndarray:
    """Returns a box of the frame, in the pixels of a window's canvas."""
    return (box - np.tile(window[:2], 2)) / np.tile(window[2:] - window[:2], 2) * side


def mask_box(mask: np.ndarray, window: np.ndarray) -> np.ndarray:
    """Returns the box, in the frame, of a boolean mask on a window's canvas."""
    x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
    scale = (window[2:] - window[:2]) / mask.shape[::-1]
    return np.array([x, y, x + width, y + height]) * np.tile(scale, 2) + np.tile(window[:2], 2)


def transfer(
    canvas: np.ndarray, source: np.ndarray, target: np.ndarray, side: int, *, outside: float
) -> np.ndarray:
    """Resamples a float canvas of the window `source` onto a canvas of the window `target`."""
    x0, y0, x1, y1 = to_canvas(target, source, len(canvas))
    step_x, step_y = (x1 - x0) / side, (y1 - y0) / side
    matrix = np.array([[step_x, 0, x0 + step_x / 2 + 0.5], [0, step_y, y0 + step_y / 2 + 0.5]])
    # The repeated rim keeps an object that touches the frame's edge from fading there.
    return cv2.warpAffine(
        np.pad(canvas, 1, "edge"),
        matrix,
        (side, side),
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderValue=(outside,),
    )
