"""Labels a video of any length in overlapping windows, in bounded memory and with no seam."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np
from ml_collections import ConfigDict

from jaxvos.configs.fst import check_spacetime
from jaxvos.recipes.base import Clip
from jaxvos.recipes.spacetime.graph import FrameGraph, graph_frames
from jaxvos.recipes.spacetime.window import Window, with_background
from jaxvos.vision.labels import resize_labels
from jaxvos.vision.superpixels import region_means


def label_clip(
    clip: Clip, confidences: Iterable[np.ndarray], config: ConfigDict
) -> Iterator[np.ndarray]:
    """Yields each frame's labels, 0 for the background and k + 1 for class k: Wang (2017), Eq. 6.

    Each label's colour model is fitted to the superpixels, weighted by their confidence in it.

    Args:
        clip: The video. The labels have its size.
        confidences: For each frame, (classes, height, width) from 0 to 1, at any resolution.
        config: The `spacetime` settings.
    """

    def frames() -> Iterator[tuple[FrameGraph, np.ndarray]]:
        for (graph, _), maps in zip(graph_frames(clip, config), confidences, strict=True):
            size = graph.regions.shape[::-1]
            resized = np.dstack([cv2.resize(np.asarray(each, np.float32), size) for each in maps])
            yield graph, region_means(graph.regions, resized, config.superpixels).T.clip(0, 1)

    def solve(window: Window, confidence: np.ndarray) -> np.ndarray:
        return window.minimise(window.unary_costs(with_background(confidence), confidence))

    return label_windows(frames(), solve, clip.size, config)


def label_windows(
    frames: Iterable[tuple[FrameGraph, np.ndarray]],
    solve: Callable[[Window, np.ndarray], np.ndarray],
    size: tuple[int, int],
    config: ConfigDict,
) -> Iterator[np.ndarray]:
    """Yields each frame's map of labels, once `config.overlap` later frames were cut with it.

    The next window starts at the last frame given out, whose labels it may not change, and over the
    overlap its costs fade from the old window's into its own. So neither labels nor costs jump.

    Args:
        frames: Each with (K, N) cues about its superpixels.
        solve: Takes a window and its (K, T, N) cues, and returns its last `Window.minimise`.
        size: The width and height of the maps.
        config: The `spacetime` settings.
    """
    check_spacetime(config)
    stream, inherited = iter(frames), None
    held = list(itertools.islice(stream, config.window + 1))
    while held:
        graphs, cues = zip(*held[: config.window], strict=True)
        window = Window(graphs, config, inherited)
        labels = solve(window, window.stack(cues).swapaxes(0, 1))
        is_last = len(held) <= config.window
        last = len(held) - 1 if is_last else config.window - config.overlap - 1
        for t in range(inherited is not None, last + 1):
            yield resize_labels(labels[t][graphs[t].regions], size)
        if is_last:
            return
        inherited = window.costs[:, last:].copy()
        # All of the frame's edges together cannot overrule this cost.
        fixing = graphs[last].spatial.weights.sum() + graphs[last].temporal.weights.sum() + 1
        inherited[:, 0] = (np.arange(len(inherited))[:, None] != labels[last]) * fixing
        held = held[last:] + list(itertools.islice(stream, last))
