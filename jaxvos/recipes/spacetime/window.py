"""The energy of a run of frames, in arrays of a static size, and its minimum."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos import ops
from jaxvos.errors import VideoError
from jaxvos.ops.location import Links
from jaxvos.ops.mixture import fit_mixture, mixture_log_density
from jaxvos.recipes.spacetime.graph import FrameGraph
from jaxvos.vision.batching import bucket, pad

_COLOURS = 256**3
_LINKS, _EDGES = 8, 2  # For each node, in the smallest padded lists of links and of edges.
_FRAMES = 48  # The least T, unless `config.window` is less.


class Window:
    """Up to `config.window` frames, padded to T frames of N = `config.superpixels` nodes.

    Args:
        graphs: Of consecutive frames.
        config: The `spacetime` settings.
        inherited: (L, frames, N) costs that the window before gave the first frames. They fade
            into this window's own `costs`, which are those that were last minimised.
    """

    costs: np.ndarray

    def __init__(
        self, graphs: Sequence[FrameGraph], config: ConfigDict, inherited: np.ndarray | None
    ) -> None:
        self._graphs, self._config, self._inherited = graphs, config, inherited
        self._used = self.stack([graph.used for graph in graphs])
        self._colours = jnp.asarray(self.stack([graph.colours for graph in graphs]))
        # Superpixel i of frame t is node t · N + i.
        groups = [(graph.spatial, t, t) for t, graph in enumerate(graphs)]
        groups += [(graph.temporal, t, t + 1) for t, graph in enumerate(graphs[:-1])]
        ends = np.hstack([edges.pairs + config.superpixels * np.vstack(t) for edges, *t in groups])
        weights = np.hstack([edges.weights for edges, *_ in groups])
        size = bucket(len(weights), _EDGES * self._used.size)
        self._edges = ops.GraphEdges(*(jnp.asarray(pad(x, size)) for x in (*ends, weights)))

    def stack(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Returns one array for each frame, stacked and padded to T."""
        return pad(np.stack(arrays), min(bucket(len(arrays), _FRAMES), self._config.window))

    def links(self) -> Links:
        """Returns where the flow takes each frame's superpixels."""
        rows = [(*graph.temporal.pairs, graph.shares) for graph in self._graphs]
        size = bucket(max(len(share) for *_, share in rows), _LINKS * self._config.superpixels)
        columns = zip(*rows, strict=True)
        return Links(*(jnp.asarray(self.stack([pad(x, size) for x in c])[:-1]) for c in columns))

    def unary_costs(self, weights: np.ndarray, prior: np.ndarray) -> np.ndarray:
        """Returns the (L, T, N) costs −log p(colour) − `prior_weight` · log prior.

        Args:
            weights: (L, T, N), how much each node counts towards each label's mixture of colours.
            prior: (L − 1, T, N), of each label but the background, which is label 0.
        """
        config, model = self._config, FrozenConfigDict(self._config.colour)
        counts = [model.background_components] + [model.components] * len(prior)
        colour = [
            _colour_cost(self._colours, np.float32(weight * self._used), count, model)
            for weight, count in zip(weights, counts, strict=True)
        ]
        prior = np.maximum(with_background(prior), config.prior_floor)
        return np.stack(colour) - config.prior_weight * np.log(prior)

    def minimise(self, costs: np.ndarray) -> np.ndarray:
        """Returns the (T, N) labels that minimise their (L, T, N) costs plus the edges cut."""
        config = self._config
        self.costs = np.where(self._used, costs, 0).astype(np.float32)
        if self._inherited is not None:
            shared = self._inherited.shape[1]
            own = np.linspace(0, 1, shared, endpoint=False, dtype=np.float32)[:, None]
            self.costs[:, :shared] = own * self.costs[:, :shared] + (1 - own) * self._inherited
        energy = ops.GraphEnergy(jnp.asarray(self.costs.reshape(len(costs), -1)), self._edges)
        if config.solver == "mean_field":
            marginals = ops.mean_field_marginals(energy, iterations=config.mean_field_iterations)
            return np.asarray(marginals).argmax(0).reshape(self._used.shape)
        solve = ops.min_cut if len(costs) == 2 else ops.alpha_expansion
        cut = solve(energy, max_rounds=config.max_rounds)
        if not cut.converged:
            raise VideoError(
                "the graph cut did not converge: raise spacetime.max_rounds, "
                "or set spacetime.solver to mean_field"
            )
        return np.asarray(cut.labels).reshape(self._used.shape)


def with_background(confidence: np.ndarray) -> np.ndarray:
    """Returns (classes, ...) confidences after that of the background: 1 less the greatest."""
    return np.concatenate([1 - confidence.max(0, keepdims=True), confidence])


@functools.partial(jax.jit, static_argnames=("count", "config"))
def _colour_cost(
    colours: jax.Array, weights: jax.Array, count: int, config: FrozenConfigDict
) -> jax.Array:
    options = {"components": count, "iterations": config.iterations, "ridge": config.ridge}
    model = fit_mixture(colours.reshape(-1, 3), weights.ravel(), **options)
    return -jnp.logaddexp(mixture_log_density(model, colours), jnp.log(config.outliers / _COLOURS))
