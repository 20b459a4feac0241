"""Pads arrays to a few sizes, so that a new video does not recompile a kernel."""

import numpy as np


def bucket(size: int, smallest: int) -> int:
    """The first of `smallest`, twice that, four times that and so on that holds `size`."""
    return smallest << (max(size - 1, 0) // smallest).bit_length()


def pad(array: np.ndarray, *sizes: int) -> np.ndarray:
    """Appends zeros until the leading axes have the given sizes."""
    padded = np.zeros(sizes + array.shape[len(sizes) :], array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded
