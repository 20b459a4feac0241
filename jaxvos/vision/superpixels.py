"""Superpixels, by SLIC (Achanta et al., PAMI 2012), and which of them touch in space and time.

`regions` is a (height, width) map of ids. Each id is one connected superpixel.
"""

import cv2
import numpy as np
from skimage.segmentation import slic

from jaxvos.vision.flow import pixel_grid


def superpixels(
    image: np.ndarray, count: int = 1000, *, compactness: float = 0.1, iterations: int = 4
) -> np.ndarray:
    """Cuts an RGB image into nearly `count` superpixels, and never more.

    Args:
        image: Of uint8.
        count: A bound on the ids, so that arrays over superpixels have a static size.
        compactness: The colour difference, as a share of the image's range in Lab, that counts as
            much as one superpixel's width.
        iterations: Of k-means.
    """
    # OpenCV's conversion is much faster than scikit-image's.
    lab = cv2.cvtColor(image, cv2.COLOR_RGB2Lab).astype(np.float32)
    seeds = count
    while seeds > 1:
        regions = slic(lab, seeds, compactness, iterations, convert2lab=False, start_label=0)
        if regions.max() < count:
            return regions.astype(np.int32)
        seeds = seeds * 7 // 8  # SLIC rounds its grid's step, and splits what is not connected.
    return np.zeros(image.shape[:2], np.int32)


def region_areas(regions: np.ndarray, count: int) -> np.ndarray:
    """Returns the number of pixels of each id below `count`."""
    return np.bincount(regions.ravel(), minlength=count)


def region_means(regions: np.ndarray, values: np.ndarray, count: int) -> np.ndarray:
    """Averages (height, width, ...) values into (count, ...) float32, with 0 for an unused id."""
    ids = regions.ravel().astype(np.intp)
    sums = [np.bincount(ids, channel, count) for channel in values.reshape(len(ids), -1).T]
    means = np.stack(sums, -1) / np.maximum(region_areas(ids, count), 1)[:, None]
    return means.reshape(count, *values.shape[2:]).astype(np.float32)


def adjacent_pairs(regions: np.ndarray) -> np.ndarray:
    """Returns the (2, pairs) superpixels that share a border, each pair once, lower id first."""
    first = np.concatenate([regions[:, :-1], regions[:-1]], None)
    second = np.concatenate([regions[:, 1:], regions[1:]], None)
    border = np.flatnonzero(first != second)
    first, second = first[border], second[border]
    return _count_pairs(np.minimum(first, second), np.maximum(first, second))[0]


def flow_links(
    regions: np.ndarray, following: np.ndarray, flow: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Finds where the flow takes each superpixel's pixels.

    Args:
        regions: Of the frame on whose grid the flow lies.
        following: Of the frame that it points to.
        flow: Between them.

    Returns:
        The (2, links) ids in the two frames, and the share of the first's pixels that take each
        link. Pixels that leave the frame take none.
    """
    points = (pixel_grid(*regions.shape) + flow).astype(np.float32, copy=False)
    ids = (following + 1).astype(np.float32)  # Outside the frame it is 0.
    targets = cv2.remap(ids, points, None, cv2.INTER_NEAREST)
    pairs, pixels = _count_pairs(regions.ravel(), targets.astype(np.int32).ravel())
    pairs, pixels = pairs[:, pairs[1] > 0] - np.array([[0], [1]], np.int32), pixels[pairs[1] > 0]
    return pairs, (pixels / region_areas(regions, 0)[pairs[0]]).astype(np.float32)


def _count_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Returns the distinct pairs in order, and how often each occurs."""
    base = int(second.max(initial=0)) + 1
    keys, counts = np.unique(first.astype(np.int64) * base + second, return_counts=True)
    return np.stack(np.divmod(keys, base)).astype(np.int32), counts
