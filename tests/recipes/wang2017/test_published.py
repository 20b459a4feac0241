"""The published config, against examples worked out from the paper's text."""

import numpy as np
import pytest
from ml_collections import FrozenConfigDict
from numpy.testing import assert_allclose, assert_array_equal

from jaxvos.io import ArrayVideo
from jaxvos.recipes.spacetime import graph
from jaxvos.recipes.spacetime.window import Window
from jaxvos.recipes.wang2017.confidence import confidence_maps
from jaxvos.recipes.wang2017.mining import confidences
from jaxvos.recipes.wang2017.proposals import Proposals
from jaxvos.recipes.wang2017.regions import Region, pooled, regenerate
from jaxvos.recipes.wang2017.scoring import Keyframe, best_scored
from jaxvos.recipes.wang2017.selection import choose, sample
from jaxvos.runner.frames import Frames
from tools import experiments


def published(**overrides):
    return FrozenConfigDict(experiments.load("wang2017_published", overrides))


def strips(*rows):
    """Masks of one row of pixels, in which # is inside."""
    return np.array([[[pixel == "#" for pixel in row]] for row in rows])


def test_the_constants_and_stopping_rules_are_the_papers():
    config = published()
    assert (config.classifier.margin, config.mining.overlap) == (10, 0.5)
    assert (config.classifier.side, config.keyframes.stride) == (224, 1)
    assert (config.interval, config.frame_side, config.spacetime.edges) == (0, 0, "wang")
    assert (config.classifier.isolate, config.classifier.floor) == (False, 0)
    assert config.cut_match == config.spacetime.cut_match == -1
    assert min(config.mining.lone_confidence, config.proposals.sure) > 1
    assert min(config.scoring.limit, config.mining.patience, config.spacetime.window) > 10**6
    assert sample(list(range(500)), config.selection.samples) == list(range(500))


def test_a_proposals_score():
    masks, (motion,) = strips("##......", "..####..", "......##"), strips(".#####..")
    # C = Avg · Sum is 0.5 · 1, 1 · 4 and 0, or 0.125, 1 and 0 of the greatest.
    # A is 1, 0.5 and 0.25 of the greatest, so A + C is 1.125, 1.5 and 0.25.
    proposals = Proposals(masks, np.array([0.8, 0.4, 0.2]))
    kept, scores = best_scored(proposals, motion, published().scoring)
    assert_array_equal(kept, masks[[1, 0, 2]])
    assert_allclose(scores, [1, 1.125 / 1.5, 0.25 / 1.5], 1e-6)


@pytest.fixture
def keyframe():
    """Three proposals whose s is 1, 0.5 and 0.25, and whose c is 0.2, 0.4 and 0.2."""
    masks = strips("#####.", "##....", "...##.")
    regions = [Region.of(0, mask, s) for mask, s in zip(masks, [1, 0.5, 0.25], strict=True)]
    return Keyframe(0, True, regions, np.array([[0.2, 0.4, 0.2]]), 0)


def test_rescoring(keyframe):
    assert_allclose([r.confidence for r in keyframe.rescored(0, 1, 0)], [0.2, 0.2, 0.05], 1e-6)


def test_equation_1_and_the_proposals_that_are_cut_from_it(keyframe):
    config = published(**{"regions.thresholds": "0.2,0.4,0.6", "regions.per_threshold": "3"})
    regions = keyframe.rescored(0, config.regions.score_power, config.classifier.doubt)
    # Σc is 0.8, and the pixels hold 0.6, 0.6, 0.2, 0.4, 0.4 and 0 of it.
    assert_allclose(pooled(regions, config.regions), [[0.75, 0.75, 0.25, 0.5, 0.5, 0]], 1e-6)
    new = regenerate(regions, config.regions)
    assert_array_equal(
        [r.mask.array() for r in new], strips("#####.", "##....", "...##.", "##....")
    )
    assert_allclose([r.confidence for r in new], [2.75 / 5, 0.75, 0.5, 0.75], 1e-6)


def test_equations_2_to_5():
    config, (mask,) = published(), strips("#")
    levels = [0.1, 0.1], [0.5, 0.9, 0.4], [0.5, 0.46]
    tracks = [[Region.of(t, mask, c) for t, c in enumerate(track)] for track in levels]
    phi = confidences(tracks, config.mining.relative)
    assert_allclose(phi, [0.1, 0.6, 0.48])
    # w's rows are (1, 0.8, 0), (0.8, 1, 0.6) and (0, 0.6, 1), and λΦ − δ is −4, 1 and −0.2.
    # The gains are 1.8 − 4, 2.4 + 1 and 1.6 − 0.2, so the second track is chosen. The third then
    # adds (1 − 0.6) − 0.2. The first would add (1 − 0.8) − 4, and its likeness does not save it.
    gains = choose(np.array([[1, 0], [0.8, 0.6], [0, 1]]), phi, config.selection)
    assert_allclose(gains, [-3.8, 3.4, 0.2], 1e-5)


def test_a_frame_without_a_chosen_proposal_has_no_confidence(scene):
    frames, labels = scene
    track = [Region.of(t, labels[t] == 1, 0.3) for t in (0, 2)]
    clip = Frames(ArrayVideo(frames[:3], "scene"))
    maps = list(confidence_maps(clip, range(3), [track], published(canvas="96")))
    assert_array_equal(maps, [labels[0] == 1, np.zeros((96, 96)), labels[2] == 1])


def test_equation_6(monkeypatch):
    config = experiments.load("wang2017_published").spacetime
    config.update(superpixels=3, window=1, colour={"components": 1, "background_components": 1})
    monkeypatch.setattr(graph.superpixels, "superpixels", lambda *_, **__: np.array([[0, 1, 2]]))
    frame = graph._spatial_graph(np.uint8([[[0, 0, 0], [2, 0, 0], [6, 0, 0]]]), config)
    # The squared distances are 4 and 16, whose mean is 10. Each edge is met twice at λp = 0.125.
    assert_allclose(frame.spatial.weights, 0.25 * np.exp([-4 / 20, -16 / 20]), 1e-6)

    # The background's Gaussian is fitted to the last colour and the object's to the first. With the
    # variance 4, ψc = 1.5 ln(8π) + d² / 8. The confidences are 0.8, 0.25 and 0.1.
    window = Window([frame], config, None)
    costs = window.unary_costs(np.array([[[0, 0, 1]], [[1, 0, 0]]]), np.array([[[0.8, 0.25, 0.1]]]))
    background = 4.836 + 4.5 + 1.609, 4.836 + 2 + 0.288, 4.836 + 0 + 0.105
    foreground = 4.836 + 0 + 0.223, 4.836 + 0.5 + 1.386, 4.836 + 4.5 + 2.303
    assert_allclose(costs[:, 0], [background, foreground], atol=2e-3)
