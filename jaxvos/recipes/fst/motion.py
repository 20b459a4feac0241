"""FST's first stage: which pixels of a frame lie within motion boundaries."""

import jax
import numpy as np
from ml_collections import ConfigDict

from jaxvos import ops
from jaxvos.ops.motion import inside_votes, motion_boundaries

# Pixels that tie at the quantile, as along a crisp outline, must all come out strong.
_CLEARANCE = 1.001

_gradient_norm = jax.jit(ops.flow_gradient_norm)


def inside_map(flow: np.ndarray, scale: float, config: ConfigDict) -> np.ndarray:
    """Returns the inside-outside map, as (height, width) booleans.

    Args:
        flow: From the frame to an adjacent one.
        scale: The source frame's width over the flow's.
        config: The `motion` settings.
    """
    return motion_cues(flow, scale, config)[0]


def motion_cues(
    flow: np.ndarray, scale: float, config: ConfigDict
) -> tuple[np.ndarray, np.ndarray]:
    """Returns `inside_map`, and the ‖∇flow‖ that its boundaries were rated by."""
    gradient = np.asarray(_gradient_norm(flow))
    if config.boundary_share:
        typical = float(np.quantile(gradient[::2, ::2], 1 - config.boundary_share))
        strong = -np.log1p(-config.boundaries.strong) / config.boundaries.gradient_rate
        scale = _CLEARANCE * strong / max(typical, config.noise)
    gain = np.float32(scale)
    votes = _votes(flow * gain, config.threshold, **config.boundaries)
    return np.asarray(votes) >= config.votes, gradient * gain


@jax.jit
def _votes(flow: jax.Array, threshold: float, **boundaries: float) -> jax.Array:
    return inside_votes(motion_boundaries(flow, **boundaries) > threshold)
