"""Settles the nodes whose labels are plain, so that a cut works on the small graph left."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxvos.ops._compaction import count, running_count
from jaxvos.ops._list_flow import cut_list
from jaxvos.ops._networks import EdgeList
from jaxvos.ops._numerics import read, scatter

# Shorter lists of edges do not repay compiling a second loop.
_FEWEST_EDGES = 4096
# Each shorter list has one edge for so many of the list before.
_SHRINKAGES = (3, 3)
# A shorter list has room for one node for so many edges.
_EDGES_PER_NODE = 2
# Settling goes on while each step leaves less than this share of the edges.
_STALLED = 0.98
# A cost must exceed its node's weights by this factor, which covers the rounding of their sum.
_MARGIN = 1.001


class _Rest(NamedTuple):
    """What is left of a graph, in its arrays.

    Attributes:
        weight: Of each edge, or 0 if an end is settled.
        cost: Of each node, with what its edges to settled nodes add.
        degree: The sum of each node's weights.
        left: The edges that have weight.
    """

    weight: jax.Array
    cost: jax.Array
    degree: jax.Array
    left: jax.Array


def reduce_and_cut(
    edges: EdgeList, weight: jax.Array, cost: jax.Array, max_rounds: ArrayLike
) -> tuple[jax.Array, jax.Array]:
    """Computes `cut_list`, on a smaller graph if one will do.

    A node whose cost outweighs all its edges has the same label in every minimum. So its edges
    become costs of its neighbours, some of which are then settled in turn. On a video's superpixels
    a few such steps leave a tenth of the edges. On pixels they leave most, so grids skip this.
    """
    rest = _Rest(weight, cost, edges.total([(weight, weight)]), count(weight > 0))
    return _cut(edges, rest, max_rounds, _SHRINKAGES)


def _cut(
    edges: EdgeList, given: _Rest, max_rounds: ArrayLike, shrinkages: Sequence[int]
) -> tuple[jax.Array, jax.Array]:
    if len(given.weight) < _FEWEST_EDGES or not shrinkages:
        return cut_list(edges, given.weight, given.cost, max_rounds)
    edge_room = len(given.weight) // shrinkages[0]
    node_room = min(edges.size, edge_room // _EDGES_PER_NODE)

    def small(rest: _Rest) -> jax.Array:
        return (rest.left <= edge_room) & (count(rest.degree > 0) <= node_room)

    rest, *_ = jax.lax.while_loop(
        lambda state: ~small(state[0]) & (state[0].left < _STALLED * state[2]),
        lambda state: (*_settle(edges, given, *state[:2]), state[0].left),
        (given, jnp.zeros(edges.size, jnp.int32), 2 * given.left),
    )
    fits = small(rest)

    # Under `vmap` both of these run, so the one that is not wanted gets no rounds.
    def on_whole() -> tuple[jax.Array, jax.Array]:
        return cut_list(edges, rest.weight, rest.cost, jnp.where(fits, 0, max_rounds))

    def on_part() -> tuple[jax.Array, jax.Array]:
        edge_slots, node_slots = _slots(rest.weight, edge_room), _slots(rest.degree, node_room)
        names = jnp.maximum(node_slots - 1, 0)
        weight, *ends = (
            _moved(x, edge_slots, edge_room) for x in (rest.weight, edges.first, edges.second)
        )
        cost, degree = (_moved(x, node_slots, node_room) for x in (rest.cost, rest.degree))
        side, done = _cut(
            EdgeList(node_room, *(read(names, end) for end in ends)),
            _Rest(weight, cost, degree, rest.left),
            jnp.where(fits, max_rounds, 0),
            shrinkages[1:],
        )
        return jnp.where(node_slots > 0, read(side, names), rest.cost < 0), done

    return jax.lax.cond(fits, on_part, on_whole)


def _settle(
    edges: EdgeList, given: _Rest, rest: _Rest, kinds: jax.Array
) -> tuple[_Rest, jax.Array]:
    """Settles the plain nodes of `rest`, and returns what is then left of `given`.

    Each node is of a kind: 0 while it is open, 1 if its cost settled it as positive, or else 2.
    """
    plain = (kinds == 0) & (jnp.abs(rest.cost) > _MARGIN * rest.degree)
    kinds = jnp.where(plain, 1 + (rest.cost < 0), kinds)
    # One table sums each node's weights to each kind of neighbour.
    ((first, second),) = edges.ends(kinds)
    table = jnp.zeros(3 * edges.size, rest.cost.dtype)
    for end, other in ((edges.first, second), (edges.second, first)):
        table = scatter("add", table, end + edges.size * other, given.weight)
    degree, positive, negative = table.reshape(3, -1)
    weight = given.weight * (first + second == 0)
    cost = given.cost + (positive - negative)
    return _Rest(weight, cost, degree * (kinds == 0), count(weight > 0)), kinds


def _slots(weights: jax.Array, room: int) -> jax.Array:
    """Numbers the positive entries from 1, up to `room` at most, and gives the others 0."""
    return jnp.minimum(running_count(weights > 0), room) * (weights > 0)


def _moved(values: jax.Array, slots: jax.Array, room: int) -> jax.Array:
    """The values that have slots, and then zeros."""
    return scatter("set", jnp.zeros(room + 1, values.dtype), slots, values)[1:]
