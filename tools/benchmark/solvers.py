"""Times greedy selection and the minimum cut against the libraries that do nothing else."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from unittest import mock

import cv2
import jax
import maxflow
import numpy as np

import jaxvos
from jaxvos import ops
from jaxvos.io import Video
from jaxvos.ops.energy import Energy
from tools.benchmark.measure import best_time, markdown

_BATCH = 4
_CAPTURED_FRAMES = 16


def _batched(function: Callable[[Any], object], inputs: Sequence[object]) -> float:
    """The seconds that each input takes under `vmap`."""
    compiled = jax.jit(jax.vmap(function))
    batch = jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves), *inputs))
    return best_time(lambda: jax.block_until_ready(compiled(batch))) / len(inputs)


def _greedy_row(candidates: int, budget: int) -> list[object]:
    import apricot
    import submodlib

    features = np.random.default_rng(0).random((candidates, 32)) ** 4
    features /= np.linalg.norm(features, axis=1, keepdims=True)
    affinity = (features @ features.T).astype(np.float32)
    select = functools.partial(ops.greedy_select, budget=budget)

    def ours() -> list[int]:
        return np.asarray(select(affinity).order).tolist()

    def by_submodlib() -> list[int]:
        function = submodlib.FacilityLocationFunction(candidates, "dense", False, sijs=affinity)
        return [pick for pick, _ in function.maximize(budget, "LazyGreedy", show_progress=False)]

    def by_apricot() -> list[int]:
        selection = apricot.FacilityLocationSelection(budget, "precomputed", optimizer="lazy")
        return selection.fit(affinity.astype(float)).ranking.tolist()

    mine, *theirs = (best_time(call, 2) for call in (ours, by_submodlib, by_apricot))
    batched = _batched(select, [affinity] * _BATCH)
    return [
        f"{budget} of {candidates:,}",
        *(f"{1e3 * seconds:.4g}" for seconds in (mine, batched, *theirs)),
        f"{min(theirs) / mine:.1f}",
        "yes" if ours() == by_submodlib() == by_apricot() else "no",
    ]


def greedy_table() -> str:
    """Facility location, from a NumPy matrix to a list of picks."""
    header = ["Picks", "Ours, ms", "batched", "submodlib", "apricot", "× the faster", "Same picks"]
    return markdown(header, [_greedy_row(100, 10), _greedy_row(4000, 100)])


def by_pymaxflow(energy: Energy) -> np.ndarray:
    """Builds PyMaxflow's graph by its array calls, and gives the labels of its cut."""
    graph = maxflow.Graph[float]()
    nodes = graph.add_grid_nodes(energy.unary.shape[1:])
    if isinstance(energy, ops.GraphEnergy):
        first, second, weight = (x[energy.edges.weight > 0] for x in energy.edges)
        graph.add_edges(first, second, weight, weight)
    else:
        right, down = np.zeros((2, 3, 3))
        right[1, 2] = down[2, 1] = 1
        graph.add_grid_edges(nodes, np.pad(energy.spatial.right, ((0, 0), (0, 1))), right, True)
        graph.add_grid_edges(nodes, np.pad(energy.spatial.down, ((0, 1), (0, 0))), down, True)
    graph.add_grid_tedges(nodes, *np.minimum(energy.unary[::-1], 1e9))
    graph.maxflow()
    return graph.get_grid_segments(nodes)


def _captured(config: str, videos: Sequence[Video]) -> list[Energy]:
    """The energies that a recipe minimises on the videos' first frames."""
    clips = [np.stack(list(video.read(0, _CAPTURED_FRAMES))) for video in videos]
    with mock.patch.object(ops, "min_cut", wraps=ops.min_cut) as spy:
        jaxvos.segment(clips, config=config, progress=False)
    return [jax.device_get(call.args[0]) for call in spy.call_args_list]


def _by_colour(videos: Sequence[Video], strength: float) -> Iterator[Energy]:
    """Whole frames at half size, with costs from the colours of their middle and their rim."""
    for video in videos:
        image = cv2.resize(next(video.read()), (428, 240), interpolation=cv2.INTER_AREA)
        bins = image.astype(int) // 32 @ (64, 8, 1)
        middle = np.pad(np.ones((120, 214), bool), [(60, 60), (107, 107)])
        shares = np.array([np.bincount(bins[m], None, 512) / m.sum() for m in (~middle, middle)])
        edges = jax.device_get(ops.contrast_weights(image, strength=strength))
        yield ops.PottsEnergy(-np.log(shares[:, bins] + 1e-4).astype(np.float32), edges)


def real_graphs(videos: Sequence[Video]) -> dict[str, list[Energy]]:
    """Energies of several kinds, by a description of each kind."""
    return {
        "`tsai2016`'s pixels": _captured("tsai2016", videos)[::4],
        "`fst`'s superpixels": _captured("fst", videos),
        "Colours alone, edges of 2": list(_by_colour(videos, 2)),
        "Colours alone, edges of 10": list(_by_colour(videos, 10)),
    }


def _cut_row(name: str, energies: Sequence[Energy]) -> list[object]:
    def ours(energy: Energy) -> np.ndarray:
        return np.asarray(ops.min_cut(energy).labels)

    def times(cut: Callable[[Energy], np.ndarray]) -> np.ndarray:
        return np.array([best_time(functools.partial(cut, energy), 0.1) for energy in energies])

    def value(cut: Callable[[Energy], np.ndarray]) -> list[float]:
        return [float(ops.labelling_energy(energy, cut(energy))) for energy in energies]

    def shapes(energy: Energy) -> list[tuple[int, ...]]:
        return [x.shape for x in jax.tree.leaves(energy)]

    # In turns, so that a spell of noise falls on both.
    mine, theirs = np.min([(times(ours), times(by_pymaxflow)) for _ in range(3)], 0)
    alike = [e for e in energies if shapes(e) == shapes(energies[0])]
    batched = _batched(ops.min_cut, alike)
    return [
        name,
        len(energies),
        f"{energies[0].unary[0].size:,}",
        *(f"{1e3 * x:.3g}" for x in (mine.mean(), batched, theirs.mean())),
        f"{mine.sum() / theirs.sum():.2f}",
        f"{(mine / theirs).max():.2f}",
        "yes" if np.allclose(value(ours), value(by_pymaxflow), rtol=1e-6) else "no",
    ]


def cut_table(graphs: dict[str, list[Energy]]) -> str:
    """From NumPy's costs to NumPy's labels, so each side builds its graph."""
    header = ["Graphs", "Number", "Nodes", "Ours, ms", "batched", "PyMaxflow", "Ratio", "Worst"]
    return markdown([*header, "Same energy"], (_cut_row(*item) for item in graphs.items()))
