"""Dense optical flow, by Dense Inverse Search (Kroeger et al., ECCV 2016)."""

import functools
from collections.abc import Callable

import cv2
import numpy as np

Flow = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Two uint8 grey images (H, W) to each first pixel's step (dx, dy), as float32 (H, W, 2)."""


def grey(image: np.ndarray) -> np.ndarray:
    """Returns an RGB image's luma."""
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def dense_flow(
    source: np.ndarray,
    target: np.ndarray,
    *,
    level: int = 1,
    stride: int = 4,
    iterations: int = 12,
    refinements: int = 0,
) -> np.ndarray:
    """Returns, for each pixel of one grey image, the step to its match in another.

    Args:
        source: The image on whose grid the flow lies.
        target: Of the same size.
        level: The finest level of the pyramid that is searched; each level halves the size.
        stride: Pixels between the 8×8 patches that are matched.
        iterations: Steps of gradient descent for each patch, at most.
        refinements: Rounds of variational refinement on each level.
    """
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(level)
    search.setPatchStride(stride)
    search.setGradientDescentIterations(iterations)
    search.setVariationalRefinementIterations(refinements)
    return search.calc(source, target, None)  # type: ignore[call-overload]


@functools.lru_cache(maxsize=16)
def pixel_grid(height: int, width: int) -> np.ndarray:
    """Returns each pixel's (x, y), as a shared, read-only (height, width, 2) float32 array."""
    grid = np.stack(np.meshgrid(np.arange(width), np.arange(height)), -1).astype(np.float32)
    grid.flags.writeable = False
    return grid


def sample(image: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Reads an image between its pixels, at (rows, columns, 2) points given as (x, y)."""
    points = points.astype(np.float32, copy=False)
    return cv2.remap(image, points, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def warp(image: np.ndarray, flow: np.ndarray) -> np.ndarray:
    """Returns a uint8 image read at each pixel plus its flow, for the host to compare."""
    return sample(image, pixel_grid(*flow.shape[:2]) + flow)


def box_points(boxes: np.ndarray, steps: int, extent: float) -> np.ndarray:
    """Returns a square lattice over the middle `extent` of each box: (boxes, steps², 2)."""
    lattice = (pixel_grid(steps, steps).reshape(-1, 2) / (steps - 1) - 0.5) * extent + 0.5
    return boxes[:, None, :2] + lattice * (boxes[:, None, 2:] - boxes[:, None, :2]) - 0.5
