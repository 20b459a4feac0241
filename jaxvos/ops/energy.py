"""The Potts energy of a labelling of a frame's pixels, a video's, or a graph's nodes."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int

from jaxvos.ops._arguments import check_shape, checked
from jaxvos.ops._flow import at_targets, flow_targets
from jaxvos.ops._numerics import as_float, as_mask, divide, zero_invalid


class SpatialEdges(NamedTuple):
    """Non-negative weights of the edges of a 4-connected grid.

    Attributes:
        right: ``[H, W − 1]`` or ``[T, H, W − 1]``, between (y, x) and (y, x + 1).
        down: ``[H − 1, W]`` or ``[T, H − 1, W]``, between (y, x) and (y + 1, x).
    """

    right: Float[jax.Array, "*frames H W-1"]
    down: Float[jax.Array, "*frames H-1 W"]


class TemporalEdges(NamedTuple):
    """One undirected edge from each pixel of a frame to a pixel of another.

    In a `PottsEnergy` both arrays are ``[T − 1, H, W]``, and entry t joins the pixels of frame
    t + 1 to targets in frame t.

    Attributes:
        target: ``[H, W]``, the other end as a flat index y · W + x.
        weight: ``[H, W]``, non-negative; 0 where there is no edge.
    """

    target: Int[jax.Array, "*pairs H W"]
    weight: Float[jax.Array, "*pairs H W"]


class PottsEnergy(NamedTuple):
    """E(x) = Σₚ unary[xₚ, p] + Σ₍ₚ,ᵣ₎ wₚᵣ [xₚ ≠ xᵣ], with each edge counted once.

    This is the form of Tsai et al. (2016), Eq. 1, and of Wang (2017), Eq. 6, on pixels.

    Attributes:
        unary: Each label's cost, ``[L, H, W]`` for a frame or ``[L, T, H, W]`` for a video.
        spatial: The edges within frames.
        temporal: The edges between a video's adjacent frames, if any.
    """

    unary: Float[jax.Array, "L *frames H W"]
    spatial: SpatialEdges
    temporal: TemporalEdges | None = None


class GraphEdges(NamedTuple):
    """A list of undirected edges. Repeated edges add up, and a self-loop costs nothing.

    Pad with edges of weight 0, or with edges that have an end outside [0, N).

    Attributes:
        first: ``[E]``, the node at one end.
        second: ``[E]``, the node at the other.
        weight: ``[E]``, non-negative.
    """

    first: Int[jax.Array, "E"]
    second: Int[jax.Array, "E"]
    weight: Float[jax.Array, "E"]

    def without_padding(self, size: int) -> "GraphEdges":
        """Puts every end within `size` nodes, and gives padding and self-loops a weight of 0."""
        first, second = (jnp.clip(end, 0, size - 1).astype(jnp.int32) for end in self[:2])
        real = (first == self.first) & (second == self.second) & (first != second)
        return GraphEdges(first, second, zero_invalid(self.weight, real))


class GraphEnergy(NamedTuple):
    """The energy of `PottsEnergy` on any graph, such as the superpixels of Wang (2017), Eq. 6.

    Attributes:
        unary: ``[L, N]``, each label's cost at each node. Pad with nodes of cost 0 and no edges.
        edges: The edges.
    """

    unary: Float[jax.Array, "L N"]
    edges: GraphEdges


Energy = PottsEnergy | GraphEnergy


def check_frames(energy: Energy) -> None:
    """Raises `ValueError` unless a grid is a frame, or a video whose temporal edges fit it."""
    shape = energy.unary.shape
    temporal = energy.temporal if isinstance(energy, PottsEnergy) else None
    if len(shape) > 4 or (temporal and len(shape) < 4):
        raise ValueError(f"unary must have shape [L, T, H, W], not {list(shape)}")
    if temporal:
        check_shape("target", temporal.target, shape[1] - 1, *shape[2:])


def as_graph(energy: PottsEnergy) -> GraphEnergy:
    """Lists the edges of a grid, whose pixels become nodes in reading order."""
    shape = energy.unary.shape[1:]
    node = jnp.arange(math.prod(shape)).reshape(shape)
    edges = [GraphEdges(*ends, w) for ends, w in zip(_edge_ends(node), energy.spatial, strict=True)]
    if energy.temporal:
        earlier = jax.vmap(at_targets)(node[:-1], energy.temporal.target)
        edges.append(GraphEdges(node[1:], earlier, energy.temporal.weight))
    joined = jax.tree.map(lambda *parts: jnp.concatenate(parts, None), *edges)
    return GraphEnergy(jax.lax.collapse(jnp.asarray(energy.unary), 1), joined)


@checked
def contrast_weights(
    image: Float[ArrayLike, "*frames H W C"],
    *,
    strength: Float[ArrayLike, ""] = 1.0,
    valid: Bool[ArrayLike, "*frames H W"] | None = None,
) -> SpatialEdges:
    """Weights each edge by strength · exp(−d² / 2⟨d²⟩): Wang (2017), §4.

    Here d is the distance between the two pixels' colours, and ⟨d²⟩ is the mean over the frame's
    edges, so the range of the colours does not matter.

    Args:
        image: ``[H, W, C]`` or ``[T, H, W, C]``.
        strength: The weight between equal colours: Wang's λₚ or Tsai's γˢ.
        valid: ``[H, W]`` or ``[T, H, W]``, the pixels that count.

    Returns:
        The edges, with weight 0 where either end is invalid.

    Examples:
        >>> print(contrast_weights(jnp.array([[[0.0], [0.0], [9.0]]])).right.round(2))
        [[1.   0.37]]
    """
    image = zero_invalid(image, valid)
    valid = as_mask(valid, image.shape[:-1])

    present = [a & b for a, b in _edge_ends(valid)]
    # On CPUs, adding a few channels one by one is much faster than reducing over them.
    channels = [[jnp.square(a - b) for a, b in _edge_ends(c)] for c in jnp.unstack(image, axis=-1)]
    squares = [zero_invalid(sum(c[i] for c in channels), edges) for i, edges in enumerate(present)]

    def total(arrays: list[jax.Array]) -> jax.Array:
        right, down = (as_float(x).sum((-2, -1), keepdims=True) for x in arrays)
        return right + down

    rate = divide(total(present), 2 * total(squares))
    right, down = (
        zero_invalid(strength * jnp.exp(-rate * square), edges)
        for square, edges in zip(squares, present, strict=True)
    )
    return SpatialEdges(right, down)


@checked
def temporal_edges(
    flow: Float[ArrayLike, "H W 2"],
    *,
    weight: Float[ArrayLike, ""] | Float[ArrayLike, "H W"] = 1.0,
    valid: Bool[ArrayLike, "H W"] | None = None,
) -> TemporalEdges:
    """Joins each pixel p to the pixel nearest p + flow(p): Tsai et al. (2016), Eq. 1.

    For a video's `PottsEnergy`, map this over the flows from frame t + 1 back to frame t.

    Args:
        flow: ``[H, W, 2]``, from this frame to the other.
        weight: Non-negative; a scalar, or ``[H, W]`` such as γᵗ times `photometric_confidence`.
        valid: ``[H, W]``, where the flow is known.

    Returns:
        The edges, with weight 0 where the flow is unknown or leaves the frame.

    Examples:
        >>> edges = temporal_edges(jnp.full((1, 3, 2), jnp.array([0.8, 0.0])))
        >>> print(edges.target, edges.weight)
        [[1 2 2]] [[1. 1. 0.]]
    """
    x, y, inside = flow_targets(flow, valid)
    target = jnp.round(y).astype(int) * x.shape[1] + jnp.round(x).astype(int)
    return TemporalEdges(target, jnp.where(inside, as_float(weight), 0))


@checked
def temporal_unary(
    marginals: Float[ArrayLike, "L H W"], edges: TemporalEdges
) -> Float[jax.Array, "L H W"]:
    """Turns the edges to a frame whose marginals q are fixed into costs, wₚ (1 − q[l, target(p)]).

    This is the expected cost of those edges. Add it to a frame's unary costs to run through a
    video one frame at a time, as Tsai et al. (2016) do with Eq. 1.

    Args:
        marginals: ``[L, H, W]``, of the frame that the edges point to; one-hot for a labelling.
        edges: From this frame to that one, ``[H, W]``.

    Returns:
        ``[L, H, W]``.

    Examples:
        >>> edges = temporal_edges(jnp.zeros((1, 1, 2)), weight=2.0)
        >>> print(temporal_unary(jnp.array([[[0.25]], [[0.75]]]), edges).ravel())
        [1.5 0.5]
    """
    check_shape("target", edges.target, *jnp.shape(marginals)[1:])
    return edges.weight * (1 - at_targets(as_float(marginals), edges.target))


@checked
def labelling_energy(energy: Energy, labels: Int[ArrayLike, "..."]) -> Float[jax.Array, ""]:
    """Evaluates E(x), as defined in `PottsEnergy`.

    Args:
        energy: The costs and edges.
        labels: ``[H, W]``, ``[T, H, W]`` or ``[N]`` integers in [0, L).

    Returns:
        A scalar.

    Examples:
        >>> unary = jnp.array([[[1.0, 5.0]], [[5.0, 2.0]]])
        >>> energy = PottsEnergy(unary, contrast_weights(jnp.zeros((1, 2, 3))))
        >>> print(labelling_energy(energy, jnp.array([[0, 1]])))
        4.0
    """
    check_frames(energy)
    check_shape("labels", labels, *energy.unary.shape[1:])
    labels = jnp.asarray(labels, int)
    total = jnp.take_along_axis(as_float(energy.unary), labels[None], 0).sum()
    if isinstance(energy, GraphEnergy):
        first, second, weight = energy.edges.without_padding(len(labels))
        return total + zero_invalid(weight, labels[first] != labels[second]).sum()
    for weight, (a, b) in zip(energy.spatial, _edge_ends(labels), strict=True):
        total += zero_invalid(weight, a != b).sum()
    if energy.temporal:
        earlier = jax.vmap(at_targets)(labels[:-1], energy.temporal.target)
        total += zero_invalid(energy.temporal.weight, labels[1:] != earlier).sum()
    return total


def _edge_ends(x: jax.Array) -> list[tuple[jax.Array, jax.Array]]:
    """The values at both ends of the edges to the right, and of the edges down."""
    return [(x[..., :-1], x[..., 1:]), (x[..., :-1, :], x[..., 1:, :])]
