"""The three stages, put together."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import classes
from jaxvos.models import detr, sam2
from jaxvos.models.compiled import bind, dtype_of
from jaxvos.recipes import detector
from jaxvos.recipes.base import Choice, Clip, Segmentation
from jaxvos.recipes.default import settings
from jaxvos.recipes.default.discover import Timeline, Tracklet, discover
from jaxvos.recipes.default.segment import segment
from jaxvos.recipes.default.select import select
from jaxvos.recipes.tracker import Tracker, compile_tracker


class _Networks(NamedTuple):
    detect: Callable[..., tuple[jax.Array, ...]]
    tracker: Tracker


@functools.lru_cache(maxsize=1)
def _networks(precision: str, size: str) -> _Networks:
    """Kept between calls, so that a notebook loads and compiles them once."""
    dtype = dtype_of(precision)
    tracker = compile_tracker(sam2.load(size, dtype=dtype))
    return _Networks(bind(detector.detect, detr.load(dtype=dtype)), tracker)


class Default:
    """Detections on sampled frames, facility location, SAM 2 on keyframes, and flow between."""

    needs_tags = False
    canonical = staticmethod(classes.canonical)

    def __init__(self, config: FrozenConfigDict) -> None:
        settings.check(config)
        self._config = config

    @property
    def _networks(self) -> _Networks:
        return _networks(self._config.precision, self._config.track.network)

    def prepare(self) -> Mapping[str, object]:
        """Loads DETR and SAM 2."""
        _ = self._networks
        published = detr.PUBLISHED, sam2.PUBLISHED[self._config.track.network]
        return {"weights": dict(published), "precision": str(dtype_of(self._config.precision))}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[list[Tracklet], Timeline]:
        """Finds the tracklets of every class; tags act in `select`."""
        config = self._config.scan

        def detect(image: np.ndarray) -> detector.Detections:
            raw = self._networks.detect(image)
            return detector.confident(raw, confidence=config.confidence, overlap=config.overlap)

        return discover(clip, detect, self._config)

    def select(
        self, summaries: Sequence[list[Tracklet]], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """Chooses and names each video's tracklets."""
        return select(summaries, tags, keep_all, self._config.select)

    def segment(self, clip: Clip, payload: Timeline, plan: list[Tracklet]) -> Segmentation:
        """Tracks the chosen over each shot's keyframes, and then streams every frame's mask."""
        return segment(clip, payload, plan, self._networks.tracker, self._config)
