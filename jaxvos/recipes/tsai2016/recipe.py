"""The three stages of Tsai, Zhong and Yang (2016)."""

import functools
from collections.abc import Mapping, Sequence

from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos.configs.tsai2016 import check
from jaxvos.models import hub, siglip, vgg
from jaxvos.models.compiled import dtype_of
from jaxvos.models.vocabulary import SiglipVocabulary
from jaxvos.recipes.base import Candidate, Choice, Clip, Segmentation, Subject
from jaxvos.recipes.tsai2016.appearance import backbone
from jaxvos.recipes.tsai2016.coselection import Node, co_select, ranked
from jaxvos.recipes.tsai2016.grouping import embed, group_by_kind
from jaxvos.recipes.tsai2016.objects import Masks, paint
from jaxvos.recipes.tsai2016.segmenters import make_segmenter
from jaxvos.recipes.tsai2016.segments import VideoSegments, find_segments
from jaxvos.recipes.tsai2016.tracklets import Tracklet, make_tracklets

# The settings on which `find_segments` depends, and the further ones of `make_tracklets`.
_SEGMENTS = "tracking class_free frame_side colour_bins segments fst track.grid"
_TRACKLETS = "seed starts track appearance crf"


class Tsai2016:
    """Semantic co-segmentation. Bad settings raise `UsageError`, and a bad FCN `WeightsError`."""

    needs_tags = False

    def __init__(self, config: ConfigDict) -> None:
        self._config = FrozenConfigDict(config)
        check(self._config)
        self._precision = str(dtype_of(config.precision))
        self._segmenter = make_segmenter(self._config)
        self._vocabulary = SiglipVocabulary(config.precision)

    def canonical(self, tag: str) -> str:
        """Returns the class that a tag names, or raises `UsageError`."""
        return self._segmenter.canonical(tag)

    def prepare(self) -> Mapping[str, object]:
        """Loads the networks. The record's "segments" says where the segments come from."""
        self._weights = weights = hub.checksums(vgg.PUBLISHED) | self._segmenter.prepare()
        backbone(self._config.precision).prepare()
        if self._config.class_free:
            self._vocabulary.network.prepare()
            weights |= hub.checksums(siglip.PUBLISHED)
        return {"segments": self._segmenter.name, "weights": weights, "precision": self._precision}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[list[Tracklet], dict[int, Masks]]:
        """§3.2: returns the tracklets, and each object's masks."""
        config = self._config
        inputs = [list(tags), self._weights, *(config[name] for name in _SEGMENTS.split())]
        segment = functools.partial(find_segments, clip, self._segmenter, tags, config)
        found = clip.cached("segments", inputs, segment)
        inputs = [*inputs, *(config[name] for name in _TRACKLETS.split())]
        return clip.cached("tracklets", inputs, lambda: self._track(clip, found))

    def select(
        self, summaries: Sequence[list[Tracklet]], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """§3.3: co-selection and re-ranking."""
        config = self._config
        tagged = [bool(own) or config.class_free for own in tags]
        videos = co_select(summaries, tagged, config.select, keep_all)
        if config.class_free:
            group_by_kind(videos, config.select)
        return list(map(_as_choice, videos))

    def segment(self, clip: Clip, payload: dict[int, Masks], plan: list[int]) -> Segmentation:
        """§3.3: returns the masks, with overlaps settled by G."""
        return Segmentation(range(len(plan)), paint(clip, [payload[i] for i in plan], self._config))

    def _track(self, clip: Clip, found: VideoSegments) -> tuple[list[Tracklet], dict[int, Masks]]:
        tracklets, masks = make_tracklets(clip, found, self._config)
        if self._config.class_free:
            tracklets = [
                t._replace(
                    embedding=embed(clip, masks[t.object_id], self._vocabulary, self._config)
                )
                for t in tracklets
            ]
        return tracklets, masks


def _as_choice(nodes: Sequence[Node]) -> Choice:
    """Returns the choice of the kept nodes. The plan is their objects' ids."""
    picks = ranked(nodes)
    subjects = [
        Subject(n.tracklet.class_name, n.tracklet.objectness, n.gain, n.group) for n in picks
    ]
    candidates = [Candidate(n.tracklet.class_name, *n.tracklet.span, n.gain, n.kept) for n in nodes]
    return Choice([pick.tracklet.object_id for pick in picks], subjects, candidates)
