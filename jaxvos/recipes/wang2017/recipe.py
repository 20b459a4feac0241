"""The three stages, put together."""

import collections
import functools
from collections.abc import Mapping, Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import imagenet
from jaxvos.models import sam2, vgg
from jaxvos.models.compiled import dtype_of
from jaxvos.recipes.base import Clip, Segmentation, Subject
from jaxvos.recipes.spacetime import label_clip
from jaxvos.recipes.wang2017 import settings
from jaxvos.recipes.wang2017.classifier import load_classifier
from jaxvos.recipes.wang2017.confidence import confidence_maps
from jaxvos.recipes.wang2017.discover import Discovery, discover
from jaxvos.recipes.wang2017.proposals import Proposer, grid_proposals, load_clicker
from jaxvos.recipes.wang2017.selection import Gains, Node, choose_together, describe

Classes = tuple[int, ...]
"""A tag's ImageNet classes. Synonyms share them, so they are the tag's identity."""


class Wang2017:
    """Scored proposals, mined tracks, facility location, and a cut of space-time superpixels.

    Args:
        config: The settings of `jaxvos/configs/wang2017.py`.
        propose: Takes SAM 2's place. It is given each keyframe as uint8 RGB, scaled to
            `config.frame_side`, and returns `Proposals`, or a pair of its two arrays.
    """

    needs_tags = True

    def __init__(self, config: FrozenConfigDict, propose: Proposer | None = None) -> None:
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
    ) -> tuple[dict[Classes, list[Node]], list[Discovery]]:
        """Finds each tag's tracks, and describes them if there is to be a selection."""
        config, classify = self._config, load_classifier(self._config.precision)
        distinct: dict[Classes, imagenet.Tag] = {}
        for tag in map(imagenet.lookup, tags):
            distinct.setdefault(tag.indices, tag)
        found = discover(clip, list(distinct.values()), self._proposer(), classify, config)
        described = found if self._selects else []
        return {d.tag.indices: describe(clip, d.tracks, classify, config) for d in described}, found

    def select(
        self,
        summaries: Sequence[Mapping[Classes, Sequence[Node]]],
        tags: Sequence[Sequence[str]],
        keep_all: bool,
    ) -> list[dict[Classes, Gains]]:
        """Solves Eq. 5 for each tag, in each video or in all. A tag left out keeps every track."""
        config = self._config.selection
        graphs = collections.defaultdict(list)
        for v, summary in enumerate([] if keep_all else summaries):
            for classes in summary:
                graphs[classes, v if config.scope == "video" else None].append(v)
        choices: list[dict[Classes, Gains]] = [{} for _ in summaries]
        for (classes, _), videos in graphs.items():
            chosen = choose_together([summaries[v][classes] for v in videos], config)
            for v, gains in zip(videos, chosen, strict=True):
                choices[v][classes] = gains
        return choices

    def segment(
        self, clip: Clip, payload: Sequence[Discovery], choice: Mapping[Classes, Gains]
    ) -> Segmentation:
        """Pools each tag's chosen tracks and minimises Eq. 6. Each tag is one object."""
        subjects, streams = [], []
        for tag, keyframes, tracks, recognition in payload:
            gains = choice.get(tag.indices, dict.fromkeys(range(len(tracks)), 0.0))
            if gains:
                subjects.append(Subject(tag.name, recognition, sum(gains.values()), tag.name))
                chosen = [tracks[index] for index in gains]
                streams.append(confidence_maps(clip, keyframes, chosen, self._config))
        if not subjects:
            return Segmentation([], (np.zeros(clip.size[::-1], np.uint8) for _ in clip.times))
        maps = map(np.stack, zip(*streams, strict=True))
        return Segmentation(subjects, label_clip(clip, maps, self._config.spacetime))

    def _proposer(self) -> Proposer:
        if self._propose is not None:
            return self._propose
        config = self._config
        clicker = load_clicker(config.proposals.network, config.precision)
        return functools.partial(
            grid_proposals, clicker=clicker, side=config.canvas, config=config.proposals
        )
