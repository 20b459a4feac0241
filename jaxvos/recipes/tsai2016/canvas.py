"""Moves masks between a frame and the canvases on which they are tracked and kept."""

import cv2
import numpy as np

from jaxvos.vision.patch import LIMIT, Patch


def whole(image: np.ndarray) -> np.ndarray:
    """The window that is all of an image."""
    return np.array([0, 0, image.shape[1], image.shape[0]])


def pack(share: np.ndarray, window: np.ndarray) -> Patch:
    """Keeps a canvas of values in [0, 1]. The patch's mask is where they exceed a half."""
    return Patch.of((2 * np.asarray(share, np.float32) - 1) * LIMIT, window)


def unpack(patch: Patch, window: np.ndarray, side: int) -> np.ndarray:
    """What `pack` kept, on a canvas of any window; 0 beyond the patch's own."""
    return (patch.logits(window, side) / np.float32(LIMIT) + 1) / 2


def paste(patch: Patch, labels: np.ndarray, label: int, scale: np.ndarray, side: int) -> None:
    """Writes `label` under a mask, by way of a canvas, into a frame `scale` times as large."""
    x0, y0, x1, y1 = np.round(patch.window * np.tile(scale, 2)).astype(int)
    share = cv2.resize(unpack(patch, patch.window, side), (x1 - x0, y1 - y0))
    labels[y0:y1, x0:x1][share > 0.5] = label
