"""The energy and its mean-field inference, against dense matrices and enumeration."""

import itertools

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jax.test_util import check_grads
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax, xlogy

from jaxvos import ops
from jaxvos.ops.energy import as_graph

seeds = st.integers(0, 999)


def random_energy(seed, labels, grid, strength=1.0, temporal=True):
    rng = np.random.default_rng(seed)
    *frames, h, w = grid
    spatial = ops.SpatialEdges(
        strength * rng.random((*frames, h, w - 1)), strength * rng.random((*frames, h - 1, w))
    )
    edges = None
    if frames and temporal:
        pairs = (frames[0] - 1, h, w)
        edges = ops.TemporalEdges(rng.integers(0, h * w, pairs), strength * rng.random(pairs))
    return ops.PottsEnergy(rng.normal(size=(labels, *grid)), spatial, edges)


def dense(energy):
    """The costs as [L, pixels] and the symmetric weights as [pixels, pixels]."""
    node = np.arange(energy.unary[0].size).reshape(energy.unary.shape[1:])
    weights = np.zeros((node.size, node.size))
    for (*t, y, x), weight in np.ndenumerate(energy.spatial.right):
        weights[node[*t, y, x], node[*t, y, x + 1]] = weight
    for (*t, y, x), weight in np.ndenumerate(energy.spatial.down):
        weights[node[*t, y, x], node[*t, y + 1, x]] = weight
    if energy.temporal:
        for (t, y, x), weight in np.ndenumerate(energy.temporal.weight):
            weights[node[t + 1, y, x], node[t].flat[energy.temporal.target[t, y, x]]] = weight
    return energy.unary.reshape(-1, node.size), weights + weights.T


def dense_energies(energy, labellings):
    unary, weights = dense(energy)
    cut = labellings[:, :, None] != labellings[:, None]
    return unary[labellings, np.arange(len(weights))].sum(1) + (cut * weights).sum((1, 2)) / 2


def enumerate_labellings(energy):
    labels, pixels = len(energy.unary), energy.unary[0].size
    labellings = np.array(list(itertools.product(range(labels), repeat=pixels)))
    return labellings, dense_energies(energy, labellings)


def test_contrast_weights_follow_the_formula_on_each_frame():
    video = np.random.default_rng(0).integers(0, 256, (2, 5, 6, 3), np.uint8)
    valid = np.zeros((2, 5, 6), bool)
    valid[:, :4, :5] = True
    edges = ops.contrast_weights(video, strength=3.5, valid=valid)
    for t, frame in enumerate(video[:, :4, :5].astype(float)):
        squares = [np.square(np.diff(frame, axis=axis)).sum(2) for axis in (1, 0)]
        mean = np.concatenate(squares, None).mean()
        for weights, square in zip(edges, squares, strict=True):
            assert_allclose(weights[t], np.pad(3.5 * np.exp(-square / (2 * mean)), (0, 1)), 1e-5)


def test_a_flat_image_has_full_weights():
    assert_array_equal(np.concatenate(ops.contrast_weights(np.ones((3, 4, 3))), None), 1)


def test_temporal_edges_point_to_the_nearest_pixel():
    rng = np.random.default_rng(0)
    flow, weight = rng.normal(0, 1.5, (5, 6, 2)), rng.random((5, 6))
    edges = jax.device_get(ops.temporal_edges(flow, weight=weight))
    for y, x in np.ndindex(5, 6):
        to_x, to_y = flow[y, x] + (x, y)
        inside = 0 <= to_x <= 5 and 0 <= to_y <= 4
        assert edges.weight[y, x] == np.float32(weight[y, x] * inside)
        assert not inside or divmod(edges.target[y, x], 6) == (round(to_y), round(to_x))


@pytest.mark.parametrize("grid", [(3, 4), (1, 3, 4), (3, 3, 4)])
@given(seed=seeds)
def test_energy_matches_a_dense_sum(grid, seed):
    energy, labels = random_energy(seed, 3, grid), np.random.default_rng(seed).integers(0, 3, grid)
    (expected,) = dense_energies(energy, labels.reshape(1, -1))
    assert_allclose(jax.jit(ops.labelling_energy)(energy, labels), expected, atol=1e-4)


def test_streaming_costs_what_the_video_energy_does():
    video = random_energy(0, 3, (2, 3, 4))
    labels = np.random.default_rng(0).integers(0, 3, (2, 3, 4))
    edges = jax.tree.map(lambda x: x[0], video.temporal)
    unary = video.unary.copy()
    unary[:, 1] += ops.temporal_unary(jax.nn.one_hot(labels[0], 3, axis=0), edges)
    streamed = ops.labelling_energy(ops.PottsEnergy(unary, video.spatial), labels)
    assert_allclose(streamed, ops.labelling_energy(video, labels), 1e-5)


@pytest.mark.parametrize("labels", [2, 3])
@pytest.mark.parametrize(
    ("grid", "temporal"),
    [((4, 5), False), ((1, 1), False), ((2, 3, 4), False), ((1, 3, 4), True), ((3, 3, 4), True)],
)
def test_mean_field_matches_dense_coordinate_descent(labels, grid, temporal):
    energy = random_energy(0, labels, grid, 2.0, temporal)
    unary, weights = dense(energy)
    t, y, x = np.indices((1, *grid)[-3:]).reshape(3, -1)
    q = softmax(-unary, 0)
    for pixel in np.tile(np.lexsort([(y + x) % 2, t % 2]), 3):
        q[:, pixel] = softmax(-unary[:, pixel] - (1 - q) @ weights[pixel])
    result = ops.mean_field_marginals(energy, iterations=3)
    assert_allclose(result, q.reshape(labels, *grid), atol=1e-5)


