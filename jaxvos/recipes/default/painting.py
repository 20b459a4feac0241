"""Masks every frame from the masks of the keyframes on either side of it.

Each side's mask is warped along the flow, the two are pooled by how well each warp explains the
frame, and mean field settles the labels along the frame's own edges.
"""

import functools
import itertools
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.vision import windows
from jaxvos.vision.batching import bucket
from jaxvos.vision.flow import Flow, dense_flow, grey
from jaxvos.vision.labels import paste_labels
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.warping import Source, interpolate

_SMALLEST_WINDOW = 0.2  # As a share of the frame's shorter side.
_COARSEST, _MOST_WINDOWS = 6.0, 4  # Of `windows.share_windows`.
_ERROR_BLUR = 7  # Pixels.
_FLOOR = 1e-3  # Added to each label's probability, so that the frame's edges can overrule it.

Keyframe = tuple[int, Mapping[int, SoftMask]]
"""A frame's number, and the masks of the tracklets in view there, by index."""


class _Canvas(NamedTuple):
    """A keyframe on the canvas of its window."""

    window: np.ndarray
    image: np.ndarray
    grey: np.ndarray
    masks: jax.Array  # (objects, side, side), from 0 to 1.


def paint(
    clip: Clip,
    size: tuple[int, int],
    keyframes: Mapping[int, Mapping[int, SoftMask]],
    ids: Mapping[int, int],
    config: FrozenConfigDict,
    flow: Flow | None = None,
) -> Iterator[np.ndarray]:
    """Yields the map of ids of each frame from `clip.masked` on, at the clip's size.

    Args:
        clip: The video.
        size: The frame size that the masks refer to.
        keyframes: Their masks, by rising frame. They include the first and last of each shot.
        ids: The id of each tracklet's object.
        config: The `paint` section.
        flow: Takes the place of the one that `config` describes.
    """
    flow = flow or functools.partial(dense_flow, **config.flow)
    pairs = itertools.pairwise([(-1, {}), *keyframes.items()])
    spans = [(before, after) for before, after in pairs if after[0] >= clip.masked]
    needed = {f for (a, one), (b, other) in spans if one or other for f in range(max(a, 0), b + 1)}
    images = zip(sorted(needed), clip.frames(sorted(needed), size), strict=True)
    held: dict[int, np.ndarray] = {}
    for before, after in spans:
        frames = range(max(before[0] + 1, clip.masked), after[0] + 1)
        if after[0] - before[0] == 1:  # Perhaps a cut, so the earlier keyframe has no say.
            before = after
        held = {frame: image for frame, image in held.items() if frame >= before[0]}
        while after[0] in needed and after[0] not in held:
            held.update([next(images)])
        either = {**before[1], **after[1]}
        keys = [*either]
        output: Iterator[np.ndarray] = (np.zeros(clip.size[::-1], np.uint16) for _ in frames)
        boxes = [
            windows.hull([side[i].box for _, side in (before, after) if i in side]) for i in keys
        ]
        groups = windows.share_windows(
            np.reshape(boxes, (-1, 4)), coarsest=_COARSEST, free=config.side, most=_MOST_WINDOWS
        )
        for group in groups:
            members = {keys[i]: either[keys[i]] for i in group}
            output = _paint_span(before, after, members, frames, held, ids, output, flow, config)
        yield from output


def _paint_span(
    before: Keyframe,
    after: Keyframe,
    members: Mapping[int, SoftMask],
    frames: range,
    images: Mapping[int, np.ndarray],
    ids: Mapping[int, int],
    output: Iterator[np.ndarray],
    flow: Flow,
    config: FrozenConfigDict,
) -> Iterator[np.ndarray]:
    """Adds the tracks that share a window, each given by one of its masks, to each map of ids."""
    (start, _), (stop, _) = before, after
    size, layers = images[stop].shape[1::-1], sorted({ids[i] for i in members})

    def canvas(frame: int, masks: Mapping[int, SoftMask]) -> _Canvas:
        boxes = np.stack([masks.get(i, mask).box for i, mask in members.items()])
        window = windows.window_around(boxes, size, margin=config.margin, smallest=_SMALLEST_WINDOW)
        image = windows.crop(images[frame], window, config.side)
        shares = np.zeros((bucket(len(layers), 1), config.side, config.side), np.float32)
        for i in sorted(members.keys() & masks.keys()):
            logits = _grown(masks[i].logits(window, config.side), config.bias)
            shares[layers.index(ids[i])] += 1 / (1 + np.exp(-logits))
        return _Canvas(window, image, grey(image), jnp.asarray(shares))

    last = canvas(*after)
    first = canvas(*before) if start < stop else last
    for frame, labels in zip(frames, output, strict=True):
        window, image, _, masks = last
        if frame < stop:
            progress = (frame - start) / (stop - start)
            window = np.round((1 - progress) * first.window + progress * last.window).astype(int)
            luma = grey(image := windows.crop(images[frame], window, config.side))
            sources = [
                Source(side.grey, side.masks, flow(luma, side.grey), nearness)
                for side, nearness in ((first, 1 - progress), (last, progress))
            ]
            masks = interpolate(luma, sources, config.error_scale, _ERROR_BLUR)
        marginals = np.asarray(_mean_field(masks, image, config.smoothness, config.iterations))
        scale = np.tile(np.divide(labels.shape[::-1], size), 2)
        paste_labels(labels, window * scale, zip([0, *layers], marginals, strict=False))
        yield labels


def _grown(logits: np.ndarray, bias: float) -> np.ndarray:
    """Returns the logits plus a bias, except where that alone would make an island."""
    count, regions = cv2.connectedComponents((logits > -bias).view(np.uint8))
    is_seeded = np.arange(count) == 0
    is_seeded[regions[logits > 0]] = True
    return logits + (bias if is_seeded.all() else bias * is_seeded[regions])


@functools.partial(jax.jit, static_argnames="iterations")
def _mean_field(
    masks: jax.Array, image: jax.Array, smoothness: float, iterations: int
) -> jax.Array:
    """Returns the marginals of the background and of each soft mask."""
    unary = -jnp.log(jnp.vstack([jnp.maximum(1 - masks.sum(0, keepdims=True), 0), masks]) + _FLOOR)
    energy = ops.PottsEnergy(unary, ops.contrast_weights(image, strength=smoothness))
    return ops.mean_field_marginals(energy, iterations=iterations)
