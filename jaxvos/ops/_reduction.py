"""Settles the nodes whose labels are plain, so that a cut works on the few edges left."""

from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxvos.ops._max_flow import sink_side
from jaxvos.ops._networks import EdgeList, Network

# Shorter lists of edges do not repay compiling a second loop.
_FEWEST_EDGES = 4096
# Each shorter list has one edge for so many of the list before.
_SHRINKAGES = (2, 4)
# Settling goes on while each step leaves less than this share of the edges.
_STALLED = 0.95
# A cost must exceed its node's weights by this factor, which covers the rounding of their sum.
_MARGIN = 1.001


def best_side(
    network: Network,
    weights: Sequence[jax.Array],
    cost: jax.Array,
    max_rounds: ArrayLike,
    shrinkages: Sequence[int] = _SHRINKAGES,
) -> tuple[jax.Array, jax.Array]:
    """Computes `sink_side`, on a shorter list of edges if one will do.

    A node whose cost outweighs all its edges has the same label in every minimum. So its edges
    become costs of its neighbours, some of which are then settled in turn. On a video's superpixels
    a few such steps leave a tenth of the edges. On pixels they leave most, so grids skip this.
    """
    if not isinstance(network, EdgeList) or len(weights[0]) < _FEWEST_EDGES or not shrinkages:
        return sink_side(network, weights, cost, max_rounds)
    room = len(weights[0]) // shrinkages[0]

    def settle(state: tuple) -> tuple:
        weight, cost, left, _ = state
        settled = jnp.abs(cost) > _MARGIN * network.total([(weight, weight)])
        ((first, second),) = network.ends(jnp.where(settled, jnp.sign(cost), 0))
        cost += network.total([(weight * second, weight * first)])
        weight = jnp.where((first == 0) & (second == 0), weight, 0)
        return weight, cost, jnp.count_nonzero(weight), left

    def helps(state: tuple) -> jax.Array:
        *_, left, before = state
        return (left > room) & (left < _STALLED * before)

    given = jnp.count_nonzero(weights[0])
    weight, cost, left, _ = jax.lax.while_loop(helps, settle, (weights[0], cost, given, 2 * given))

    def on_short_list() -> tuple[jax.Array, jax.Array]:
        (kept,) = jnp.nonzero(weight, size=room)
        short = jnp.where(jnp.arange(room) < left, weight[kept], 0)
        return best_side(network.only(kept), [short], cost, max_rounds, shrinkages[1:])

    return jax.lax.cond(
        left <= room, on_short_list, lambda: sink_side(network, [weight], cost, max_rounds)
    )
