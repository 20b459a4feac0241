"""Pools the selected tracks into a confidence map for every frame."""

import collections
import itertools
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.wang2017.mining import Track
from jaxvos.recipes.wang2017.regions import pooled
from jaxvos.vision.flow import dense_flow, grey, pixel_grid, sample


def confidence_maps(
    clip: Clip, keyframes: Sequence[int], tracks: Sequence[Track], config: FrozenConfigDict
) -> Iterator[np.ndarray]:
    """Yields one tag's map on each frame's canvas.

    Keyframes pool the tracks' regions by Eq. 1, and the flow carries their maps to the frames in
    between. A keyframe without regions is such a frame if a track spans it, and is empty otherwise.
    """
    side = config.canvas
    regions = collections.defaultdict(list)
    spanned = np.zeros(len(clip.times), bool)
    for track in tracks:
        spanned[track[0].frame : track[-1].frame] = True
        for region in track:
            regions[region.frame].append(region)
    anchors = [number for number in keyframes if number in regions or not spanned[number]]
    maps = (
        pooled(regions[number], config.regions.power)
        if number in regions
        else np.zeros((side, side), np.float32)
        for number in anchors
    )
    greys = map(grey, clip.frames(range(len(clip.times)), (side, side)))
    run, before = [next(greys)], next(maps)
    yield before
    for gap, after in zip(np.diff(anchors).tolist(), maps, strict=True):
        run = [run[-1], *itertools.islice(greys, gap)]
        yield from _between(run, before, after, config)
        yield after
        before = after


def _between(
    run: Sequence[np.ndarray], first: np.ndarray, last: np.ndarray, config: FrozenConfigDict
) -> Iterator[np.ndarray]:
    """Maps for all but the two ends of a run of frames. The end that warps better counts more."""
    if not (first.any() or last.any()):
        yield from itertools.repeat(first, len(run) - 2)
        return
    backward = reversed(list(_carried(run[:0:-1], last, config)))
    for (a, a_doubt), (b, b_doubt) in zip(_carried(run[:-1], first, config), backward, strict=True):
        yield (a * b_doubt + b * a_doubt) / (a_doubt + b_doubt)


def _carried(
    run: Sequence[np.ndarray], confidence: np.ndarray, config: FrozenConfigDict
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Warps the first frame's map to each later one. Doubt grows with distance and with error."""
    grid = pixel_grid(*confidence.shape)
    back = np.zeros_like(grid)
    for steps, (previous, image) in enumerate(itertools.pairwise(run), 1):
        flow = dense_flow(image, previous, **config.carry.flow)
        back = flow + sample(back, grid + flow)
        difference = cv2.absdiff(image, sample(run[0], grid + back))
        error = cv2.blur(difference.astype(np.float32), (config.carry.window,) * 2)
        yield sample(confidence, grid + back), steps * np.square(error + config.carry.noise)
