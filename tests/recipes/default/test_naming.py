import numpy as np
import pytest

from jaxvos import configs
from jaxvos.errors import UsageError
from jaxvos.recipes.default import Default
from tests.recipes.default.tracklets import tracklet

RECIPE = Default(configs.load())
MIDDLE, LEFT, RIGHT = (0.3, 0.3, 0.7, 0.8), (0.1, 0.3, 0.4, 0.8), (0.6, 0.3, 0.9, 0.8)


def chosen(*videos, tags=()):
    """The first video's names, each with the left edge of its box."""
    choice = RECIPE.select(videos, [tags] * len(videos), False)[0]
    pairs = zip(choice.subjects, choice.plan, strict=True)
    return sorted((subject.class_name, t.boxes[0, 0]) for subject, t in pairs)


@pytest.mark.parametrize(
    ("detected", "seen", "name"),
    [
        ("horse", {"camel": 0.9}, "camel"),
        ("horse", {"camel": 0.7, "sorrel": 0.2}, "horse"),
        ("horse", {"camel": 0.4}, "horse"),
        ("horse", {"barrel": 0.9}, "horse"),
        ("cow", {"dalmatian": 0.9}, "cow"),
        ("giraffe", {"cheetah": 0.9}, "giraffe"),
        ("bird", {"flamingo": 1.0}, "bird"),
        ({"cow": 0.78, "elephant": 0.2}, {"ox": 0.5, "hippo": 0.2}, "animal"),
        ({"cow": 0.78, "elephant": 0.2}, {"ox": 0.9}, "cow"),
        ({"horse": 0.7, "dog": 0.29}, {"Great Dane": 0.9}, "dog"),
        ({"chair": 0.65, "person": 0.3}, {"vacuum": 0.5}, "object"),
    ],
)
def test_the_classifier_checks_the_detectors_name(detected, seen, name):
    assert chosen([tracklet(MIDDLE, detected, seen=seen, speed=0.6)]) == [(name, 0.3)]


def test_sure_look_alikes_in_other_videos_lift_the_doubt_and_doubtful_ones_do_not():
    doubtful = [tracklet(MIDDLE, {"cow": 0.78, "elephant": 0.2}, seen={})]
    assert chosen(doubtful, *[[tracklet(LEFT, "cow")]] * 3) == [("cow", 0.3)]
    assert chosen(*[doubtful] * 4) == [("animal", 0.3)]


def test_a_tag_of_coco_is_never_renamed():
    assert chosen([tracklet(MIDDLE, "horse", seen={"camel": 0.9})], tags=["horse"])[0][0] == "horse"


def test_a_tag_beyond_coco_names_what_the_classifier_takes_for_it():
    camel = tracklet(LEFT, "horse", seen={"camel": 0.5})
    horse, rider = tracklet(RIGHT, "horse", seen={"sorrel": 0.5}), tracklet(MIDDLE, "person")
    assert chosen([horse, camel, rider], tags=["camel"]) == [("camel", 0.1)]
    assert chosen([horse, camel], tags=["horse", "camel"]) == [("camel", 0.1), ("horse", 0.6)]


@pytest.mark.parametrize(
    "other", [tracklet(MIDDLE, "bear", seen={"brown bear": 0.9}), tracklet(MIDDLE, "car", seen={})]
)
def test_it_forces_nothing_into_a_video_that_plainly_has_none(other):
    assert chosen([other, tracklet(LEFT, "person")], tags=["camel"]) == []


def test_a_word_that_no_network_knows_names_what_its_videos_share():
    dog = tracklet((0.5, 0.2, 0.95, 0.9), "dog", look=1, seen={})
    mixed = [dog, tracklet(LEFT, "sheep", seen={})]
    assert chosen(mixed, tags=["goat"]) == [("goat", 0.5)]
    assert chosen(mixed, [tracklet(MIDDLE, "cow", seen={})], tags=["goat"]) == [("goat", 0.1)]


def test_keeping_all_keeps_the_distant_ones_of_the_herd_too():
    herd = [
        tracklet(MIDDLE, "horse", seen={"camel": 0.9}),
        tracklet((0.1, 0.1, 0.13, 0.14), "horse"),
    ]
    for keep_all, count in (False, 1), (True, 2):
        (choice,) = RECIPE.select([herd], [["camel"]], keep_all)
        assert [subject.class_name for subject in choice.subjects] == ["camel"] * count


def test_a_mover_has_no_feature_and_shares_a_collection_with_those_that_do():
    mover = tracklet(LEFT, {"object": 0.7}, seen={})._replace(feature=np.zeros(1, np.float16))
    assert chosen([mover], [tracklet(MIDDLE)]) == [("object", 0.1)]
    assert chosen([mover], [tracklet(MIDDLE)], tags=["drone"]) == [("drone", 0.1)]


def test_tags_are_spelt_alike_and_slips_are_refused():
    typed = ["Motorbike", " Camel", "dromedary", "RHINO", "polar_bear"]
    assert [*map(RECIPE.canonical, typed)] == [
        "motorcycle",
        "camel",
        "dromedary",
        "rhino",
        "polar bear",
    ]
    for slip, hint in {"kamel": "camel", "people": "name.words", "okapi": "name.words"}.items():
        with pytest.raises(UsageError, match=f"unknown class '{slip}'.*{hint}"):
            RECIPE.canonical(slip)
    assert (
        Default(configs.load("default", {"name.words": "gnu, Okapi"})).canonical("okapi") == "okapi"
    )
