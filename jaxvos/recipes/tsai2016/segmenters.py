"""The three sources of per-frame segments: the FCN, DETR with SAM 2, and FST."""

import abc
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.classes import VOC_CLASSES, canonical, spelling
from jaxvos.errors import UsageError
from jaxvos.models import detr, fcn, hub, sam2
from jaxvos.models.compiled import bind, dtype_of
from jaxvos.models.detector import DetrDetector
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.recipes.base import Clip
from jaxvos.recipes.fst import ANY_CLASS, fst_masks
from jaxvos.vision import windows
from jaxvos.vision.frames import scale_to
from jaxvos.vision.labels import paste_labels
from jaxvos.vision.tracking import Prompt


class ClassMap(NamedTuple):
    """One class on one frame: its segments' ids from 1, and its probability at any resolution."""

    regions: np.ndarray
    probability: np.ndarray


Size = tuple[int, int]
Maps = Iterator[dict[str, ClassMap]]


class Segmenter(abc.ABC):
    """A source of segments.

    Attributes:
        name: For the run record.
        classes: To look for in a video without tags.
        rough: Whether its outlines are coarser than the CRF's.
    """

    name: str
    rough = True

    def __init__(self, config: FrozenConfigDict, classes: Sequence[str]) -> None:
        self._config = config
        listed = filter(None, map(str.strip, config.segments.classes.split(",")))
        names = (name for item in listed for name in (VOC_CLASSES if item == "voc" else [item]))
        self.classes = tuple(dict.fromkeys(map(self.canonical, names)) or classes)

    def canonical(self, tag: str) -> str:
        """Returns the class that a tag names, or raises `UsageError`."""
        return canonical(tag)

    def prepare(self) -> dict[str, str]:
        """Loads the networks, and returns their hashes by name."""
        return {}

    @abc.abstractmethod
    def __call__(self, clip: Clip, frames: range, size: Size, classes: Sequence[str]) -> Maps:
        """Yields those of the classes that are found on each frame, scaled to `size`."""


class _Fcn(Segmenter):
    """The paper's: the connected components of each class's mask."""

    name = "FCN-8s"

    def __init__(self, config: FrozenConfigDict) -> None:
        self._known = fcn.read_classes(config.segments.fcn)[1:]
        super().__init__(config, self._known)

    def canonical(self, tag: str) -> str:
        for name in self._known:
            if spelling(name) == spelling(tag):
                return name
        raise UsageError(f"the FCN has no class {tag!r}; it has: {', '.join(self._known)}")

    def prepare(self) -> dict[str, str]:
        path = self._config.segments.fcn  # A `Pretrained` would outlast a change to the file.
        network, self._labels, self._side = fcn.load(path, dtype=dtype_of(self._config.precision))
        self._run = bind(lambda fcn8s, rgb: jax.nn.softmax(fcn8s(rgb[None] / 255.0)[0]), network)
        return {"fcn8s": hub.sha256(fcn.weights_file(path))}

    def __call__(self, clip: Clip, frames: range, size: Size, classes: Sequence[str]) -> Maps:
        # The network knows objects at the scale of its training, so small frames are enlarged.
        for image in clip.frames(frames, scale_to(size, self._side)):
            probabilities = np.asarray(self._run(image))
            labels = probabilities.argmax(-1)
            yield {
                name: ClassMap(_components(labels == label, size), probabilities[..., label])
                for label in np.unique(labels)
                if (name := self._labels[label]) in classes
            }


class _Detector(Segmenter):
    """Stands in for the FCN: each of DETR's boxes prompts SAM 2 for one segment."""

    name = "DETR and SAM 2"
    rough = False

    def __init__(self, config: FrozenConfigDict) -> None:
        super().__init__(config, VOC_CLASSES)
        own, precision = config.segments.detector, config.precision
        self._detect = DetrDetector(precision, confidence=own.confidence, overlap=own.overlap)
        self._sam = Sam2Tracker("tiny", precision)

    def prepare(self) -> dict[str, str]:
        self._detect.network.prepare()
        self._sam.network.prepare()
        return hub.checksums(detr.PUBLISHED, sam2.PUBLISHED["tiny"])

    def __call__(self, clip: Clip, frames: range, size: Size, classes: Sequence[str]) -> Maps:
        return (self._segment(image, size, classes) for image in clip.frames(frames, size))

    def _segment(self, image: np.ndarray, size: Size, names: Sequence[str]) -> dict[str, ClassMap]:
        config = self._config.segments.detector
        seen = windows.nearest_shape(config.sizes, size)
        (found,) = self._detect([cv2.resize(image, seen, interpolation=cv2.INTER_AREA)])
        best = [max((each.get(name, 0.0), name) for name in names) for each in found.classes]
        # The surest box comes last, and so wins an overlap.
        wanted = [i for i, (score, _) in enumerate(best) if score >= config.confidence][::-1]
        if not wanted:
            return {}
        boxes = found.boxes[wanted] * (size * 2)
        window = windows.window_around(boxes, size, margin=config.margin, smallest=config.smallest)
        (features,) = self._sam.encode([windows.crop(image, window, config.side)])
        prompts = [Prompt(windows.to_canvas(box, window, config.side)) for box in boxes]
        masks, maps = self._sam.prompt(features, prompts), dict[str, ClassMap]()
        for region, (i, mask) in enumerate(zip(wanted, masks, strict=True), 1):
            (score, name), inside = best[i], np.zeros(size[::-1], bool)
            paste_labels(inside, window, [(0, np.zeros((1, 1))), (1, mask.logits)])
            blank = ClassMap(np.zeros(size[::-1], np.int32), np.zeros(size[::-1], np.float32))
            regions, probability = maps.setdefault(name, blank)
            regions[inside], probability[inside] = region, score
        return maps


class _Motion(Segmenter):
    """§4.3: the connected components of FST's mask, which is their probability too."""

    name = "FST"

    def canonical(self, tag: str) -> str:
        raise UsageError(f"class_free takes no tags, but {tag!r} was given")

    def __call__(self, clip: Clip, frames: range, size: Size, classes: Sequence[str]) -> Maps:
        for frame, mask in enumerate(fst_masks(clip, self._config.fst)):
            if frame in frames:
                yield {ANY_CLASS: ClassMap(_components(mask, size), mask.astype(np.float32))}


def make_segmenter(config: FrozenConfigDict) -> Segmenter:
    """Returns the source of segments that the settings name, with no network loaded."""
    if config.class_free:
        return _Motion(config, [ANY_CLASS])
    return _Fcn(config) if config.segments.fcn else _Detector(config)


def _components(mask: np.ndarray, size: Size) -> np.ndarray:
    resized = cv2.resize(mask.astype(np.float32), size) > 0.5
    return cv2.connectedComponents(resized.view(np.uint8))[1]
