"""Object discovery on one video, from proposals to tracks: §2."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.imagenet import Tag
from jaxvos.recipes.base import Clip
from jaxvos.recipes.wang2017.batches import in_batches
from jaxvos.recipes.wang2017.classifier import Classifier, proposal_crops
from jaxvos.recipes.wang2017.mining import Track, mine
from jaxvos.recipes.wang2017.proposals import Proposer, on_canvas
from jaxvos.recipes.wang2017.regions import Region, regenerate
from jaxvos.recipes.wang2017.scoring import best_scored, keyframes, sample_frames


class Discovery(NamedTuple):
    """What one video holds of one tag.

    Attributes:
        tag: The class.
        keyframes: The frames that were searched.
        tracks: Without mining, each scored proposal is a track of its own.
        recognition: The highest confidence that VGG-16 gave the tag.
    """

    tag: Tag
    keyframes: list[int]
    tracks: list[Track]
    recognition: float


def discover(
    clip: Clip,
    tags: Sequence[Tag],
    propose: Proposer,
    classify: Classifier,
    config: FrozenConfigDict,
) -> list[Discovery]:
    """Finds the tracks of each tag that VGG-16 recognises at all.

    The tags share the proposals and VGG-16's work.
    """
    numbers = sample_frames(clip.times, config.interval)
    pools: list[dict[int, list[Region]]] = [{number: [] for number in numbers} for _ in tags]
    pools, recognition, content, start = clip.restore((pools, np.zeros(len(tags)), 0, 0))
    for done, (number, image, motion) in enumerate(keyframes(clip, numbers[start:], config), start):
        clip.checkpoint((pools, recognition, content, done))
        content = zlib.crc32(image.tobytes(), content)
        proposals = on_canvas(propose(image), config.canvas)
        if not len(proposals.masks):
            continue
        masks, scores = best_scored(proposals, motion, config.scoring)
        crops = proposal_crops(image, masks, config.classifier)
        probabilities = np.asarray(in_batches(classify, crops, config.classifier.batch)[0])
        for k, tag in enumerate(tags):
            confidence = probabilities[:, tag.indices].sum(1)
            recognition[k] = max(recognition[k], confidence.max())
            weights = np.asarray(ops.rescore(scores, confidence + config.classifier.doubt))
            scored = [Region.of(number, *pair) for pair in zip(masks, weights, strict=True)]
            pools[k][number] = (
                regenerate(scored, config.regions) if config.mining.enabled else scored
            )

    def tracks(pool: dict[int, list[Region]]) -> list[Track]:
        if not config.mining.enabled:
            return [[region] for regions in pool.values() for region in regions]
        images = clip.frames(range(len(clip.times)), (config.canvas, config.canvas))
        rng = np.random.default_rng([config.seed, content])
        return mine(images, clip.times, pool, rng, config.mining)

    return [
        Discovery(tag, numbers, tracks(pool), min(float(score), 1.0))
        for tag, pool, score in zip(tags, pools, recognition, strict=True)
        if score >= config.classifier.floor
    ]
