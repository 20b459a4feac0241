"""The colour histogram of a part of a frame."""

import functools

import jax
import numpy as np

from jaxvos import ops
from jaxvos.vision import windows

_histograms = jax.jit(functools.partial(ops.colour_histograms, count=1), static_argnames="bins")


def colour_histogram(
    image: np.ndarray, window: np.ndarray, mask: np.ndarray, *, bins: int
) -> np.ndarray:
    """Returns the `ops.colour_histograms` of a square boolean mask on a window's canvas."""
    canvas = windows.crop(image, window, len(mask))
    return np.asarray(_histograms(canvas, np.where(mask, 0, -1), bins=bins))[0]
