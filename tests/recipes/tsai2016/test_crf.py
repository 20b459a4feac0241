import cv2
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict
from scipy import ndimage
from scipy.special import expit

from jaxvos.configs.tsai2016 import get_config
from jaxvos.ops.svm import LinearSvm
from jaxvos.recipes.tsai2016 import crf
from jaxvos.recipes.tsai2016.appearance import Appearance, superpixel_means


def test_unary_costs_match_the_equations_written_out():
    rng, config = np.random.default_rng(0), FrozenConfigDict(get_config().crf)
    image, before = rng.integers(0, 256, (2, 24, 24, 3), np.uint8)
    regions, histograms = rng.integers(0, 9, (24, 24)), rng.normal(size=(9, 5))
    layers = [rng.normal(size=(24, 24, 2)), rng.normal(size=(12, 12, 3))]
    svms = [LinearSvm(rng.normal(size=5) / 3, 0.1, True) for _ in range(2)]
    mask = np.hypot(*np.mgrid[-12:12, -10:14]) < 5
    past = crf.Previous(before, np.roll(mask, 2, 1), np.full((24, 24, 2), (1.0, 0.0)))
    view = Appearance(image, regions, histograms, None, layers)
    background, foreground = crf.energy(view, mask, *svms, past, config).unary

    colour = expit(3 * (histograms @ svms[0].weights + 0.1))[regions]
    fine, coarse = (layer / np.linalg.norm(layer, axis=-1, keepdims=True) for layer in layers)
    features = np.dstack([fine, cv2.resize(coarse, (24, 24))])
    cnn = expit(8 * (features @ svms[1].weights + 0.1))
    warped = np.roll(mask, 1, 1)
    distance = ndimage.distance_transform_edt(~mask)
    thrice = np.sort(distance, None)[3 * mask.sum() - 1]
    depth = ndimage.distance_transform_edt(warped) - ndimage.distance_transform_edt(~warped)
    place = np.clip(expit((depth - np.sign(depth) / 2) / 2), 0.01, 0.99)
    squares = np.square(image[:, :-1] - before[:, 1:].astype(float)).sum(-1)
    link = np.pad(np.exp(-squares / squares.mean() / 2), ((0, 0), (0, 1)))
    region = (distance <= thrice) & (1 - distance / thrice + colour >= 2 * config.region_support)

    inside = -np.log(colour * cnn) - 0.5 * np.log(place) + link * ~warped
    outside = -np.log((1 - colour) * (1 - cnn)) - 0.5 * np.log(1 - place) + link * warped
    assert mask.sum() < region.sum() < 3 * mask.sum()
    np.testing.assert_allclose(foreground, np.where(region, inside, np.inf), rtol=1e-4)
    np.testing.assert_allclose(background, outside, rtol=1e-4)


def test_coarse_features_are_averaged_over_each_superpixels_pixels():
    rng = np.random.default_rng(0)
    regions, values = rng.integers(0, 5, (8, 8)), rng.normal(size=(2, 2, 3))
    fine = values.repeat(4, 0).repeat(4, 1)
    expected = [fine[regions == i].mean(0) for i in range(5)] + [np.zeros(3)]
    found = jax.jit(superpixel_means, static_argnums=2)(jnp.asarray(values), regions, 6)
    np.testing.assert_allclose(found, expected, atol=1e-5)
