"""Graph cuts, against PyMaxflow and enumeration."""

import functools
import itertools

import jax
import numpy as np
import pytest
import skimage
from numpy.testing import assert_allclose, assert_array_equal

from jaxvos import ops
from jaxvos.io import FileVideo
from jaxvos.ops.energy import as_graph

NODES, EDGES = 48, 160


def stacked(energies):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *energies)


def listed(energy):
    return jax.device_get(as_graph(energy)) if isinstance(energy, ops.PottsEnergy) else energy


def value(energy, labels):
    """E in float64, for one flat labelling or a stack of them."""
    unary, (first, second, weight) = energy
    cut = np.where(labels[..., first] != labels[..., second], weight, 0)
    return unary[labels, np.arange(unary.shape[1])].sum(-1, float) + cut.sum(-1, float)


def reference(energy):
    maxflow = pytest.importorskip("maxflow")
    unary, (first, second, weight) = jax.tree.map(np.asarray, energy)
    graph = maxflow.Graph[float]()
    nodes = graph.add_nodes(unary.shape[1])
    real = first != second
    if real.any():
        graph.add_edges(first[real], second[real], weight[real], weight[real])
    graph.add_grid_tedges(nodes, unary[1], unary[0])
    graph.maxflow()
    return graph.get_grid_segments(nodes).astype(int)


def assert_minimal(energy, cut, tolerance=1e-7):
    graph = listed(energy)
    assert cut.converged
    assert_allclose(value(graph, np.ravel(cut.labels)), value(graph, reference(graph)), tolerance)


def random_graph(seed, labels=2, nodes=NODES, edges=EDGES, padded=True):
    """Has repeated edges, self-loops and zero weights; odd seeds have integers, and so ties."""
    rng = np.random.default_rng(seed)
    n, e = (rng.integers(1, nodes + 1), rng.integers(0, edges + 1)) if padded else (nodes, edges)
    unary, weight = np.zeros((labels, nodes), np.float32), np.zeros(edges, np.float32)
    ends = np.zeros((2, edges), np.int32)
    unary[:, :n], ends[:, :e] = 10 * rng.random((labels, n)), rng.integers(0, n, (2, e))
    weight[:e] = rng.exponential(10 ** rng.uniform(-0.5, 0.5), e) * (rng.random(e) < 0.9)
    if seed % 2:
        unary, weight = unary.round(), weight.round()
    return ops.GraphEnergy(unary, ops.GraphEdges(*ends, weight))


def random_grid(seed, labels, grid, temporal=False):
    rng = np.random.default_rng(seed)
    *frames, h, w = grid
    real = functools.partial(rng.random, dtype=np.float32)
    spatial = ops.SpatialEdges(real((*frames, h, w - 1)), real((*frames, h - 1, w)))
    edges = None
    if temporal:
        pairs = (frames[0] - 1, h, w)
        edges = ops.TemporalEdges(rng.integers(0, h * w, pairs), real(pairs))
    return ops.PottsEnergy(3 * real((labels, *grid)), spatial, edges)


def photo(image):
    """An image at 120×160, and the costs of colour histograms from its middle and its rim."""
    image = skimage.transform.resize(image, (120, 160), order=0)
    bins = image.astype(int) // 32 @ [64, 8, 1]
    middle = np.pad(np.ones((60, 80), bool), [(30, 30), (40, 40)])
    shares = [np.bincount(bins[m], minlength=512) / m.sum() for m in (~middle, middle)]
    return image, -np.log(np.float32(shares)[:, bins] + 1e-4)


def each(function, energies, **options):
    cuts = jax.device_get(jax.vmap(function)(stacked(energies), **options))
    return zip(energies, map(ops.Cut, *cuts), strict=True)


def joined(energies):
    """The graphs side by side as one, which is long enough to be shortened before its cut."""
    unary, (first, second, weight) = stacked(energies)
    offsets = NODES * np.arange(len(energies))[:, None]
    edges = ops.GraphEdges(np.ravel(first + offsets), np.ravel(second + offsets), weight.ravel())
    return ops.GraphEnergy(np.hstack(unary), edges)


def test_matches_pymaxflow_on_500_random_graphs():
    for energy, cut in each(ops.min_cut, [random_graph(seed) for seed in range(500)]):
        assert_minimal(energy, cut, 1e-12)


def test_long_lists_match_pymaxflow_however_many_nodes_are_plain():
    unary, edges = joined([random_graph(seed) for seed in range(60)])
    scales = np.float32([0, 0.125, 0.25, 1, 64])
    energies = [ops.GraphEnergy(unary, edges._replace(weight=s * edges.weight)) for s in scales]
    for energy, mapped in each(ops.min_cut, energies):
        for cut in (mapped, ops.min_cut(energy), ops.alpha_expansion(energy)):
            assert_minimal(energy, cut, 1e-9)
    assert not ops.min_cut(energies[1], max_rounds=0).converged


