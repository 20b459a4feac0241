"""Masks every frame from the masks of the keyframes on either side of it.

Each side's mask is warped along the flow, the two are pooled by how well each warp explains the
frame, and mean field settles the labels along the frame's own edges.
"""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.padding import bucket
from jaxvos.vision import windows
from jaxvos.vision.flow import Flow, dense_flow, grey, pixel_grid, sample
from jaxvos.vision.patch import LIMIT, Patch


class Keyframe(NamedTuple):
    """A frame's number, and the masks of the tracklets in view there, by index."""

    frame: int
    patches: Mapping[int, Patch]


class _Side(NamedTuple):
    """A keyframe on its canvas."""

    window: np.ndarray
    image: np.ndarray
    grey: np.ndarray
    logits: np.ndarray  # (objects, side, side)


def paint(
    clip: Clip,
    size: tuple[int, int],
    keyframes: Sequence[Keyframe],
    ids: Mapping[int, int],
    config: FrozenConfigDict,
    flow: Flow | None = None,
) -> Iterator[np.ndarray]:
    """Yields the map of ids of each frame from `clip.masked` on, at the clip's size.

    Args:
        clip: The video.
        size: The frame size that the patches refer to.
        keyframes: In order. They include the first and last frame of each shot.
        ids: The id of each tracklet's object.
        config: The `paint` section.
        flow: Takes the place of the one that `config` describes.
    """
    flow = flow or functools.partial(dense_flow, **config.flow)
    pairs = itertools.pairwise([Keyframe(-1, {}), *keyframes])
    spans = [(before, after) for before, after in pairs if after.frame >= clip.masked]
    needed = {
        frame
        for before, after in spans
        if before.patches or after.patches
        for frame in range(max(before.frame, 0), after.frame + 1)
    }
    images = zip(sorted(needed), clip.frames(sorted(needed), size), strict=True)
    held: dict[int, np.ndarray] = {}
    for before, after in spans:
        frames = range(max(before.frame + 1, clip.masked), after.frame + 1)
        if after.frame - before.frame == 1:  # Perhaps a cut, so the earlier keyframe has no say.
            before = after
        held = {frame: image for frame, image in held.items() if frame >= before.frame}
        while after.frame in needed and after.frame not in held:
            held.update([next(images)])
        if before.patches or after.patches:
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
    size = images[after.frame].shape[1::-1]
    either = {**before.patches, **after.patches}
    # Smaller objects lie on top: SAM 2's mask of a motorcycle often includes its rider.
    layers = sorted(either, key=lambda i: either[i].area)

    def side(keyframe: Keyframe) -> _Side:
        boxes = np.stack([keyframe.patches.get(i, either[i]).box for i in layers])
        window = windows.window_around(boxes, size, margin=config.margin, smallest=config.smallest)
        image = windows.crop(images[keyframe.frame], window, config.side)
        logits = np.full((bucket(len(layers), 1), config.side, config.side), -LIMIT, np.float32)
        for row, i in enumerate(layers):
            if i in keyframe.patches:
                logits[row] = keyframe.patches[i].logits(window, config.side) + config.bias
        return _Side(window, image, grey(image), logits)

    first, last = side(before), side(after)
    for frame in frames:
        if frame == after.frame:
            window, image, masks = last.window, last.image, _sigmoid(last.logits)
        else:
            progress = (frame - before.frame) / (after.frame - before.frame)
            window = np.round((1 - progress) * first.window + progress * last.window).astype(int)
            image = windows.crop(images[frame], window, config.side)
            masks = _between(grey(image), (first, last), (1 - progress, progress), flow, config)
        marginals = _settle(masks, image, config.smoothness, config.iterations)
        place = window * np.tile(np.divide(output_size, size), 2)
        yield _paste(np.asarray(marginals), [ids[i] for i in layers], place, output_size)


def _between(
    luma: np.ndarray,
    sides: Sequence[_Side],
    nearness: Sequence[float],
    flow: Flow,
    config: FrozenConfigDict,
) -> jax.Array:
    """The soft masks of a frame between two keyframes, on its canvas."""
    flows, weights = [], []
    for side, near in zip(sides, nearness, strict=True):
        flows.append(flow(luma, side.grey))
        warped = sample(side.grey, pixel_grid(*luma.shape) + flows[-1])
        error = cv2.blur(cv2.absdiff(luma, warped), (config.error_blur,) * 2)
        weights.append(np.float32(near) / np.square(np.float32(config.error_scale) + error))
    return _pool([side.logits for side in sides], flows, weights)


_sigmoid = jax.jit(jax.nn.sigmoid)


@jax.jit
def _pool(
    logits: Sequence[jax.Array], flows: Sequence[jax.Array], weights: Sequence[jax.Array]
) -> jax.Array:
    """Pools the two sides' warped masks (Wang, Eq. 1), with a weight for each pixel."""

    def pool(pair: Sequence[jax.Array]) -> jax.Array:
        warped = [ops.warp(mask, flow).values for mask, flow in zip(pair, flows, strict=True)]
        return ops.pool_masks(jax.nn.sigmoid(jnp.stack(warped)), jnp.stack(weights))

    return jnp.stack([pool(pair) for pair in zip(*logits, strict=True)])


@functools.partial(jax.jit, static_argnames="iterations")
def _settle(masks: jax.Array, image: jax.Array, smoothness: float, iterations: int) -> jax.Array:
    """Soft masks, the topmost first, to marginals of the background and of each."""
    shares, uncovered = [], jnp.ones(masks.shape[1:])
    for mask in masks:
        shares.append(uncovered * mask)
        uncovered *= 1 - mask
    unary = -jnp.log(jnp.stack([uncovered, *shares]) + 1e-3)
    energy = ops.PottsEnergy(unary, ops.contrast_weights(image, strength=smoothness))
    return ops.mean_field_marginals(energy, iterations=iterations)


def _paste(
    marginals: np.ndarray, ids: Sequence[int], window: np.ndarray, size: tuple[int, int]
) -> np.ndarray:
    """Scales marginals from their canvas to their place in the output, and labels each pixel."""
    labels = np.zeros(size[::-1], np.uint16)
    x0, y0, x1, y1 = np.round(window).astype(int)
    region = labels[y0:y1, x0:x1]
    best = cv2.resize(marginals[0], region.shape[::-1])
    for object_id, marginal in zip(ids, marginals[1:], strict=False):
        scaled = cv2.resize(marginal, region.shape[::-1])
        np.copyto(region, object_id, where=scaled > best, casting="unsafe")
        best = np.maximum(best, scaled)
    return labels
