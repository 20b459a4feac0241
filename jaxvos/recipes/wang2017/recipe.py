"""The three stages of Wang (2017)."""

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos import imagenet
from jaxvos.configs.wang2017 import check
from jaxvos.models import hub, sam2, vgg
from jaxvos.models.compiled import dtype_of
from jaxvos.models.pretrained import Pretrained
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.recipes.base import Candidate, Choice, Clip, Segmentation, Subject
from jaxvos.recipes.spacetime import label_clip
from jaxvos.recipes.wang2017 import selection
from jaxvos.recipes.wang2017.confidence import confidence_maps
from jaxvos.recipes.wang2017.mining import confidences, mine
from jaxvos.recipes.wang2017.proposals import Proposer, grid_proposals
from jaxvos.recipes.wang2017.regions import Track, regenerate
from jaxvos.recipes.wang2017.scoring import Classes, Keyframe, score_keyframes

# The settings on which the scored proposals depend, and those on which all VGG-16's crops do.
_PROPOSALS = (
    "interval keyframes canvas cut_match proposals flow motion scoring classifier.isolate "
    "classifier.doubt regions.score_power regions.power regions.rescale"
)
_CROPS = "frame_side classifier.margin classifier.side"

Payload = tuple[list[int], dict[Classes, list[Track]]]
"""A video's keyframes, and each tag's tracks."""


class Candidates(NamedTuple):
    """What `select` knows of one tag's tracks in one video.

    Attributes:
        name: The tag's.
        score: The highest confidence that VGG-16 gave it.
        spans: Each track's first and last frame.
        features: Each one's F, or none if there is to be no selection.
        confidences: Each one's Φ.
    """

    name: str
    score: float
    spans: list[tuple[int, int]]
    features: list[np.ndarray]
    confidences: np.ndarray


Summary = dict[Classes, Candidates]


