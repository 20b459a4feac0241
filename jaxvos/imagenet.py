"""Tags that an ImageNet classifier can score: its 1,000 classes, and groups of them."""

import collections
import difflib
import functools
import importlib.resources
from typing import NamedTuple

from jaxvos import classes
from jaxvos.errors import UsageError


def _span(first: int, last: int) -> tuple[int, ...]:
    return tuple(range(first, last + 1))


ANIMALS = _span(0, 397)
"""The classes that are animals."""

# By position in imagenet_classes.txt. A COCO class that ImageNet names alike needs no entry.
_GROUPS: dict[str, tuple[int, ...]] = {
    "airplane": (404, 895),
    "antelope": (351, 352, 353),
    "ape": _span(365, 369),
    "apple": (948,),
    "bear": _span(294, 297),
    "bed": (520, 564),
    "beetle": _span(300, 307),
    "bench": (703,),
    "bicycle": (444, 671),
    "bird": _span(7, 24) + _span(80, 100) + _span(127, 146),
    "boat": (403, 472, 484, 510, 554, 576, 625, 628, 724, 780, 814, 871, 914),
    "book": (917, 921),
    "bottle": (440, 720, 737, 898, 907),
    "bowl": (659, 809),
    "bus": (654, 779, 874),
    "butterfly": _span(321, 326),
    "camel": (354,),
    "car": (407, 436, 468, 511, 609, 627, 656, 661, 751, 817),
    "cat": _span(281, 285),
    "cell phone": (487,),
    "chair": (423, 559, 765, 857),
    "chicken": (7, 8),
    "clock": (409, 530, 892),
    "couch": (831,),
    "cow": (345, 346, 690),
    "crab": _span(118, 121),
    "crocodile": (49,),
    "cup": (504, 968),
    "dog": _span(151, 268),
    "duck": (97, 98),
    "eagle": (22,),
    "elephant": (101, 385, 386),
    "fish": _span(0, 6) + _span(389, 397),
    "fox": _span(277, 280),
    "frog": (30, 31, 32),
    "guitar": (402, 546),
    "hair drier": (589,),
    "handbag": (748,),
    "horse": (339, 603),
    "insect": _span(300, 326),
    "keyboard": (508, 878),
    "knife": (499, 623),
    "laptop": (620, 681),
    "lizard": _span(38, 48),
    "monkey": _span(370, 382),
    "motorcycle": (665, 670),
    "owl": (24,),
    "parrot": _span(87, 90),
    "penguin": (145,),
    "potted plant": (738,),
    "rabbit": (330, 332),
    "sandwich": (933,),
    "shark": (2, 3, 4),
    "sheep": (348, 349),
    "sink": (896,),
    "skis": (795,),
    "snake": _span(52, 68),
    "spider": _span(72, 77),
    "spoon": (618, 910),
    "sports ball": (429, 430, 522, 574, 722, 768, 805, 852, 890),
    "squirrel": (335,),
    "stop sign": (919,),
    "swan": (100,),
    "tennis racket": (752,),
    "tie": (451, 457, 906),
    "toilet": (861,),
    "train": (466, 547, 565, 705, 820, 829),
    "truck": (555, 569, 675, 717, 864, 867),
    "turtle": _span(33, 37),
    "tv": (664, 851),
    "whale": (147, 148),
    "wine glass": (572, 966),
    "wolf": (269, 270, 271),
}
# The YouTube-Objects table calls an airplane this; ImageNet's is also a "carpenter's plane".
_GROUPS["plane"] = _GROUPS["airplane"]


class Tag(NamedTuple):
    """A name that a classifier can score.

    Attributes:
        name: COCO's spelling if the tag means a COCO class, else the name as it is listed.
        indices: The classifier's outputs whose probabilities add up to the tag's.
    """

    name: str
    indices: tuple[int, ...]


@functools.cache
def class_names() -> tuple[tuple[str, ...], ...]:
    """The synonyms of each of the 1,000 classes, in a classifier's order."""
    table = importlib.resources.files("jaxvos").joinpath("imagenet_classes.txt").read_text("utf-8")
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    return tuple(tuple(names.split(", ")) for _, names in rows)


@functools.cache
def _tags() -> dict[str, Tag]:
    bearers = collections.defaultdict(list)
    for index, names in enumerate(class_names()):
        for name in names:
            bearers[classes.plain(name)].append((name, index))
    tags = {
        key: Tag(pairs[-1][0], tuple(sorted({index for _, index in pairs})))
        for key, pairs in bearers.items()
    }
    tags |= {name: Tag(name, indices) for name, indices in _GROUPS.items()}
    coco = {tags[name].indices: name for name in classes.COCO_CLASSES if name in tags}
    return {key: Tag(coco.get(tag.indices, tag.name), tag.indices) for key, tag in tags.items()}


@functools.cache
def everyday_name(index: int) -> str:
    """A class's COCO name, or else that of its smallest group, or else its first synonym.

    >>> everyday_name(130), everyday_name(354), everyday_name(355)
    ('bird', 'camel', 'llama')
    """
    names = [name for name, indices in _GROUPS.items() if index in indices]
    names.sort(key=lambda name: (name not in classes.COCO_CLASSES, len(_GROUPS[name])))
    return names[0] if names else class_names()[index][0]


def indices_of(name: str) -> list[int]:
    """The classes of a name as `lookup` or COCO spells it; none if ImageNet lacks it."""
    return list(tag.indices) if (tag := _tags().get(classes.plain(name))) else []


def lookup(name: str) -> Tag:
    """Finds a class by any of its synonyms, or a group by its COCO, VOC or everyday name.

    Whole names match, whatever their case, and with `_` or `-` for a space. A name that several
    classes bear means them all.

    >>> lookup("Flamingo"), lookup("motorbike")
    (Tag(name='flamingo', indices=(130,)), Tag(name='motorcycle', indices=(665, 670)))

    Raises:
        UsageError: ImageNet has no such class. The message says what to use instead.
    """
    tags, key = _tags(), classes.spelling(name)
    if key in tags:
        return tags[key]
    if key in classes.COCO_CLASSES:
        raise UsageError(
            f"ImageNet has no class for {name!r}; the configs default and tsai2016 have it"
        )
    holding = sorted((known for known in tags if key in known.split()), key=len)
    nearest = holding[:2] + difflib.get_close_matches(key, tags, n=3, cutoff=0.0)
    names = ", ".join(dict.fromkeys(tags[known].name for known in nearest))
    raise UsageError(f"unknown class {name!r}; the nearest ImageNet classes and groups: {names}")
