"""Pools the selected tracks into a confidence map for every frame."""

import collections
import itertools
from collections.abc import Iterator, Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.wang2017.regions import Track, pooled
from jaxvos.vision.flow import dense_flow, grey
from jaxvos.vision.warping import Source, chain, interpolate


def confidence_maps(
    clip: Clip, keyframes: Sequence[int], tracks: Sequence[Track], config: FrozenConfigDict
) -> Iterator[np.ndarray]:
    """Yields one tag's map on each frame's canvas.

    Keyframes pool the tracks' regions by Eq. 1, and the flow carries their maps to the frames in
    between. A keyframe without regions is empty or, with `carry.gaps`, such a frame if a track
    spans it. Each shot starts and ends on a keyframe, and no track or map crosses a cut.
    """
    regions, spanned = collections.defaultdict(list), np.zeros(len(clip.times), bool)
    for track in tracks:
        spanned[track[0].frame : track[-1].frame] = config.carry.gaps
        for region in track:
            regions[region.frame].append(region)
    anchors = [number for number in keyframes if number in regions or not spanned[number]]
    carry, empty = config.carry, np.zeros((config.canvas, config.canvas), np.float32)
    maps = (pooled(regions[n], config.regions) if n in regions else empty for n in anchors)

    def sources(run: Sequence[np.ndarray], confidence: np.ndarray) -> list[Source]:
        """Returns a run's first frame and its map, as seen from each later frame but the last."""
        flows = (dense_flow(b, a, **carry.flow) for a, b in itertools.pairwise(run[:-1]))
        chained = itertools.accumulate(flows, lambda back, step: chain(step, back))
        return [Source(run[0], confidence[None], flow, 1 / n) for n, flow in enumerate(chained, 1)]

    greys = map(grey, clip.frames(range(len(clip.times)), (config.canvas, config.canvas)))
    run, before = [next(greys)], next(maps)
    yield before
    for gap, after in zip(np.diff(anchors).tolist(), maps, strict=True):
        run = [run[-1], *itertools.islice(greys, gap)]
        if before is after is empty:
            yield from [empty] * (gap - 1)
        else:
            earlier, later = sources(run, before), sources(run[::-1], after)[::-1]
            for image, *ends in zip(run[1:-1], earlier, later, strict=True):
                yield np.asarray(interpolate(image, ends, carry.noise, carry.window))[0]
        yield (before := after)
