"""The three stages, put together."""

import collections
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos import imagenet
from jaxvos.models import sam2, vgg
from jaxvos.models.compiled import dtype_of
from jaxvos.recipes.base import Choice, Clip, Segmentation, Subject, Verdict
from jaxvos.recipes.spacetime import label_clip
from jaxvos.recipes.wang2017 import settings
from jaxvos.recipes.wang2017.classifier import load_classifier
from jaxvos.recipes.wang2017.confidence import confidence_maps
from jaxvos.recipes.wang2017.discover import Discovery, discover
from jaxvos.recipes.wang2017.proposals import Proposer, grid_proposals, load_clicker
from jaxvos.recipes.wang2017.selection import Gains, Node, choose_together, describe

Classes = tuple[int, ...]
"""A tag's ImageNet classes. Synonyms share them, so they are the tag's identity."""


class Found(NamedTuple):
    """What `select` knows of one tag in one video.

    Attributes:
        name: The tag's.
        recognition: The highest confidence that VGG-16 gave it.
        spans: Each track's first and last frame.
        nodes: Each track's node, or none if there is to be no selection.
    """

    name: str
    recognition: float
    spans: list[tuple[int, int]]
    nodes: list[Node]


class Wang2017:
    """Scored proposals, mined tracks, facility location, and a cut of space-time superpixels.

    Args:
        config: The settings of `jaxvos/configs/wang2017.py`.
        propose: Takes SAM 2's place. It is given each keyframe as uint8 RGB, scaled to
            `config.frame_side`, and returns `Proposals`, or a pair of its two arrays.
    """

    needs_tags = True

    def __init__(self, config: ConfigDict, propose: Proposer | None = None) -> None:
        config = FrozenConfigDict(config)
        settings.check(config)
        self._config, self._propose = config, propose
        self._selects = config.mining.enabled and config.selection.enabled

    def canonical(self, tag: str) -> str:
        """Returns the ImageNet class or group that a tag names, or raises `UsageError`."""
        return imagenet.lookup(tag).name

    def prepare(self) -> Mapping[str, object]:
        """Loads VGG-16, and SAM 2 unless the proposals are the caller's."""
        config = self._config
        self._proposer()
        load_classifier(config.precision)
        published = [vgg.PUBLISHED]
        if self._propose is None:
            published.append(sam2.PUBLISHED[config.proposals.network])
        return {
            "weights": dict(published),
            "precision": str(dtype_of(config.precision)),
            "proposals": "sam2" if self._propose is None else "custom",
        }

    def discover(
        self, clip: Clip, tags: Sequence[str]
    ) -> tuple[dict[Classes, Found], list[Discovery]]:
        """Finds each tag's tracks, and describes them if there is to be a selection."""
        config, classify = self._config, load_classifier(self._config.precision)
        distinct: dict[Classes, imagenet.Tag] = {}
        for tag in map(imagenet.lookup, tags):
            distinct.setdefault(tag.indices, tag)
        found = discover(clip, list(distinct.values()), self._proposer(), classify, config)
        summary = {}
        for tag, _, tracks, recognition in found:
            spans = [(track[0].frame, track[-1].frame) for track in tracks]
            nodes = describe(clip, tracks, classify, config) if self._selects else []
            summary[tag.indices] = Found(tag.name, recognition, spans, nodes)
        return summary, found

    def select(
        self,
        summaries: Sequence[Mapping[Classes, Found]],
        tags: Sequence[Sequence[str]],
        keep_all: bool,
    ) -> list[Choice]:
        """Solves Eq. 5 for each tag, in each video or in all. Each tag is one object."""
        config = self._config.selection
        graphs = collections.defaultdict(list)
        for v, summary in enumerate(summaries if self._selects and not keep_all else []):
            for classes in summary:
                graphs[classes, v if config.scope == "video" else None].append(v)
        gains: list[dict[Classes, Gains]] = [{} for _ in summaries]
        for (classes, _), videos in graphs.items():
            rated = choose_together([summaries[v][classes].nodes for v in videos], config)
            for v, own in zip(videos, rated, strict=True):
                gains[v][classes] = own
        return list(map(_as_choice, summaries, gains))

    def segment(
        self, clip: Clip, payload: Sequence[Discovery], plan: Mapping[Classes, Sequence[int]]
    ) -> Segmentation:
        """Pools each tag's chosen tracks and minimises Eq. 6."""
        streams = [
            confidence_maps(clip, keyframes, [tracks[i] for i in plan[tag.indices]], self._config)
            for tag, keyframes, tracks, _ in payload
            if tag.indices in plan
        ]
        if not streams:
            return Segmentation([], (np.zeros(clip.size[::-1], np.uint8) for _ in clip.times))
        maps = map(np.stack, zip(*streams, strict=True))
        return Segmentation(range(len(streams)), label_clip(clip, maps, self._config.spacetime))

    def _proposer(self) -> Proposer:
        if self._propose is not None:
            return self._propose
        config = self._config
        clicker = load_clicker(config.proposals.network, config.precision)
        return functools.partial(
            grid_proposals, clicker=clicker, side=config.canvas, config=config.proposals
        )


def _as_choice(summary: Mapping[Classes, Found], gains: Mapping[Classes, Gains]) -> Choice:
    """The plan is each tag's chosen tracks. A tag without gains keeps them all."""
    plan, subjects, verdicts = {}, [], []
    for classes, (name, recognition, spans, _) in summary.items():
        rated = gains.get(classes, dict.fromkeys(range(len(spans)), 0.0))
        verdicts += [Verdict(name, *spans[i], gain, gain >= 0) for i, gain in rated.items()]
        if kept := [i for i, gain in rated.items() if gain >= 0]:
            plan[classes] = kept
            subjects.append(Subject(name, recognition, sum(rated[i] for i in kept), name))
    return Choice(plan, subjects, verdicts)
