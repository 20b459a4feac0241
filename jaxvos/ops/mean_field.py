"""Mean-field inference for the Potts energy."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from jaxvos.ops._arguments import checked
from jaxvos.ops._costs import finite_costs
from jaxvos.ops._flow import at_targets
from jaxvos.ops._numerics import zero_invalid
from jaxvos.ops.energy import (
    Energy,
    GraphEnergy,
    PottsEnergy,
    SpatialEdges,
    TemporalEdges,
    check_frames,
)


@functools.partial(jax.jit, static_argnames="iterations")
@checked
def mean_field_marginals(
    energy: Energy,
    *,
    iterations: int = 5,
    label_valid: Bool[ArrayLike, "L"] | None = None,
) -> Float[jax.Array, "L ..."]:
    """Approximates the marginals of P(x) ∝ exp(−E(x)) by a product of one distribution a pixel.

    Starting from softmax(−unary), an iteration updates every pixel p once from its neighbours r::

        qₚ(l) ∝ exp(−unary[l, p] + Σᵣ wₚᵣ qᵣ(l))

    The two colours of a chessboard take turns, as do even and odd frames, so no two neighbours
    change together. Hence the free energy never rises, however strong the edges. This is a
    differentiable stand-in for the graph cuts of Tsai et al. (2016), Eq. 1, and Wang (2017), Eq. 6.
    To stream a video, add `temporal_unary` to each frame's costs.

    A `GraphEnergy` has no such colouring, so all its nodes change at once, and each one's log q
    goes 1 / (1 + Σᵣ wₚᵣ / 2) of the way. By Pinsker's inequality that step cannot raise the free
    energy either. The fixed points are the same, but strong edges need more iterations.

    Args:
        energy: The costs and edges. A cost may be +∞, to forbid a label at a pixel.
        iterations: Sweeps. Evidence travels two pixels, or one edge of a graph, in each. Static.
        label_valid: ``[L]``, the labels in use.

    Returns:
        Marginals in the shape of ``energy.unary``, 0 for invalid labels. They sum to 1 over the
        labels if any is valid.

    Examples:
        >>> from jaxvos.ops import contrast_weights
        >>> foreground = jnp.array([[0.9, 0.4, 0.9]])
        >>> unary = -jnp.log(jnp.stack([1 - foreground, foreground]))
        >>> energy = PottsEnergy(unary, contrast_weights(jnp.zeros((1, 3, 3))))
        >>> print(mean_field_marginals(energy).argmax(0))
        [[1 1 1]]
    """
    check_frames(energy)
    if iterations < 0:
        raise ValueError(f"iterations must not be negative, not {iterations}")
    cost = finite_costs(energy.unary, label_valid)
    if isinstance(energy, GraphEnergy):
        solve = functools.partial(_sweep_graph, energy, iterations=iterations)
    else:
        solve = functools.partial(_sweep_grid, energy, iterations=iterations)
    if len(cost) == 2:
        # The update is linear in q, so q(1) − q(0) is all that two labels need.
        margin = solve(cost[:1] - cost[1:], lambda z: jnp.tanh(z / 2))
        marginals = jnp.concatenate([1 - margin, 1 + margin]) / 2
    else:
        marginals = solve(-cost, _softmax)
    return zero_invalid(marginals, label_valid)


def _sweep_graph(
    energy: GraphEnergy,
    logits: jax.Array,
    activation: Callable[[jax.Array], jax.Array],
    iterations: int,
) -> jax.Array:
    """Iterates q = activation(z), with z taking damped steps to logits + Σᵣ wₚᵣ qᵣ."""
    first, second, weight = energy.edges.without_padding(logits.shape[1])

    def neighbour_sum(q: jax.Array) -> jax.Array:
        total = jnp.zeros_like(q).at[:, first].add(weight * q[:, second])
        return total.at[:, second].add(weight * q[:, first])

    step = 1 / (1 + neighbour_sum(jnp.ones_like(logits[:1])) / 2)

    def iterate(_: int, z: jax.Array) -> jax.Array:
        return z + step * (logits + neighbour_sum(activation(z)) - z)

    return activation(jax.lax.fori_loop(0, iterations, iterate, logits))


def _sweep_grid(
    energy: PottsEnergy,
    logits: jax.Array,
    activation: Callable[[jax.Array], jax.Array],
    iterations: int,
) -> jax.Array:
    """Iterates q = activation(logits + Σᵣ wₚᵣ qᵣ), on one set of non-adjacent pixels at a time."""
    height, width = logits.shape[-2:]
    white = (jnp.arange(height)[:, None] + jnp.arange(width)) % 2 == 0

    def update(q: jax.Array, field: jax.Array) -> jax.Array:
        for colour in (white, ~white):
            q = jnp.where(colour, activation(field + _spatial_sum(q, energy.spatial)), q)
        return q

    def iterate(_: int, q: jax.Array) -> jax.Array:
        if not energy.temporal:
            return update(q, logits)
        even = jnp.arange(q.shape[1])[:, None, None] % 2 == 0
        for frames in (even, ~even):
            q = jnp.where(frames, update(q, logits + _temporal_sum(q, energy.temporal)), q)
        return q

    return jax.lax.fori_loop(0, iterations, iterate, activation(logits))


def _spatial_sum(q: jax.Array, edges: SpatialEdges) -> jax.Array:
    """Σᵣ wₚᵣ qᵣ over the four neighbours. XLA vectorises slices of padded arrays, not pads."""
    q, right, down = _pad(q, 1, 1), _pad(edges.right, 0, 1), _pad(edges.down, 1, 0)
    return (
        right[..., 1:] * q[..., 1:-1, 2:]
        + right[..., :-1] * q[..., 1:-1, :-2]
        + down[..., 1:, :] * q[..., 2:, 1:-1]
        + down[..., :-1, :] * q[..., :-2, 1:-1]
    )


def _temporal_sum(q: jax.Array, edges: TemporalEdges) -> jax.Array:
    """Σᵣ wₚᵣ qᵣ over the temporal edges, seen from both of their ends."""

    def from_earlier(q: jax.Array) -> jax.Array:
        fetched = jax.vmap(at_targets, (1, 0), 1)(q[:, :-1], edges.target)
        return jnp.zeros_like(q).at[:, 1:].set(edges.weight * fetched)

    (from_later,) = jax.linear_transpose(from_earlier, q)(q)
    return from_earlier(q) + from_later


def _pad(x: jax.Array, rows: int, columns: int) -> jax.Array:
    return jnp.pad(x, [(0, 0)] * (x.ndim - 2) + [(rows, rows), (columns, columns)])


def _softmax(logits: jax.Array) -> jax.Array:
    """Softmax over axis 0. Taking the labels one by one is several times faster on CPUs."""
    peak = functools.reduce(jnp.maximum, jnp.unstack(jax.lax.stop_gradient(logits)))
    odds = jnp.exp(logits - peak)
    return odds / sum(jnp.unstack(odds))
