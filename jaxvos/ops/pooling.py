"""Averages over proposals, over the pixels of a mask and over the frames of a tracklet."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import EXACT, as_float, divide, root, valid_mean, zero_invalid


@checked
def pool_masks(
    masks: Float[ArrayLike, "N H W"],
    weights: Float[ArrayLike, "N"] | Float[ArrayLike, "N H W"],
    *,
    valid: Bool[ArrayLike, "N"] | None = None,
) -> Float[jax.Array, "H W"]:
    """Pools masks into one confidence map, Σᵢ wᵢ mᵢ / Σᵢ wᵢ: Wang (2017), Eq. 1.

    Args:
        masks: ``[N, H, W]``, boolean or soft.
        weights: Non-negative; ``[N]`` for one a mask or ``[N, H, W]`` for one a pixel.
        valid: ``[N]``, the masks that count.

    Returns:
        ``[H, W]``, 0 where the weights sum to 0.

    Examples:
        >>> print(pool_masks(jnp.array([[[1, 1, 0]], [[0, 1, 1]]]), jnp.array([3.0, 1.0])))
        [[0.75 1.   0.25]]
    """
    masks, weights = zero_invalid(masks, valid), zero_invalid(weights, valid)
    if weights.ndim == 1:
        return divide(jnp.tensordot(weights, masks, 1, precision=EXACT), weights.sum())
    # On CPUs, adding whole planes is many times faster than reducing over the first axis.
    zeros = jnp.zeros(masks.shape[1:], jnp.result_type(masks, weights))
    (total, weight), _ = jax.lax.scan(
        lambda sums, x: ((sums[0] + x[0] * x[1], sums[1] + x[1]), None),
        (zeros, zeros),
        (masks, weights),
        unroll=4,
    )
    return divide(total, weight)


@checked
def pool_features(
    masks: Float[ArrayLike, "N H W"],
    features: Float[ArrayLike, "H W C"],
    *,
    valid: Bool[ArrayLike, "N"] | None = None,
) -> Float[jax.Array, "N C"]:
    """Averages a feature map inside each mask, Σₚ mₚ fₚ / Σₚ mₚ: Tsai et al. (2016), §3.3.

    Args:
        masks: ``[N, H, W]``, boolean or soft.
        features: ``[H, W, C]``.
        valid: ``[N]``, the masks that count.

    Returns:
        ``[N, C]``, 0 for an empty or invalid mask.

    Examples:
        >>> print(pool_features(jnp.array([[[1, 1, 0]]]), jnp.array([[[2.0], [4.0], [9.0]]])))
        [[3.]]
    """
    masks = zero_invalid(masks, valid)
    totals = jnp.tensordot(masks, as_float(features), 2, precision=EXACT)
    return divide(totals, masks.sum((1, 2))[:, None])


@checked
def l2_normalise(features: Float[ArrayLike, "... C"]) -> Float[jax.Array, "... C"]:
    """Scales each vector to unit length, f / ‖f‖₂.

    Args:
        features: ``[..., C]``.

    Returns:
        ``[..., C]``. A zero vector stays zero.

    Examples:
        >>> print(l2_normalise(jnp.array([0.0, 4.0])))
        [0. 1.]
    """
    features = as_float(features)
    return divide(features, root(jnp.square(features).sum(-1, keepdims=True)))


@checked
def tracklet_features(
    features: Float[ArrayLike, "T C"], *, valid: Bool[ArrayLike, "T"] | None = None
) -> Float[jax.Array, "C"]:
    """Describes a tracklet by F = meanₜ fₜ / ‖fₜ‖₂: Wang (2017), below Eq. 3.

    The mean is not normalised again, so a tracklet whose appearance varies is shorter.

    Args:
        features: ``[T, C]``, one vector a frame.
        valid: ``[T]``, the frames that count.

    Returns:
        ``[C]``, 0 if no frame is valid.

    Examples:
        >>> print(tracklet_features(jnp.array([[2.0, 0.0], [0.0, 8.0]])))
        [0.5 0.5]
    """
    return valid_mean(l2_normalise(zero_invalid(features, valid)), valid)
