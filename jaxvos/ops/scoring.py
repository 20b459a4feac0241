"""Scores of region proposals (Wang 2017) and unary terms of tracklets (Tsai et al. 2016)."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from jaxvos.ops._arguments import checked
from jaxvos.ops._numerics import (
    EXACT,
    as_binary,
    as_float,
    as_mask,
    divide,
    root,
    valid_mean,
    zero_invalid,
)

# Values this close, relative to their size, differ by rounding alone.
_ROUNDING = 1e-6


@checked
def min_max_scale(
    values: Float[ArrayLike, "*shape"], *, valid: Bool[ArrayLike, "*shape"] | None = None
) -> Float[jax.Array, "*shape"]:
    """Maps values to [0, 1] by (x − min) / (max − min), to put Tsai's terms in the same units.

    If the values are all equal, up to rounding, each is the best and maps to 1.

    Args:
        values: Any shape. The range is taken over all of it.
        valid: The same shape.

    Returns:
        The same shape, 0 where invalid.

    Examples:
        >>> print(min_max_scale(jnp.array([2.0, 3.0, 6.0])), min_max_scale(jnp.array([7.0, 7.0])))
        [0.   0.25 1.  ] [1. 1.]
    """
    unknown = jnp.isnan(zero_invalid(values, valid))
    valid = as_mask(valid, unknown.shape) & ~unknown
    values = zero_invalid(values, valid)
    size = jnp.abs(values).max(initial=0)
    low = jnp.where(valid, values, size).min(initial=jnp.inf)
    span = jnp.where(valid, values - low, 0).max(initial=0)
    span = jnp.where(span > _ROUNDING * size, span, 0)
    scaled = zero_invalid(jnp.where(span > 0, divide(values - low, span), 1), valid)
    return jnp.where(unknown, jnp.nan, scaled)


@checked
def motion_score(
    total: Float[ArrayLike, "N"], area: Float[ArrayLike, "N"]
) -> Float[jax.Array, "N"]:
    """Computes C = Avg(M) · Sum(M) = total² / area: Wang (2017), §2.1.

    Args:
        total: ``[N]``, the sum of the motion map M over each region.
        area: ``[N]``, each region's area.

    Returns:
        ``[N]``, 0 for an empty region.

    Examples:
        >>> print(motion_score(jnp.array([4.0, 4.0]), jnp.array([4.0, 16.0])))
        [4. 1.]
    """
    return divide(jnp.square(as_float(total)), as_float(area))


@checked
def mask_motion_score(
    masks: Float[ArrayLike, "N H W"],
    motion: Float[ArrayLike, "H W"],
    *,
    valid: Bool[ArrayLike, "N"] | None = None,
) -> Float[jax.Array, "N"]:
    """Computes `motion_score` of masks on a motion map: Wang (2017), §2.1.

    Args:
        masks: ``[N, H, W]``, boolean or soft.
        motion: ``[H, W]``, the motion map M, boolean or soft.
        valid: ``[N]``, the masks that count.

    Returns:
        ``[N]``, 0 for an empty or invalid mask.

    Examples:
        >>> print(mask_motion_score(jnp.array([[[1, 1, 0]]]), jnp.array([[1, 0, 1]])))
        [0.5]
    """
    masks = zero_invalid(masks, valid)
    total = jnp.tensordot(masks, as_float(motion), 2, precision=EXACT)
    return motion_score(total, masks.sum((1, 2)))


@checked
def proposal_scores(
    appearance: Float[ArrayLike, "N"],
    motion: Float[ArrayLike, "N"],
    *,
    valid: Bool[ArrayLike, "N"] | None = None,
) -> Float[jax.Array, "N"]:
    """Scores one frame's proposals by s = A + C: Wang (2017), §2.1.

    Each of A, C and s is divided by its largest value in the frame.

    Args:
        appearance: ``[N]``, the non-negative objectness A.
        motion: ``[N]``, C from `motion_score` or `mask_motion_score`.
        valid: ``[N]``, the proposals that count.

    Returns:
        ``[N]`` in [0, 1], 0 where invalid.

    Examples:
        >>> print(proposal_scores(jnp.array([0.5, 0.25]), jnp.array([80.0, 0.0])))
        [1.   0.25]
    """
    unknown = jnp.isnan(zero_invalid(appearance, valid) + zero_invalid(motion, valid))
    known = as_mask(valid, unknown.shape) & ~unknown

    def normalise(scores: ArrayLike) -> jax.Array:
        scores = zero_invalid(scores, known)
        return divide(scores, scores.max(initial=0))

    return jnp.where(unknown, jnp.nan, normalise(normalise(appearance) + normalise(motion)))


@checked
def rescore(
    scores: Float[ArrayLike, "N"],
    confidence: Float[ArrayLike, "N"],
    *,
    valid: Bool[ArrayLike, "N"] | None = None,
) -> Float[jax.Array, "N"]:
    """Weights proposals by a classifier's confidence, s̃ = s · c: Wang (2017), §2.1.

    Args:
        scores: ``[N]``, from `proposal_scores`.
        confidence: ``[N]``, for one class.
        valid: ``[N]``, the proposals that count.

    Returns:
        ``[N]``, 0 where invalid.

    Examples:
        >>> print(rescore(jnp.array([1.0, 0.5]), jnp.array([0.25, 1.0])))
        [0.25 0.5 ]
    """
    return zero_invalid(scores, valid) * zero_invalid(confidence, valid)


@checked
def objectness(
    masks: Float[ArrayLike, "T H W"],
    probability: Float[ArrayLike, "T H W"],
    *,
    valid: Bool[ArrayLike, "T"] | None = None,
) -> Float[jax.Array, ""]:
    """Computes Φₒ, the mean class probability over a tracklet's pixels: Tsai et al. (2016), Eq. 4.

    Args:
        masks: ``[T, H, W]``, boolean or soft.
        probability: ``[T, H, W]``, of the tracklet's class.
        valid: ``[T]``, the frames that count.

    Returns:
        A scalar, 0 for an empty tracklet.

    Examples:
        >>> print(objectness(jnp.array([[[1, 1, 0]]]), jnp.array([[[1.0, 0.5, 0.0]]])))
        0.75
    """
    masks = zero_invalid(masks, valid)
    return divide((masks * zero_invalid(probability, valid)).sum(), masks.sum())


@checked
def flow_gradient_norm(flow: Float[ArrayLike, "... H W 2"]) -> Float[jax.Array, "... H W"]:
    """Computes ‖∇flow‖, the Frobenius norm of the flow's Jacobian: Tsai et al. (2016), §3.3.

    Differences are central, and one-sided at the border.

    Args:
        flow: ``[..., H, W, 2]``.

    Returns:
        ``[..., H, W]``.

    Examples:
        >>> print(flow_gradient_norm(jnp.array([[[0.0, 0.0], [3.0, 4.0]]])))
        [[5. 5.]]
    """
    flow = as_float(flow)
    squares = jnp.zeros_like(flow)
    for axis in (-3, -2):
        if flow.shape[axis] > 1:
            squares += jnp.square(jnp.asarray(jnp.gradient(flow, axis=axis)))
    return root(squares[..., 0] + squares[..., 1])


@checked
def boundary_motion(
    masks: Float[ArrayLike, "T H W"],
    flow: Float[ArrayLike, "T H W 2"],
    *,
    radius: int = 10,
    valid: Bool[ArrayLike, "T"] | None = None,
) -> Float[jax.Array, ""]:
    """Computes Φₘ, the mean of ‖∇flow‖ round a tracklet's boundary: Tsai et al. (2016), Eq. 4.

    A pixel is in the band if the square that reaches `radius` pixels from it holds both object and
    background, so the image's border is no boundary. Frames that have a band count equally.

    Args:
        masks: ``[T, H, W]``; non-zero is inside.
        flow: ``[T, H, W, 2]``, from each of those frames to an adjacent one.
        radius: Half the band's width, in pixels. Static.
        valid: ``[T]``, the frames that count.

    Returns:
        A scalar, 0 if no frame has a boundary.

    Examples:
        >>> masks = jnp.array([[[1, 1, 0, 0]]])
        >>> print(boundary_motion(masks, masks[..., None] * jnp.array([6.0, 0.0]), radius=1))
        3.0
    """
    if radius < 1:
        raise ValueError(f"radius must be positive, not {radius}")

    def dilate(mask: jax.Array) -> jax.Array:
        for window in ((1, 2 * radius + 1, 1), (1, 1, 2 * radius + 1)):
            mask = jax.lax.reduce_window(mask, False, jax.lax.bitwise_or, window, (1, 1, 1), "SAME")
        return mask

    inside = as_binary(zero_invalid(masks, valid))
    band = dilate(inside) & dilate(~inside)
    strength = flow_gradient_norm(zero_invalid(flow, valid))
    area = band.sum((1, 2))
    return valid_mean(divide(zero_invalid(strength, band).sum((1, 2)), area), area > 0)


@checked
def shape_consistency(
    ious: Float[ArrayLike, "T"], *, valid: Bool[ArrayLike, "T"] | None = None
) -> Float[jax.Array, ""]:
    """Computes Φₛ = 1 − Var(IoU of adjacent frames): Tsai et al. (2016), Eq. 4.

    Args:
        ious: ``[T]``, of masks, as from ``mask_iou(masks[:-1], masks[1:])``, or of boxes.
        valid: ``[T]``, the pairs of frames that count.

    Returns:
        A scalar in [0.75, 1]. The variance is the population's, and is 0 for under two pairs.

    Examples:
        >>> print(shape_consistency(jnp.array([1.0, 0.0])))
        0.75
    """
    ious = zero_invalid(ious, valid)
    return 1 - valid_mean(jnp.square(ious - valid_mean(ious, valid)), valid)
