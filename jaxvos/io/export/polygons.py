"""A mask as one polygon, for formats that hold no masks. Cuts of no width join parts and holes."""

from collections.abc import Iterable

import cv2
import numpy as np
import scipy  # It loads `spatial` on first use.

_TOLERANCE = 0.75  # Pixels. It straightens a diagonal's steps, which people could not edit.
_INNER_TOLERANCE = 0.5
_FEW_CORNERS = 12  # An outline with no more than these is left exact.


def outline(mask: np.ndarray) -> np.ndarray:
    """Returns one polygon along a mask's pixel edges.

    >>> outline(np.ones((2, 3), bool)).tolist()
    [[0, 0], [0, 2], [3, 2], [3, 0]]
    """
    rings = ((ring + 1) // 2 for ring in _doubled_contours(mask))
    return _polygon((r[np.any(r != np.roll(r, 1, axis=0), axis=1)] for r in rings), _TOLERANCE)


def inner_outline(mask: np.ndarray) -> np.ndarray:
    """Returns one polygon a quarter of a pixel within a mask's edges.

    It gives the mask whether a reader fills the pixels whose centres it holds, or all that it
    touches, as OpenCV does.

    >>> inner_outline(np.ones((2, 3), bool)).tolist()
    [[0.25, 0.25], [0.25, 1.75], [2.75, 1.75], [2.75, 0.25]]
    """
    return (_polygon(_doubled_contours(mask), 2 * _INNER_TOLERANCE) + 0.5) / 2


def _doubled_contours(mask: np.ndarray) -> list[np.ndarray]:
    """Contours run through pixel centres. At twice the size, each is next to one corner."""
    doubled = mask.astype(np.uint8).repeat(2, 0).repeat(2, 1)
    contours, _ = cv2.findContours(doubled, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [contour[:, 0] for contour in contours]


def _polygon(contours: Iterable[np.ndarray], tolerance: float) -> np.ndarray:
    rings = sorted((_simplified(ring, tolerance) for ring in contours), key=len)[::-1]
    polygon, done = rings[0], 1
    while done < len(rings):  # In batches that double, so that thousands of specks are quick.
        polygon, done = _joined(polygon, rings[done : 2 * done]), 2 * done
    return polygon


def _simplified(ring: np.ndarray, tolerance: float) -> np.ndarray:
    simpler = cv2.approxPolyDP(ring, tolerance, closed=True)[:, 0]
    return simpler if len(ring) > _FEW_CORNERS and len(simpler) > 3 else ring


def _joined(polygon: np.ndarray, rings: list[np.ndarray]) -> np.ndarray:
    """Returns a polygon with a detour round each ring, from the corner that is nearest to it."""
    tree, places, detours = scipy.spatial.KDTree(polygon), [], []
    for ring in rings:
        distances, nearest = tree.query(ring)
        there = distances.argmin()
        detours += [ring[there:], ring[: there + 1], polygon[[nearest[there]]]]
        places += [nearest[there] + 1] * (len(ring) + 2)
    return np.insert(polygon, places, np.concatenate(detours), axis=0)
