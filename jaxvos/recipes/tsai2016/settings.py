"""Checks the recipe's settings, and works out which classes they allow."""

from ml_collections import FrozenConfigDict

from jaxvos import classes
from jaxvos.errors import UsageError
from jaxvos.models import fcn, sam2
from jaxvos.recipes.fst import Fst
from jaxvos.recipes.tsai2016.segmenters import ANY_CLASS

# fmt: off
VOC = (
    "airplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow",
    "dining table", "dog", "horse", "motorcycle", "person", "potted plant", "sheep", "couch",
    "train", "tv",
)
# fmt: on

_CHOICES = {"crf.solver": ("min_cut", "mean_field"), "select.scope": ("video", "collection")}
_MULTIPLES = {"track.side": 4, "segments.detector.side": sam2.SIZE_MULTIPLE}
_POSITIVE = (
    "starts.bandwidth",
    "appearance.colour_cost",
    "appearance.cnn_cost",
    "crf.location_floor",
    "select.motion_knee",
    "select.group_bandwidth",
)
_LEAST = {
    "frame_side": 32,
    "colour_bins": 1,
    "segments.stride": 1,
    "segments.side": 32,
    "segments.detector.side": 32,
    "starts.gap": 1,
    "starts.at_once": 1,
    "track.side": 32,
    "track.grid": 32,
    "track.band": 1,
    "track.reach": 0,
    "appearance.superpixels": 2,
    "crf.spatial": 0,
    "crf.iterations": 0,
    "select.budget": 0,
}


def check(config: FrozenConfigDict) -> None:
    """Raises `UsageError` for a setting that the recipe cannot run with."""
    rules = [
        *((name, config[name] in known, " or ".join(known)) for name, known in _CHOICES.items()),
        *((name, config[name] >= least, f"at least {least}") for name, least in _LEAST.items()),
        *((name, config[name] > 0, "positive") for name in _POSITIVE),
        *((name, config[name] % n == 0, f"a multiple of {n}") for name, n in _MULTIPLES.items()),
    ]
    for name, holds, wanted in rules:
        if not holds:
            raise UsageError(f"{name} must be {wanted}, not {config[name]!r}")
    if config.class_free:
        Fst(config.fst)  # It checks its own settings.
    if config.class_free and (config.segments.fcn or config.segments.classes):
        raise UsageError("class_free takes neither segments.fcn nor segments.classes")


class Vocabulary:
    """The classes that the source of segments knows.

    Attributes:
        untagged: What to look for in a video without tags.
    """

    def __init__(self, config: FrozenConfigDict) -> None:
        self._class_free = config.class_free
        self._fcn = tuple(fcn.read_classes(config.segments.fcn)[1:]) if config.segments.fcn else ()
        self.untagged: tuple[str, ...] = (ANY_CLASS,) if self._class_free else self._fcn or VOC
        if listed := [name.strip() for name in config.segments.classes.split(",") if name.strip()]:
            names = (name for item in listed for name in (VOC if item == "voc" else [item]))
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
