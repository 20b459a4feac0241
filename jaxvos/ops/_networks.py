"""Moves values between the nodes and the edges of a graph, on a grid or on an edge list."""

import abc
import functools
import itertools
from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp

from jaxvos.ops._numerics import as_float
from jaxvos.ops.energy import Energy, GraphEnergy, PottsEnergy, as_graph

UNREACHED = 1 << 30
"""The distance of a node from which no path leads to a goal."""

Pairs = Sequence[tuple[jax.Array, jax.Array]]
"""For each family of edges, a value at each edge's first end and one at its second."""

_WORD = 32
_ROUND = 48


class Network(abc.ABC):
    """The structure of a graph whose N nodes are numbered and whose edges come in families.

    Values on nodes are ``[N]``. To be read from the edges they are first *framed*, by a margin
    that only edges of weight 0 touch.
    """

    margin = 0

    def frame(self, values: jax.Array) -> jax.Array:
        """Adds the margin."""
        return jnp.pad(values, self.margin)

    def inner(self, framed: jax.Array) -> jax.Array:
        """Drops the margin."""
        return framed[self.margin : len(framed) - self.margin]

    def store(self, framed: jax.Array, values: jax.Array) -> jax.Array:
        """Frames values in an existing buffer, which is faster within a loop."""
        return jax.lax.dynamic_update_slice(framed, values, (self.margin,))

    @abc.abstractmethod
    def ends(self, framed: jax.Array) -> Pairs:
        """Reads the values at both ends of every edge."""

    @abc.abstractmethod
    def total(self, pairs: Pairs) -> jax.Array:
        """For each node, the sum of what its edges hold for it."""

    @abc.abstractmethod
    def least(self, pairs: Pairs) -> jax.Array:
        """For each node, the least distance that its edges hold for it."""

    @abc.abstractmethod
    def distances(self, passable: Pairs, goal: jax.Array) -> jax.Array:
        """Steps from each node to the nearest goal, leaving only by passable ends of edges."""

    def relax(self, framed: jax.Array, passable: Pairs, goal: jax.Array) -> jax.Array:
        """One Bellman-Ford step of `distances`."""
        nearest = self.least(
            [
                (jnp.where(forward, second, UNREACHED), jnp.where(backward, first, UNREACHED))
                for (forward, backward), (first, second) in zip(
                    passable, self.ends(framed), strict=True
                )
            ]
        )
        return jnp.where(goal, 0, jnp.minimum(nearest + 1, UNREACHED))


class EdgeList(Network):
    """Any graph, by gathers and scatters."""

    def __init__(self, size: int, first: jax.Array, second: jax.Array) -> None:
        self._size, self._first, self._second = size, first, second

    def only(self, edges: jax.Array) -> "EdgeList":
        """The same nodes, with just the edges at these indices."""
        return EdgeList(self._size, self._first[edges], self._second[edges])

    def ends(self, framed: jax.Array) -> Pairs:
        first, second = (
            framed.at[end].get(mode="promise_in_bounds", wrap_negative_indices=False)
            for end in (self._first, self._second)
        )
        return [(first, second)]

    def total(self, pairs: Pairs) -> jax.Array:
        return self._scatter(pairs, 0, "add")

    def least(self, pairs: Pairs) -> jax.Array:
        return self._scatter(pairs, UNREACHED, "min")

    def distances(self, passable: Pairs, goal: jax.Array) -> jax.Array:
        def advance(state: tuple) -> tuple:
            closer = self.relax(state[0], passable, goal)
            return closer, (closer != state[0]).any()

        start = jnp.where(goal, 0, jnp.int32(UNREACHED))
        # Each step but the last reaches a new node, so there are at most N.
        return jax.lax.while_loop(lambda state: state[1], advance, (start, goal.any()))[0]

    def _scatter(self, pairs: Pairs, start: int, method: str) -> jax.Array:
        (pair,) = pairs
        nodes = jnp.full(self._size, start, pair[0].dtype)
        for end, values in zip((self._first, self._second), pair, strict=True):
            scatter = getattr(nodes.at[end], method)
            nodes = scatter(values, mode="promise_in_bounds", wrap_negative_indices=False)
        return nodes


class Grid(Network):
    """Pixels in reading order, by slices alone, which XLA vectorises.

    The two families have strides s of 1 and W. Edge i joins nodes i − s and i. Each family has
    N + `margin` edges, a round number: XLA vectorises only loops that its threads share evenly.
    """

    def __init__(self, size: int, width: int) -> None:
        self._size, self._strides = size, (1, width)
        self.margin = width + -(size + width) % _ROUND

    def ends(self, framed: jax.Array) -> Pairs:
        return [(framed[self.margin - s : -s], framed[self.margin :]) for s in self._strides]

    def total(self, pairs: Pairs) -> jax.Array:
        return self._reduce(pairs, jnp.add)

    def least(self, pairs: Pairs) -> jax.Array:
        return self._reduce(pairs, jnp.minimum)

    def distances(self, passable: Pairs, goal: jax.Array) -> jax.Array:
        """A breadth-first search on 32 nodes a word: bit b of word i is node b · words + i."""
        width = self._strides[1]
        words = max(-(-self._size // _WORD), width)
        bits = jnp.arange(_WORD, dtype=jnp.uint32)[:, None]
        digits = self._size.bit_length()

        def pack(flags: jax.Array) -> jax.Array:
            rows = jnp.pad(flags, (0, _WORD * words - self._size)).reshape(_WORD, words)
            return (rows.astype(jnp.uint32) << bits).sum(0, dtype=jnp.uint32)

        exits = [pack(flags) for flags in self._by_direction(passable)]
        offsets = [width + sign * s for s in self._strides for sign in (1, -1)]

        def advance(state: tuple) -> tuple:
            reached, code, step, _ = state
            # Distances count up in a Gray code, so that each step flips a single digit.
            digit = jax.lax.population_count(step ^ (step - 1)) - 1
            flipped = jax.lax.dynamic_index_in_dim(code, digit) ^ ~reached
            code = jax.lax.dynamic_update_index_in_dim(code, flipped, digit, 0)
            framed = jnp.concatenate([reached[-width:] << 1, reached, reached[:width] >> 1])
            grown = reached
            for exit_, offset in zip(exits, offsets, strict=True):
                grown |= exit_ & framed[offset : offset + words]
            return grown, code, step + 1, (grown != reached).any()

        start = pack(goal), jnp.zeros((digits, words), jnp.uint32), jnp.int32(1), goal.any()
        # Each step but the last reaches a new node, so there are at most N.
        reached, code, *_ = jax.lax.while_loop(lambda state: state[-1], advance, start)
        binary = list(itertools.accumulate(jnp.unstack(code)[::-1], jnp.bitwise_xor))

        def unpack(bit: jax.Array) -> jax.Array:
            distance = jnp.zeros_like(reached)
            for digit in binary:
                distance = distance << 1 | digit >> bit & 1
            return jnp.where(reached >> bit & 1, jnp.int32(distance), UNREACHED)

        return jax.lax.map(unpack, bits[:, 0]).ravel()[: self._size]

    def _by_direction(self, pairs: Pairs) -> list[jax.Array]:
        """What each node is given by its edges to the right, to the left, down and up."""
        return [
            values
            for (first, second), s in zip(pairs, self._strides, strict=True)
            for values in (first[s : s + self._size], second[: self._size])
        ]

    def _reduce(self, pairs: Pairs, combine: Callable[..., jax.Array]) -> jax.Array:
        return functools.reduce(combine, self._by_direction(pairs))


def as_network(energy: Energy) -> tuple[Network, list[jax.Array]]:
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
