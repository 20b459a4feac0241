"""Asks an ImageNet classifier for a second opinion on a few tracklets."""

import collections
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.models import resnet
from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision import windows

_SIDE = 224
_FRAME_SIDE = 960
_MARGIN = 0.1


class View(NamedTuple):
    """A tracklet's box on one frame. Tracklets go by their indices."""

    frame: int
    tracklet: int
    box: np.ndarray


def classify(model: resnet.Classifier, canvas: np.ndarray) -> jax.Array:
    """Returns the probabilities of ImageNet's classes for a uint8 canvas."""
    return jax.nn.sigmoid(model(jnp.asarray(canvas)[None] / 255)[0])


def is_in_question(tracklet: Tracklet, config: FrozenConfigDict) -> bool:
    """Returns whether the detector's name may be only the nearest that COCO has.

    It calls a camel a horse with confidence, and a pram a chair without.
    """
    label = tracklet.label
    return label in kinds.ANIMAL or (label in kinds.FIXTURE and tracklet.probability < config.sure)


def choose_views(tracklets: Sequence[Tracklet], asked: Sequence[int], count: int) -> list[View]:
    """Returns up to `count` evenly spread views of each tracklet in `asked`, in order of time."""
    shares = (np.arange(count) + 0.5) / max(count, 1)
    places = {
        (int(frame), i)
        for i in asked
        for frame in tracklets[i].frames[(shares * len(tracklets[i].frames)).astype(int)]
    }
    return [View(frame, i, tracklets[i].box_at(frame)) for frame, i in sorted(places)]


def recognise(
    clip: Clip,
    views: Sequence[View],
    classifier: Callable[[np.ndarray], np.ndarray],
    answers: list[np.ndarray],
) -> Iterator[list[np.ndarray]]:
    """Classifies the views that have no answer yet, and yields the answers after each."""
    left, size = views[len(answers) :], windows.fit_within(clip.size, _FRAME_SIDE)
    images = clip.frames(sorted({view.frame for view in left}), size)
    for (_, group), image in zip(itertools.groupby(left, lambda v: v.frame), images, strict=False):
        for view in group:
            box = view.box[None] * np.tile(size, 2)
            window = windows.window_around(box, size, margin=_MARGIN, smallest=_MARGIN)
            answers.append(np.asarray(classifier(windows.crop(image, window, _SIDE)), np.float16))
            yield answers


def attach(
    tracklets: Sequence[Tracklet], views: Sequence[View], answers: Sequence[np.ndarray]
) -> list[Tracklet]:
    """Returns the tracklets, each with the mean of its answers."""
    own = collections.defaultdict(list)
    for view, answer in zip(views, answers, strict=True):
        own[view.tracklet].append(answer)
    return [
        t._replace(recognition=np.mean(own[i], 0)) if i in own else t
        for i, t in enumerate(tracklets)
    ]
