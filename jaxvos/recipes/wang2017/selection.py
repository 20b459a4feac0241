"""Describes tracks, and chooses among them by facility location: §3."""

import collections
from collections.abc import Sequence

import jax
import numpy as np
import scipy.sparse
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.wang2017.classifier import classify, frame_size, warped_crop
from jaxvos.recipes.wang2017.regions import Track
from jaxvos.vision.batching import bucket, pad
from jaxvos.vision.greedy import maximise

_track_feature = jax.jit(ops.tracklet_features)
_similarity = jax.jit(ops.similarity_matrix)


def sample(track: Track, count: int) -> Track:
    """Returns up to `count` of a track's proposals, spread along it."""
    count = min(count, len(track))
    places = ((np.arange(count) + 0.5) * len(track) / count).astype(int)
    return [track[place] for place in places]


def describe(clip: Clip, tracks: Sequence[Track], config: FrozenConfigDict) -> list[np.ndarray]:
    """Returns each track's F: the mean of the L2-normalised fc6 of its `sample`."""
    boxes = collections.defaultdict(list)
    for index, samples in enumerate(tracks):
        for frame, box, *_ in samples:
            boxes[frame].append((index, box))
    frames, size = sorted(boxes), bucket(max(map(len, tracks)), 3)
    images = zip(frames, clip.frames(frames, frame_size(clip, config)), strict=True)
    margin, side = config.classifier.margin, config.classifier.side
    crops = (warped_crop(image, box, margin, side) for n, image in images for _, box in boxes[n])
    _, fc6 = classify(crops, config)
    indices = np.array([index for frame in frames for index, _ in boxes[frame]])
    rows = (fc6[indices == index] for index in range(len(tracks)))
    return [np.asarray(_track_feature(pad(r, size), valid=np.arange(size) < len(r))) for r in rows]


def choose(features: np.ndarray, confidences: np.ndarray, config: FrozenConfigDict) -> np.ndarray:
    """Returns what each track adds to Eq. 5, given its F and Φ. Dropped tracks have negative gains.

    Eq. 5 is maximised greedily. A track that is much like a chosen one has little left to add, but
    it may be all that there is of the object on its frames. So one whose cosine with it is
    over `config.likeness` is kept, at a gain of 0.
    """
    count = len(features)
    padded = pad(features.astype(np.float32), bucket(count, 64))
    similarity = np.asarray(_similarity(padded, padded))[:count, :count]
    unary = config.confidence_weight * confidences - config.opening_cost
    chosen, gains = maximise(scipy.sparse.csr_array(similarity.clip(0)), unary)
    lengths = np.sqrt(similarity.diagonal())
    alike = (similarity[chosen] > config.likeness * np.outer(lengths[chosen], lengths)).any(0)
    return np.where(alike, gains.clip(0), gains)
