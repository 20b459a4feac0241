"""The three sources of per-frame segments: the FCN, DETR with SAM 2, and FST."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike
from ml_collections import FrozenConfigDict

from jaxvos.classes import COCO_CLASSES
from jaxvos.models import detr, fcn, sam2
from jaxvos.models.compiled import bind
from jaxvos.recipes.base import Clip
from jaxvos.recipes.detector import confident, detect
from jaxvos.recipes.fst import fst_masks
from jaxvos.recipes.tracker import compile_tracker
from jaxvos.vision import windows

ANY_CLASS = "object"
"""The one class of the class-free mode."""


class ClassMap(NamedTuple):
    """Where one class is in one frame.

    Attributes:
        regions: (height, width) ids of the segments, from 1; 0 is the rest.
        probability: Of the class, over the whole frame at any resolution.
    """

    regions: np.ndarray
    probability: np.ndarray


class Segmenter(Protocol):
    """Finds some classes on the frames of a clip."""

    def __call__(
        self, clip: Clip, indices: Sequence[int], size: tuple[int, int], classes: Sequence[str]
    ) -> Iterator[dict[str, ClassMap]]:
        """Yields the classes that are found on each frame of `indices`, scaled to `size`."""


class FcnSegmenter:
    """The paper's: the connected components of each class's mask."""

    def __init__(self, model: fcn.Segmenter) -> None:
        self._classes, self._side = model.classes, model.side
        self._probabilities = bind(_class_probabilities, model.network)

    def __call__(
        self, clip: Clip, indices: Sequence[int], size: tuple[int, int], classes: Sequence[str]
    ) -> Iterator[dict[str, ClassMap]]:
        """See `Segmenter`."""
        # The network knows objects at the scale of its training, so small frames are enlarged.
        seen = windows.fit_within((size[0] * self._side, size[1] * self._side), self._side)
        for image in clip.frames(indices, seen):
            probabilities = np.asarray(self._probabilities(jnp.asarray(image)))
            labels = probabilities.argmax(-1)
            yield {
                name: ClassMap(_components(labels == label, size), probabilities[..., label])
                for label in np.unique(labels)
                if (name := self._classes[label]) in classes
            }


class DetectorSegmenter:
    """Stands in for the FCN: each of DETR's boxes prompts SAM 2 for one segment."""

    def __init__(self, config: FrozenConfigDict, dtype: DTypeLike) -> None:
        self._config = config
        self._detect = bind(detect, detr.load(dtype=dtype))
        self._sam = compile_tracker(sam2.load(dtype=dtype))

    def __call__(
        self, clip: Clip, indices: Sequence[int], size: tuple[int, int], classes: Sequence[str]
    ) -> Iterator[dict[str, ClassMap]]:
        """See `Segmenter`."""
        return (self._segment(image, classes) for image in clip.frames(indices, size))

    def _segment(self, image: np.ndarray, classes: Sequence[str]) -> dict[str, ClassMap]:
        config, (height, width) = self._config, image.shape[:2]
        seen = windows.nearest_shape(config.sizes, (width, height))
        raw = self._detect(jnp.asarray(cv2.resize(image, seen, interpolation=cv2.INTER_AREA)))
        found = confident(raw, confidence=config.confidence, overlap=config.overlap)
        scores = found.classes[:, [COCO_CLASSES.index(name) for name in classes]]
        wanted = scores.max(1) >= config.confidence
        if not wanted.any():
            return {}
        boxes, scores = found.boxes[wanted] * ((width, height) * 2), scores[wanted]
        window = windows.window_around(
            boxes, (width, height), margin=config.margin, smallest=config.smallest
        )
        features = self._sam.encode(windows.crop(image, window, config.side))
        x0, y0, x1, y1 = window
        maps: dict[str, ClassMap] = {}
        # The surest box comes last, and so wins an overlap.
        for region, (box, score) in enumerate(zip(boxes[::-1], scores[::-1], strict=True), 1):
            prompt = windows.to_canvas(box, window, config.side).astype(np.float32)
            logits = np.asarray(self._sam.prompt(features, prompt).logits)[0]
            inside = cv2.resize(logits, (x1 - x0, y1 - y0)) > 0
            blank = ClassMap(*(np.zeros((height, width), t) for t in (np.int32, np.float32)))
            regions, probability = maps.setdefault(classes[score.argmax()], blank)
            regions[y0:y1, x0:x1][inside] = region
            probability[y0:y1, x0:x1][inside] = score.max()
        return maps


class FstSegmenter:
    """§4.3: the connected components of FST's mask, which is their probability too."""

    def __init__(self, config: FrozenConfigDict) -> None:
        self._config = config

    def __call__(
        self, clip: Clip, indices: Sequence[int], size: tuple[int, int], classes: Sequence[str]
    ) -> Iterator[dict[str, ClassMap]]:
        """See `Segmenter`."""
        wanted = set(indices)
        for index, mask in enumerate(fst_masks(clip, self._config)):
            if index in wanted:
                yield {ANY_CLASS: ClassMap(_components(mask, size), mask.astype(np.float32))}


def _class_probabilities(network: fcn.Fcn8s, image: jax.Array) -> jax.Array:
    return jax.nn.softmax(network(image[None] / 255.0)[0])


def _components(mask: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    resized = cv2.resize(mask.astype(np.float32), size) > 0.5
    return cv2.connectedComponents(resized.view(np.uint8))[1]
