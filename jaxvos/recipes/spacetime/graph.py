"""Turns a clip into its space-time superpixel graph, one frame at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.vision.flow import dense_flow, grey, pixel_grid
from jaxvos.vision.superpixels import (
    adjacent_pairs,
    flow_links,
    region_areas,
    region_means,
    superpixels,
)

_SHORTEST_SIDE = 64  # The flow's pyramid needs this many pixels.


class Edges(NamedTuple):
    """Pairs of superpixels.

    Attributes:
        pairs: (2, edges) ids.
        weights: (edges,), what it costs to label the two differently.
    """

    pairs: np.ndarray
    weights: np.ndarray


class Frame(NamedTuple):
    """One frame's part of the graph. Arrays over superpixels have `config.superpixels` rows.

    Attributes:
        regions: Each pixel's superpixel, at the working size.
        colours: Each superpixel's mean RGB.
        used: Whether it has any pixel.
        spatial: The edges within the frame.
        temporal: The edges from it to the next frame.
        shares: For each of those, the share of the first superpixel that flows into the second.
    """

    regions: np.ndarray
    colours: np.ndarray
    used: np.ndarray
    spatial: Edges
    temporal: Edges
    shares: np.ndarray


def graph_frames(clip: Clip, config: ConfigDict) -> Iterator[tuple[Frame, np.ndarray]]:
    """Yields each frame, and its flow to the next. The last has its flow to the one before."""
    scale = config.side / max(clip.size)
    width, height = (max(round(side * scale), _SHORTEST_SIDE) for side in clip.size)
    images = clip.frames(range(len(clip.times)), (width, height))
    stills = (_still(image, config) for image in images)
    before = this = next(stills)
    for following in stills:
        flow = dense_flow(this.grey, following.grey, **config.flow)
        yield _linked(this, following, flow, config), flow
        before, this = this, following
    yield this.frame, dense_flow(this.grey, before.grey, **config.flow)


class _Still(NamedTuple):
    """A frame that has no temporal edges yet, and its luma."""

    frame: Frame
    grey: np.ndarray


def _still(image: np.ndarray, config: ConfigDict) -> _Still:
    count = config.superpixels
    regions = superpixels(image, count, compactness=config.compactness)
    colours = region_means(regions, image, count)
    first, second = pairs = adjacent_pairs(regions)
    nearness = np.ones(len(first), np.float32)
    if config.edges == "fst":
        centres = region_means(regions, pixel_grid(*regions.shape), count)
        spacing = np.sqrt(regions.size / count, dtype=np.float32)
        # A superpixel that wraps round another may share its centre.
        nearness = spacing / np.hypot(*(centres[first] - centres[second]).T).clip(1)
    weights = config.spatial_weight * _contrast(colours[first], colours[second], nearness)
    none = Edges(pairs[:, :0], weights[:0])
    used = region_areas(regions, count) > 0
    return _Still(Frame(regions, colours, used, Edges(pairs, weights), none, none[1]), grey(image))


def _linked(this: _Still, following: _Still, flow: np.ndarray, config: ConfigDict) -> Frame:
    earlier, later = this.frame, following.frame
    pairs, shares = flow_links(earlier.regions, later.regions, flow)
    strength = shares if config.edges == "fst" else np.ones_like(shares)
    contrast = _contrast(earlier.colours[pairs[0]], later.colours[pairs[1]], strength)
    return earlier._replace(temporal=Edges(pairs, config.temporal_weight * contrast), shares=shares)


def _contrast(first: np.ndarray, second: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Gives s · exp(−d² / 2⟨s d²⟩) to edges of strength s between colours that are d apart."""
    squares = np.square(first - second).sum(1)
    total = float(strength @ squares)
    return strength * np.exp(-squares * (len(squares) / (2 * total) if total else 0))
