"""The state and the outer loop of push-relabel, on a grid or on a list of edges."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

UNREACHED = 1 << 30
"""The height of a node from which no path leads to one that is short of flow."""


class Preflow(NamedTuple):
    """A flow that need not balance at the nodes.

    Attributes:
        flows: For each family of edges, from first end to second, within ± the edge's weight.
        excess: What a node has yet to pass on. A node that is short of flow has less than 0.
        height: At most the number of unsaturated edges between a node and one that is short.
    """

    flows: list[jax.Array]
    excess: jax.Array
    height: jax.Array


def above(lowest: jax.Array, excess: jax.Array) -> jax.Array:
    """A node's height, given the lowest that it can reach by one unsaturated edge."""
    return jnp.where(excess < 0, 0, jnp.minimum(lowest + 1, UNREACHED))


def is_active(state: Preflow) -> jax.Array:
    """Whether some node has excess that may yet reach one that is short."""
    return ((state.excess > 0) & (state.height < UNREACHED)).any()


def sink_side(
    run_round: Callable[[Preflow], Preflow],
    weights: Sequence[jax.Array],
    cost: jax.Array,
    max_rounds: ArrayLike,
) -> tuple[jax.Array, jax.Array]:
    """Minimises Σₚ costₚ xₚ + Σ₍ₚ,ᵣ₎ wₚᵣ [xₚ ≠ xᵣ] over boolean x, for finite costs and weights.

    A positive cost is a supply of flow and a negative one a demand. Once no supply is left that
    can reach a demand, the nodes that can reach one are the sink's side of a minimum cut.

    Args:
        run_round: Pushes flow downhill, and then makes the heights exact.
        weights: Of each family of edges.
        cost: Of each node.
        max_rounds: The bound on the loop.

    Returns:
        x, and whether that point was reached.
    """

    def advance(carry: tuple[Preflow, jax.Array, jax.Array]) -> tuple:
        state = run_round(carry[0])
        return state, carry[1] + 1, ~is_active(state)

    start = Preflow([jnp.zeros_like(w) for w in weights], cost, (cost >= 0).astype(jnp.int32))
    state, _, done = jax.lax.while_loop(
        lambda carry: ~carry[2] & (carry[1] < max_rounds),
        advance,
        (start, jnp.int32(0), jnp.bool_(False)),
    )
    return state.height < UNREACHED, done
