import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from jaxvos.recipes.default.changes import _median, changed_regions
from tests.recipes.default.blobs import GROUND


def noisy(frames):
    noise = np.random.default_rng(0).normal(0, 2, (frames, *GROUND.shape[:2]))
    return (GROUND[..., 0] + noise).astype(np.uint8)


@given(st.sampled_from([1, 3, 5]).flatmap(lambda n: arrays(np.uint8, (n, 3, 4))))
def test_the_median_is_numpys(images):
    np.testing.assert_array_equal(_median(images), np.median(images, 0))


def test_a_speck_has_its_box_on_every_frame():
    images = noisy(8)
    for t, image in enumerate(images):
        image[50:56, 20 * t + 5 : 20 * t + 11] = 255
    boxes = [found.tolist() for found in changed_regions(images)]
    assert boxes == [[[20 * t + 5, 50, 20 * t + 11, 56]] for t in range(8)]


def test_noise_and_exposure_are_no_change():
    images = noisy(8)
    images[3] = images[3] * 1.5
    assert [len(found) for found in changed_regions(images)] == [0] * 8
