"""Turns maps of confidence into labels: Wang (2017), Eq. 6."""

import functools
from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from ml_collections import ConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.spacetime.graph import Frame, graph_frames
from jaxvos.recipes.spacetime.streaming import label_windows
from jaxvos.recipes.spacetime.window import Window
from jaxvos.vision.superpixels import region_means


def label_clip(
    clip: Clip, confidences: Iterable[np.ndarray], config: ConfigDict
) -> Iterator[np.ndarray]:
    """Yields each frame's labels at the clip's size: 0 for the background, k + 1 for class k.

    The energy is Σᵢ (colourᵢ + `prior_weight` · priorᵢ) plus the weights of the edges cut. Each
    label's colour model is fitted to the superpixels, weighted by their confidence in that label.

    Args:
        clip: The video.
        confidences: For each frame, (classes, height, width) from 0 to 1, at any resolution.
        config: The `spacetime` settings.
    """
    frames = (
        (frame, _per_superpixel(frame, maps))
        for (frame, _), maps in zip(graph_frames(clip, config), confidences, strict=True)
    )
    return label_windows(frames, functools.partial(_solve, config=config), clip.size, config)


def with_background(confidence: np.ndarray) -> np.ndarray:
    """Puts before the (classes, ...) confidences that of the background: 1 less the greatest."""
    return np.concatenate([1 - confidence.max(0, keepdims=True), confidence])


def prior_costs(confidence: np.ndarray, config: ConfigDict) -> np.ndarray:
    """The weighted negative log of `with_background`, kept finite so that colour can prevail."""
    return -config.prior_weight * np.log(
        np.maximum(with_background(confidence), config.prior_floor)
    )


def _per_superpixel(frame: Frame, maps: np.ndarray) -> np.ndarray:
    size = frame.regions.shape[::-1]
    resized = np.dstack([cv2.resize(np.asarray(each, np.float32), size) for each in maps])
    return region_means(frame.regions, resized, len(frame.used)).T.clip(0, 1)


def _solve(window: Window, confidence: np.ndarray, config: ConfigDict) -> np.ndarray:
    colour = window.colour_costs(with_background(confidence))
    return window.minimise(colour + prior_costs(confidence, config))
