"""§3.2: gathers each class's segments over a video."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.tsai2016.segmenters import Segmenter
from jaxvos.vision import windows
from jaxvos.vision.colour import colour_histogram
from jaxvos.vision.masks import SoftMask


class Segment(NamedTuple):
    """A region of one frame, and its RGB histogram."""

    frame: int
    mask: SoftMask
    histogram: np.ndarray


class VideoSegments(NamedTuple):
    """What the segmenter finds in one video.

    Attributes:
        frames: Those that were segmented.
        segments: Each class's, in order of time.
        probabilities: Each class's map, on the frames where it has a segment.
        checksum: Of the segmented frames, to seed the video's random draws.
        rough: Whether their outlines are coarser than the CRF's.
    """

    frames: range
    segments: dict[str, list[Segment]]
    probabilities: dict[str, dict[int, SoftMask]]
    checksum: int
    rough: bool = False


def find_segments(
    clip: Clip, segmenter: Segmenter, tags: Sequence[str], config: FrozenConfigDict
) -> VideoSegments:
    """Returns a clip's segments. Without tracking, a class has one on each frame."""
    frames = range(0, len(clip.times), config.segments.stride if config.tracking else 1)
    size, checksum = windows.fit_within(clip.size, config.frame_side), 0
    segments: dict[str, list[Segment]] = {}
    probabilities: dict[str, dict[int, SoftMask]] = {}
    results = segmenter(clip, frames, size, tags or segmenter.classes)
    for frame, maps, image in zip(frames, results, clip.frames(frames, size), strict=True):
        checksum = zlib.crc32(image.tobytes(), checksum)
        areas = {name: np.bincount(m.regions.ravel(), minlength=2)[1:] for name, m in maps.items()}
        speck = 0 if tags else config.segments.speck * max(map(max, areas.values()), default=0)
        for name, (regions, probability) in maps.items():
            least = max(config.segments.smallest * areas[name].max(), speck, 1)
            if masks := [regions == i + 1 for i in np.flatnonzero(areas[name] >= least)]:
                for mask in masks if config.tracking else [np.any(masks, axis=0)]:
                    segments.setdefault(name, []).append(_segment(frame, image, mask, config))
                coarse = windows.crop(probability, windows.whole(probability), config.track.grid)
                packed = SoftMask.of_coverage(coarse, windows.whole(image))
                probabilities.setdefault(name, {})[frame] = packed
    by_class = dict(sorted(segments.items()))
    return VideoSegments(frames, by_class, probabilities, checksum, segmenter.rough)


def _segment(frame: int, image: np.ndarray, mask: np.ndarray, config: FrozenConfigDict) -> Segment:
    window = windows.mask_box(mask, windows.whole(mask)).astype(int)
    coverage = windows.crop(mask.astype(np.float32), window, config.segments.side)
    histogram = colour_histogram(image, window, coverage > 0.5, bins=config.colour_bins)
    return Segment(frame, SoftMask.of_coverage(coverage, window), histogram)
