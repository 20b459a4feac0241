"""Tracks proposals, and eliminates those that the trackers meet: §2.2.

The paper follows one proposal to the end of the video before it draws the next. A tracker does not
depend on what it absorbs, so one pass gives the same tracks: on each frame the trackers absorb in
the order of their births, and then what is left starts new ones.
"""

import functools
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.ops import box_iou
from jaxvos.ops.srdcf import SrdcfConfig, SrdcfState, srdcf_init, srdcf_step
from jaxvos.recipes.wang2017.batches import in_batches, join, take
from jaxvos.recipes.wang2017.regions import Region

Track = list[Region]
"""Regions in the order of their frames. A frame may have several."""


def mine(
    images: Iterable[np.ndarray],
    times: np.ndarray,
    pool: Mapping[int, Sequence[Region]],
    rng: np.random.Generator,
    config: FrozenConfigDict,
) -> list[Track]:
    """Groups one tag's proposals into tracks, and drops weak tracks that hold one frame only.

    Args:
        images: Every frame, square.
        times: Theirs, in seconds.
        pool: The proposals of each keyframe, by its rising number. The first frame is one.
        rng: Draws the proposals that start tracks.
        config: The `mining` settings.
    """
    trackers = _Trackers(SrdcfConfig(**config.tracker), config.batch)
    tracks: list[Track] = []
    live: list[Track] = []
    for (number, proposals), run in zip(pool.items(), _runs(images, pool), strict=True):
        side = len(run[-1])
        left = [proposals[i] for i in rng.permutation(len(proposals))]
        for track, box in zip(live, trackers.follow(run) / side, strict=True):
            left = _absorb(track, box, left, config.overlap)

        seen = np.array([times[track[-1].frame] for track in live])
        kept = np.flatnonzero(times[number] - seen <= config.patience)
        born = []
        while left:
            born.append([left[0]])
            left = _absorb(born[-1], left[0].box, left[1:], config.overlap)
        trackers.renew(kept, run[-1], [track[0].box * side for track in born])
        live = [live[i] for i in kept] + born
        tracks += born
    return [
        track
        for track, confidence in zip(tracks, confidences(tracks), strict=True)
        if track[-1].frame > track[0].frame or confidence >= config.lone_confidence
    ]


def confidences(tracks: Sequence[Track]) -> np.ndarray:
    """Φ: the mean confidence of each track's regions, as a share of the leader's and 1 at most.

    The leader has the greatest total, so one lucky frame does not set the standard for the rest.
    """
    if not tracks:
        return np.zeros(0)
    totals = np.array([sum(region.confidence for region in track) for track in tracks])
    means = totals / [len(track) for track in tracks]
    return np.minimum(means / (means[totals.argmax()] or 1), 1)


def _absorb(track: Track, box: np.ndarray, left: list[Region], overlap: float) -> list[Region]:
    """Moves the regions that overlap the box to the track, and returns the others."""
    boxes = np.array([region.box for region in left]).reshape(-1, 4)
    met = box_iou(box[None], boxes)[0] >= overlap
    track += itertools.compress(left, met)
    return list(itertools.compress(left, ~met))


def _runs(images: Iterable[np.ndarray], numbers: Iterable[int]) -> Iterator[list[np.ndarray]]:
    """For each keyframe, the images after the one before, up to its own."""
    stream = iter(images)
    for before, number in itertools.pairwise([-1, *numbers]):
        yield list(itertools.islice(stream, number - before))


class _Trackers:
    """A changing number of SRDCF trackers, which run in batches of a fixed size."""

    def __init__(self, config: SrdcfConfig, batch: int) -> None:
        self._config, self._batch = config, batch
        self._states: SrdcfState | None = None

    def follow(self, images: Sequence[np.ndarray]) -> np.ndarray:
        """Tracks through the next frames, and returns the (trackers, 4) boxes on the last."""
        if self._states is None:
            return np.zeros((0, 4))
        step = functools.partial(_step, config=self._config)
        self._states = in_batches(
            lambda states: functools.reduce(step, images, states), self._states, self._batch
        )
        return np.asarray(self._states.box)

    def renew(self, kept: np.ndarray, image: np.ndarray, boxes: Sequence[np.ndarray]) -> None:
        """Keeps the trackers at these indices, and appends one for each of the image's boxes."""
        parts = [take(self._states, kept)] if len(kept) else []
        if boxes:
            start = functools.partial(_start, image, config=self._config)
            parts.append(in_batches(start, np.array(boxes, np.float32), self._batch))
        self._states = join(*parts) if parts else None


@functools.partial(jax.jit, static_argnames="config")
def _start(image: jax.Array, boxes: jax.Array, config: SrdcfConfig) -> SrdcfState:
    return jax.vmap(lambda box: srdcf_init(image, box, config=config))(boxes)


@functools.partial(jax.jit, static_argnames="config")
def _step(states: SrdcfState, image: jax.Array, config: SrdcfConfig) -> SrdcfState:
    return jax.vmap(lambda state: srdcf_step(state, image, config=config))(states)
