import functools
import itertools

import jax
import numpy as np
import pytest
from PIL import Image

from jaxvos.ops.cell_features import hog, opponent_colours, resample_box


def test_resamples_as_pillow_does():
    image = np.random.default_rng(0).random((30, 40), np.float32)
    boxes = np.array([[0, 0, 40, 30], [3.5, 2.25, 9, 27.5], [10, 11, 13.5, 14]])
    found = jax.jit(jax.vmap(functools.partial(resample_box, image, shape=(8, 10))))(boxes)
    pillow = functools.partial(Image.fromarray(image).resize, (10, 8), Image.Resampling.BILINEAR)
    np.testing.assert_allclose(found, [pillow(tuple(box)) for box in boxes], atol=1e-5)


def test_a_box_outside_the_frame_repeats_the_border():
    image = np.arange(12.0).reshape(3, 4)
    np.testing.assert_allclose(resample_box(image, np.array([50, -9, 52, -7]), shape=(2, 2)), 3)


def plain_hog(grey, cell):
    """Pixel by pixel, with angles."""
    padded, step = np.pad(grey, 1, "edge"), np.pi / 9
    votes = np.zeros((18, *grey.shape), np.float32)
    for y, x in np.ndindex(grey.shape):
        dx, dy = padded[y + 1, x + 2] - padded[y + 1, x], padded[y + 2, x + 1] - padded[y, x + 1]
        first, rest = divmod(np.arctan2(dy, dx), step)
        for k, share in (first, np.sin(step - rest)), (first + 1, np.sin(rest)):
            votes[int(k) % 18, y, x] = np.hypot(dx, dy) * share / np.sin(step)
    rows, columns = np.array(grey.shape) // cell
    cells = [Image.fromarray(v).resize((columns, rows), Image.Resampling.BILINEAR) for v in votes]
    bins = np.array(cells)
    bins = np.concatenate([bins, bins[:9] + bins[9:]])
    energy = np.pad((bins[18:] ** 2).sum(0), 1, "edge")
    result = np.zeros((31, rows, columns))
    for y, x in np.ndindex(rows, columns):
        for block, (i, j) in enumerate(itertools.product((y, y + 1), (x, x + 1))):
            clipped = np.minimum(bins[:, y, x] / np.sqrt(energy[i : i + 2, j : j + 2].sum()), 0.2)
            result[:27, y, x] += clipped / 2
            result[27 + block, y, x] = clipped[:18].sum() / np.sqrt(18)
    return result


def test_hog_equals_a_plain_one_and_ignores_contrast():
    grey = np.random.default_rng(0).random((12, 16))
    batch = np.stack([grey, 0.3 + grey / 2, 0 * grey])
    full, faint, blank = jax.jit(jax.vmap(functools.partial(hog, cell=4)))(batch)
    np.testing.assert_allclose(full, plain_hog(grey, 4), atol=1e-4)
    np.testing.assert_allclose(faint, full, atol=1e-4)
    np.testing.assert_array_equal(blank, 0)


def test_greys_have_no_colour():
    greys = np.repeat(np.array([[[0], [51], [255]]], np.uint8), 3, axis=2)
    expected = [[[0, 0.2, 1]], [[0, 0, 0]], [[0, 0, 0]]]
    np.testing.assert_allclose(jax.jit(opponent_colours)(greys), expected, atol=1e-6)
    with pytest.raises(ValueError, match="rgb must have shape"):
        opponent_colours(greys[..., 0])
