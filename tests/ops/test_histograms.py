import functools

import jax
import numpy as np
import pytest

from jaxvos.ops.histograms import colour_histograms


@pytest.mark.parametrize("bins", [1, 4, 10])
def test_matches_numpy_under_jit_and_vmap(bins):
    rng = np.random.default_rng(bins)
    images = rng.integers(0, 256, (2, 20, 30, 3), np.uint8)
    regions = rng.choice([-1, 0, 1, 3, 4], (2, 20, 30))
    kernel = functools.partial(colour_histograms, count=4, bins=bins)
    results = jax.jit(jax.vmap(kernel))(images, regions)
    for image, labels, result in zip(images, regions, results, strict=True):
        for region in range(4):
            counts, _ = np.histogramdd(image[labels == region], bins, [(0, 256)] * 3)
            expected = counts.ravel() / max(counts.sum(), 1)
            np.testing.assert_allclose(result[region], expected, atol=1e-6)


def test_refuses_a_grey_image():
    with pytest.raises(ValueError, match="image must have shape"):
        colour_histograms(np.zeros((4, 4)), np.zeros((4, 4), int), count=1)
