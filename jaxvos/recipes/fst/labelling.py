"""FST's second stage: from the inside-outside maps to a mask on every frame."""

import functools
from collections.abc import Iterator

import numpy as np
from ml_collections import ConfigDict

from jaxvos.ops.location import accumulate_location
from jaxvos.recipes.base import Clip
from jaxvos.recipes.fst.motion import motion_cues
from jaxvos.recipes.spacetime.confidence import prior_costs
from jaxvos.recipes.spacetime.graph import Frame, graph_frames
from jaxvos.recipes.spacetime.streaming import label_windows
from jaxvos.recipes.spacetime.window import Window
from jaxvos.vision.superpixels import region_means


def fst_masks(clip: Clip, config: ConfigDict) -> Iterator[np.ndarray]:
    """Yields, for each frame, the boolean mask of what moves against its surroundings.

    Args:
        clip: The video. Masks have its size.
        config: As in `jaxvos.configs.fst`.
    """
    frames = (
        (frame, _evidence(frame, flow, max(clip.size), config))
        for frame, flow in graph_frames(clip, config.spacetime)
    )
    solve = functools.partial(_solve, config=config)
    return (labels > 0 for labels in label_windows(frames, solve, clip.size, config.spacetime))


def _evidence(frame: Frame, flow: np.ndarray, side: int, config: ConfigDict) -> np.ndarray:
    """Each superpixel's inside share, and how far its flow is trusted."""
    cues = np.dstack(motion_cues(flow, side / max(frame.regions.shape), config.motion))
    inside, gradient = region_means(frame.regions, cues, len(frame.used)).T
    return np.stack([inside, np.exp(-config.location.distrust * gradient)])


def _solve(window: Window, evidence: np.ndarray, config: ConfigDict) -> np.ndarray:
    """Alternates between colour models and labels, under a fixed location prior."""
    inside, trust = evidence
    rate, saturation = config.location.rate, config.location.saturation
    total = np.asarray(accumulate_location(inside, window.links(), rate=rate, trust=trust))
    full = np.maximum(saturation * total.max(1, keepdims=True), config.object_seed)
    location = prior_costs(np.minimum(total / full, 1)[None], config.spacetime)

    weights = np.stack([inside < config.background_seed, inside * (inside > config.object_seed)])
    for _ in range(config.rounds):
        labels = window.minimise(window.colour_costs(weights) + location)
        weights, before = np.stack([labels == 0, labels == 1]), weights
        if np.array_equal(weights, before):
            break
    return labels
