"""The three stages, put together from steps that are cached one by one."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos import classes
from jaxvos.configs.default import check
from jaxvos.models import detr, resnet, sam2
from jaxvos.models.compiled import dtype_of
from jaxvos.models.detector import DetrDetector
from jaxvos.models.pretrained import Pretrained
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.recipes.base import Choice, Clip, Segmentation
from jaxvos.recipes.default import naming, recognition, tracking
from jaxvos.recipes.default.discover import ScanState, Timeline, candidates, link
from jaxvos.recipes.default.keyframes import place_keyframes
from jaxvos.recipes.default.merging import merge
from jaxvos.recipes.default.painting import paint
from jaxvos.recipes.default.select import select
from jaxvos.recipes.default.tracklet import Tracklet, by_shot
from jaxvos.vision.detection import Detections, Detector
from jaxvos.vision.flow import Flow, dense_flow
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.tracking import MaskTracker
from jaxvos.vision.windows import fit_within


class Default:
    """Detections on sampled frames, facility location, SAM 2 on keyframes, and flow between.

    Args:
        config: The settings of `jaxvos/configs/default.py` or `quality.py`.
        detector: Takes DETR's place. It is given batches of sampled frames, at one of
            `config.scan.sizes`, and returns `Detections.of` each one's boxes.
        detect: The same, as a function of one frame.
        tracker: Takes SAM 2's place.
        flow: Takes the place of DIS optical flow.
    """

    needs_tags = False

    def __init__(
        self,
        config: ConfigDict,
        *,
        detector: Detector | None = None,
        detect: Callable[[np.ndarray], Detections] | None = None,
        tracker: MaskTracker | None = None,
        flow: Flow | None = None,
    ) -> None:
        self._config = config = FrozenConfigDict(config)
        check(config)
        precision, track = config.precision, config.track
        self._detr = DetrDetector(precision, confidence=config.scan.confidence)
        self._sam = Sam2Tracker(
            track.network, precision, memories=track.memories, pointers=track.pointers
        )
        self._classifier = Pretrained(resnet.load, precision)
        if detect and not detector:
            detector = lambda images: [detect(image) for image in images]  # noqa: E731
        self._detector, self._tracker = detector or self._detr, tracker or self._sam
        self._flow = flow

    def canonical(self, tag: str) -> str:
        """Returns the class that a tag names, or raises `UsageError`."""
        if self._detector is not self._detr:  # Only its own detections can tell what it knows.
            return classes.spelling(tag)
        return naming.canonical(tag, self._config.name)

    def prepare(self) -> Mapping[str, object]:
        """Loads those of DETR, SAM 2 and the classifier that are to be used."""
        config = self._config
        networks = (
            (self._tracker is self._sam, self._sam.network, sam2.PUBLISHED[config.track.network]),
            (self._detector is self._detr, self._detr.network, detr.PUBLISHED),
            (config.name.views, self._classifier, resnet.PUBLISHED),
        )
        weights = {}
        for is_used, network, published in networks:
            if is_used:
                network.prepare()
                weights[published.repo] = published.sha256
        return {"weights": weights, "precision": str(dtype_of(config.precision))}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[list[Tracklet], Timeline]:
        """Returns the tracklets of every class, since tags act in `select`, and the timeline."""
        config = self._config
        advance = functools.partial(link, clip, self._detector, self._flow or dense_flow, config)
        scan = clip.resumable("scan", (config.scan, config.link), advance, ScanState.of(clip))
        tracklets, asked = candidates(scan, tags, config)
        views = recognition.choose_views(tracklets, asked, config.name.views)
        recognise = functools.partial(recognition.recognise, clip, views, self._classify)
        answers: list[np.ndarray] = clip.resumable("recognise", views, recognise, [])
        return recognition.attach(tracklets, views, answers), scan.timeline

    def select(
        self, summaries: Sequence[list[Tracklet]], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """Returns each video's chosen and named tracklets."""
        return select(summaries, tags, keep_all, self._config)

    def segment(self, clip: Clip, payload: Timeline, plan: list[Tracklet]) -> Segmentation:
        """Tracks the chosen over each shot's keyframes, and then streams every frame's mask."""
        config, size = self._config, fit_within(clip.size, self._config.working_side)
        tracking.check_crowding(plan)
        keyframes: dict[int, dict[int, SoftMask]] = {}
        owners: dict[int, int] = {}
        for shot, indices in enumerate(by_shot(plan, len(payload.shots))):
            tracklets = [plan[index] for index in indices]
            frames = place_keyframes(payload.shots[shot], payload.change, tracklets, config.track)
            tracks = self._track(clip, size, tracklets, frames)
            keyframes |= {frame: {} for frame in frames}
            for part, whole in merge(tracklets, tracks).items():
                owners[indices[part]] = indices[whole]
                for frame, mask in tracks[part].items():
                    keyframes[frame][indices[part]] = mask
        kept = {owner: i for i, owner in enumerate(sorted(set(owners.values())), 1)}
        ids = {index: kept[owner] for index, owner in owners.items()}
        masks = paint(clip, size, keyframes, ids, config.paint, self._flow)
        return Segmentation(list(kept), masks, clip.masked)

    def _track(
        self, clip: Clip, size: tuple[int, int], tracklets: list[Tracklet], keyframes: list[int]
    ) -> list[dict[int, SoftMask]]:
        """Returns each of a shot's tracklets' masks, by the keyframes on which it is in view."""
        config = self._config.track
        tracker = tracking.KeyframeTracker(clip, size, self._tracker, config)
        inputs = config, size, keyframes, [(t.frames, t.boxes, t.confidences) for t in tracklets]
        tracks: list[dict[int, SoftMask]] = [{} for _ in tracklets]
        for direction in (-1, 1) if tracklets else ():
            state = clip.resumable(
                f"track {keyframes[0]} {direction}",
                inputs,
                functools.partial(tracker.advance, keyframes[::direction]),
                tracker.start(tracklets, keyframes[0], direction),
            )
            for track, target in zip(tracks, state.targets, strict=True):
                track |= target.masks
        return tracks

    def _classify(self, canvas: np.ndarray) -> np.ndarray:
        return self._classifier.run(recognition.classify, canvas)