@pytest.mark.parametrize("listed", [False, True])
@given(seed=seeds)
def test_free_energy_never_rises(listed, seed):
    energy = random_energy(seed, 2, (3, 3, 4), strength=8.0)
    unary, weights = dense(energy)
    energy = as_graph(energy) if listed else energy
    free = []
    for iterations in range(4):
        q = np.float64(ops.mean_field_marginals(energy, iterations=iterations)).reshape(2, -1)
        free.append((q * unary + xlogy(q, q)).sum() + (weights * (1 - q.T @ q)).sum() / 2)
    assert np.all(np.diff(free) < 1e-3)


@pytest.mark.parametrize(("labels", "grid"), [(2, (2, 2, 2)), (3, (2, 3))])
@given(seed=seeds)
def test_weak_edges_give_nearly_exact_marginals(labels, grid, seed):
    energy = random_energy(seed, labels, grid, strength=0.2)
    labellings, energies = enumerate_labellings(energy)
    exact = [softmax(-energies) @ (labellings == label) for label in range(labels)]
    assert_allclose(ops.mean_field_marginals(energy).reshape(labels, -1), exact, atol=0.01)


def test_finds_the_exact_map_of_a_noisy_edge():
    foreground = np.array([[0.1, 0.2, 0.9, 0.8], [0.7, 0.1, 0.8, 0.3], [0.2, 0.1, 0.9, 0.9]])
    image = np.tile([0, 0, 1, 1], (3, 1))[..., None]
    spatial = jax.device_get(ops.contrast_weights(image))
    energy = ops.PottsEnergy(-np.log([1 - foreground, foreground]), spatial)
    labellings, energies = enumerate_labellings(energy)
    found = ops.mean_field_marginals(energy).argmax(0)
    assert_array_equal(found.ravel(), labellings[energies.argmin()])
    assert_array_equal(found, image[..., 0])


@pytest.mark.parametrize("valid", [[0, 1, 1], [1, 0, 1, 1], [0, 1], [1, 0]])
def test_invalid_labels_change_nothing(valid):
    valid = np.array(valid, bool)
    energy = random_energy(0, len(valid), (4, 5))
    energy.unary[~valid] = np.nan
    result = ops.mean_field_marginals(energy, label_valid=valid)
    expected = ops.mean_field_marginals(energy._replace(unary=energy.unary[valid]))
    assert_allclose(result[valid], expected, atol=1e-5)
    assert_array_equal(result[~valid], 0)


@pytest.mark.parametrize("labels", [2, 3])
def test_an_infinite_cost_forbids_a_label(labels):
    energy = random_energy(0, labels, (4, 5))
    energy.unary[0, 1] = energy.unary[:, 3, 3] = np.inf
    result = ops.mean_field_marginals(energy)
    assert_array_equal(result[0, 1], 0)
    assert_allclose(result.sum(0), 1, 1e-5)


@pytest.mark.parametrize("labels", [2, 3])
def test_gradients_match_finite_differences(labels):
    energy = random_energy(0, labels, (2, 2, 3))

    def marginals(unary, spatial, weight):
        temporal = energy.temporal._replace(weight=weight)
        return ops.mean_field_marginals(ops.PottsEnergy(unary, spatial, temporal), iterations=2)

    with jax.enable_x64():
        check_grads(marginals, (*energy[:2], energy.temporal.weight), order=1, modes=["rev"])


def test_names_edges_that_do_not_fit_the_grid():
    energy = random_energy(0, 2, (2, 3, 4))
    swapped = energy._replace(spatial=ops.SpatialEdges(*energy.spatial[::-1]))
    with pytest.raises(
        ValueError, match=r"right .*W-1\], not \[2, 2, 4\]; unary is \[2, 2, 3, 4\]"
    ):
        ops.min_cut(swapped)
    with pytest.raises(ValueError, match="target"):
        ops.min_cut(energy._replace(temporal=jax.tree.map(lambda x: x[0], energy.temporal)))


@pytest.mark.parametrize("labels", [2, 3])
def test_a_grid_and_its_edge_list_have_the_same_energy_and_marginals(labels):
    grid = random_energy(0, labels, (2, 3, 4), strength=0.5)
    graph = as_graph(grid)
    labelling = np.random.default_rng(0).integers(0, labels, (2, 3, 4))
    expected = ops.labelling_energy(grid, labelling)
    assert_allclose(ops.labelling_energy(graph, labelling.ravel()), expected, 1e-5)
    on_grid, on_graph = (ops.mean_field_marginals(e, iterations=60) for e in (grid, graph))
    assert_allclose(on_graph, on_grid.reshape(labels, -1), atol=1e-4)


def test_mean_field_on_a_graph_settles_a_strong_edge_and_ignores_self_loops():
    edges = ops.GraphEdges(np.array([0, 1]), np.array([1, 1]), np.array([50.0, 500.0]))
    energy = ops.GraphEnergy(np.array([[0.0, 1.0], [3.0, 0.0]]), edges)
    assert_allclose(ops.mean_field_marginals(energy, iterations=10), [[1, 1], [0, 0]], atol=0.01)
