import numpy as np
import pytest

from jaxvos.io import ArrayVideo
from jaxvos.recipes.wang2017 import Wang2017, selection
from jaxvos.recipes.wang2017.recipe import Candidates
from jaxvos.recipes.wang2017.regions import Region
from jaxvos.recipes.wang2017.selection import choose, describe, sample
from jaxvos.runner.frames import Frames

WEIGHTS = {
    "selection.opening_cost": 2.0,
    "selection.confidence_weight": 3.0,
    "selection.likeness": 2.0,
}


@pytest.mark.parametrize("seed", range(4))
def test_the_choice_is_greedy_on_equation_5(settings, seed):
    rng = np.random.default_rng(seed)
    features, confidence = rng.random((12, 3)) ** 3, rng.random(12)

    def objective(chosen):
        served = (features @ features[chosen].T).max(1, initial=0).sum()
        return served - 2.0 * len(chosen) + 3.0 * confidence[chosen].sum()

    expected = {}
    while rest := [i for i in range(12) if i not in expected]:
        gain, best = max((objective([*expected, i]) - objective([*expected]), i) for i in rest)
        if gain < 0:
            break
        expected[best] = gain
    assert 0 < len(expected) < 12
    expected |= {i: objective([*expected, i]) - objective([*expected]) for i in rest}
    gains = choose(features, confidence, settings(WEIGHTS).selection)
    assert dict(enumerate(gains)) == pytest.approx(expected, abs=1e-4)


def test_a_lone_track_is_chosen(settings):
    assert choose(np.array([[0.5, 0, 0]]), np.ones(1), settings().selection) == [0.25 - 7 + 10]


def test_a_weak_track_stays_only_if_it_is_like_a_chosen_one(settings):
    features = np.array([[0.9, 0, 0], [0.4, 0.3, 0], [0.3, 0, 0.6]])
    gains = choose(features, np.array([1.0, 0.1, 0.1]), settings().selection)
    assert gains == pytest.approx([1.44 - 7 + 10, 0, 0.45 - 0.27 - 7 + 1])


def test_the_collection_supports_a_weak_track_of_the_same_tag_only(settings):
    common, rare = np.eye(3)[:2]
    first = {(1,): [(rare, 1.0), (common, 0.2)]}
    others = [{(1,): [(common, 0.1)]}, {(2,): [(common, 0.15)]}]

    def chosen(summaries, scope, keep_all=False):
        recipe = Wang2017(settings(WEIGHTS | {"selection.scope": scope}))
        found = [
            {
                tag: Candidates("camel", 1.0, [(0, 1)] * len(nodes), *zip(*nodes, strict=True))
                for tag, nodes in s.items()
            }
            for s in summaries
        ]
        return [choice.plan for choice in recipe.select(found, [[]] * len(found), keep_all)]

    assert chosen([first, others[0]], "video") == [{(1,): [0]}, {}]
    assert chosen([others[0], first], "collection") == [{}, {(1,): [0, 1]}]
    assert chosen([first, others[1]], "collection") == [{(1,): [0]}, {}]
    assert chosen([first], "video", keep_all=True) == [{(1,): [0, 1]}]


def test_a_tracks_feature_is_the_mean_of_unit_features(scene, settings, monkeypatch):
    def classify(crops, config):
        blue = np.array([crop[..., 2].mean() > crop[..., 0].mean() for crop in crops])
        return None, np.where(blue[:, None], [0, 7], [3, 0])

    monkeypatch.setattr(selection, "classify", classify)
    frames, labels = scene
    mixed = [Region.of(0, labels[0] == 1, 0.1), Region.of(5, labels[5] == 2, 0.3)]
    blue = [Region.of(t, labels[t] == 2, 0.4) for t in range(10)]
    samples = [sample(track, 3) for track in (mixed, blue)]
    assert [[region.frame for region in each] for each in samples] == [[0, 5], [1, 5, 8]]
    features = describe(Frames(ArrayVideo(frames, "scene")), samples, settings())
    np.testing.assert_allclose(features, [[0.5, 0.5], [0, 1]])
