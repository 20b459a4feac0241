"""Asks an ImageNet classifier for a second opinion on a few tracklets."""

import collections
import dataclasses
from collections.abc import Callable, Iterator, Sequence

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

Classifier = Callable[[np.ndarray], jax.Array]
"""A uint8 canvas to the probabilities of ImageNet's classes."""


def classify(model: resnet.Classifier, canvas: np.ndarray) -> jax.Array:
    """With `model` bound, a `Classifier`."""
    return jax.nn.sigmoid(model(jnp.asarray(canvas)[None] / 255)[0])


def is_in_question(tracklet: Tracklet, config: FrozenConfigDict) -> bool:
    """Whether the detector's name may be only the nearest that COCO has.

    It calls a camel a horse with confidence, and a pram a chair without.
    """
    label = tracklet.label
    return kinds.ANIMAL[label] or (kinds.FIXTURE[label] and tracklet.classes[label] < config.sure)


@dataclasses.dataclass
class Recognitions:
    """The classifier's answers so far, as plain data that can be saved after any frame."""

    _frames_done: int = 0
    _answers: dict[int, list[np.ndarray]] = dataclasses.field(default_factory=dict)

    def gather(
        self,
        clip: Clip,
        tracklets: Sequence[Tracklet],
        asked: Sequence[int],
        classifier: Classifier,
        views: int,
    ) -> Iterator[None]:
        """Classifies the `asked` tracklets at evenly spread moments. Yields after each frame."""
        shown = collections.defaultdict(list)
        for index in asked:
            frames = tracklets[index].frames
            for frame in set(frames[(2 * np.arange(views) + 1) * len(frames) // (2 * views or 1)]):
                shown[int(frame)].append(index)
        left, size = sorted(shown)[self._frames_done :], windows.fit_within(clip.size, _FRAME_SIDE)
        for frame, image in zip(left, clip.frames(left, size), strict=False):
            for index in shown[frame]:
                box = tracklets[index].box_at(frame) * np.tile(size, 2)
                window = windows.window_around(box[None], size, margin=0.1, smallest=0.1)
                answer = np.asarray(classifier(windows.crop(image, window, _SIDE)), np.float16)
                self._answers.setdefault(index, []).append(answer)
            self._frames_done += 1
            yield

    def added_to(self, tracklets: Sequence[Tracklet]) -> list[Tracklet]:
        """The tracklets, each with the mean of its answers."""
        return [
            t._replace(recognition=np.mean(self._answers[i], 0)) if i in self._answers else t
            for i, t in enumerate(tracklets)
        ]
