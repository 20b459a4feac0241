import pytest

from jaxvos.classes import COCO_CLASSES, COCO_IDS, canonical
from jaxvos.errors import UsageError


def test_ids_are_cocos():
    ids = dict(zip(COCO_CLASSES, COCO_IDS, strict=True))
    assert len(ids) == 80
    known = {"person": 1, "stop sign": 13, "backpack": 27, "wine glass": 46, "dining table": 67}
    known |= {"toilet": 70, "tv": 72, "book": 84, "toothbrush": 90}
    assert known.items() <= ids.items()


def test_every_class_is_its_own_spelling():
    assert tuple(map(canonical, COCO_CLASSES)) == COCO_CLASSES


@pytest.mark.parametrize(
    ("typed", "name"),
    [
        (" DOG\t", "dog"),
        ("Hot-Dog", "hot dog"),
        ("teddy_bear", "teddy bear"),
        ("motorbike", "motorcycle"),
        ("aeroplane", "airplane"),
        ("Sofa", "couch"),
        ("tvmonitor", "tv"),
        ("diningtable", "dining table"),
        ("pottedplant", "potted plant"),
    ],
)
def test_spellings(typed, name):
    assert canonical(typed) == name


@pytest.mark.parametrize(("typed", "hint"), [("teddy", "teddy bear"), ("hors", "horse"), ("", "")])
def test_part_of_a_name_is_refused_with_a_hint(typed, hint):
    with pytest.raises(UsageError, match=f"unknown class '{typed}'.*{hint}"):
        canonical(typed)
