"""Scores the keyframes' proposals by objectness, motion and class: §2.1."""

import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.wang2017.classifier import classify, proposal_crops
from jaxvos.recipes.wang2017.keyframes import Sample, agreement, bisect, spans
from jaxvos.recipes.wang2017.proposals import Proposals, Proposer, on_canvas
from jaxvos.recipes.wang2017.regions import Region, pooled
from jaxvos.vision.batching import bucket, pad

Classes = tuple[int, ...]
"""A tag's ImageNet classes. Synonyms share them, so they are the tag's identity."""


class Keyframe(NamedTuple):
    """What the networks make of one keyframe.

    Attributes:
        number: In the video.
        starts_shot: Whether it is the first frame, or follows a cut.
        regions: Its best proposals, each with the score s as its confidence.
        confidences: (tags, regions), the classifier's c.
        checksum: Of its pixels and those of earlier spans' ends, to seed the video's random draws.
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


def score_keyframes(
    clip: Clip,
    tags: Sequence[Classes],
    propose: Proposer,
    config: FrozenConfigDict,
    done: list[Keyframe],
) -> Iterator[list[Keyframe]]:
    """Yields `done` with each further span's keyframes added. The tags share the networks' work."""

    def score(sample: Sample) -> Keyframe:
        number, image = sample.frame.number, sample.frame.image
        proposals = on_canvas(propose(image), config.canvas)
        regions, confidences = [], np.zeros((len(tags), 0))
        if len(proposals.masks):
            masks, scores = best_scored(proposals, sample.motion(config), config.scoring)
            regions = [Region.of(number, *pair) for pair in zip(masks, scores, strict=True)]
            classes, _ = classify(proposal_crops(image, masks, config.classifier), config)
            confidences = np.stack([classes[:, tag].sum(1) for tag in tags])
        checksum = zlib.crc32(image.tobytes(), done[-1].checksum if done else 0)
        return Keyframe(number, sample.flow is None, regions, confidences, checksum)

    def pooled_map(keyframe: Keyframe, tag: int) -> np.ndarray:
        regions = keyframe.rescored(tag, config.regions.score_power, config.classifier.doubt)
        empty = np.zeros((config.canvas, config.canvas), np.float32)
        return pooled(regions, config.regions) if regions else empty

    def agree(earlier: Keyframe, later: Keyframe, flow: np.ndarray) -> bool:
        pairs = ((pooled_map(earlier, tag), pooled_map(later, tag)) for tag in range(len(tags)))
        return all(agreement(*pair, flow) >= config.keyframes.agreement for pair in pairs)

    for span in spans(clip, done[-1].number if done else -1, config):
        last = score(span[-1])
        done += bisect(done[-1], span, last, score, agree) if done else [last]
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