@pytest.mark.parametrize(
    ("grid", "temporal"),
    [((1, 1), False), ((70, 1), False), ((1, 9), False), ((2, 19, 7), False), ((3, 5, 6), True)],
)
def test_matches_pymaxflow_on_random_grids(grid, temporal):
    for energy, cut in each(ops.min_cut, [random_grid(s, 2, grid, temporal) for s in range(10)]):
        assert_minimal(energy, cut)


@pytest.mark.parametrize("name", ["astronaut", "chelsea", "coffee"])
@pytest.mark.parametrize("strength", [3.5, 20.0])
def test_matches_pymaxflow_on_the_pixels_of_photos(name, strength):
    image, unary = photo(getattr(skimage.data, name)())
    energy = ops.PottsEnergy(unary, ops.contrast_weights(image, strength=strength))
    cut = ops.min_cut(energy)
    assert_minimal(energy, cut)
    assert 0 < cut.labels.mean() < 1


@pytest.mark.parametrize("name", ["bear", "bus", "dog-agility", "flamingo"])
def test_matches_pymaxflow_on_the_pixels_of_video_frames(data_dir, name):
    for frame in FileVideo(data_dir / f"davis16-train/videos/{name}.mp4").read(0, 20, step=8):
        image, unary = photo(frame)
        energy = ops.PottsEnergy(unary, ops.contrast_weights(image, strength=3.5))
        cut = ops.min_cut(energy)
        assert_minimal(energy, cut)
        assert 0 < cut.labels.mean() < 1


def test_matches_pymaxflow_on_the_superpixels_of_a_photo():
    image, unary = photo(skimage.data.coffee())
    region = skimage.segmentation.slic(image, 500, start_label=0).ravel()
    _, (first, second, weight) = listed(ops.PottsEnergy(unary, ops.contrast_weights(image)))
    costs = np.float32([np.bincount(region, cost.ravel()) for cost in unary])
    energy = ops.GraphEnergy(costs, ops.GraphEdges(region[first], region[second], 3 * weight))
    cut = ops.min_cut(energy)
    assert_minimal(energy, cut)
    assert 0 < cut.labels.mean() < 1


@pytest.mark.parametrize("huge", [1e7, 1e12, 1e25, np.inf])
@pytest.mark.parametrize("scale", [1.0, 1e-12])
def test_huge_terms_leave_the_small_ones_exact(huge, scale):
    given, moderate = [], []
    for seed in range(500):
        rng = np.random.default_rng(seed)
        unary, edges = random_graph(seed)
        # The hard terms all agree with one labelling, so the best one avoids them.
        side = rng.integers(0, 2, NODES)
        forbidden = (np.arange(2)[:, None] != side) & (rng.random(NODES) < 0.15)
        tied = (side[edges.first] == side[edges.second]) & (rng.random(EDGES) < 0.2)
        for energies, hard, unit in ((given, huge, scale), (moderate, 1e5, 1)):
            weight = np.where(tied, np.float32(hard), unit * edges.weight)
            costs = np.where(forbidden, np.float32(hard), unit * unary)
            energies.append(ops.GraphEnergy(costs, edges._replace(weight=weight)))
    for energy, (_, cut) in zip(moderate, each(ops.min_cut, given), strict=True):
        assert_minimal(energy, cut)
    for i in range(0, 480, 60):
        assert_minimal(joined(moderate[i : i + 60]), ops.min_cut(joined(given[i : i + 60])), 1e-9)


@pytest.mark.parametrize("width", [17, 48])
def test_huge_and_tiny_terms_leave_a_grid_exact(width):
    given, moderate = [], []
    for seed, huge in enumerate([1e7, 1e12, 1e25, np.inf] * 5):
        rng = np.random.default_rng(seed)
        unary, spatial, _ = random_grid(seed, 2, (45, width))
        side = rng.integers(0, 2, (45, width))
        forbidden = (np.arange(2)[:, None, None] != side) & (rng.random(side.shape) < 0.1)
        agree = np.diff(side, axis=1) == 0, np.diff(side, axis=0) == 0
        tied = [same & (rng.random(same.shape) < 0.2) for same in agree]
        # The differences of such weights underflow.
        weights = [np.where(w < 0.1, np.float32(1e-36) * w, w) for w in spatial]
        for energies, hard in ((given, np.float32(huge)), (moderate, np.float32(1e5))):
            edges = (np.where(t, hard, w) for t, w in zip(tied, weights, strict=True))
            costs = np.where(forbidden, hard, unary)
            energies.append(ops.PottsEnergy(costs, ops.SpatialEdges(*edges)))
    for energy, (_, cut) in zip(moderate, each(ops.min_cut, given), strict=True):
        assert_minimal(energy, cut)


def test_a_graph_without_edges_takes_the_cheaper_labels():
    none = np.zeros(0, int)
    energy = ops.GraphEnergy(np.array([[1, 2, 3], [2, 1, 3]]), ops.GraphEdges(none, none, none))
    for cut in (ops.min_cut(energy), ops.alpha_expansion(energy)):
        assert cut.converged
        assert_array_equal(cut.labels, [0, 1, 0])


