"""Push-relabel on a grid, in sweeps across its diagonals.

If all pixels acted at once, flow would move one edge for each pass over the grid. Here the colours
of `Diagonals` act in turn, so one pass carries it across as many edges as there are colours.
"""

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxvos.ops._diagonals import COLOURS, Diagonals
from jaxvos.ops._networks import Grid
from jaxvos.ops._preflow import UNREACHED, Preflow, above, sink_side

# The sweeps between two searches for the exact distances: 1 goes right and down, and −1 back.
_SWEEPS = (1, -1) * 4


def cut_grid(
    grid: Grid, weights: Sequence[jax.Array], cost: jax.Array, max_rounds: ArrayLike
) -> tuple[jax.Array, jax.Array]:
    """Computes `sink_side` for a grid."""
    layout = Diagonals(len(cost) // grid.width, grid.width)
    weights = [layout.arrange(weight) for weight in grid.onward(weights)]

    def read(values: jax.Array, start: jax.Array) -> jax.Array:
        return jax.lax.dynamic_slice(values, [start], [layout.length], allow_negative_indices=False)

    def write(values: jax.Array, start: jax.Array, new: jax.Array) -> jax.Array:
        return jax.lax.dynamic_update_slice(values, new, [start], allow_negative_indices=False)

    def discharge(state: Preflow, turn: jax.Array) -> tuple[Preflow, None]:
        """Relabels one colour's pixels, which then push all they can to lower pixels ahead."""
        direction, own, *starts = jnp.unstack(turn)
        sign, pixels, edges = direction.astype(cost.dtype), starts[:4], starts[4:]
        flows, held = list(state.flows), read(state.excess, own)
        rooms = [
            read(weight, edge) - outward * read(flow, edge)
            for weight, flow, edge, outward in zip(
                2 * weights, 2 * flows, edges, [sign, sign, -sign, -sign], strict=True
            )
        ]
        reachable = [
            jnp.where(room > 0, read(state.height, pixel), UNREACHED)
            for room, pixel in zip(rooms, pixels, strict=True)
        ]
        level = above(functools.reduce(jnp.minimum, reachable), held)
        height = write(state.height, own, level)

        amounts = []
        for room, pixel in zip(rooms[:2], pixels[:2], strict=True):
            amounts.append(jnp.where(read(height, pixel) < level, jnp.clip(held, 0, room), 0))
            held -= amounts[-1]
        excess = write(state.excess, own, held)
        for i, amount in enumerate(amounts):
            excess = write(excess, pixels[i], read(excess, pixels[i]) + amount)
            # A saturated edge gets its weight exactly, which a sum might miss.
            more, full = read(flows[i], edges[i]) + sign * amount, sign * read(weights[i], edges[i])
            flows[i] = write(flows[i], edges[i], jnp.where(amount < rooms[i], more, full))
        return Preflow(flows, excess, height), None

    def run_round(state: Preflow) -> Preflow:
        state, _ = jax.lax.scan(discharge, state, _turns(layout))
        edges = list(zip(state.flows, weights, strict=True))
        onward, back = [f < w for f, w in edges], [-f < w for f, w in edges]
        return state._replace(height=layout.distances(onward, back, state.excess < 0))

    side, done = sink_side(run_round, weights, layout.arrange(cost), max_rounds)
    return layout.restore(side), done


def _turns(layout: Diagonals) -> jax.Array:
    """A row for each turn of a round: its direction, and where nine slices start.

    They are the colour's pixels, their two neighbours ahead and two behind, and the edges to those.
    """
    rows = []
    for direction in _SWEEPS:
        for step in range(COLOURS):
            own = direction * step % COLOURS
            pixels = [own + way * s for way in (direction, -direction) for s in layout.strides]
            edges = [min(own, pixel) for pixel in pixels]
            rows.append([direction, *map(layout.start, [own, *pixels, *edges])])
    return jnp.array(rows, jnp.int32)
