"""Moves values between the nodes and the edges of a graph, on a grid or on an edge list."""

import abc
import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from jaxvos.ops._numerics import as_float, read, scatter
from jaxvos.ops.energy import Energy, GraphEnergy, PottsEnergy, as_graph

Pairs = Sequence[tuple[jax.Array, jax.Array]]
"""For each family of edges, a value at each edge's first end and one at its second."""

ROUND_LENGTH = 48
"""XLA vectorises only loops that its threads share evenly, as they do a multiple of this."""


class Network(abc.ABC):
    """The structure of a graph whose N nodes are numbered and whose edges come in families.

    Values on nodes are ``[N]``. To be read from the edges they are first *framed*, by a margin
    that only edges of weight 0 touch.
    """

    margin = 0

    def frame(self, values: jax.Array) -> jax.Array:
        """Adds the margin."""
        return jnp.pad(values, self.margin)

    @abc.abstractmethod
    def ends(self, framed: jax.Array) -> Pairs:
        """Reads the values at both ends of every edge."""

    @abc.abstractmethod
    def total(self, pairs: Pairs) -> jax.Array:
        """For each node, the sum of what its edges hold for it."""


class EdgeList(Network):
    """Any graph, by gathers and scatters."""

    def __init__(self, size: int, first: jax.Array, second: jax.Array) -> None:
        self.size, self.first, self.second = size, first, second

    def ends(self, framed: jax.Array) -> Pairs:
        return [(read(framed, self.first), read(framed, self.second))]

    def total(self, pairs: Pairs) -> jax.Array:
        ((first, second),) = pairs
        nodes = scatter("add", jnp.zeros(self.size, first.dtype), self.first, first)
        return scatter("add", nodes, self.second, second)


class Grid(Network):
    """Pixels in reading order, by slices alone, which XLA vectorises.

    The two families have strides s of 1 and W. Edge i joins nodes i − s and i. Each family has
    N + `margin` edges, a round number.
    """

    def __init__(self, size: int, width: int) -> None:
        self.width, self._size, self._strides = width, size, (1, width)
        self.margin = width + -(size + width) % ROUND_LENGTH

    def ends(self, framed: jax.Array) -> Pairs:
        return [(framed[self.margin - s : -s], framed[self.margin :]) for s in self._strides]

    def total(self, pairs: Pairs) -> jax.Array:
        firsts, seconds = zip(*pairs, strict=True)
        both = zip(self.onward(firsts), (x[: self._size] for x in seconds), strict=True)
        return functools.reduce(jnp.add, (values for pair in both for values in pair))

    def onward(self, families: Sequence[jax.Array]) -> list[jax.Array]:
        """For each node, the values on its edge to the right and on its edge down."""
        return [x[s : s + self._size] for x, s in zip(families, self._strides, strict=True)]


def as_network(energy: Energy) -> tuple[Grid | EdgeList, list[jax.Array]]:
    """Returns the structure of an energy's graph, and the weights of each family of edges."""
    if isinstance(energy, PottsEnergy) and not energy.temporal:
        width = energy.unary.shape[-1]
        right, down = (as_float(weight) for weight in energy.spatial)
        lead = [(0, 0)] * (right.ndim - 2)
        right = jnp.pad(right, [*lead, (0, 0), (0, 1)]).ravel()
        down = jnp.pad(down, [*lead, (0, 1), (0, 0)]).ravel()
        grid = Grid(len(right), width)
        return grid, [jnp.pad(w, (s, grid.margin - s)) for w, s in ((right, 1), (down, width))]
    graph = energy if isinstance(energy, GraphEnergy) else as_graph(energy)
    size = graph.unary.shape[1]
    first, second, weight = graph.edges.without_padding(size)
    return EdgeList(size, first, second), [weight]
