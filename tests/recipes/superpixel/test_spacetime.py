"""The space-time labelling, on made-up clips."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from jaxvos.configs import fst
from jaxvos.errors import UsageError, VideoError
from jaxvos.evaluation.metrics import jaccard
from jaxvos.recipes.spacetime import label_clip
from jaxvos.recipes.spacetime.graph import graph_frames
from jaxvos.recipes.spacetime.labelling import label_windows


def settings(**changes):
    config = fst.get_config().spacetime
    config.update(side=96, superpixels=150, window=8, overlap=3, cut_match=0.6)
    config.update(changes)
    return config


def hints(truth, classes):
    """Confidence that is weak, a quarter of the size, and under a half on every third frame."""
    for t, labels in enumerate(truth):
        found = labels[2::4, 2::4] == np.arange(1, classes + 1)[:, None, None]
        yield np.where(found, 0.8 if t % 3 != 1 else 0.3, 0.1)


@pytest.mark.parametrize("edges", ["fst", "wang"])
@pytest.mark.parametrize(("classes", "solver"), [(1, "cut"), (2, "cut"), (2, "mean_field")])
def test_weak_hints_become_masks(discs, classes, solver, edges):
    clip = discs(15, classes)
    config = settings(solver=solver, edges=edges, spatial_weight=1.0, temporal_weight=1.0)
    found = label_clip(clip, hints(clip.truth, classes), config)
    scores = [
        [jaccard(labels == k, truth == k) for k in range(classes + 1)]
        for labels, truth in zip(found, clip.truth, strict=True)
    ]
    assert np.min(scores) > 0.7
    assert np.mean(scores, 0).min() > 0.9, scores


@pytest.mark.parametrize("length", [1, 2, 8, 9, 12, 13])
@pytest.mark.parametrize("confidence", [0, 1])
def test_every_frame_is_labelled_once(discs, length, confidence):
    maps = np.full((length, 1, 1, 1), confidence)
    found = list(label_clip(discs(length), maps, settings()))
    assert_array_equal(found, np.full((length, 64, 96), confidence))


def test_frames_stream(discs):
    clip = discs(30)
    for t, _ in enumerate(label_clip(clip, hints(clip.truth, 1), settings())):
        assert clip.served <= t + 8 + 2
    assert clip.served == 30


def test_windows_give_the_labels_of_one_cut_through_the_whole_clip(discs):
    clip, rng = discs(22), np.random.default_rng(0)
    config = settings(spatial_weight=0.3, temporal_weight=0.6)
    frames = [(frame, rng.normal(size=(2, 150))) for frame, _ in graph_frames(clip, config)]

    def labelled(**changes):
        solve = lambda window, costs: window.minimise(costs)  # noqa: E731
        return np.array(list(label_windows(frames, solve, clip.size, settings(**changes))))

    whole = labelled(window=24)
    assert 0.2 < whole.mean() < 0.8
    assert (labelled(overlap=5) != whole).mean() < 0.002
    assert (labelled(overlap=0) != whole).mean() > 0.005


def test_costs_fade_from_one_window_into_the_next(discs):
    clip, used = discs(12), []
    frames = [(frame, np.zeros((2, 150))) for frame, _ in graph_frames(clip, settings())]

    def solve(window, costs):
        costs[len(used)] = 8  # The first window wants label 1, and the second label 0.
        labels = window.minimise(costs)
        used.append(window.costs[:, :, 0])
        return labels

    found = np.mean(list(label_windows(frames, solve, clip.size, settings())), (1, 2))
    assert_allclose(used[1][:, 1:6], [[6, 4, 2, 0, 0], [2, 4, 6, 8, 8]])
    assert_array_equal(np.delete(found, 6), [1] * 6 + [0] * 5)


@pytest.mark.parametrize("edges", ["fst", "wang"])
def test_edge_weights_follow_their_formulas(discs, edges):
    config = settings(edges=edges, spatial_weight=2.0, temporal_weight=3.0)
    (frame, _), (last, _) = graph_frames(discs(2), config)
    centres = np.array([np.argwhere(frame.regions == i).mean(0) for i in range(frame.used.sum())])
    nearness = (96 * 64 / 150) ** 0.5 / np.linalg.norm(
        np.subtract(*centres[frame.spatial.pairs]), axis=1
    )
    for (pairs, weights), other, factor, strength in (
        (frame.spatial, frame, 2, nearness),
        (frame.temporal, last, 3, frame.shares),
    ):
        squares = np.square(frame.colours[pairs[0]] - other.colours[pairs[1]]).sum(1)
        s = strength if edges == "fst" else 1
        expected = factor * s * np.exp(-squares / (2 * np.mean(s * squares)))
        assert_allclose(weights, expected, 1e-3, 1e-6)
    assert last.temporal.pairs.size == 0


def test_no_edge_crosses_a_cut(discs):
    clip = discs(6)
    clip.images[3:] = [image[::-1, ::-1] for image in clip.images[3:]]
    linked = [len(graph.temporal.weights) > 0 for graph, _ in graph_frames(clip, settings())]
    assert linked == [True, True, False, True, True, False]
    maps = np.repeat([1.0, 0.4], 3).reshape(6, 1, 1, 1)
    labels = label_clip(clip, maps, settings(temporal_weight=100.0, prior_weight=10.0))
    assert [each.mean() for each in labels] == [1, 1, 1, 0, 0, 0]


def test_an_unconverged_cut_fails_the_video(discs):
    clip = discs(3)
    with pytest.raises(VideoError, match="did not converge"):
        list(label_clip(clip, hints(clip.truth, 1), settings(max_rounds=0)))


@pytest.mark.parametrize(
    "change", [{"solver": "icm"}, {"window": 4}, {"superpixels": 0}, {"spatial_weight": -1.0}]
)
def test_settings_that_cannot_work_are_refused(discs, change):
    with pytest.raises(UsageError, match=f"^config.spacetime.{next(iter(change))} must be"):
        next(label_clip(discs(1), [], settings(**change)))
