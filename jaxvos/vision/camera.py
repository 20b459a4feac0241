"""Tells an object's own motion from the camera's."""

import cv2
import numpy as np

from jaxvos.vision.flow import box_points, pixel_grid, sample

_SPACING = 6  # Pixels between the flow vectors that the camera is fitted to.
_FLOW_NOISE = 0.5  # Pixels.
_UNISON = 0.8  # The least length of a region's mean step, over the mean length of its steps.


def residual_flow(flow: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Returns the flow that a homography, fitted away from `boxes`, leaves unexplained."""
    grid = pixel_grid(*flow.shape[:2])
    points, steps = (a[2::_SPACING, 2::_SPACING].reshape(-1, 2) for a in (grid, flow))
    inside = _within(points, boxes)
    if inside.mean() < 0.85:  # Otherwise too little of the scene is left to fit to.
        points, steps = points[~inside], steps[~inside]
    tolerance = 0.3 + 0.05 * float(np.median(np.linalg.norm(steps, axis=-1)))
    homography, _ = cv2.findHomography(points, points + steps, cv2.RANSAC, tolerance, maxIters=200)
    if homography is None:
        return flow - np.median(steps, axis=0)
    return grid + flow - cv2.perspectiveTransform(grid, homography)


def own_motion(residual: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Returns how many pixels the content of each box moves against the scene around it.

    Parallax leaves a residual on still things too, but there the surroundings share it. So the
    motion is the smaller of the residual and its difference from that of a ring round the box.
    """
    inside = sample(residual, box_points(boxes, 7, 0.7))
    border = np.ones((7, 7), bool)
    border[1:-1, 1:-1] = False
    ring = box_points(boxes, 7, 1.4)[:, border.ravel()]
    # A rider's surroundings are not his horse.
    scene = np.ma.array(sample(residual, ring), mask=np.stack([_within(ring, boxes)] * 2, -1))
    against_ring = inside - np.ma.median(scene, axis=1, keepdims=True).filled(0)
    speeds = np.linalg.norm([inside, against_ring], axis=-1).min(0)
    return np.quantile(speeds, 0.7, axis=1)


def moving_regions(residual: np.ndarray, *, least_step: float, least_area: float) -> np.ndarray:
    """Returns the (n, 4) boxes of the regions that move as one against the scene.

    Water, leaves and changing digits move every way at once, and so are left out.

    Args:
        residual: From `residual_flow`.
        least_step: In pixels.
        least_area: As a share of the frame.
    """
    steps = np.linalg.norm(residual, axis=-1)
    moving = steps > max(least_step, _FLOW_NOISE, 4 * float(np.median(steps)))
    solid = cv2.morphologyEx(moving.view(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5), np.uint8))
    count, labels, stats, _ = cv2.connectedComponentsWithStats(solid)
    across, down, total = (
        np.bincount(labels.ravel(), x.ravel(), count) for x in (*residual.transpose(2, 0, 1), steps)
    )
    kept = (stats[:, 4] >= least_area * steps.size) & (np.hypot(across, down) > _UNISON * total)
    corners, sizes = np.split(stats[1:][kept[1:], :4], 2, axis=1)
    return np.hstack([corners, corners + sizes])


def _within(points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    points = points[..., None, :]
    return np.asarray(((points >= boxes[:, :2]) & (points <= boxes[:, 2:])).all(-1).any(-1))
