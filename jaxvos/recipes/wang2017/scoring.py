"""Scores a frame's proposals by looks, motion and class: §2.1."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.fst.motion import inside_map
from jaxvos.recipes.padding import bucket, pad
from jaxvos.recipes.wang2017.proposals import Proposals
from jaxvos.vision.camera import residual_flow
from jaxvos.vision.flow import dense_flow, grey


class Keyframe(NamedTuple):
    """A frame on which objects are sought.

    Attributes:
        number: In the video.
        image: uint8 RGB, at `working_size`.
        motion: FST's inside-outside map M, on the square canvas.
    """

    number: int
    image: np.ndarray
    motion: np.ndarray


def working_size(clip: Clip, config: FrozenConfigDict) -> tuple[int, int]:
    """The clip's size, scaled until its longer side is `config.frame_side`."""
    width, height = (max(round(side * config.frame_side / max(clip.size)), 1) for side in clip.size)
    return width, height


def sample_frames(times: np.ndarray, interval: float) -> list[int]:
    """The first and last frame, and frames evenly between them, about `interval` seconds apart."""
    last = len(times) - 1
    duration = times[-1] - times[0]
    gaps = round(duration / interval) if duration < interval * last else last
    return np.unique(np.linspace(0, last, max(gaps, 1) + 1).round().astype(int)).tolist()


def keyframes(clip: Clip, numbers: Sequence[int], config: FrozenConfigDict) -> Iterator[Keyframe]:
    """Streams the frames at rising `numbers`, each with the motion towards a neighbour."""
    size, side, last = working_size(clip, config), config.canvas, len(clip.times) - 1
    neighbours = {number: number + 1 if number < last else max(last - 1, 0) for number in numbers}
    needed = sorted({*numbers, *neighbours.values()})
    stream = zip(needed, clip.frames(needed, size), strict=True)
    images: dict[int, np.ndarray] = {}
    for number, neighbour in neighbours.items():
        images = {n: image for n, image in images.items() if n >= number - 1}
        while max(number, neighbour) not in images:
            images.update([next(stream)])
        pair = (
            cv2.resize(grey(images[n]), (side, side), interpolation=cv2.INTER_AREA)
            for n in (number, neighbour)
        )
        flow = residual_flow(dense_flow(*pair, **config.flow), np.zeros((0, 4)))
        motion = inside_map(flow * np.array(size, np.float32), 1 / side, config.motion)
        yield Keyframe(number, images[number], motion)


def best_scored(
    proposals: Proposals, motion: np.ndarray, config: FrozenConfigDict
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the masks that are worth classifying, and their scores s = A + C.

    They are the `config.limit` with the highest s, and the `config.spare` others that look most
    like objects. So a moving background cannot crowd out an object that stands still.
    """
    masks, count = proposals.masks, len(proposals.masks)
    rim = np.hstack([masks[:, 0], masks[:, -1], masks[:, :, 0], masks[:, :, -1]]).mean(1)
    appearance = proposals.objectness * np.exp(-config.rim_penalty * rim)
    moving, area = np.count_nonzero(masks & motion, (1, 2)), np.count_nonzero(masks, (1, 2))
    size = bucket(count, 256)
    scores = np.asarray(_scores(*(pad(term, size) for term in (appearance, moving, area))))[:count]
    best, rest = np.split(np.argsort(-scores, kind="stable"), [config.limit])
    looks = appearance[rest] * area[rest] ** config.size_bias
    kept = np.hstack([best, rest[np.argsort(-looks, kind="stable")[: config.spare]]])
    return masks[kept], scores[kept]


@jax.jit
def _scores(appearance: jax.Array, moving: jax.Array, area: jax.Array) -> jax.Array:
    return ops.proposal_scores(appearance, ops.motion_score(moving, area))
