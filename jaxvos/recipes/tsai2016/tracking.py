"""§3.2, "Tracking Object Segments": carries each cluster's starts through a video by the CRF."""

import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import cv2
import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.ops.svm import LinearSvm
from jaxvos.recipes.base import Clip
from jaxvos.recipes.tsai2016 import crf
from jaxvos.recipes.tsai2016.appearance import Appearance, describe, extract, learn
from jaxvos.vision import windows
from jaxvos.vision.flow import dense_flow, grey
from jaxvos.vision.frames import Frame, with_flow
from jaxvos.vision.masks import SoftMask

_LEAST_MASS = 1e-6  # Of a mask on the flow's grid, from which a speck may vanish.
_boundary_motion = jax.jit(ops.boundary_motion, static_argnames="radius")
_mask_iou = jax.jit(ops.mask_iou)


class Observation(NamedTuple):
    """A track on one frame.

    Attributes:
        mask: The object's.
        age: Frames since the last start.
        feature: The CNN features in the mask.
        change: The boundary motion and the IoU from the previous frame's mask, if there is one.
    """

    mask: SoftMask
    age: int
    feature: np.ndarray
    change: tuple[float, float] | None


Track = dict[int, Observation]
"""By frame."""


Starts = Mapping[int, SoftMask]
"""A cluster's, by frame."""


class _State(NamedTuple):
    canvas: Appearance
    labels: np.ndarray  # On that canvas.
    mask: SoftMask
    colour: LinearSvm
    age: int


def track_clusters(
    clip: Clip,
    order: range,
    clusters: Sequence[tuple[str, Starts]],
    refine: bool,
    config: FrozenConfigDict,
    cuts: Collection[int] = (),
) -> list[Track]:
    """Returns each cluster's track, from one pass over the video, which stops at cuts.

    Args:
        clip: The video.
        order: All of its frames, forwards or backwards.
        clusters: Each one's class and starts. Without `config.tracking` they are the track.
        refine: Whether one cut refines each start.
        config: The recipe's.
        cuts: From `find_cuts`.
    """
    plans = [frames_to_track(order, starts, config, cuts) for _, starts in clusters]
    tracks: list[Track] = [{} for _ in clusters]
    states: dict[int, _State] = {}
    for frame in _frames(clip, sorted(set[int]().union(*plans))[:: order.step], config):
        previous, states = {} if frame.flow is None else states, {}
        for i, (name, starts) in enumerate(clusters):
            if frame.number in starts:
                state = _start(frame.image, starts[frame.number], refine, config)
            elif i in previous and frame.number in plans[i]:
                state = _step(frame, previous[i], config)
            else:
                continue
            if state.mask.area:
                tracks[i][frame.number] = _observe(frame, state, previous.get(i), config.track)
                # Another cluster's start on the same thing takes over from here.
                rivals = (s[frame.number] for n, s in clusters if n == name and frame.number in s)
                shares = (min(state.mask.share_in(r), r.share_in(state.mask)) for r in rivals)
                if not state.age or max(shares, default=0) < config.track.agreement:
                    states[i] = state
    return tracks


def find_cuts(clip: Clip, config: FrozenConfigDict) -> set[int]:
    """Returns the first frame of each shot."""
    frames = _frames(clip, range(len(clip.times)), config)
    return {frame.number for frame in frames if frame.flow is None}


def frames_to_track(
    order: range, starts: Iterable[int], config: FrozenConfigDict, cuts: Collection[int] = ()
) -> set[int]:
    """Returns the starts, and the frames through which one pass follows them.

    It goes only halfway to a near start, unless a cut keeps the other pass from meeting it.
    """
    places, frames = sorted(map(order.index, starts)), set[int]()
    for place, following in itertools.zip_longest(places, places[1:]):
        reach = config.track.reach if config.tracking else 0
        if following is not None and (gap := following - place) <= config.track.meet:
            is_cut = any(frame in cuts for frame in sorted(order[place : following + 1])[1:])
            reach = min(reach, gap if is_cut else gap // 2)
        frames.update(order[place : place + reach + 1])
    return frames


def _frames(clip: Clip, numbers: Sequence[int], config: FrozenConfigDict) -> Iterator[Frame]:
    images = clip.frames(numbers, windows.fit_within(clip.size, config.frame_side))
    options = {"cut_match": config.track.cut_match, "interpolation": cv2.INTER_LINEAR}
    return with_flow(numbers, images, (config.track.grid,) * 2, forward=True, **options)


def _start(image: np.ndarray, segment: SoftMask, refine: bool, config: FrozenConfigDict) -> _State:
    canvas, window, labels = _crop(image, segment, np.zeros(4), config)
    settings = config.appearance.colour_cost, config.appearance.ring
    colour = learn(canvas.colour, canvas.regions, labels, *settings)
    if not refine:
        return _State(canvas, labels, segment, colour, age=0)
    labels = crf.minimise(crf.start_energy(canvas, labels, colour, config.crf), config.crf)
    colour = learn(canvas.colour, canvas.regions, labels, *settings)
    return _State(canvas, labels, SoftMask.of_coverage(labels, window), colour, age=0)


def _step(frame: Frame, last: _State, config: FrozenConfigDict) -> _State:
    """Returns the state on the next frame, where the search begins at the mask's mean flow."""
    whole, grid = windows.whole(frame.image), config.track.grid
    weights = last.mask.coverage(whole, grid)
    mean = np.tensordot(weights, np.asarray(frame.flow)) / max(weights.sum(), _LEAST_MASS)
    shift = np.tile(mean * whole[2:] / grid, 2)
    canvas, window, expected = _crop(frame.image, last.mask, shift, config)
    settings = config.appearance.cnn_cost, config.appearance.ring
    cnn = learn(last.canvas.cnn, last.canvas.regions, last.labels, *settings)
    back = dense_flow(grey(np.asarray(canvas.image)), grey(np.asarray(last.canvas.image)), level=0)
    previous = crf.Previous(last.canvas.image, last.labels, back)
    energy = crf.energy(canvas, expected, last.colour, cnn, previous, config.crf)
    labels = crf.minimise(energy, config.crf)
    return _State(canvas, labels, SoftMask.of_coverage(labels, window), last.colour, last.age + 1)


def _crop(
    image: np.ndarray, mask: SoftMask, shift: np.ndarray, config: FrozenConfigDict
) -> tuple[Appearance, np.ndarray, np.ndarray]:
    """Returns the canvas round a shifted mask, its window, and that mask on the canvas."""
    track, box, size = config.track, mask.box + shift, (image.shape[1], image.shape[0])
    window = windows.window_around(box[None], size, margin=track.margin, smallest=track.smallest)
    canvas = extract(windows.crop(image, window, track.side), config)
    return canvas, window, mask.coverage(window - shift, track.side) > 0.5


def _observe(
    frame: Frame, state: _State, last: _State | None, config: FrozenConfigDict
) -> Observation:
    feature, change = np.asarray(describe(state.canvas.layers, state.labels)), None
    if last is not None:
        whole = windows.whole(frame.image)
        before, now = (each.mask.coverage(whole, config.grid) > 0.5 for each in (last, state))
        motion = _boundary_motion(before[None], np.asarray(frame.flow)[None], radius=config.band)
        change = float(motion), float(_mask_iou(before, now))
    return Observation(state.mask, state.age, feature, change)
