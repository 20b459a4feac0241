import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from jaxvos import ops
from jaxvos.ops import Stop

seeds = st.integers(0, 9999)


def objective(affinity, members, coverage="max", weights=1, modular=None):
    rows = affinity[list(members)]
    served = rows.max(0, initial=0) if coverage == "max" else rows.sum(0)
    return (weights * served).sum() + (0 if modular is None else modular[list(members)].sum())


def naive_greedy(value, candidates, budget, ratio):
    order, gains, left = [], [], list(candidates)
    while left:
        if len(order) == budget:
            return order, gains, Stop.BUDGET
        options = [value([*order, i]) - value(order) for i in left]
        if max(options) < 0:
            return order, gains, Stop.NEGATIVE_GAIN
        if gains and max(options) < ratio * gains[-1]:
            return order, gains, Stop.GAIN_RATIO
        gains.append(max(options))
        order.append(left.pop(np.argmax(options)))
    return order, gains, Stop.NO_CANDIDATES


@pytest.mark.parametrize("coverage", ["max", "sum"])
@pytest.mark.parametrize(("n", "m", "budget"), [(5, 7, 8), (200, 40, 12)])
@given(seed=seeds, ratio=st.sampled_from([0.0, 0.25, 0.875]))
def test_matches_naive_greedy(coverage, n, m, budget, seed, ratio):
    # Small integers make the arithmetic exact and ties common.
    rng = np.random.default_rng(seed)
    affinity, weights = rng.integers(-2, 9, (n, m)), rng.integers(0, 3, m)
    cost, unary = rng.integers(0, 6, n) + rng.integers(0, 6), rng.integers(0, 6, n)
    candidates, clients = rng.random(n) < 0.8, rng.random(m) < 0.8

    def value(members):
        return objective(affinity, members, coverage, weights * clients, unary - cost)

    order, gains, stop = naive_greedy(value, np.flatnonzero(candidates), budget, ratio)
    terms = {
        "coverage": coverage,
        "client_weights": np.where(clients, weights, np.nan),
        "opening_cost": np.where(candidates, cost, np.nan),
        "unary": unary,
        "candidate_valid": candidates,
        "client_valid": clients,
    }
    padded = np.where(candidates[:, None] & clients, affinity, np.nan)
    result = ops.greedy_select(padded, budget=budget, gain_ratio=ratio, **terms)
    spare = budget - len(order)
    assert result.order.tolist() == order + [-1] * spare
    assert result.gains.tolist() == gains + [0] * spare
    assert (result.count, result.stop) == (len(order), stop)
    assert_array_equal(np.flatnonzero(result.selected), sorted(order))
    assert ops.selection_objective(padded, result.selected, **terms) == value(order)


@given(seed=seeds)
def test_is_within_the_bound_of_the_best_set(seed):
    affinity = np.random.default_rng(seed).random((9, 12)) ** 4
    best = max(objective(affinity, s) for s in itertools.combinations(range(9), 3))
    found = objective(affinity, ops.greedy_select(affinity, budget=3).order.tolist())
    assert (1 - 1 / np.e) * best <= found <= best


@pytest.mark.parametrize(
    ("affinity", "options", "order", "stop"),
    [
        (np.ones((150, 2)), {}, list(range(150)), Stop.NO_CANDIDATES),
        (np.ones((3, 3)), {"opening_cost": 0.5}, [0, -1, -1], Stop.NEGATIVE_GAIN),
        (np.ones((3, 3)), {"gain_ratio": 0.5}, [0, -1, -1], Stop.GAIN_RATIO),
        (np.ones((3, 3)), {"coverage": "sum", "gain_ratio": 1.0}, [0, 1, 2], Stop.NO_CANDIDATES),
        (np.zeros((3, 3)), {"budget": 2}, [0, 1], Stop.BUDGET),
        (np.zeros((3, 3)), {"opening_cost": 0.5}, [-1, -1, -1], Stop.NEGATIVE_GAIN),
        (np.ones((3, 3)), {"budget": 0}, [], Stop.BUDGET),
        (np.ones((3, 3)), {"candidate_valid": np.zeros(3, bool)}, [-1] * 3, Stop.NO_CANDIDATES),
        (np.ones((0, 3)), {"budget": 2}, [-1, -1], Stop.NO_CANDIDATES),
        (np.ones((0, 0)), {}, [], Stop.NO_CANDIDATES),
        (np.ones((2, 0)), {"unary": np.array([1, 2])}, [1, 0], Stop.NO_CANDIDATES),
        (np.array([[np.nan], [1]]), {}, [1, -1], Stop.NO_CANDIDATES),
    ],
)
def test_edge_cases(affinity, options, order, stop):
    result = ops.greedy_select(affinity, **options)
    assert result.order.tolist() == order
    assert result.stop == stop


def test_gradients_flow_through_the_objective_alone():
    def value(affinity):
        picks = ops.greedy_select(affinity, budget=2)
        return ops.selection_objective(affinity, picks.selected) + picks.gains.sum()

    affinity = np.array([[5.0, 1, 2], [1, 4, 1], [1, 1, 3]])
    assert_allclose(jax.grad(value)(affinity), [[1, 0, 1], [0, 1, 0], [0, 0, 0]])


@pytest.mark.parametrize("options", [{"budget": -1}, {"coverage": "mean"}, {"unary": np.ones(3)}])
def test_names_a_bad_option(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ops.greedy_select(np.ones((2, 3)), **options)


@pytest.mark.parametrize("coverage", ["max", "sum"])
def test_a_nan_feature_costs_only_its_own_tracklet(coverage):
    features = np.random.default_rng(0).random((6, 4), np.float32)
    features[2, 1] = np.nan
    affinity, others = features @ features.T, np.arange(6) != 2
    picks = ops.greedy_select(affinity, coverage=coverage)
    wanted = ops.greedy_select(
        affinity, coverage=coverage, candidate_valid=others, client_valid=others
    )
    assert picks.count == 5
    np.testing.assert_array_equal(picks.order, wanted.order)
    np.testing.assert_array_equal(picks.gains, wanted.gains)
