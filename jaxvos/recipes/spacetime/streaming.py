"""Labels a video of any length in overlapping windows, in bounded memory and with no seam."""

import itertools
from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np
from ml_collections import ConfigDict

from jaxvos.recipes.spacetime.graph import Frame
from jaxvos.recipes.spacetime.settings import check_settings
from jaxvos.recipes.spacetime.window import Window


def label_windows(
    frames: Iterable[tuple[Frame, np.ndarray]],
    solve: Callable[[Window, np.ndarray], np.ndarray],
    size: tuple[int, int],
    config: ConfigDict,
) -> Iterator[np.ndarray]:
    """Yields each frame's map of labels.

    A frame is given out only once `config.overlap` frames after it have had their say. The next
    window starts at the last frame given out, whose labels it may not change, and over the overlap
    its costs fade from the old window's into its own. So neither labels nor costs jump.

    Args:
        frames: Each with (K, N) evidence about its superpixels.
        solve: Takes a window and its (K, T, N) evidence, and returns the labels that its last call
            of `Window.minimise` gave.
        size: The width and height of the maps.
        config: The `spacetime` settings.
    """
    check_settings(config)
    stream = iter(frames)
    held = list(itertools.islice(stream, config.window + 1))
    inherited = None
    while held:
        graph, evidence = zip(*held[: config.window], strict=True)
        window = Window(graph, config, inherited)
        labels = solve(window, window.stack(evidence).swapaxes(0, 1))
        is_last = len(held) <= config.window
        stop = len(held) if is_last else config.window - config.overlap
        for t in range(inherited is not None, stop):
            yield _label_map(labels[t][graph[t].regions], size)
        if is_last:
            return
        inherited = window.costs[:, stop - 1 :].copy()
        inherited[:, 0] = _fixing_costs(labels[stop - 1], graph[stop - 1], len(inherited))
        held = held[stop - 1 :] + list(itertools.islice(stream, stop - 1))


def _fixing_costs(labels: np.ndarray, frame: Frame, count: int) -> np.ndarray:
    """Costs of `count` labels that no edges of a frame can overrule."""
    total = frame.spatial.weights.sum() + frame.temporal.weights.sum()
    return (np.arange(count)[:, None] != labels) * (total + 1)


def _label_map(labels: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Resizes a map of labels, with smooth outlines."""
    present = np.flatnonzero(np.bincount(labels.ravel()))
    resized, best = np.zeros(size[::-1], np.uint16), np.zeros(size[::-1], np.uint8)
    for label in present:
        share = cv2.resize((labels == label) * np.uint8(255), size)
        resized[share > best] = label
        best = np.maximum(best, share)
    return resized
