"""The 80 COCO classes and the spellings that users give them."""

import difflib
import re

from jaxvos.errors import UsageError

# fmt: off
COCO_CLASSES: tuple[str, ...] = (
    "person", "bicycle", "car", "motorcycle", "airplane", "bus", "train", "truck", "boat",
    "traffic light", "fire hydrant", "stop sign", "parking meter", "bench", "bird", "cat", "dog",
    "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe", "backpack", "umbrella",
    "handbag", "tie", "suitcase", "frisbee", "skis", "snowboard", "sports ball", "kite",
    "baseball bat", "baseball glove", "skateboard", "surfboard", "tennis racket", "bottle",
    "wine glass", "cup", "fork", "knife", "spoon", "bowl", "banana", "apple", "sandwich", "orange",
    "broccoli", "carrot", "hot dog", "pizza", "donut", "cake", "chair", "couch", "potted plant",
    "bed", "dining table", "toilet", "tv", "laptop", "mouse", "remote", "keyboard", "cell phone",
    "microwave", "oven", "toaster", "sink", "refrigerator", "book", "clock", "vase", "scissors",
    "teddy bear", "hair drier", "toothbrush",
)
VOC_CLASSES: tuple[str, ...] = (
    "airplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow",
    "dining table", "dog", "horse", "motorcycle", "person", "potted plant", "sheep", "couch",
    "train", "tv",
)
"""PASCAL VOC's classes, in its order and in COCO's spelling."""
# fmt: on

_UNUSED_IDS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
COCO_IDS: tuple[int, ...] = tuple(i for i in range(1, 91) if i not in _UNUSED_IDS)
"""COCO's category id of each name in `COCO_CLASSES`."""

_SPELLINGS = {name: name for name in COCO_CLASSES} | {
    "aeroplane": "airplane",
    "diningtable": "dining table",
    "motorbike": "motorcycle",
    "pottedplant": "potted plant",
    "sofa": "couch",
    "tv monitor": "tv",
    "tv/monitor": "tv",
    "tvmonitor": "tv",
}


def plain(name: str) -> str:
    """Returns a name in lower case, with single spaces for any `_` or `-`."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def spelling(name: str) -> str:
    """Returns COCO's spelling of a name if it has one, and else the `plain` name."""
    return _SPELLINGS.get(plain(name), plain(name))


def canonical(name: str) -> str:
    """Returns COCO's spelling of a COCO or PASCAL VOC class name.

    Whole names match, whatever their case, and with `_` or `-` for a space.

    >>> canonical(" Motorbike"), canonical("teddy_bear")
    ('motorcycle', 'teddy bear')

    Raises:
        UsageError: The name is unknown. The message lists the nearest known names.
    """
    key = plain(name)
    if key in _SPELLINGS:
        return _SPELLINGS[key]
    nearest = difflib.get_close_matches(key, _SPELLINGS, n=3, cutoff=0.0)
    names = ", ".join(dict.fromkeys(_SPELLINGS[spelling] for spelling in nearest))
    raise UsageError(f"unknown class {name!r}; the nearest of the 80 COCO classes: {names}")
