"""The three stages of Tsai, Zhong and Yang (2016)."""

from collections.abc import Mapping, Sequence

from ml_collections import ConfigDict, FrozenConfigDict

from jaxvos.models import detr, fcn, hub, sam2, vgg
from jaxvos.models.compiled import dtype_of
from jaxvos.recipes.base import Choice, Clip, Segmentation
from jaxvos.recipes.tsai2016 import segmenters, settings
from jaxvos.recipes.tsai2016.appearance import Observer
from jaxvos.recipes.tsai2016.coselection import co_select, group_by_features
from jaxvos.recipes.tsai2016.painting import Discovery, as_choice, paint
from jaxvos.recipes.tsai2016.segments import survey
from jaxvos.recipes.tsai2016.tracklets import Tracklet, make_tracklets
from jaxvos.vision.windows import fit_within


class Tsai2016:
    """Semantic co-segmentation: a `Recipe`.

    Raises:
        UsageError: A setting is out of range, or names an unknown class.
        WeightsError: The FCN's classes cannot be read.
    """

    needs_tags = False
    _segmenter: segmenters.Segmenter
    _observe: Observer

    def __init__(self, config: ConfigDict) -> None:
        self._config = config = FrozenConfigDict(config)
        settings.check(config)
        self._dtype = dtype_of(config.precision)
        self._vocabulary = settings.Vocabulary(config)

    def canonical(self, tag: str) -> str:
        """Returns the class that a tag names, or raises `UsageError`."""
        return self._vocabulary.canonical(tag)

    def prepare(self) -> Mapping[str, object]:
        """Loads the networks. The record's "segments" says where the segments come from."""
        config, weights = self._config, {vgg.PUBLISHED.repo: vgg.PUBLISHED.sha256}
        if config.class_free:
            source, self._segmenter = "FST", segmenters.FstSegmenter(config.fst)
        elif config.segments.fcn:
            model = fcn.load(config.segments.fcn, dtype=self._dtype)
            source, self._segmenter = "FCN-8s", segmenters.FcnSegmenter(model)
            weights["fcn8s"] = hub.sha256(fcn.weights_file(config.segments.fcn))
        else:
            source = "DETR and SAM 2"
            self._segmenter = segmenters.DetectorSegmenter(config.segments.detector, self._dtype)
            weights |= dict([detr.PUBLISHED, sam2.PUBLISHED["tiny"]])
        self._observe = Observer(vgg.load_trunk(3, dtype=self._dtype), config)
        return {"segments": source, "weights": weights, "precision": str(self._dtype)}

    def discover(self, clip: Clip, tags: Sequence[str]) -> tuple[list[Tracklet], Discovery]:
        """§3.2: segments, clusters, starts and tracking."""
        config = self._config
        size = fit_within(clip.size, config.frame_side)
        classes = tags or self._vocabulary.untagged
        segments = survey(clip, size, self._segmenter, classes, config, tagged=bool(tags))
        tracklets, tracks = make_tracklets(clip, size, segments, self._observe, config)
        return tracklets, Discovery(tracklets, tracks, size)

    def select(
        self, summaries: Sequence[list[Tracklet]], tags: Sequence[Sequence[str]], keep_all: bool
    ) -> list[Choice]:
        """§3.3: co-selection and re-ranking."""
        config = self._config
        trusted = [bool(mine) or config.class_free for mine in tags]
        picks, gains = co_select(summaries, trusted, config.select, keep_all=keep_all)
        if config.class_free:
            picks = group_by_features(summaries, picks, config.select.group_bandwidth)
        return list(map(as_choice, summaries, picks, gains))

    def segment(self, clip: Clip, payload: Discovery, plan: list[int]) -> Segmentation:
        """§3.3: the masks, with overlaps settled by G."""
        return paint(clip, payload, plan, self._config.segments.side)
