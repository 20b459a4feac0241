"""Masks every frame from the masks of the keyframes on either side of it.

Each side's mask is warped along the flow, the two are pooled by how well each warp explains the
frame, and mean field settles the labels by the frame's own colours and edges.
"""

import bisect
import collections
import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.refining import refine
from jaxvos.vision import windows
from jaxvos.vision.batching import bucket, on_this_device
from jaxvos.vision.flow import Flow, dense_flow, grey
from jaxvos.vision.labels import paste_labels
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.prefetch import map_ahead
from jaxvos.vision.warping import Source, interpolate

_SMALLEST_WINDOW = 0.2  # As a share of the frame's shorter side.
_COARSEST, _MOST_WINDOWS = 6.0, 4  # Of `windows.share_windows`.
_ERROR_BLUR = 5  # Pixels.

Masks = Mapping[int, SoftMask]
"""Those of the tracklets in view on a frame, by index."""

Keyframe = tuple[int, Masks]


class _Canvas(NamedTuple):
    """A keyframe on the canvases of its window."""

    window: np.ndarray
    grey: np.ndarray
    masks: jax.Array  # (objects, side, side), from 0 to 1.


class _Patch(NamedTuple):
    """A window of one frame, and the marginals there of the background and of each id."""

    window: np.ndarray
    marginals: dict[int, np.ndarray]


_Job = Callable[[], _Patch]


def paint(
    clip: Clip,
    size: tuple[int, int],
    keyframes: Mapping[int, Masks],
    ids: Mapping[int, int],
    config: FrozenConfigDict,
    flow: Flow | None = None,
    between: Mapping[int, Mapping[int, SoftMask | None]] | None = None,
) -> Iterator[np.ndarray]:
    """Yields the map of ids of each frame from `clip.masked` on, at the clip's size.

    Args:
        clip: The video.
        size: The frame size that the masks refer to.
        keyframes: Their masks, by rising frame. They include the first and last of each shot.
            Between two that have the very same masks, nothing has changed.
        ids: The id of each tracklet's object.
        config: The `paint` section.
        flow: Takes the place of the one that `config` describes. Only one thread calls it.
        between: Further keyframes, each of only some tracklets. None is one that is out of view.
    """
    painter = _Painter(ids, flow or functools.partial(dense_flow, **config.flow), config)
    scale = np.tile(np.divide(clip.size, size), 2)

    def run(frame: tuple[list[_Job], int]) -> tuple[list[_Patch], int]:
        return [job() for job in frame[0]], frame[1]

    jobs = _jobs(clip, size, keyframes, between or {}, painter)
    for patches, copies in map_ahead(on_this_device(run), jobs, threads=1 if flow else None):
        labels = np.zeros(clip.size[::-1], np.uint16)
        for window, marginals in patches:
            paste_labels(labels, window * scale, marginals.items())
        yield from (labels.copy() for _ in range(copies))


def _jobs(
    clip: Clip,
    size: tuple[int, int],
    keyframes: Mapping[int, Masks],
    between: Mapping[int, Mapping[int, SoftMask | None]],
    painter: "_Painter",
) -> Iterator[tuple[list[_Job], int]]:
    """Yields a job for each window of each map of ids, and for how many frames that map stands."""
    spans, extra = _spans(keyframes, clip.masked), sorted(between)
    needed = {f for (a, one), (b, other), _ in spans if one or other for f in range(a, b + 1)}
    images = zip(sorted(needed), clip.frames(sorted(needed), size), strict=True)
    held: dict[int, np.ndarray] = {}
    for before, after, last in spans:
        (start, one), (stop, other) = before, after
        held = {frame: image for frame, image in held.items() if frame >= start}
        while (one or other) and stop not in held:
            held.update([next(images)])
        inner = extra[bisect.bisect_right(extra, start) : bisect.bisect_left(extra, stop)]
        chains = _chains(before, after, {f: between[f] for f in inner}, painter.config.side)
        frames = range(min(start + 1, stop), stop + 1)
        for frame, *jobs in zip(frames, *(painter.along(c, held) for c in chains), strict=True):
            copies = (last if frame == stop else frame) + 1 - max(frame, clip.masked)
            if copies > 0:
                yield [*filter(None, jobs)], copies


def _spans(keyframes: Mapping[int, Masks], masked: int) -> list[tuple[Keyframe, Keyframe, int]]:
    """Returns the pairs of keyframes that are left to paint, and until when the second holds.

    One that has no frame between it and the last may follow a cut, so it is paired with itself.
    """

    def key(masks: Masks) -> object:
        return [(i, mask.window.tolist(), mask.steps) for i, mask in sorted(masks.items())]

    spans, before = [], None
    for _, same in itertools.groupby(keyframes.items(), lambda keyframe: key(keyframe[1])):
        after, *others = same
        last = others[-1] if others else after
        if last[0] >= masked:
            spans.append((before if before and after[0] - before[0] > 1 else after, after, last[0]))
        before = last
    return spans


