"""The three stages, put together from steps that are cached one by one."""

import collections
import functools
import itertools
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos import classes
from jaxvos.configs.default import check
from jaxvos.models import detr, hub, sam2, siglip
from jaxvos.models.compiled import dtype_of
from jaxvos.models.detector import DetrDetector
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.models.vocabulary import SiglipVocabulary
from jaxvos.recipes.base import Choice, Clip, Keep, Segmentation
from jaxvos.recipes.default import describing, examining, tracking
from jaxvos.recipes.default.changes import follow_changes
from jaxvos.recipes.default.discover import ScanState, link
from jaxvos.recipes.default.keyframes import place_keyframes
from jaxvos.recipes.default.merging import merge
from jaxvos.recipes.default.naming import Namer
from jaxvos.recipes.default.occlusion import separate
from jaxvos.recipes.default.painting import paint
from jaxvos.recipes.default.reidentification import reidentify
from jaxvos.recipes.default.search import Searcher, SearchState
from jaxvos.recipes.default.select import select
from jaxvos.recipes.default.targets import Target
from jaxvos.recipes.default.timeline import Timeline
from jaxvos.recipes.default.tracklet import Tracklet, by_shot
from jaxvos.vision.detection import Detections, Detector
from jaxvos.vision.flow import Flow, dense_flow
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.tracking import MaskTracker
from jaxvos.vision.vocabulary import Vocabulary
from jaxvos.vision.windows import fit_within

_DOUBTFUL = 0.05  # The least confidence of the boxes that DETR gives a search.


