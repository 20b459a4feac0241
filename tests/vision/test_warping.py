import numpy as np
from numpy.testing import assert_allclose

from jaxvos.vision.warping import Source, chain, interpolate


def uniform(dx):
    return np.full((12, 16, 2), [dx, 0], np.float32)


def test_sources_weigh_by_their_nearness_and_their_error():
    grey, masks = np.full((12, 16), 100, np.uint8), np.random.default_rng(0).random((2, 3, 12, 16))
    sources = [
        Source(grey, masks[0], uniform(2), 1.0),
        Source(grey + 6, masks[1], uniform(-1), 3.0),
    ]
    weights = 1 / 3**2, 3 / (3 + 6) ** 2
    expected = np.average([masks[0, ..., 3:], masks[1, ..., :-3]], 0, weights)
    assert_allclose(interpolate(grey, sources, 3.0, 5)[..., 1:-2], expected, atol=1e-6)


def test_the_second_flow_is_read_where_the_first_leads():
    x = np.arange(16, dtype=np.float32)
    chained = chain(uniform(2), uniform(0.5) * x[:, None])
    assert_allclose(chained[5, :14], np.stack([2 + (x + 2) / 2, 0 * x], 1)[:14])
