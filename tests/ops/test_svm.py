import hypothesis
import numpy as np
from hypothesis import strategies as st
from scipy import optimize

from jaxvos.ops.svm import fit_svm


def problem(seed):
    rng = np.random.default_rng(seed)
    features = rng.normal(size=(60, 8))
    return features, features @ rng.normal(size=8) + rng.normal(size=60) > 0.5, rng


def solve_dual(features, positive, cost):
    """The dual of the squared hinge loss is a non-negative least-squares problem."""
    rows = np.where(positive, 1, -1)[:, None] * np.c_[features, np.ones(len(features))]
    ridge = np.sqrt(2 * cost)
    target = np.r_[np.zeros(rows.shape[1]), ridge]
    return optimize.nnls(np.r_[rows.T, np.diag(1 / ridge)], target)[0] @ rows


@hypothesis.given(st.integers(0, 10**6), st.sampled_from([0.01, 1.0, 30.0]))
def test_matches_the_dual_solution_and_ignores_padding(seed, scale):
    features, positive, rng = problem(seed)
    cost, valid = scale * rng.uniform(0.5, 2, 60), rng.random(60) < 0.8
    padded = np.where(valid[:, None], features, np.nan)
    svm = fit_svm(padded, positive, cost=cost, valid=valid, tolerance=1e-6, max_steps=200)
    expected = solve_dual(features[valid], positive[valid], cost[valid])
    assert svm.converged
    np.testing.assert_allclose(np.r_[svm.weights, svm.bias], expected, atol=5e-3)
    np.testing.assert_allclose(
        svm.score(features), features @ expected[:-1] + expected[-1], atol=2e-2
    )


def test_one_class_or_none():
    features, positive, _ = problem(0)
    assert (fit_svm(features, np.ones(60, bool)).score(features) > 0).all()
    svm = fit_svm(features, positive, valid=np.zeros(60, bool))
    assert svm.converged
    assert not svm.score(features).any()


def test_reports_an_unfinished_fit():
    assert not fit_svm(*problem(0)[:2], max_steps=1).converged
