"""Scores the keyframes' proposals by objectness, motion and class: §2.1."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.fst.motion import inside_map
from jaxvos.recipes.wang2017.classifier import classify, frame_size, proposal_crops
from jaxvos.recipes.wang2017.proposals import Proposals, Proposer, on_canvas
from jaxvos.recipes.wang2017.regions import Region
from jaxvos.vision.batching import bucket, pad
from jaxvos.vision.camera import residual_flow
from jaxvos.vision.flow import dense_flow
from jaxvos.vision.frames import Frame, with_flow, with_neighbours

Classes = tuple[int, ...]
"""A tag's ImageNet classes. Synonyms share them, so they are the tag's identity."""


class Keyframe(NamedTuple):
    """What the networks make of one keyframe.

    Attributes:
        number: In the video.
        starts_shot: Whether it is the first frame, or follows a cut.
        regions: Its best proposals, each with the score s as its confidence.
        confidences: (tags, regions), the classifier's c.
        checksum: Of its pixels and all earlier keyframes', to seed the video's random draws.
    """

    number: int
    starts_shot: bool
    regions: list[Region]
    confidences: np.ndarray
    checksum: int

    def rescored(self, tag: int, power: float, offset: float) -> list[Region]:
        """Returns the regions with the confidence s^power · (c + offset) for one of the tags."""
        scores = np.array([region.confidence for region in self.regions], np.float32)
        weights = ops.rescore(scores**power, self.confidences[tag] + offset).tolist()
        return [r._replace(confidence=w) for r, w in zip(self.regions, weights, strict=True)]


def sample_frames(times: np.ndarray, interval: float) -> set[int]:
    """Returns the first and last frame, and frames evenly between, about `interval` s apart."""
    last, duration = len(times) - 1, times[-1] - times[0]
    gaps = round(duration / interval) if duration < interval * last else last
    return set(np.linspace(0, last, max(gaps, 1) + 1).round().astype(int).tolist())


def with_motion(
    clip: Clip, after: int, config: FrozenConfigDict
) -> Iterator[tuple[Frame, np.ndarray]]:
    """Yields each keyframe after the frame `after`, with FST's inside-outside map M on the canvas.

    Keyframes are the `sample_frames`, and the two ends of each shot.
    """
    size, side = frame_size(clip, config), config.canvas
    numbers = range(max(after, 0), len(clip.times))
    sampled = sample_frames(clip.times, config.interval)
    frames = with_flow(
        numbers, clip.frames(numbers, size), (side, side), cut_match=config.cut_match
    )
    for previous, frame, following in with_neighbours(frames):
        is_key = frame.number in sampled or frame is previous or frame is following
        if is_key and frame.number > after:
            neighbour = previous if frame is following else following
            flow = dense_flow(frame.grey, neighbour.grey, **config.flow)
            flow = residual_flow(flow, np.zeros((0, 4))) * np.array(size, np.float32)
            yield frame, inside_map(flow, 1 / side, config.motion)


def score_keyframes(
    clip: Clip,
    tags: Sequence[Classes],
    propose: Proposer,
    config: FrozenConfigDict,
    done: list[Keyframe],
) -> Iterator[list[Keyframe]]:
    """Yields `done` with each further keyframe added. The tags share the networks' work."""
    for frame, motion in with_motion(clip, done[-1].number if done else -1, config):
        proposals = on_canvas(propose(frame.image), config.canvas)
        regions, confidences = [], np.zeros((len(tags), 0))
        if len(proposals.masks):
            masks, scores = best_scored(proposals, motion, config.scoring)
            regions = [Region.of(frame.number, *pair) for pair in zip(masks, scores, strict=True)]
            classes, _ = classify(proposal_crops(frame.image, masks, config.classifier), config)
            confidences = np.stack([classes[:, tag].sum(1) for tag in tags])
        checksum = zlib.crc32(frame.image.tobytes(), done[-1].checksum if done else 0)
        done.append(Keyframe(frame.number, frame.flow is None, regions, confidences, checksum))
        yield done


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
    saliency = appearance[rest] * area[rest] ** config.size_bias
    kept = np.hstack([best, rest[np.argsort(-saliency, kind="stable")[: config.spare]]])
    return masks[kept], scores[kept]


@jax.jit
def _scores(appearance: jax.Array, moving: jax.Array, area: jax.Array) -> jax.Array:
    return ops.proposal_scores(appearance, ops.motion_score(moving, area))
