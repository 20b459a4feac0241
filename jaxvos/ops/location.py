"""Carries evidence between the superpixels of a video, along the flow."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Float, Int

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import as_float, divide


class Links(NamedTuple):
    """Where the flow takes superpixels. Row t joins frame t to frame t + 1.

    Attributes:
        earlier: ``[T − 1, K]``, a superpixel of frame t.
        later: ``[T − 1, K]``, one of frame t + 1.
        share: ``[T − 1, K]``, how much of the first goes to the second. Padding has 0.
    """

    earlier: Int[jax.Array, "T-1 K"]
    later: Int[jax.Array, "T-1 K"]
    share: Float[jax.Array, "T-1 K"]


@jax.jit
@checked
def accumulate_location(
    evidence: Float[ArrayLike, "T N"],
    links: Links,
    *,
    rate: Float[ArrayLike, ""],
    trust: Float[ArrayLike, "T N"] | None = None,
) -> Float[jax.Array, "T N"]:
    """Computes FST's location prior: Papazoglou and Ferrari (ICCV 2013).

    A forward pass sets, with φ the links' shares and ψ the trust::

        Lⱼᵗ⁺¹ = evidenceⱼᵗ⁺¹ + rate · Σᵢ φᵢⱼ ψᵢᵗ Lᵢᵗ / Σᵢ φᵢⱼ

    A backward pass does the same from the last frame. Their sum counts a frame's own evidence once.

    Args:
        evidence: ``[T, N]``, such as each superpixel's share of the inside-outside map.
        links: Between adjacent frames.
        rate: From 0 to 1: how much is left after one frame.
        trust: ``[T, N]`` from 0 to 1: how reliable each superpixel's flow is. The default is 1.

    Returns:
        ``[T, N]``.

    Examples:
        >>> links = Links(jnp.zeros((2, 1), int), jnp.zeros((2, 1), int), jnp.ones((2, 1)))
        >>> print(accumulate_location(jnp.array([[0.0], [1.0], [0.0]]), links, rate=0.5).ravel())
        [0.5 1.  0.5]
    """
    evidence = as_float(evidence)
    count = evidence.shape[1]
    passed_on = rate * (jnp.ones_like(evidence) if trust is None else as_float(trust))

    def step(received: jax.Array, frame: tuple) -> tuple[jax.Array, jax.Array]:
        own, factor, source, target, share = frame
        sent = jnp.where(share > 0, share * (factor * (own + received))[source], 0)
        received = divide(*(jax.ops.segment_sum(x, target, count) for x in (sent, share)))
        return received, received

    earlier, later, share = links
    nothing = jnp.zeros_like(evidence[0])
    _, forward = jax.lax.scan(step, nothing, (evidence[:-1], passed_on[:-1], earlier, later, share))
    _, backward = jax.lax.scan(
        step, nothing, (evidence[1:], passed_on[1:], later, earlier, share), reverse=True
    )
    return evidence.at[1:].add(forward).at[:-1].add(backward)
