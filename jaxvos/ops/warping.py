"""Backward warping along optical flow."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.ndimage import map_coordinates
from jax.typing import ArrayLike
from jaxtyping import Bool, Float

from jaxvos.ops._arguments import check_shape, checked
from jaxvos.ops._flow import flow_targets
from jaxvos.ops._numerics import as_float, zero_invalid


class Warped(NamedTuple):
    """Values fetched along a flow.

    Attributes:
        values: ``[H, W]`` or ``[H, W, C]``. Beyond the frame, the border's value is repeated.
        inside: ``[H, W]``, true where the flow is valid and lands within the frame.
    """

    values: jax.Array
    inside: jax.Array


@checked
def warp(
    image: Float[ArrayLike, "H W"] | Float[ArrayLike, "H W C"],
    flow: Float[ArrayLike, "H W 2"],
    *,
    valid: Bool[ArrayLike, "H W"] | None = None,
) -> Warped:
    """Samples image(p + flow(p)) bilinearly.

    To bring frame b's mask or colours to frame a, pass the flow from a to b.

    Args:
        image: ``[H, W]`` or ``[H, W, C]``, of any type.
        flow: ``[H, W, 2]``.
        valid: ``[H, W]``, where the flow is known. Flow that is not finite is unknown too, and
            such pixels keep their value.

    Returns:
        Floats in the shape of `image`, and where they come from within the frame.

    Examples:
        >>> warped = warp(jnp.array([[0.0, 2.0, 4.0]]), jnp.full((1, 3, 2), jnp.array([0.5, 0.0])))
        >>> print(warped.values, warped.inside)
        [[1. 3. 4.]] [[ True  True False]]
    """
    image = as_float(image)
    x, y, inside = flow_targets(flow, valid)

    def sample(plane: jax.Array) -> jax.Array:
        return map_coordinates(plane, [y, x], order=1, mode="nearest")

    return Warped(sample(image) if image.ndim == 2 else jax.vmap(sample, 2, 2)(image), inside)


@checked
def photometric_confidence(
    image: Float[ArrayLike, "H W"] | Float[ArrayLike, "H W C"],
    warped: Float[ArrayLike, "H W"] | Float[ArrayLike, "H W C"],
    *,
    scale: Float[ArrayLike, ""],
    valid: Bool[ArrayLike, "H W"] | None = None,
) -> Float[jax.Array, "H W"]:
    """Rates a warp by exp(−e / scale), where e is the mean absolute error over the channels.

    Args:
        image: ``[H, W]`` or ``[H, W, C]``, the frame that the flow starts from.
        warped: The other frame after `warp`, in the same shape and range.
        scale: The positive error at which confidence falls to 1/e, in the images' units.
        valid: ``[H, W]``, usually the warp's ``inside``.

    Returns:
        ``[H, W]`` in [0, 1], 0 where invalid.

    Examples:
        >>> image, warped = jnp.array([[5.0, 5.0]]), jnp.array([[5.0, 15.0]])
        >>> print(photometric_confidence(image, warped, scale=10.0).round(2))
        [[1.   0.37]]
    """
    check_shape("warped", warped, *jnp.shape(image))
    error = jnp.atleast_3d(jnp.abs(zero_invalid(image, valid) - zero_invalid(warped, valid)))
    # On CPUs, adding a few channels one by one is much faster than reducing over them.
    total = sum(jnp.unstack(error, axis=2))
    return zero_invalid(jnp.exp(-total / (error.shape[2] * scale)), valid)


@checked
def compose_flows(
    first: Float[ArrayLike, "H W 2"],
    second: Float[ArrayLike, "H W 2"],
    *,
    valid: Bool[ArrayLike, "H W"] | None = None,
) -> Warped:
    """Chains two flows: f(p) = first(p) + second(p + first(p)).

    Args:
        first: ``[H, W, 2]``, from frame a to frame b.
        second: ``[H, W, 2]``, from frame b to frame c.
        valid: ``[H, W]``, where `first` is known: the last result's ``inside`` in a longer chain.

    Returns:
        The flow from a to c, and where its path is within the frame at both b and c.

    Examples:
        >>> step = jnp.full((1, 3, 2), jnp.array([1.0, 0.0]))
        >>> both = compose_flows(step, step)
        >>> print(both.values[..., 0], both.inside)
        [[2. 2. 2.]] [[ True False False]]
    """
    onward = warp(second, first, valid=valid)
    flow = zero_invalid(first, valid) + onward.values
    *_, inside = flow_targets(flow, onward.inside)
    return Warped(flow, inside)
