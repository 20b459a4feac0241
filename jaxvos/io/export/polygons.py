"""A mask as one polygon, for formats that hold no masks."""

import cv2
import numpy as np
import scipy.spatial

_TOLERANCE = 0.75  # Pixels. It straightens a diagonal's steps, which people could not edit.
_FEW_CORNERS = 12  # An outline with no more than these is left exact.


def outline(mask: np.ndarray) -> np.ndarray:
    """Returns one polygon along a mask's pixel edges. Cuts of no width join its parts and holes.

    >>> outline(np.ones((2, 3), bool)).tolist()
    [[0, 0], [0, 2], [3, 2], [3, 0]]
    """
    # Contours run through pixel centres. At twice the size, each is next to one corner.
    doubled = mask.astype(np.uint8).repeat(2, 0).repeat(2, 1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    polygon, *others = sorted((_corners((c[:, 0] + 1) // 2) for c in contours), key=len)[::-1]
    for ring in others:
        distances, nearest = scipy.spatial.KDTree(ring).query(polygon)
        here = distances.argmin()
        ring = np.roll(ring, -nearest[here], axis=0)
        polygon = np.concatenate([polygon[: here + 1], ring, ring[:1], polygon[here:]])
    return polygon


def _corners(ring: np.ndarray) -> np.ndarray:
    ring = ring[np.any(ring != np.roll(ring, 1, axis=0), axis=1)]
    simpler = cv2.approxPolyDP(ring, _TOLERANCE, closed=True)[:, 0]
    return simpler if len(ring) > _FEW_CORNERS and len(simpler) > 3 else ring