def _chains(
    before: Keyframe,
    after: Keyframe,
    between: Mapping[int, Mapping[int, SoftMask | None]],
    side: int,
) -> Iterator[list[Keyframe]]:
    """Yields the keyframes of each group of tracklets that share them, and can share a window."""
    alike = collections.defaultdict(list)
    for i in {**before[1], **after[1]}:
        alike[tuple(frame for frame, masks in between.items() if i in masks)].append(i)
    for frames, keys in alike.items():
        chain = [before, *((frame, between[frame]) for frame in frames), after]
        ends = before[1], after[1]
        boxes = [windows.hull([masks[i].box for masks in ends if i in masks]) for i in keys]
        for group in windows.share_windows(
            np.array(boxes), coarsest=_COARSEST, free=side, most=_MOST_WINDOWS
        ):
            own = [keys[i] for i in group]
            yield [(frame, {i: m for i in own if (m := masks.get(i))}) for frame, masks in chain]


class _Painter(NamedTuple):
    """Makes the jobs that mask tracklets which share a window."""

    ids: Mapping[int, int]
    flow: Flow
    config: FrozenConfigDict

    def along(
        self, chain: list[Keyframe], images: Mapping[int, np.ndarray]
    ) -> Iterator[_Job | None]:
        """Yields one for each frame after the first keyframe, unless they are out of view."""
        for before, after in itertools.pairwise(chain):
            yield from self._span(before, after, images)

    def _span(
        self, before: Keyframe, after: Keyframe, images: Mapping[int, np.ndarray]
    ) -> list[_Job | None]:
        config, start, stop = self.config, before[0], after[0]
        frames = range(min(start + 1, stop), stop + 1)
        if stop - start == 1:
            before = after
        if not (members := {**before[1], **after[1]}):
            return [None] * len(frames)
        size, layers = images[stop].shape[1::-1], sorted({self.ids[i] for i in members})

        def place(masks: Masks) -> np.ndarray:
            boxes = np.stack([masks.get(i, mask).box for i, mask in members.items()])
            return windows.window_around(
                boxes, size, margin=config.margin, smallest=_SMALLEST_WINDOW
            )

        def shares(masks: Masks, window: np.ndarray, side: int) -> jax.Array:
            total = np.zeros((bucket(len(layers), 1), side, side), np.float32)
            for i, mask in sorted(masks.items()):
                logits = _grown(mask.logits(window, side), config.bias)
                total[layers.index(self.ids[i])] += 1 / (1 + np.exp(-logits))
            return jnp.asarray(total)

        def luma(frame: int, window: np.ndarray) -> np.ndarray:
            return grey(windows.crop(images[frame], window, config.warp_side))

        def canvas(frame: int, masks: Masks) -> _Canvas:
            window = place(masks)
            return _Canvas(window, luma(frame, window), shares(masks, window, config.warp_side))

        def warped(frame: int) -> tuple[np.ndarray, jax.Array]:
            progress, (first, last) = (frame - start) / (stop - start), ends
            window = (first.window + progress * (last.window - first.window)).round().astype(int)
            own = luma(frame, window)
            sources = [
                Source(end.grey, end.masks, self.flow(own, end.grey), nearness)
                for end, nearness in ((first, 1 - progress), (last, progress))
            ]
            return window, interpolate(own, sources, config.error_scale, _ERROR_BLUR)

        def patch(frame: int) -> _Patch:
            if frame < stop:
                window, masks = warped(frame)
            else:
                masks = shares(after[1], window := place(after[1]), config.side)
            image = windows.crop(images[frame], window, config.side)
            weights = config.colour, config.smoothness
            marginals = np.asarray(refine(masks, image, *weights, iterations=config.iterations))
            return _Patch(window, dict(zip([0, *layers], marginals, strict=False)))

        ends = [canvas(*before), canvas(*after)] if stop - start > 1 else []
        return [functools.partial(patch, frame) for frame in frames]


def _grown(logits: np.ndarray, bias: float) -> np.ndarray:
    """Returns the logits plus a bias, except where that alone would make an island."""
    count, regions = cv2.connectedComponents((logits > -bias).view(np.uint8))
    is_seeded = np.arange(count) == 0
    is_seeded[regions[logits > 0]] = True
    return logits + (bias if is_seeded.all() else bias * is_seeded[regions])
