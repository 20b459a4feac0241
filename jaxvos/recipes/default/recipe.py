"""The three stages, put together."""

import functools
from collections.abc import Callable, Mapping, Sequence

import jax
import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos.models import detr, resnet, sam2
from jaxvos.models.compiled import bind, dtype_of
from jaxvos.recipes import detector
from jaxvos.recipes.base import Choice, Clip, Segmentation
from jaxvos.recipes.default import naming, recognition, settings
from jaxvos.recipes.default.discover import Timeline, discover
from jaxvos.recipes.default.segment import segment
from jaxvos.recipes.default.select import select
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.recipes.tracker import Tracker, compile_tracker
from jaxvos.vision.flow import Flow


# The networks are kept between calls, so that a notebook loads and compiles them once.
@functools.lru_cache(maxsize=1)
def _detector(precision: str) -> Callable[[np.ndarray], tuple[jax.Array, ...]]:
    return bind(detector.detect, detr.load(dtype=dtype_of(precision)))


@functools.lru_cache(maxsize=1)
def _classifier(precision: str) -> recognition.Classifier:
    return bind(recognition.classify, resnet.load(dtype=dtype_of(precision)))


@functools.lru_cache(maxsize=1)
def _tracker(precision: str, size: str) -> Tracker:
    return compile_tracker(sam2.load(size, dtype=dtype_of(precision)))


class Default:
    """Detections on sampled frames, facility location, SAM 2 on keyframes, and flow between.

    Args:
        config: The settings of `jaxvos/configs/default.py` or `quality.py`.
        detect: Takes DETR's place. It is given each sampled frame as uint8 RGB, at one of
            `config.scan.sizes`, and returns `Detections.of` its boxes and, if you like, features.
        flow: Takes the place of DIS optical flow.
    """

    needs_tags = False

    def __init__(
        self,
        config: ConfigDict,
        *,
        detect: detector.Detector | None = None,
        flow: Flow | None = None,
    ) -> None:
        self._config, self._own_detector, self._flow = FrozenConfigDict(config), detect, flow
        settings.check(self._config)

    def canonical(self, tag: str) -> str:
        """Returns the class that a tag names, or raises `UsageError`."""
        return naming.canonical(tag, self._config.name)

    def prepare(self) -> Mapping[str, object]:
        """Loads SAM 2, and DETR and the classifier if they are to be used."""
        config = self._config
        self._tracker()
        published = [sam2.PUBLISHED[config.track.network]]
        if self._own_detector is None:
            _detector(config.precision)
            published.append(detr.PUBLISHED)
        if config.name.views:
            _classifier(config.precision)
            published.append(resnet.PUBLISHED)
        return {"weights": dict(published), "precision": str(dtype_of(config.precision))}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[list[Tracklet], Timeline]:
        """Finds the tracklets of every class; tags act in `select`."""
        detect = self._own_detector or self._detect
        return discover(clip, tags, detect, self._classify, self._flow, self._config)

    def select(
        self, summaries: Sequence[list[Tracklet]], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """Chooses and names each video's tracklets."""
        return select(summaries, tags, keep_all, self._config)

    def segment(self, clip: Clip, payload: Timeline, plan: list[Tracklet]) -> Segmentation:
        """Tracks the chosen over each shot's keyframes, and then streams every frame's mask."""
        return segment(clip, payload, plan, self._tracker(), self._flow, self._config)

    def _detect(self, image: np.ndarray) -> detector.Detections:
        raw, config = _detector(self._config.precision)(image), self._config.scan
        return detector.confident(raw, confidence=config.confidence, overlap=config.overlap)

    def _classify(self, canvas: np.ndarray) -> jax.Array:
        return _classifier(self._config.precision)(canvas)

    def _tracker(self) -> Tracker:
        return _tracker(self._config.precision, self._config.track.network)
