"""FST's second stage: from the inside-outside maps to a mask on every frame."""

from collections.abc import Iterator

import numpy as np
from ml_collections import ConfigDict

from jaxvos.ops.location import accumulate_location
from jaxvos.recipes.base import Clip
from jaxvos.recipes.fst.motion import motion_cues
from jaxvos.recipes.spacetime.graph import FrameGraph, graph_frames
from jaxvos.recipes.spacetime.labelling import label_windows
from jaxvos.recipes.spacetime.window import Window
from jaxvos.vision.superpixels import region_means


def fst_masks(clip: Clip, config: ConfigDict) -> Iterator[np.ndarray]:
    """Yields, for each frame, the boolean mask of what moves against its surroundings."""

    def frames() -> Iterator[tuple[FrameGraph, np.ndarray]]:
        """Yields each superpixel's inside share, and how far its flow is trusted."""
        for graph, flow in graph_frames(clip, config.spacetime):
            cues = motion_cues(flow, max(clip.size) / max(graph.regions.shape), config.motion)
            inside, gradient = region_means(graph.regions, np.dstack(cues), len(graph.used)).T
            yield graph, np.stack([inside, np.exp(-config.location.distrust * gradient)])

    def solve(window: Window, cues: np.ndarray) -> np.ndarray:
        """Alternates between colour models and labels, under a fixed location prior."""
        (inside, trust), rate = cues, config.location.rate
        total = np.asarray(accumulate_location(inside, window.links(), rate=rate, trust=trust))
        full = config.location.saturation * total.max(1, keepdims=True)
        prior = np.minimum(total / np.maximum(full, config.object_seed), 1)[None]
        seeds = np.stack([inside < config.background_seed, inside * (inside > config.object_seed)])
        for _ in range(config.rounds):
            labels = window.minimise(window.unary_costs(seeds, prior))
            seeds, before = np.stack([labels == 0, labels == 1]), seeds
            if np.array_equal(seeds, before):
                break
        return labels

    return (labels > 0 for labels in label_windows(frames(), solve, clip.size, config.spacetime))
