"""How far a correction may change a boolean mask: on the clicked frame, and on the others."""

from typing import NamedTuple, Self

import cv2
import numpy as np

Click = tuple[int, int, bool]
"""A pixel's x and y, and whether it belongs to the object."""


def depth(mask: np.ndarray) -> np.ndarray:
    """Returns each pixel's distance from the background, or from the frame's edge."""
    return cv2.distanceTransform(np.pad(mask, 1).view(np.uint8), cv2.DIST_L2, 3)[1:-1, 1:-1]


def deepest(mask: np.ndarray) -> tuple[int, int]:
    """Returns the x and y of the pixel that lies deepest in a mask.

    >>> deepest(np.pad(np.ones((3, 3), bool), ((0, 2), (4, 0))))
    (5, 1)
    """
    y, x = divmod(int(depth(mask).argmax()), mask.shape[1])
    return x, y


def patched(mask: np.ndarray, proposal: np.ndarray, click: Click) -> np.ndarray:
    """Returns a mask that takes from a proposal only the connected change under a click."""
    x, y, is_on = click
    change = (proposal == is_on) & (mask != is_on)
    _, regions = cv2.connectedComponents(change.view(np.uint8), connectivity=4)
    return mask ^ (change & (regions == regions[y, x]))


def brushed(mask: np.ndarray, click: Click, radius: float) -> np.ndarray:
    """Returns a mask that agrees with a click, by a disc that reaches to the outline at most."""
    x, y, is_on = click
    if mask[y, x] == is_on:
        return mask
    reach = min(depth(mask != is_on)[y, x] + 1, radius)
    return cv2.circle(mask.astype(np.uint8), (x, y), int(reach), (int(is_on),), cv2.FILLED) > 0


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
        return cls(depth(new & ~old).max(), depth(old & ~new).max())

    def applied(self, old: np.ndarray, tracked: np.ndarray) -> np.ndarray:
        """Returns another frame's mask, given what it was and what tracking now makes of it.

        Clicks that changed nothing vouch for their frame, so the tracked mask is then taken whole.
        """
        if not any(self):
            return tracked
        return old ^ _deep(tracked & ~old, self.added) ^ _deep(old & ~tracked, self.removed)


def _deep(regions: np.ndarray, pixels: float) -> np.ndarray:
    """Returns the parts of regions that are within so many pixels of a place half as deep."""
    if not pixels or not (cores := depth(regions) >= pixels / 2).any():
        return np.zeros_like(regions)
    return regions & (cv2.distanceTransform((~cores).view(np.uint8), cv2.DIST_L2, 3) <= pixels)