class Wang2017:
    """Scored proposals, mined tracks, facility location, and a cut of space-time superpixels.

    Args:
        config: The settings of `jaxvos/configs/wang2017.py`.
        propose: Takes SAM 2's place. It is given each keyframe as uint8 RGB, scaled to
            `config.frame_side`, and returns `Proposals`, or a pair of its two arrays.
    """

    needs_tags = True

    def __init__(self, config: ConfigDict, propose: Proposer | None = None) -> None:
        self._config = config = FrozenConfigDict(config)
        check(config)
        self._source = "sam2" if propose is None else "custom"
        self._propose = propose or functools.partial(grid_proposals, config=config)

    def canonical(self, tag: str) -> str:
        """Returns the ImageNet class or group that a tag names, or raises `UsageError`."""
        return imagenet.lookup(tag).name

    def prepare(self) -> Mapping[str, object]:
        """Loads VGG-16, and SAM 2 unless the proposals are the caller's."""
        precision, size = self._config.precision, self._config.proposals.network
        Pretrained(vgg.load_frozen, precision).prepare()
        weights, dtype = hub.checksums(vgg.PUBLISHED), dtype_of(precision)
        if self._source == "sam2":
            Sam2Tracker(size, precision).network.prepare()
            weights |= hub.checksums(sam2.PUBLISHED[size])
        return {"weights": weights, "precision": str(dtype), "proposals": self._source}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[Summary, Payload]:
        """§2: finds the tracks of each tag that VGG-16 recognises at all."""
        config, names = self._config, dict[Classes, str]()
        for name, classes in map(imagenet.lookup, tags):
            names.setdefault(classes, name)
        score = functools.partial(score_keyframes, clip, list(names), self._propose, config)
        inputs = list(names), self._source, [config[n] for n in f"{_PROPOSALS} {_CROPS}".split()]
        keyframes: list[Keyframe] = clip.resumable("keyframes", inputs, score, [])
        summary, found = {}, {}
        for tag, (classes, name) in enumerate(names.items()):
            best = min(max(float(k.confidences[tag].max(initial=0)) for k in keyframes), 1.0)
            if best >= config.classifier.floor:
                found[classes] = tracks = self._tracks(clip, keyframes, tag)
                spans = [(track[0].frame, track[-1].frame) for track in tracks]
                features = self._features(clip, tracks, tag)
                phi = confidences(tracks, config.mining.relative)
                summary[classes] = Candidates(name, best, spans, features, phi)
        return summary, ([keyframe.number for keyframe in keyframes], found)

    def select(
        self, summaries: Sequence[Summary], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """§3: solves Eq. 5 for each tag, in each video or in all. Each tag is one object."""
        config, graphs = self._config.selection, collections.defaultdict(list)
        gains = [{tag: np.zeros(len(c.spans)) for tag, c in each.items()} for each in summaries]
        for video, summary in enumerate([] if keep_all else summaries):
            for tag in (tag for tag, found in summary.items() if found.features):
                graphs[tag, video if config.scope == "video" else None].append(video)
        for (tag, _), videos in graphs.items():
            *_, features, phi = zip(*(summaries[video][tag] for video in videos), strict=True)
            chosen = iter(selection.choose(np.vstack(features), np.hstack(phi), config))
            for video, own in zip(videos, phi, strict=True):
                gains[video][tag] = np.fromiter(chosen, float, len(own))
        return list(map(_as_choice, summaries, gains))

    def segment(self, clip: Clip, payload: Payload, plan: dict[Classes, list[int]]) -> Segmentation:
        """§4: pools each tag's chosen tracks and minimises Eq. 6."""
        if not plan:
            return Segmentation([], (np.zeros(clip.size[::-1], np.uint8) for _ in clip.times))
        keyframes, tracks = payload
        chosen = ([tracks[tag][i] for i in kept] for tag, kept in plan.items())
        streams = (confidence_maps(clip, keyframes, each, self._config) for each in chosen)
        maps = map(np.stack, zip(*streams, strict=True))
        return Segmentation(range(len(plan)), label_clip(clip, maps, self._config.spacetime))

    def _tracks(self, clip: Clip, keyframes: Sequence[Keyframe], tag: int) -> list[Track]:
        """Returns the tracks of §2.2. Without mining, each scored proposal is one."""
        config = self._config
        power, doubt = config.regions.score_power, config.classifier.doubt
        pool = {k.number: k.rescored(tag, power, doubt) for k in keyframes}
        if not config.mining.enabled:
            return [[region] for regions in pool.values() for region in regions]
        pool = {number: regenerate(regions, config.regions) for number, regions in pool.items()}
        cuts, seed = [k.number for k in keyframes if k.starts_shot], keyframes[-1].checksum
        images = clip.frames(range(len(clip.times)), (config.canvas, config.canvas))
        rng = np.random.default_rng([config.seed, seed])
        track = functools.partial(mine, images, clip.times, cuts, pool, rng, config.mining)
        return clip.cached(f"tracks{tag}", (pool, cuts, config.seed, seed, config.mining), track)

    def _features(self, clip: Clip, tracks: Sequence[Track], tag: int) -> list[np.ndarray]:
        """Returns each track's F, if there is to be a selection."""
        config = self._config
        if not (tracks and config.mining.enabled and config.selection.enabled):
            return []
        samples = [selection.sample(track, config.selection.samples) for track in tracks]
        inputs = samples, [config[name] for name in _CROPS.split()]
        describe = functools.partial(selection.describe, clip, samples, config)
        return clip.cached(f"features{tag}", inputs, describe)


def _as_choice(summary: Summary, gains: Mapping[Classes, np.ndarray]) -> Choice:
    """Returns the choice whose plan is each tag's tracks that have no negative gain."""
    plan, subjects, candidates = {}, [], []
    for tag, (name, score, spans, *_) in summary.items():
        rated = zip(spans, gains[tag].tolist(), strict=True)
        candidates += [Candidate(name, *span, gain, gain >= 0) for span, gain in rated]
        if kept := np.flatnonzero(gains[tag] >= 0).tolist():
            plan[tag] = kept
            subjects.append(Subject(name, score, float(gains[tag][kept].sum()), name))
    return Choice(plan, subjects, candidates)
