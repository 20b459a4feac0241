import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

from jaxvos.vision.greedy import maximise


@given(st.integers(0, 9999), st.sampled_from([1, 40, 300]))
def test_the_picks_and_gains_are_those_of_plain_greedy(seed, count):
    rng = np.random.default_rng(seed)
    cover = rng.random((count, 200)) * (rng.random((count, 200)) < 0.02)
    unary, served, order = -0.3 * rng.random(count), np.zeros(200), {}
    while True:
        gains = np.maximum(cover - served, 0).sum(1) + unary
        gains[list(order)] = -np.inf
        if gains.max() < 0:
            break
        order[gains.argmax()], served = gains.max(), np.maximum(served, cover[gains.argmax()])
    gains[list(order)] = list(order.values())
    picks = maximise(scipy.sparse.csr_array(cover), unary)
    assert picks.order == list(order)
    np.testing.assert_allclose(picks.gains, gains, atol=1e-5)


@pytest.mark.parametrize(("cost", "picked"), [(0.05, 200), (0.1, 200), (0.1 + 1e-7, 0)])
def test_many_equal_gains_near_zero_come_to_an_end(cost, picked):
    cover = scipy.sparse.eye_array(200, format="csr") * 0.1
    assert len(maximise(cover, np.full(200, -cost)).order) == picked
