"""Carries soft masks to a frame from the keyframes on either side of it."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np

from jaxvos import ops
from jaxvos.vision.flow import warp


class Source(NamedTuple):
    """A keyframe, as seen from the frame that is to be masked. All share one grid.

    Attributes:
        grey: Its image.
        masks: (objects, height, width), from 0 to 1.
        flow: From the frame to the keyframe.
        nearness: Its positive weight, if the warps explain the frame equally well.
    """

    grey: np.ndarray
    masks: np.ndarray | jax.Array
    flow: np.ndarray
    nearness: float


def interpolate(grey: np.ndarray, sources: Sequence[Source], noise: float, blur: int) -> jax.Array:
    """Returns a frame's soft masks: the sources' masks, warped and pooled (Wang 2017, Eq. 1).

    On each pixel a source weighs nearness / (noise + error)², so one that hides the pixel, or whose
    flow is wrong there, has little say.

    Args:
        grey: The frame.
        sources: Usually the keyframes before and after it.
        noise: Errors of under about this many grey levels count as equal.
        blur: The side of the square of pixels over which a warp's error is averaged.
    """
    errors = (cv2.blur(cv2.absdiff(grey, warp(s.grey, s.flow)), (blur, blur)) for s in sources)
    weights = [
        np.float32(source.nearness) / np.square(np.float32(noise) + error)
        for source, error in zip(sources, errors, strict=True)
    ]
    return _pool([s.masks for s in sources], [s.flow for s in sources], weights)


def chain(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Returns the flow from a to c, given those from a to b and from b to c."""
    return np.asarray(_compose(first, second))


_compose = jax.jit(lambda first, second: ops.compose_flows(first, second).values)


@jax.jit
def _pool(
    masks: Sequence[jax.Array], flows: Sequence[jax.Array], weights: Sequence[jax.Array]
) -> jax.Array:
    def pool(views: Sequence[jax.Array]) -> jax.Array:
        warped = [ops.warp(mask, flow).values for mask, flow in zip(views, flows, strict=True)]
        return ops.pool_masks(jnp.stack(warped), jnp.stack(weights))

    return jnp.stack([pool(views) for views in zip(*masks, strict=True)])
