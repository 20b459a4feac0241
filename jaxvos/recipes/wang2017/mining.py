"""Tracks proposals, and eliminates those that the trackers meet: §2.2.

The paper follows one proposal to the end of the video before it draws the next. A tracker does not
depend on what it absorbs, so one pass gives the same tracks: on each frame the trackers absorb in
the order of their births, and then what is left starts new ones.
"""

import functools
import itertools
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.ops import box_iou
from jaxvos.ops.srdcf import SrdcfConfig, SrdcfState, srdcf_init, srdcf_step
from jaxvos.recipes.wang2017.regions import Region, Track
from jaxvos.vision.batching import in_batches, take


def mine(
    images: Iterable[np.ndarray],
    times: np.ndarray,
    cuts: Container[int],
    pool: Mapping[int, Sequence[Region]],
    rng: np.random.Generator,
    config: FrozenConfigDict,
) -> list[Track]:
    """Returns one tag's proposals as tracks, without the weak ones that hold one frame only.

    Args:
        images: Every frame, square.
        times: Theirs, in seconds.
        cuts: The keyframes that start a shot, where all trackers stop.
        pool: The proposals of each keyframe, by its rising number. The first frame is one.
        rng: Draws the proposals that start tracks.
        config: The `mining` settings.
    """
    stream, tracker = iter(images), SrdcfConfig(**config.tracker)
    step = functools.partial(_step, config=tracker)
    tracks: list[Track] = []
    live: list[tuple[Track, SrdcfState]] = []
    for previous, number in itertools.pairwise([-1, *pool]):
        run = list(itertools.islice(stream, number - previous))
        side, live = len(run[-1]), [] if number in cuts else live
        left = [pool[number][i] for i in rng.permutation(len(pool[number]))]
        follow = functools.partial(functools.reduce, step, run)
        states = _batched(follow, [state for _, state in live], config.batch)
        live = [(track, state) for (track, _), state in zip(live, states, strict=True)]
        for track, state in live:
            left = _absorb(track, np.asarray(state.box) / side, left, config.overlap)
        live = [(t, s) for t, s in live if times[number] - times[t[-1].frame] <= config.patience]
        while left:
            box, track = left[0].box, left[:1]
            left = _absorb(track, box, left[1:], config.overlap)
            live.append((track, srdcf_init(run[-1], box * side, config=tracker)))
            tracks.append(track)
    return [
        track
        for track, confidence in zip(tracks, confidences(tracks, config.relative), strict=True)
        if track[-1].frame > track[0].frame or confidence >= config.lone_confidence
    ]


def confidences(tracks: Sequence[Track], relative: bool) -> np.ndarray:
    """Returns Φ: each track's mean confidence, if `relative` as a share of the best's, up to 1.

    The best has the greatest total, so one lucky frame does not set the standard for the rest.
    """
    totals = np.array([sum(region.confidence for region in track) for track in tracks])
    means = totals / [len(track) for track in tracks]
    return np.minimum(means / (means[totals.argmax()] or 1), 1) if tracks and relative else means


def _absorb(track: Track, box: np.ndarray, left: list[Region], overlap: float) -> list[Region]:
    """Moves the regions that overlap the box to the track, and returns the others."""
    met = box_iou(box[None], np.reshape([region.box for region in left], (-1, 4)))[0] >= overlap
    track += itertools.compress(left, met)
    return list(itertools.compress(left, ~met))


def _batched(function: Callable[[Any], Any], items: list[Any], size: int) -> list[Any]:
    """Returns each item's result, from a function that takes a stack of `size` items."""
    if not items:
        return []
    results = in_batches(function, jax.tree.map(lambda *rows: np.stack(rows), *items), size)
    return [take(results, np.array(row)) for row in range(len(items))]


@functools.partial(jax.jit, static_argnames="config")
def _step(states: SrdcfState, image: jax.Array, config: SrdcfConfig) -> SrdcfState:
    return jax.vmap(lambda state: srdcf_step(state, image, config=config))(states)
