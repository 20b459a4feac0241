import json

import numpy as np
import scipy.optimize

from tests.recipes.default.tracklets import tracklet
from tools import experiments
from tools.fit_prominence import regression
from tools.fit_prominence.__main__ import write
from tools.fit_prominence.examples import Example

PLAN = experiments.load("prominence")


def test_the_fit_is_scipys_and_a_fold_knows_nothing_of_its_own_clip():
    random = np.random.default_rng(0)
    values = random.normal(size=(200, 3))
    values = np.column_stack([np.ones(200), (values - values.mean(0)) / values.std(0)])
    labels = random.logistic(size=200) < values @ (-0.5, 2, 1, -1)
    clips = np.arange(200) // 100
    fitted = np.array([clips != 0, clips != 1, clips >= 0])
    table = regression.Table([*"abcd"], values, labels * 1.0, np.ones(200), clips, fitted)
    folds, _ = regression.fit(table, np.ones(4, bool), PLAN)

    for fold, rows in zip(folds, fitted, strict=True):

        def loss(x, rows=rows):
            odds = values[rows] @ x
            return np.sum(np.logaddexp(0, odds) - labels[rows] * odds) + PLAN.decay * x[1:] @ x[1:]

        best = scipy.optimize.minimize(loss, np.zeros(4), bounds=[(None, None)] + [(0, None)] * 3)
        np.testing.assert_allclose(fold, best.x, atol=0.02)


def example(name, *sources):
    walker = tracklet((0.3, 0.3, 0.6, 0.9), "person")
    onlooker = tracklet((0.8, 0.1, 0.9, 0.3), "person", speed=0)
    return Example(name, frozenset({name, *sources}), [walker, onlooker], np.array([1.0, 0.0]))


def test_a_scene_is_left_out_with_the_clips_that_it_is_made_from(tmp_path):
    found = [example("a"), example("b"), example("composed", "a")]
    table = regression.tabulate(found)
    assert [set(table.clips[rows].tolist()) for rows in table.fitted] == [
        {1},
        {0, 2},
        {0, 1},
        {0, 1, 2},
    ]
    write(found, tmp_path / "model.json", tmp_path / "left_out.json")
    assert json.loads((tmp_path / "model.json").read_text())["moving"] > 0
    assert [*json.loads((tmp_path / "left_out.json").read_text())] == ["a", "b", "composed"]
