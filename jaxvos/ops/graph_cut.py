"""Minimises the Potts energy by graph cuts."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Int, Real

from jaxvos.ops._arguments import check_shape, checked
from jaxvos.ops._costs import LARGE, finite_costs
from jaxvos.ops._grid_flow import cut_grid
from jaxvos.ops._networks import EdgeList, Grid, as_network
from jaxvos.ops._reduction import reduce_and_cut
from jaxvos.ops.energy import Energy, check_frames

# A move must gain more than this many units of rounding in the terms that it changes.
_ROUNDINGS = 8


class Cut(NamedTuple):
    """A labelling, and whether it has the guarantee of the function that found it.

    Attributes:
        labels: Integers in the shape of ``energy.unary[0]``.
        converged: False if a loop met its bound, a term is NaN or a weight is negative.
    """

    labels: jax.Array
    converged: jax.Array


@jax.jit
@checked
def min_cut(energy: Energy, *, max_rounds: Real[ArrayLike, ""] = 1000) -> Cut:
    """Finds the labelling in {0, 1} of least energy: Tsai et al. (2016), Eq. 1.

    This is push-relabel (Goldberg and Tarjan, "A New Approach to the Maximum-Flow Problem",
    JACM 1988), with many nodes pushing at once. It stops when a search proves that no augmenting
    path is left, not at a tolerance, so the only error is the rounding of floating-point sums.
    Nothing is quantised or rescaled: each sum is rounded relative to the flow at its own node,
    and a huge term that the best labelling avoids costs the small ones no precision. Between
    labellings whose energies differ by rounding alone, either may be returned. Terms beyond
    10³⁰, such as ∞, count as 10³⁰. No gradient flows through the result.

    Args:
        energy: With two labels. A grid without temporal edges is swept by diagonals. A long list
            of edges is first shortened, by settling each node whose costs outweigh its edges.
        max_rounds: The bound on the loop. In a round, flow travels up to 16 edges of a list, or
            64 each way on a grid.

    Returns:
        The labels, 0 at a node with equal costs and no edges, and whether they are the minimum.

    Examples:
        >>> from jaxvos.ops import PottsEnergy, contrast_weights
        >>> foreground = jnp.array([[0.9, 0.4, 0.9, 0.1]])
        >>> unary = -jnp.log(jnp.stack([1 - foreground, foreground]))
        >>> cut = min_cut(PottsEnergy(unary, contrast_weights(jnp.zeros((1, 4, 3)))))
        >>> print(cut.labels, cut.converged)
        [[1 1 1 0]] True
    """
    network, weights, costs, sound = _prepare(energy, None)
    if len(costs) != 2:
        raise ValueError(f"min_cut takes 2 labels, not {len(costs)}: use alpha_expansion")
    chosen, done = _best_side(network, weights, costs[1] - costs[0], max_rounds)
    return Cut(chosen.astype(int).reshape(energy.unary.shape[1:]), done & sound)


@jax.jit
@checked
def alpha_expansion(
    energy: Energy,
    *,
    initial: Int[ArrayLike, "..."] | None = None,
    label_valid: Bool[ArrayLike, "L"] | None = None,
    max_sweeps: Real[ArrayLike, ""] = 20,
    max_rounds: Real[ArrayLike, ""] = 1000,
) -> Cut:
    """Lowers the energy of a labelling with L labels: Wang (2017), Eq. 6.

    For each label α in turn, one `min_cut` finds the best set of nodes to give that label, and
    the move is made if it lowers the energy by more than rounding. A labelling x that no move
    improves has E(x) ≤ E(x*) + Σ₍ₚ,ᵣ₎ wₚᵣ [x*ₚ ≠ x*ᵣ] for the best x*, which is at most 2 E(x*)
    if no cost is negative (Boykov, Veksler and Zabih, "Fast Approximate Energy Minimization via
    Graph Cuts", PAMI 2001). With two labels it is the minimum, which `min_cut` finds faster.

    Args:
        energy: The costs and edges. A cost may be +∞, to forbid a label at a node.
        initial: Labels in [0, L) to start from. The default is each node's cheapest.
        label_valid: ``[L]``, the labels in use.
        max_sweeps: The bound on passes over the labels.
        max_rounds: The bound on each cut's loop.

    Returns:
        Labels whose energy is at most that of `initial`, and whether no move improves them.

    Examples:
        >>> from jaxvos.ops import GraphEdges, GraphEnergy
        >>> unary = jnp.array([[0.0, 9.0, 9.0], [9.0, 1.0, 9.0], [9.0, 2.0, 0.0]])
        >>> edges = GraphEdges(jnp.array([0, 1]), jnp.array([1, 2]), jnp.array([1.0, 3.0]))
        >>> print(alpha_expansion(GraphEnergy(unary, edges)).labels)
        [0 2 2]
    """
    network, weights, costs, sound = _prepare(energy, label_valid)
    shape, count = energy.unary.shape[1:], len(costs)
    check_shape("initial", initial, *shape)
    valid = jnp.ones(count, bool) if label_valid is None else jnp.asarray(label_valid, bool)
    labels = costs.argmin(0) if initial is None else jnp.asarray(initial, int).ravel()

    def try_label(state: tuple) -> tuple:
        labels, step, settled, exact = state
        alpha = step % count
        rounds = jnp.where(valid[alpha], max_rounds, 0)
        moved, better, done = _expand(network, weights, costs, labels, alpha, rounds)
        better &= valid[alpha]
        return (
            jnp.where(better & moved, alpha, labels),
            step + 1,
            jnp.where(better, 1, settled + 1),
            (exact | better) & (done | ~valid[alpha]),
        )

    # `settled` counts the labels tried since the last change; `exact` covers just their cuts.
    labels, _, settled, exact = jax.lax.while_loop(
        lambda state: (state[2] < count) & (state[1] // count < max_sweeps),
        try_label,
        (labels, jnp.int32(0), jnp.int32(0), jnp.bool_(True)),
    )
    return Cut(labels.reshape(shape), (settled == count) & exact & sound)


def _prepare(
    energy: Energy, label_valid: ArrayLike | None
) -> tuple[Grid | EdgeList, list[jax.Array], jax.Array, jax.Array]:
    """Returns the graph, its finite weights and ``[L, N]`` costs, and whether a cut is exact."""
    check_frames(energy)
    energy = jax.lax.stop_gradient(energy)
    network, weights = as_network(energy)
    costs = jax.lax.collapse(finite_costs(energy.unary, label_valid), 1)
    sound = jnp.stack([~jnp.isnan(costs).any(), *((w >= 0).all() for w in weights)]).all()
    dtype = jnp.result_type(costs, *weights)
    weights = [jnp.where(w > 0, jnp.minimum(w, LARGE), 0).astype(dtype) for w in weights]
    return network, weights, jnp.nan_to_num(costs).astype(dtype), sound


def _best_side(
    network: Grid | EdgeList, weights: Sequence[jax.Array], cost: jax.Array, max_rounds: ArrayLike
) -> tuple[jax.Array, jax.Array]:
    """Returns the nodes that best pay their costs, given the edges, and whether that is certain."""
    if isinstance(network, Grid):
        return cut_grid(network, weights, cost, max_rounds)
    return reduce_and_cut(network, weights[0], cost, max_rounds)


def _expand(
    network: Grid | EdgeList,
    weights: Sequence[jax.Array],
    costs: jax.Array,
    labels: jax.Array,
    alpha: jax.Array,
    max_rounds: jax.Array,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Returns the best nodes to move to α, whether that gains, and whether the cut converged.

    The move has a Potts energy of its own. An edge between equal labels keeps its weight. One
    that ends at α is saved if its other end moves. One between two other labels is saved only
    if both ends move, which is half the weight saved at each end, and half paid if they differ.
    """
    links, savings = [], []
    for w, (a, b) in zip(weights, network.ends(network.frame(labels)), strict=True):
        links.append(jnp.where((a == alpha) | (b == alpha), 0, jnp.where(a == b, w, w / 2)))
        saving = jnp.where(a == b, 0, w - links[-1])
        savings.append((saving, saving))
    change = costs[alpha] - jnp.take_along_axis(costs, labels[None], 0, mode="clip")[0]
    cost = jnp.where(labels == alpha, 0, change - network.total(savings))
    moved, done = _best_side(network, links, cost, max_rounds)

    sides = network.ends(network.frame(moved))
    paid = sum(jnp.where(a != b, w, 0).sum() for w, (a, b) in zip(links, sides, strict=True))
    cost = jnp.where(moved, cost, 0)
    rounding = _ROUNDINGS * jnp.finfo(cost.dtype).eps * (jnp.abs(cost).sum() + paid)
    return moved, cost.sum() + paid < -rounding, done