class Default:
    """Detections on sampled frames, facility location, SAM 2 on keyframes, and flow between.

    Args:
        config: The settings of `jaxvos/configs/default.py`, `fast.py` or `quality.py`.
        detector: Takes DETR's place. It is given batches of sampled frames, at one of
            `config.scan.sizes`, and returns `Detections.of` each one's boxes.
        detect: The same, as a function of one frame.
        tracker: Takes SAM 2's place.
        vocabulary: Takes SigLIP's place. Set `config.name.scale` and `bias` for it.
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
        vocabulary: Vocabulary | None = None,
        flow: Flow | None = None,
    ) -> None:
        self._config = config = FrozenConfigDict(config)
        check(config)
        precision, track = config.precision, config.track
        self._detr = DetrDetector(precision, confidence=config.scan.confidence)
        self._sam = Sam2Tracker(
            track.network, precision, memories=track.memories, pointers=track.pointers
        )
        self._siglip = SiglipVocabulary(precision)
        self._vocabulary = (vocabulary or self._siglip) if config.name.views else None
        if detect and not detector:
            detector = lambda images: [detect(image) for image in images]  # noqa: E731
        self._detector, self._tracker = detector or self._detr, tracker or self._sam
        self._flow = flow

    def canonical(self, tag: str) -> str:
        """Returns a tag as COCO spells it, or else in lower case. Any phrase is a tag."""
        return classes.spelling(tag)

    def prepare(self) -> Mapping[str, object]:
        """Loads those of DETR, SAM 2 and SigLIP that are to be used."""
        config = self._config
        networks = (
            (self._tracker is self._sam, self._sam.network, sam2.PUBLISHED[config.track.network]),
            (self._detector is self._detr, self._detr.network, detr.PUBLISHED),
            (self._vocabulary is self._siglip, self._siglip.network, siglip.PUBLISHED),
        )
        weights: dict[str, str] = {}
        for is_used, network, published in networks:
            if is_used:
                network.prepare()
                weights |= hub.checksums(published)
        return {"weights": weights, "precision": str(dtype_of(config.precision))}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[list[Tracklet], Timeline]:
        """Returns the tracklets of every class, and the timeline. Tags say where to look closer."""
        config = self._config
        namer = Namer(self._vocabulary, tags, config.name)
        advance = functools.partial(link, clip, self._detector, self._flow or dense_flow, config)
        scan = clip.resumable("scan", (config.scan, config.link), advance, ScanState.of(clip))
        examine = self._examiner(clip, namer)
        detected = examine(examining.without_reflections(scan.detections()))
        movers = examining.unexplained(
            examining.without_reflections(self._movers(clip, scan)), detected
        )
        detected = examining.without_arenas(detected, movers)
        tracklets = examining.sift(examine(detected + movers), len(detected), namer, config)
        return tracklets + self._search(clip, scan.timeline, tracklets, namer), scan.timeline

    def select(
        self, summaries: Sequence[list[Tracklet]], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """Returns each video's chosen and named tracklets."""
        keep: Keep = "all" if keep_all else "prominent"
        return select(summaries, tags, keep, self._config, self._vocabulary)

    def select_common(
        self, summaries: Sequence[list[Tracklet]], tags: Sequence[Sequence[str]]
    ) -> list[Choice]:
        """Like `select`, for what recurs across the videos."""
        return select(summaries, tags, "common", self._config, self._vocabulary)

    def segment(self, clip: Clip, payload: Timeline, plan: list[Tracklet]) -> Segmentation:
        """Tracks the chosen over each shot's keyframes, and then streams every frame's mask."""
        config, size = self._config, fit_within(clip.size, self._config.working_side)
        tracking.check_crowding(plan)
        tracker = tracking.KeyframeTracker(clip, payload, size, self._tracker, config.track)
        keyframes: list[int] = []
        objects: dict[int, dict[int, Target]] = {}  # Each one's parts, by the plan's indices.
        for shot, indices in enumerate(by_shot(plan, len(payload.shots))):
            tracklets = [plan[index] for index in indices]
            keyframes += (frames := place_keyframes(payload, shot, tracklets))
            targets = self._track(tracker, tracklets, frames)
            for part, whole in merge(targets).items():
                objects.setdefault(indices[whole], {})[indices[part]] = targets[part]
        wholes = {whole: [*parts.values()] for whole, parts in objects.items()}
        same = reidentify(wholes, clip.times, size, config.link)
        kept = {owner: i for i, owner in enumerate(sorted(set(same.values())), 1)}
        ids = {part: kept[same[whole]] for whole, parts in objects.items() for part in parts}
        tracked = {part: target for parts in objects.values() for part, target in parts.items()}
        shared, between = _by_frame(tracked, ids, keyframes)
        masks = paint(clip, size, shared, ids, config.paint, self._flow, between)
        return Segmentation(list(kept), masks, clip.masked)

    def _track(
        self, tracker: tracking.KeyframeTracker, tracklets: list[Tracklet], keyframes: list[int]
    ) -> list[Target]:
        """Returns each of a shot's tracklets' target, with its masks from both directions."""
        clip, config = tracker.clip, self._config

        def follow(some: list[Tracklet], direction: int) -> list[Target]:
            if not some:
                return []
            inputs = (
                config.scan,
                config.track,
                tracker.size,
                keyframes,
                [(t.frames, t.boxes, t.confidences, t.classes) for t in some],
            )
            advance = functools.partial(tracker.advance, keyframes[::direction])
            state = tracker.start(some, keyframes[0], direction)
            return clip.resumable(
                f"track {keyframes[0]} {direction}", inputs, advance, state
            ).targets

        targets = follow(tracklets, 1)
        begun = [i for i, target in enumerate(targets) if target.masks]
        for i, earlier in zip(begun, follow([tracklets[i] for i in begun], -1), strict=True):
            targets[i].masks = earlier.masks | targets[i].masks
            targets[i].between |= earlier.between
        for target in targets:
            target.masks |= {frame: mask for frame, mask in target.between.items() if mask}
        return targets

    def _examiner(self, clip: Clip, namer: Namer) -> Callable[[list[Tracklet]], list[Tracklet]]:
        """Returns `examining.examine` for one video, with each round of views as a step."""
        if not (vocabulary := self._vocabulary):
            return list
        rounds = itertools.count()
        known: dict[tuple[int, bytes], np.ndarray] = {}

        def describe(
            tracklets: Sequence[Tracklet], counts: Mapping[int, int]
        ) -> dict[int, np.ndarray]:
            views = describing.choose_views(tracklets, counts)
            new = [view for view in views if view.key not in known]
            embed = functools.partial(describing.embed, clip, new, vocabulary)
            vectors: list[np.ndarray] = clip.resumable(f"describe {next(rounds)}", new, embed, [])
            known.update(zip((view.key for view in new), vectors, strict=True))
            return describing.pool(views, [known[view.key] for view in views])

        return lambda tracklets: examining.examine(tracklets, namer, describe, self._config)

    def _movers(self, clip: Clip, scan: ScanState) -> list[Tracklet]:
        """Returns what moves for long enough: in the flow, and against a fixed camera's view."""
        config, movers, least = self._config, [], self._config.scan.movers.sightings
        for shot, frames in scan.fixed_views():
            if len(frames) >= least:
                inputs = shot, frames, config.working_side, config.scan.movers, config.link
                follow = functools.partial(follow_changes, clip, shot, frames, config)
                movers += clip.cached(f"changes {frames[0]}", inputs, follow)
        changes, flowing = (
            [t for t in ts if len(t.frames) >= least] for ts in (movers, scan.movers)
        )
        return changes + examining.unexplained(flowing, changes)

    def _search(
        self, clip: Clip, timeline: Timeline, tracklets: list[Tracklet], namer: Namer
    ) -> list[Tracklet]:
        """Returns what is found where there is no subject, or none for one of the tags."""
        config, found, backdrop = self._config, list[Tracklet](), None
        if not self._vocabulary:
            return []
        doubtful = DetrDetector(config.precision, confidence=_DOUBTFUL)
        detector = doubtful if self._detector is self._detr else None
        searcher = Searcher(clip, detector, self._tracker, self._vocabulary, namer, config)
        answers = examining.answers(tracklets, namer, config)
        settings = config.scan, config.link, config.name, config.search, config.track, namer.tags
        for shot, samples in enumerate(timeline.shots):
            for frames in examining.unanswered(
                samples, clip.times, answers, config.search.interval
            ):
                advance = functools.partial(searcher.advance, shot, frames)
                inputs, state = (shot, frames, settings, backdrop), SearchState(backdrop=backdrop)
                state = clip.resumable(f"search {frames[0]}", inputs, advance, state)
                found, backdrop = found + state.found, state.backdrop
        return examining.unexplained([*map(namer.name, found)], [*itertools.chain(*answers)])


def _by_frame(
    targets: Mapping[int, Target], ids: Mapping[int, int], keyframes: Sequence[int]
) -> tuple[dict[int, dict[int, SoftMask]], dict[int, dict[int, SoftMask | None]]]:
    """Returns the masks on the keyframes, and those between, with each pixel in one object."""
    found: dict[int, dict[int, SoftMask]] = collections.defaultdict(dict)
    for index, target in targets.items():
        for frame, mask in target.masks.items():
            found[frame][index] = mask
    found.update({frame: separate(masks, ids) for frame, masks in found.items()})
    between: dict[int, dict[int, SoftMask | None]] = collections.defaultdict(dict)
    for index, target in targets.items():
        for frame in target.between:
            between[frame][index] = found[frame].get(index)
    return {frame: found[frame] for frame in keyframes}, between
