"""§3.2: gathers each class's segments over a video."""

import dataclasses
import functools
import zlib
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.ops.histograms import colour_histograms
from jaxvos.recipes.base import Clip
from jaxvos.recipes.tsai2016.canvas import pack, whole
from jaxvos.recipes.tsai2016.segmenters import Segmenter
from jaxvos.vision import windows
from jaxvos.vision.patch import Patch

_histogram = jax.jit(functools.partial(colour_histograms, count=1), static_argnames="bins")


class Segment(NamedTuple):
    """A region of one frame, and its RGB histogram."""

    frame: int
    patch: Patch
    histogram: np.ndarray


@dataclasses.dataclass
class Evidence:
    """What the segmenter says of one class in one video.

    Attributes:
        segments: In order of time.
        probabilities: The class's map, on each segmented frame where it was found.
    """

    segments: list[Segment] = dataclasses.field(default_factory=list)
    probabilities: dict[int, Patch] = dataclasses.field(default_factory=dict)


class Survey(NamedTuple):
    """A video's segments.

    Attributes:
        frames: Those that were segmented.
        classes: Those that were found.
        fingerprint: A checksum of the segmented frames, to seed the video's random draws.
    """

    frames: range
    classes: dict[str, Evidence]
    fingerprint: int


def survey(
    clip: Clip,
    size: tuple[int, int],
    segmenter: Segmenter,
    classes: Sequence[str],
    config: FrozenConfigDict,
    *,
    tagged: bool,
) -> Survey:
    """Segments a clip at `size`. Without tracking, a class has one segment on each frame."""
    frames = range(0, len(clip.times), config.segments.stride if config.tracking else 1)
    found: dict[str, Evidence] = defaultdict(Evidence)
    fingerprint = 0
    results = segmenter(clip, frames, size, classes)
    for frame, maps, image in zip(frames, results, clip.frames(frames, size), strict=True):
        fingerprint = zlib.crc32(image.tobytes(), fingerprint)
        areas = {name: np.bincount(m.regions.ravel(), minlength=2)[1:] for name, m in maps.items()}
        speck = 0 if tagged else config.segments.speck * max(map(max, areas.values()), default=0)
        for name, (regions, probability) in maps.items():
            least = max(config.segments.smallest * areas[name].max(), speck, 1)
            masks = [regions == i + 1 for i in np.flatnonzero(areas[name] >= least)]
            if not masks:
                continue
            masks = masks if config.tracking else [np.any(masks, axis=0)]
            found[name].segments += (_segment(frame, image, mask, config) for mask in masks)
            coarse = windows.crop(probability, whole(probability), config.track.grid)
            found[name].probabilities[frame] = pack(coarse, whole(image))
    return Survey(frames, dict(sorted(found.items())), fingerprint)


def _segment(frame: int, image: np.ndarray, mask: np.ndarray, config: FrozenConfigDict) -> Segment:
    window, side = windows.mask_box(mask, whole(mask)).astype(int), config.segments.side
    share = windows.crop(mask.astype(np.float32), window, side)
    regions = np.where(share > 0.5, 0, -1)
    histogram = _histogram(windows.crop(image, window, side), regions, bins=config.colour_bins)
    return Segment(frame, pack(share, window), np.asarray(histogram)[0])
