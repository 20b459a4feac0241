"""The energy of a run of frames, in arrays of a static size, and its minimum."""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import ConfigDict

from jaxvos import ops
from jaxvos.errors import VideoError
from jaxvos.ops.location import Links
from jaxvos.ops.mixture import fit_mixture, mixture_log_density
from jaxvos.recipes.padding import bucket, pad
from jaxvos.recipes.spacetime.graph import Frame

_COLOURS = 256**3


class Window:
    """Up to T = `config.window` frames of N = `config.superpixels` nodes, padded to just that.

    Label 0 is the background.

    Args:
        frames: Consecutive.
        config: The `spacetime` settings.
        inherited: (L, frames, N) costs that the window before gave the first frames. They fade
            into this window's own.

    Attributes:
        used: (T, N), the nodes that are not padding.
        costs: (L, T, N), the costs that were last minimised.
    """

    def __init__(
        self, frames: Sequence[Frame], config: ConfigDict, inherited: np.ndarray | None = None
    ) -> None:
        self._frames, self._config, self._inherited = frames, config, inherited
        self.used = self.stack([frame.used for frame in frames])
        self.costs = np.zeros((0, *self.used.shape), np.float32)
        self._colours = jnp.asarray(self.stack([frame.colours for frame in frames]))
        self._edges = _edge_list(frames, *self.used.shape)

    def stack(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """Stacks one array for each frame, and pads them to T."""
        return pad(np.stack(arrays), self._config.window)

    def links(self) -> Links:
        """The flow between the frames."""
        parts = [(*frame.temporal.pairs, frame.shares) for frame in self._frames]
        size = bucket(max(len(share) for *_, share in parts), 8 * self._config.superpixels)
        earlier, later, share = (
            self.stack([pad(x, size) for x in column]) for column in zip(*parts, strict=True)
        )
        share[len(parts) - 1] = 0  # These lead out of the window.
        return Links(*(jnp.asarray(x[:-1]) for x in (earlier, later, share)))

    def colour_costs(self, weights: np.ndarray) -> np.ndarray:
        """Fits each label a mixture of colours, and returns the nodes' negative log-likelihoods.

        Args:
            weights: (L, T, N), how much each node counts towards each label's model.
        """
        model = self._config.colour
        components = [model.background_components] + [model.components] * (len(weights) - 1)
        options = model.iterations, model.ridge, model.outliers
        return np.stack(
            [
                _colour_cost(self._colours, np.float32(weight * self.used), count, *options)
                for weight, count in zip(weights, components, strict=True)
            ]
        )

    def minimise(self, costs: np.ndarray) -> np.ndarray:
        """Returns the (T, N) labels of least energy, given each one's (L, T, N) costs."""
        config = self._config
        self.costs = np.where(self.used, costs, 0).astype(np.float32)
        if self._inherited is not None:
            shared = self._inherited.shape[1]
            own = np.linspace(0, 1, shared, endpoint=False, dtype=np.float32)[:, None]
            self.costs[:, :shared] *= own
            self.costs[:, :shared] += (1 - own) * self._inherited
        energy = ops.GraphEnergy(jnp.asarray(self.costs.reshape(len(costs), -1)), self._edges)
        if config.solver == "mean_field":
            marginals = ops.mean_field_marginals(energy, iterations=config.mean_field_iterations)
            return np.asarray(marginals).argmax(0).reshape(self.used.shape)
        solve = ops.min_cut if len(costs) == 2 else ops.alpha_expansion
        cut = solve(energy, max_rounds=config.max_rounds)
        if not cut.converged:
            raise VideoError(
                "the graph cut did not converge: raise spacetime.max_rounds, "
                "or set spacetime.solver to mean_field"
            )
        return np.asarray(cut.labels).reshape(self.used.shape)


def _edge_list(frames: Sequence[Frame], length: int, count: int) -> ops.GraphEdges:
    """All edges among the frames. Superpixel i of frame t is node t · count + i."""
    groups = [(frame.spatial, t, t) for t, frame in enumerate(frames)]
    groups += [(frame.temporal, t, t + 1) for t, frame in enumerate(frames[:-1])]
    ends = np.hstack([edges.pairs + count * np.vstack(times) for edges, *times in groups])
    weights = np.hstack([edges.weights for edges, *_ in groups])
    size = bucket(len(weights), 2 * length * count)
    return ops.GraphEdges(*(jnp.asarray(pad(x, size)) for x in (*ends, weights)))


@functools.partial(jax.jit, static_argnames=("components", "iterations"))
def _colour_cost(
    colours: jax.Array,
    weights: jax.Array,
    components: int,
    iterations: int,
    ridge: float,
    outliers: float,
) -> jax.Array:
    points, weights = colours.reshape(-1, 3), weights.ravel()
    model = fit_mixture(points, weights, components=components, iterations=iterations, ridge=ridge)
    return -jnp.logaddexp(mixture_log_density(model, colours), jnp.log(outliers / _COLOURS))
