"""The colour histograms of parts of a frame."""

import jax
import numpy as np

from jaxvos import ops
from jaxvos.vision import windows

_STRIPES, _STRIPE_BINS = 4, 6

_histograms = jax.jit(ops.colour_histograms, static_argnames=("count", "bins"))


def colour_histogram(
    image: np.ndarray, window: np.ndarray, mask: np.ndarray, *, bins: int
) -> np.ndarray:
    """Returns the `ops.colour_histograms` of a square boolean mask on a window's canvas."""
    canvas = windows.crop(image, window, len(mask))
    return np.asarray(_histograms(canvas, np.where(mask, 0, -1), count=1, bins=bins))[0]


def striped_colours(image: np.ndarray, window: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Like `colour_histogram`, for bands from top to bottom, as one vector of length 1 or 0.

    Bands tell a red coat over blue trousers from a blue coat over red ones. The product of two
    vectors is the mean of their bands' Bhattacharyya coefficients.
    """
    canvas, rows = windows.crop(image, window, len(mask)), np.arange(len(mask))[:, None]
    bands = np.where(mask, rows * _STRIPES // len(mask), -1)
    roots = np.sqrt(np.ravel(_histograms(canvas, bands, count=_STRIPES, bins=_STRIPE_BINS)))
    return roots / max(np.linalg.norm(roots), 1)
