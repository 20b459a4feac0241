"""The published config, against examples worked out from the paper's text."""

from types import SimpleNamespace

import numpy as np
import pytest
from ml_collections import FrozenConfigDict
from numpy.testing import assert_allclose
from scipy.special import logit

from jaxvos.ops.svm import LinearSvm
from jaxvos.recipes.tsai2016 import Tsai2016, crf, tracklets
from jaxvos.recipes.tsai2016.appearance import Appearance
from jaxvos.recipes.tsai2016.coselection import co_select
from jaxvos.recipes.tsai2016.segments import Segment, VideoSegments
from jaxvos.recipes.tsai2016.starts import colour_clusters, largest_clusters
from jaxvos.recipes.tsai2016.tracking import Observation
from jaxvos.vision.masks import SoftMask
from tools import experiments


def published(**overrides):
    return FrozenConfigDict(experiments.load("tsai2016_published", overrides))


def patch(x0, x1, value=1.0):
    return SoftMask.of_coverage(np.full((8, 8), value), np.array([x0, 0, x1, 10]))


def tracklet(feature, terms, name="dog", object_id=0):
    return tracklets.Tracklet(name, object_id, np.float32(feature), *terms, 100, (0, 1), 0.0)


def test_the_constants_and_stopping_rules_are_the_papers():
    config = published()
    paper = {
        "segments.stride": 1,
        "starts.kept": 0.8,
        "starts.gap": 20,
        "crf.solver": "min_cut",
        "crf.colour": 1,
        "crf.cnn": 1,
        "crf.location": 0.5,
        "crf.spatial": 3.5,
        "crf.temporal": 1,
        "select.opening_cost": 3,
        "select.objectness": 1,
        "select.motion": 1,
        "select.shape": 1,
        "select.unary": 20,
        "select.budget": 10,
        "select.gain_ratio": 0.8,
        "select.threshold": 0.85,
    }
    assert {name: config[name] for name in paper} == paper
    assert config.segments.speck == config.track.meet == config.select.confident == 0
    assert (config.starts.regroup, config.track.cut_match) == (False, -1)
    assert min(config.track.reach, config.starts.at_once) > 10**6
    assert config.track.agreement > 1
    assert config.starts.refine_all


def test_the_largest_four_of_five_clusters_stay():
    colours = np.eye(5, dtype=np.float32)[[0, 0, 0, 0, 0, 0, 1, 2, 3, 4]]
    segments = [Segment(frame, patch(0, 10), colour) for frame, colour in enumerate(colours)]
    clusters = colour_clusters(segments, published().starts.bandwidth)
    assert list(map(len, largest_clusters(clusters, published().starts))) == [6, 1, 1, 1]


def test_equations_1_and_2():
    """One row of 8 pixels, of which 3 and 4 were the object. Nothing has moved."""
    config, mask = published().crf, np.isin(np.arange(8), [3, 4])[None]
    image = np.uint8([[[red, 0, 0] for red in (0, 0, 10, 10, 10, 20, 0, 0)]])
    # Pixels 2 to 5 are the object with a probability of 0.8 by colour, and 0.6 by CNN features.
    regions, signs = np.array([[0, 0, 1, 1, 1, 1, 0, 0]]), np.array([[-1.0], [1.0]])
    canvas = Appearance(image, regions, signs, signs, [signs[regions]])
    colour = LinearSvm(logit([0.8]) / config.colour_slope, 0.0, True)
    cnn = LinearSvm(logit([0.6]) / config.cnn_slope, 0.0, True)
    previous = crf.Previous(image, mask, np.zeros((1, 8, 2)))
    unary, edges, _ = crf.energy(canvas, mask, colour, cnn, previous, config)

    # Those four are Rt. Each is half a pixel from the outline, so by location their probabilities
    # are sigmoid(∓0.25): 0.438, 0.562, 0.562 and 0.438.
    # A cost is αcol·Φa + αcnn·Φa + β·Φl + γt·W.
    rim, middle = 0.223 + 0.511 + 0.5 * 0.826 + 1, 0.223 + 0.511 + 0.5 * 0.576 + 0
    assert_allclose(unary[1, 0], [np.inf] * 2 + [rim, middle, middle, rim] + [np.inf] * 2, 1e-3)
    rim, middle = 1.609 + 0.916 + 0.5 * 0.576 + 0, 1.609 + 0.916 + 0.5 * 0.826 + 1
    assert_allclose(unary[0, 0, 2:6], [rim, middle, middle, rim], 1e-3)
    # The 7 edges have ⟨d²⟩ = 600 / 7, so d² = 100 gives V = exp(−7 / 12). Three lie within Rt.
    assert_allclose(edges.right[0], [0, 0, 3.5, 3.5, 3.5 * 0.558, 0, 0], 1e-3)


