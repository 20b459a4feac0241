"""Push-relabel, with all nodes acting at once."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxvos.ops._networks import UNREACHED, Network, Pairs

# Pulses between two searches for the exact distances.
_PULSES = 16


class _Preflow(NamedTuple):
    """The loop's state. The arrays on nodes are framed.

    Attributes:
        flows: Along each edge from its first end to its second, within ± its weight.
        excess: What a node has yet to pass on. A node that is short of flow has less than 0.
        height: At most the number of unsaturated edges between a node and one that is short.
        room: What a node could send downhill in the last pulse.
        spare: A buffer for the next excess. XLA updates one in place only if it does not read it.
    """

    flows: list[jax.Array]
    excess: jax.Array
    height: jax.Array
    room: jax.Array
    spare: jax.Array


def sink_side(
    network: Network, weights: Sequence[jax.Array], cost: jax.Array, max_rounds: ArrayLike
) -> tuple[jax.Array, jax.Array]:
    """Minimises Σₚ costₚ xₚ + Σ₍ₚ,ᵣ₎ wₚᵣ [xₚ ≠ xᵣ] over boolean x, for finite costs and weights.

    A positive cost is a supply of flow and a negative one a demand. Once no supply is left that
    can reach a demand, the nodes that can reach one are the sink's side of a minimum cut.

    Returns:
        x, and whether that point was reached.
    """

    def passable(flows: Sequence[jax.Array]) -> Pairs:
        return [(f < w, -f < w) for f, w in zip(flows, weights, strict=True)]

    def pulse(_: int, state: _Preflow) -> _Preflow:
        heights = network.ends(state.height)
        downhill = [
            (jnp.where(a > b, w - f, 0), jnp.where(b > a, w + f, 0))
            for f, w, (a, b) in zip(state.flows, weights, heights, strict=True)
        ]
        room = network.store(state.room, network.total(downhill))
        edges = state.flows, weights, heights, network.ends(state.excess), network.ends(room)
        flows = [_push(*family) for family in zip(*edges, strict=True)]
        moved = [new - old for new, old in zip(flows, state.flows, strict=True)]
        received = network.total([(jnp.maximum(-m, 0), jnp.maximum(m, 0)) for m in moved])
        held = network.inner(state.excess)
        kept = jnp.where(held > 0, jnp.maximum(held - network.inner(room), 0), held)
        excess = network.store(state.spare, kept + received)
        height = network.relax(state.height, passable(flows), network.inner(excess) < 0)
        return _Preflow(flows, excess, network.store(state.height, height), room, state.excess)

    def run_round(carry: tuple[_Preflow, jax.Array, jax.Array]) -> tuple:
        # Two pulses a step swap their buffers back, which saves copying them.
        state = jax.lax.fori_loop(0, _PULSES, pulse, carry[0], unroll=2)
        excess = network.inner(state.excess)
        height = network.distances(passable(state.flows), excess < 0)
        done = ~((excess > 0) & (height < UNREACHED)).any()
        return state._replace(height=network.store(state.height, height)), carry[1] + 1, done

    start = _Preflow(
        flows=[jnp.zeros_like(w) for w in weights],
        excess=network.frame(cost),
        height=network.frame((cost >= 0).astype(jnp.int32)),
        room=network.frame(jnp.zeros_like(cost)),
        spare=network.frame(jnp.zeros_like(cost)),
    )
    state, _, done = jax.lax.while_loop(
        lambda carry: ~carry[2] & (carry[1] < max_rounds),
        run_round,
        (start, jnp.int32(0), jnp.bool_(False)),
    )
    return network.inner(state.height) < UNREACHED, done


def _push(
    flow: jax.Array,
    weight: jax.Array,
    heights: tuple[jax.Array, jax.Array],
    excesses: tuple[jax.Array, jax.Array],
    rooms: tuple[jax.Array, jax.Array],
) -> jax.Array:
    """The flow after each edge's higher end has shared its excess out in proportion to room."""
    forward = heights[0] > heights[1]
    excess, room = jnp.where(forward, *excesses), jnp.where(forward, *rooms)
    limit = jnp.where(forward, weight, -weight)
    partial = jnp.clip(flow + (limit - flow) / room * excess, -weight, weight)
    pushed = jnp.where(excess < room, partial, limit)
    return jnp.where((heights[0] != heights[1]) & (excess > 0), pushed, flow)