def test_a_graph_without_nodes_has_no_labels():
    none = np.zeros(0, int)
    cut = ops.min_cut(ops.GraphEnergy(np.zeros((2, 0)), ops.GraphEdges(none, none, none)))
    assert cut.converged
    assert cut.labels.shape == (0,)


def test_repeated_edges_add_up_in_either_direction():
    unary, first = np.array([[0, 2.5], [9, 0]]), np.array([0, 1, 0])
    for weight, labels in (([1, 1, 0], [0, 1]), ([1, 1, 1], [0, 0])):
        energy = ops.GraphEnergy(unary, ops.GraphEdges(first, 1 - first, np.array(weight)))
        assert_array_equal(ops.min_cut(energy).labels, labels)


def test_edges_that_leave_the_graph_are_padding():
    energy = random_graph(2)
    first, second, weight = (x.copy() for x in energy.edges)
    unused = weight == 0
    first[unused], weight[unused] = np.resize([-1, NODES], unused.sum()), np.nan
    padded = energy._replace(edges=ops.GraphEdges(first, second, weight))
    cut = ops.min_cut(padded)
    assert_minimal(energy, cut)
    assert_allclose(ops.labelling_energy(padded, cut.labels), value(energy, cut.labels), 1e-6)


def test_a_cut_that_meets_its_bound_says_so():
    unary = np.zeros((2, 1, 300), np.float32)
    unary[1, 0, 0], unary[0, 0, -1] = 2, 1
    energy = ops.PottsEnergy(unary, ops.SpatialEdges(np.full((1, 299), 5.0), np.zeros((0, 300))))
    for function in (ops.min_cut, ops.alpha_expansion):
        assert not function(energy, max_rounds=2).converged
        assert_minimal(energy, function(energy, max_rounds=100))


@pytest.mark.parametrize(("part", "bad"), [("unary", np.nan), ("weight", np.nan), ("weight", -1)])
def test_terms_that_a_cut_cannot_minimise_are_flagged(part, bad):
    energy = random_graph(0)
    energy.edges.first[0], energy.edges.second[0] = 0, 1
    (energy.unary if part == "unary" else energy.edges.weight).flat[0] = bad
    assert not ops.min_cut(energy).converged


def test_min_cut_refuses_three_labels():
    with pytest.raises(ValueError, match="use alpha_expansion"):
        ops.min_cut(random_graph(0, 3))


def test_float64_resolves_what_float32_cannot():
    edges = ops.GraphEdges(np.array([0]), np.array([1]), np.array([9.0]))
    with jax.enable_x64():
        cut = ops.min_cut(ops.GraphEnergy(np.array([[0, 1 + 1e-12], [1, 0]]), edges))
        assert_array_equal(cut.labels, [1, 1])


def test_expansion_never_raises_the_energy():
    energies = [random_graph(seed, 4) for seed in range(50)]
    start = np.random.default_rng(0).integers(0, 4, (50, NODES))
    for rounds in (0, 1, 100):
        values = []
        for sweeps in range(4):
            bounds = {"max_sweeps": np.full(50, sweeps), "max_rounds": np.full(50, rounds)}
            cuts = list(each(ops.alpha_expansion, energies, initial=start, **bounds))
            values.append([value(energy, cut.labels) for energy, cut in cuts])
            assert (rounds and sweeps) or not any(cut.converged for _, cut in cuts)
        assert_array_equal(values[0], list(map(value, energies, start)))
        assert (np.diff(values, axis=0) <= 0).all()
    assert (np.array(values[-1]) < values[0]).all()


def test_expansion_is_exact_for_two_labels():
    for energy, cut in each(ops.alpha_expansion, [random_graph(seed) for seed in range(100)]):
        assert_minimal(energy, cut)


@pytest.mark.parametrize(
    "make", [lambda s: random_graph(s, 3, 8, 14, False), lambda s: random_grid(s, 3, (2, 4))]
)
def test_expansion_ends_where_no_move_helps_and_within_its_bound(make):
    labellings = np.array(list(itertools.product(range(3), repeat=8)))
    subsets = np.array(list(itertools.product([False, True], repeat=8)))
    for energy, cut in each(ops.alpha_expansion, [make(seed) for seed in range(40)]):
        graph, labels = listed(energy), cut.labels.ravel()
        found, best = value(graph, labels), labellings[value(graph, labellings).argmin()]
        edges_only = graph._replace(unary=0 * graph.unary)
        assert cut.converged
        assert found <= value(graph, best) + value(edges_only, best) + 1e-5
        for alpha in range(3):
            assert found <= value(graph, np.where(subsets, alpha, labels)).min() + 1e-5


def test_expansion_avoids_invalid_and_forbidden_labels():
    energy = random_graph(2, 3, padded=False)
    energy.unary[1], energy.unary[0, :5], energy.edges.weight[:3] = np.nan, np.inf, np.inf
    cut = ops.alpha_expansion(energy, label_valid=np.array([True, False, True]))
    assert 1 not in cut.labels
    two = jax.tree.map(lambda x: np.minimum(x, 10**5), energy._replace(unary=energy.unary[::2]))
    assert_minimal(two, cut._replace(labels=cut.labels // 2))
