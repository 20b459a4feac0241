"""Push-relabel on a list of edges, with all nodes acting at once."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxvos.ops._networks import EdgeList
from jaxvos.ops._numerics import read, scatter
from jaxvos.ops._preflow import UNREACHED, Preflow, above, is_active, sink_side

# The most pulses between two searches for the exact distances.
_PULSES = 16


def cut_list(
    edges: EdgeList, weight: jax.Array, cost: jax.Array, max_rounds: ArrayLike
) -> tuple[jax.Array, jax.Array]:
    """Computes `sink_side` for any graph."""

    def relabel(flow: jax.Array, excess: jax.Array, height: jax.Array) -> jax.Array:
        ((first, second),) = edges.ends(height)
        lowest = jnp.full_like(height, UNREACHED)
        lowest = scatter("min", lowest, edges.first, jnp.where(flow < weight, second, UNREACHED))
        lowest = scatter("min", lowest, edges.second, jnp.where(-flow < weight, first, UNREACHED))
        return above(lowest, excess)

    def pulse(state: Preflow) -> Preflow:
        """Each node shares its excess among its edges downhill, in proportion to their room."""
        (flow,), excess, height = state
        ((first, second),) = edges.ends(height)
        # Beside a gather XLA compiles `where` to branches, so products stand in for it here.
        swap = (first > second) * (edges.first - edges.second)
        sender, receiver = edges.second + swap, edges.first - swap
        way = jnp.sign(first - second).astype(flow.dtype)
        free = jnp.abs(way * weight - flow) * jnp.abs(way)
        room = scatter("add", jnp.zeros_like(excess), sender, free)

        held, shared = jnp.maximum(read(excess, sender), 0), read(room, sender)
        share = free / jnp.maximum(shared, jnp.finfo(shared.dtype).tiny) * held
        # A node with enough for all its edges overshoots, so that they get their weights exactly.
        pushed = jnp.clip(flow + way * (share + (held >= shared) * weight), -weight, weight)
        kept = jnp.where(excess > 0, jnp.maximum(excess - room, 0), excess)
        excess = scatter("add", kept, receiver, jnp.abs(pushed - flow))
        return Preflow([pushed], excess, relabel(pushed, excess, height))

    def run_round(state: Preflow) -> Preflow:
        state, _ = jax.lax.while_loop(
            lambda carry: (carry[1] < _PULSES) & is_active(carry[0]),
            lambda carry: (pulse(carry[0]), carry[1] + 1),
            (state, 0),
        )

        def advance(search: tuple) -> tuple:
            closer = relabel(state.flows[0], state.excess, search[0])
            return closer, (closer != search[0]).any()

        goal = state.excess < 0
        start = jnp.where(goal, 0, jnp.int32(UNREACHED)), goal.any()
        # Each step but the last reaches a new node, so there are at most N.
        return state._replace(height=jax.lax.while_loop(lambda x: x[1], advance, start)[0])

    return sink_side(run_round, [weight], cost, max_rounds)
