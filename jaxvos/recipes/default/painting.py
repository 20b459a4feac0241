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
from jaxvos.vision.masks import MAX_LOGIT, SoftMask
from jaxvos.vision.warping import Source, interpolate

_SMALLEST_WINDOW = 0.2  # As a share of the frame's shorter side.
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
        if before[1] or after[1]:
            yield from _paint_span(before, after, frames, held, ids, clip.size, flow, config)
        else:
            yield from (np.zeros(clip.size[::-1], np.uint16) for _ in frames)


def _paint_span(
    before: Keyframe,
    after: Keyframe,
    frames: range,
    images: Mapping[int, np.ndarray],
    ids: Mapping[int, int],
    output_size: tuple[int, int],
    flow: Flow,
    config: FrozenConfigDict,
) -> Iterator[np.ndarray]:
    (start, _), (stop, _), either = before, after, {**before[1], **after[1]}
    size = images[stop].shape[1::-1]
    # Smaller objects lie on top: SAM 2's mask of a motorcycle often includes its rider.
    layers = sorted(either, key=lambda i: either[i].area)

    def canvas(frame: int, masks: Mapping[int, SoftMask]) -> _Canvas:
        boxes = np.stack([masks.get(i, either[i]).box for i in layers])
        window = windows.window_around(boxes, size, margin=config.margin, smallest=_SMALLEST_WINDOW)
        image = windows.crop(images[frame], window, config.side)
        logits = np.full((bucket(len(layers), 1), config.side, config.side), -MAX_LOGIT, "f4")
        for row, i in enumerate(layers):
            if i in masks:
                logits[row] = _grown(masks[i].logits(window, config.side), config.bias)
        return _Canvas(window, image, grey(image), _sigmoid(logits))

    last = canvas(*after)
    first = canvas(*before) if start < stop else last
    for frame in frames:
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
        labels = np.zeros(output_size[::-1], np.uint16)
        scores = zip([0, *(ids[i] for i in layers)], marginals, strict=False)
        paste_labels(labels, window * np.tile(np.divide(output_size, size), 2), scores)
        yield labels


def _grown(logits: np.ndarray, bias: float) -> np.ndarray:
    """Returns the logits plus a bias, except where that alone would make an island."""
    count, regions = cv2.connectedComponents((logits > -bias).view(np.uint8))
    is_seeded = np.arange(count) == 0
    is_seeded[regions[logits > 0]] = True
    return logits + (bias if is_seeded.all() else bias * is_seeded[regions])


_sigmoid = jax.jit(jax.nn.sigmoid)


@functools.partial(jax.jit, static_argnames="iterations")
def _mean_field(
    masks: jax.Array, image: jax.Array, smoothness: float, iterations: int
) -> jax.Array:
    """Returns the marginals of the background and of each soft mask. The first lies on top."""
    shares, uncovered = [], jnp.ones(masks.shape[1:])
    for mask in masks:
        shares.append(uncovered * mask)
        uncovered *= 1 - mask
    unary = -jnp.log(jnp.stack([uncovered, *shares]) + _FLOOR)
    energy = ops.PottsEnergy(unary, ops.contrast_weights(image, strength=smoothness))
    return ops.mean_field_marginals(energy, iterations=iterations)
