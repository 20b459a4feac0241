"""Turns a clip into its space-time superpixel graph, one frame at a time."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.vision import superpixels
from jaxvos.vision.flow import Flow, dense_flow, pixel_grid
from jaxvos.vision.frames import scale_to, with_flow, with_neighbours

_SHORTEST_SIDE = 64  # The flow's pyramid needs this many pixels.


class Edges(NamedTuple):
    """The (2, edges) ids of pairs of superpixels, and what it costs to label each pair apart."""

    pairs: np.ndarray = np.zeros((2, 0), np.int32)
    weights: np.ndarray = np.zeros(0, np.float32)


class FrameGraph(NamedTuple):
    """One frame's part of the graph. Arrays over superpixels have `config.superpixels` rows.

    Attributes:
        regions: Each pixel's superpixel, at the working size.
        colours: Each superpixel's mean RGB.
        used: Whether it has any pixel.
        spatial: The edges within the frame.
        temporal: The edges from it to the next frame. A shot's last frame has none.
        shares: For each of those, the share of the first superpixel that flows into the second.
    """

    regions: np.ndarray
    colours: np.ndarray
    used: np.ndarray
    spatial: Edges
    temporal: Edges = Edges()
    shares: np.ndarray = Edges().weights


def graph_frames(clip: Clip, config: ConfigDict) -> Iterator[tuple[FrameGraph, np.ndarray]]:
    """Yields each frame's graph, and its flow to the next or, at a shot's end, to the previous."""
    numbers, size = range(len(clip.times)), scale_to(clip.size, config.side, _SHORTEST_SIDE)
    flow: Flow = functools.partial(dense_flow, **config.flow)
    images = clip.frames(numbers, size)
    frames = with_flow(numbers, images, size, cut_match=config.cut_match, flow=flow, forward=True)
    later = None
    for previous, frame, following in with_neighbours(frames):
        graph, later = later or _spatial_graph(frame.image, config), None
        if following is frame or following.flow is None:
            yield graph, flow(frame.grey, previous.grey)
        else:
            later = _spatial_graph(following.image, config)
            yield _link(graph, later, following.flow, config), following.flow


def _spatial_graph(image: np.ndarray, config: ConfigDict) -> FrameGraph:
    count = config.superpixels
    regions = superpixels.superpixels(image, count, compactness=config.compactness)
    colours = superpixels.region_means(regions, image, count)
    first, second = pairs = superpixels.adjacent_pairs(regions)
    nearness = np.ones(len(first), np.float32)
    if config.edges == "fst":
        centres = superpixels.region_means(regions, pixel_grid(*regions.shape), count)
        spacing = np.sqrt(regions.size / count, dtype=np.float32)
        # A superpixel that wraps round another may share its centre.
        nearness = spacing / np.hypot(*(centres[first] - centres[second]).T).clip(1)
    weights = config.spatial_weight * _contrast(colours[first], colours[second], nearness)
    used = superpixels.region_areas(regions, count) > 0
    return FrameGraph(regions, colours, used, Edges(pairs, weights))


def _link(graph: FrameGraph, later: FrameGraph, flow: np.ndarray, config: ConfigDict) -> FrameGraph:
    pairs, shares = superpixels.flow_links(graph.regions, later.regions, flow)
    strength = shares if config.edges == "fst" else np.ones_like(shares)
    contrast = _contrast(graph.colours[pairs[0]], later.colours[pairs[1]], strength)
    return graph._replace(temporal=Edges(pairs, config.temporal_weight * contrast), shares=shares)


def _contrast(first: np.ndarray, second: np.ndarray, strength: np.ndarray) -> np.ndarray:
    """Returns s · exp(−d² / 2⟨s d²⟩) for edges of strength s between colours that are d apart."""
    squares = np.square(first - second).sum(1)
    total = float(strength @ squares)
    return strength * np.exp(-squares * (len(squares) / (2 * total) if total else 0))
