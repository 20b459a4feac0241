"""Checks the recipe's settings, and works out which classes they allow."""

from ml_collections import FrozenConfigDict

from jaxvos import classes
from jaxvos.errors import UsageError
from jaxvos.models import fcn, sam2
from jaxvos.recipes.fst import Fst
from jaxvos.recipes.tsai2016.segmenters import ANY_CLASS
from jaxvos.rules import POSITIVE, SHARE, at_least, multiple_of, one_of


def check(config: FrozenConfigDict) -> None:
    """Raises `UsageError`, naming the first field that is wrong."""
    one_of("min_cut", "mean_field").check(config, "crf.solver")
    one_of("video", "collection").check(config, "select.scope")
    multiple_of(4).check(config, "track.side")
    multiple_of(sam2.SIZE_MULTIPLE).check(config, "segments.detector.side")
    at_least(32).check(config, "frame_side segments.side track.side track.grid")
    at_least(1).check(config, "appearance.ring crf.location_area crf.region_area")
    SHARE.check(config, "segments.detector.confidence starts.kept crf.location_floor")
    POSITIVE.check(
        config,
        "colour_bins segments.stride starts.bandwidth starts.gap starts.at_once track.band "
        "appearance.superpixels appearance.colour_cost appearance.cnn_cost "
        "select.group_bandwidth",
    )
    at_least(0).check(config, "seed track.reach crf.spatial crf.iterations select.budget")
    if config.class_free:
        Fst(config.fst)  # It checks its own settings.
        if config.segments.fcn or config.segments.classes:
            raise UsageError("class_free takes neither segments.fcn nor segments.classes")


class Vocabulary:
    """The classes that the source of segments knows.

    Attributes:
        untagged: What to look for in a video without tags.
    """

    def __init__(self, config: FrozenConfigDict) -> None:
        self._class_free = config.class_free
        self._fcn = tuple(fcn.read_classes(config.segments.fcn)[1:]) if config.segments.fcn else ()
        voc = classes.VOC_CLASSES
        self.untagged: tuple[str, ...] = (ANY_CLASS,) if self._class_free else self._fcn or voc
        if listed := [name.strip() for name in config.segments.classes.split(",") if name.strip()]:
            names = (name for item in listed for name in (voc if item == "voc" else [item]))
            self.untagged = tuple(dict.fromkeys(map(self.canonical, names)))

    def canonical(self, tag: str) -> str:
        """Returns the class that a tag names, or raises `UsageError`."""
        if self._class_free:
            raise UsageError(f"class_free takes no tags, but {tag!r} was given")
        if not self._fcn:
            return classes.canonical(tag)
        for name in self._fcn:
            if _spelling(name) == _spelling(tag):
                return name
        raise UsageError(f"the FCN has no class {tag!r}; it has: {', '.join(self._fcn)}")


def _spelling(name: str) -> str:
    try:
        return classes.canonical(name)
    except UsageError:  # An FCN may have been taught a class of the user's own.
        return name.strip().casefold()