def test_a_tracklets_feature_and_the_terms_of_equation_4():
    track = {
        0: Observation(patch(0, 10), 0, np.float32([1, 0]), None),
        1: Observation(patch(0, 10), 1, np.float32([0.6, 0.8]), (0.2, 0.9)),
        2: Observation(patch(0, 20), 2, np.float32([0.8, 0.6]), (0.4, 0.5)),
    }
    chances = {frame: patch(0, 40, p) for frame, p in enumerate([1.0, 0.8, 0.5])}
    found = VideoSegments(range(3), {}, {"dog": chances}, 0)
    rival = {1: track[1]._replace(change=(0.4, 1.0)), 2: track[2]._replace(change=(0.1, 1.0))}
    strongest, config = (
        tracklets.strongest_motions([track, rival]),
        published(**{"track.grid": "96"}),
    )
    measured = tracklets._measure(track, "dog", 0, found, strongest, config)
    assert_allclose(measured.feature, [2.4 / 3, 1.4 / 3], 1e-6)
    assert measured.objectness == pytest.approx((100 * 1.0 + 100 * 0.8 + 200 * 0.5) / 400, abs=3e-3)
    assert measured.motion == pytest.approx((0.2 + 0.4) / 2)
    assert measured.relative_motion == pytest.approx(((0.21 / 0.41) ** 2 + 1) / 2)
    assert measured.shape == pytest.approx(1 - 0.2**2)


def test_equations_3_to_5_and_re_ranking():
    videos = [
        [tracklet((1, 0), (0.9, 0.2, 0.9)), tracklet((0.8, 0.6), (0.7, 0.1, 0.9))],
        [tracklet((0, 1), (0.5, 0.1, 0.9))],
    ]

    def nodes(**overrides):
        chosen = co_select(videos, [True, True], published(**overrides).select)
        return [node for own in chosen for node in own]

    # w's rows are (1, 0.8, 0), (0.8, 1, 0.6) and (0, 0.6, 1). H = Σw − ε + δ·U.
    gains = [1.8 - 3 + 20 * 2.0, 2.4 - 3 + 20 * 1.7, 1.6 - 3 + 20 * 1.5]
    assert_allclose([node.gain for node in nodes()], gains, 1e-6)
    assert_allclose([node.rank for node in nodes()], [1, 33.4 / 38.8, 28.6 / 38.8], 1e-6)
    # G is 0.86 and 0.74, so the second video is left empty.
    assert [node.kept for node in nodes()] == [True, True, False]


@pytest.mark.parametrize(
    ("objectness", "kept"),
    [
        ([1.0, 0.85, 0.75, 0.6], 3),  # H is 17, 14, 12 and 9, which is under 0.8 · 12.
        ([0.1], 0),  # H is −1.
        ([1.0] * 12, 10),  # N is 10.
    ],
)
def test_algorithm_1_has_three_stops(objectness, kept):
    videos = [[tracklet((0, 0), (p, 0, 0))] for p in objectness]
    config = published(**{"select.threshold": "-9"}).select
    found = [node.kept for (node,) in co_select(videos, [True] * len(videos), config)]
    assert found == [place < kept for place in range(len(videos))]


def test_the_larger_normalised_gain_wins_an_overlap():
    # The dog has H = 36 and G = 36 / 40, beside the other video's. The cat has H = 17 and G = 1.
    dog, cat = tracklet((0, 0), (0.95, 0, 1)), tracklet((0, 0), (0, 0, 1), "cat", 1)
    recipe = Tsai2016(published())
    choice, _ = recipe.select([[dog, cat], [tracklet((0, 0), (1, 0.15, 1))]], [[], []], False)
    clip = SimpleNamespace(size=(30, 10), times=[0.0])
    (labels,) = recipe.segment(clip, {0: {0: patch(0, 20)}, 1: {0: patch(10, 30)}}, choice.plan)[1]
    names = [choice.subjects[label - 1].class_name for label in labels[5, [5, 15, 25]]]
    assert names == ["dog", "cat", "cat"]
