"""Superpixels and their links, against loops over pixels."""

import collections

import numpy as np
import pytest
import skimage
from numpy.testing import assert_allclose

from jaxvos.vision.superpixels import adjacent_pairs, flow_links, region_means, superpixels


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (3, 2), (29, 31), (90, 160)])
@pytest.mark.parametrize("count", [1, 7, 100])
@pytest.mark.parametrize("levels", [1, 256])
def test_ids_are_connected_regions_below_the_count(shape, count, levels):
    image = np.random.default_rng(0).integers(0, levels, (*shape, 3), np.uint8)
    regions = superpixels(image, count)
    assert regions.shape == shape
    assert 0 <= regions.min() <= regions.max() < count
    assert skimage.measure.label(regions + 1, connectivity=1).max() == len(np.unique(regions))


def test_superpixels_follow_an_edge_and_use_most_ids():
    y, x = np.mgrid[:120, :160]
    disc = np.hypot(x - 77, y - 55) < 33
    regions = superpixels(np.uint8(np.where(disc[..., None], [200, 40, 40], [30, 120, 60])), 200)
    assert regions.max() > 150
    assert ((region_means(regions, disc, 200) > 0.5)[regions] != disc).mean() < 0.005


def test_means_match_masked_means():
    rng = np.random.default_rng(0)
    regions, values = rng.integers(0, 5, (9, 7)), rng.random((9, 7, 3))
    expected = [values[regions == i].mean(0) for i in range(5)] + [np.zeros(3)]
    assert_allclose(region_means(regions, values, 6), expected, 1e-6)


def test_adjacent_pairs_match_a_loop():
    regions = np.random.default_rng(0).integers(0, 20, (6, 7))
    expected = {
        tuple(sorted((regions[y, x], regions[v, u])))
        for y, x in np.ndindex(6, 7)
        for v, u in ((y + 1, x), (y, x + 1))
        if v < 6 and u < 7 and regions[y, x] != regions[v, u]
    }
    assert list(zip(*adjacent_pairs(regions), strict=True)) == sorted(expected)
    assert adjacent_pairs(0 * regions).shape == (2, 0)


def test_flow_links_match_a_loop():
    rng = np.random.default_rng(0)
    (regions, following), flow = rng.integers(0, 6, (2, 8, 9)), rng.normal(0, 3, (8, 9, 2))
    flow[0, 0] = np.nan
    expected = collections.Counter()
    for y, x in np.ndindex(8, 9):
        u, v = np.rint(flow[y, x] + (x, y))
        if 0 <= u < 9 and 0 <= v < 8:
            source = regions[y, x]
            expected[source, following[int(v), int(u)]] += 1 / (regions == source).sum()
    pairs, shares = flow_links(regions, following, flow)
    assert dict(zip(map(tuple, pairs.T), shares, strict=True)) == pytest.approx(expected)
    assert flow_links(regions, following, flow + 99)[0].shape == (2, 0)
