import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxvos import configs
from jaxvos.recipes.default.select import select
from tests.recipes.default.tracklets import Axes, tracklet

CONFIG = configs.load()
MIDDLE, LEFT, RIGHT = (0.3, 0.3, 0.7, 0.8), (0.1, 0.3, 0.4, 0.8), (0.6, 0.3, 0.9, 0.8)


def choose(*videos, tags=(), keep="prominent"):
    return select(videos, [tags] * len(videos), keep, CONFIG)


def names(*videos, **options):
    return [subject.class_name for subject in choose(*videos, **options)[0].subjects]


def test_a_duplicate_or_a_part_gains_nothing_but_a_second_dog_does():
    dog = tracklet(MIDDLE)
    duplicate, part = tracklet((0.31, 0.3, 0.7, 0.78)), tracklet((0.3, 0.3, 0.6, 0.7), {"cat": 0.8})
    assert names([duplicate]) == ["dog"]
    assert names([part]) == ["cat"]
    assert names([part, dog, duplicate]) == ["dog"]
    assert names([tracklet(LEFT), tracklet(RIGHT)]) == ["dog", "dog"]


def test_doubtful_duplicates_do_not_add_up_to_a_subject():
    paper = tracklet((0.4, 0.4, 0.55, 0.55), {"book": 0.8}, speed=0)
    assert names([paper] * 6) == []


def test_what_both_networks_doubt_needs_twice_the_prominence(monkeypatch):
    monkeypatch.setattr(
        "jaxvos.recipes.default.select.prominence", lambda rivals, *_: np.full(len(rivals), 0.6)
    )

    def kept(confidence, seen):
        own = [tracklet(MIDDLE, {"frisbee": confidence}, seen=seen)]
        return len(select([own], [()], "prominent", CONFIG, Axes())[0].plan)

    torn = {"frisbee": 1.0, "plate": 1.0, "clock": 100.0, "bowl": 100.0}
    assert [kept(0.7, torn), kept(0.99, torn), kept(0.7, {"frisbee": 1.0})] == [0, 1, 1]


def test_a_glimpse_with_no_sure_name_is_kept_only_if_it_is_asked_for(monkeypatch):
    monkeypatch.setattr(
        "jaxvos.recipes.default.select.prominence", lambda rivals, *_: np.full(len(rivals), 0.6)
    )
    seen = {"frisbee": 1.0, "clock": 3000.0, "bowl": 100.0}
    own = [tracklet(LEFT), tracklet(RIGHT, "frisbee", frames=[12], seen=seen)]
    (unasked,), (asked,) = (
        select([own], [tags], "prominent", CONFIG, Axes()) for tags in [(), ("dog", "frisbee")]
    )
    assert [subject.class_name for subject in unasked.subjects] == ["dog"]
    assert [subject.class_name for subject in asked.subjects] == ["dog", "frisbee"]
    assert asked.subjects[1].score < CONFIG.name.surer


def test_still_furniture_is_background_unless_it_is_asked_for():
    room = [tracklet(MIDDLE, "tv", speed=0)]
    assert names(room) == []
    assert names(room, tags=["tv"]) == names(room, keep="all") == ["tv"]


def test_keeping_all_leaves_out_what_spans_the_scene_unless_it_is_asked_for():
    room = [tracklet((0, 0.4, 1, 1), "dining table", speed=0), tracklet(LEFT, "cup", speed=0)]
    assert names(room, keep="all") == ["cup"]
    assert names(room, keep="all", tags=["dining table"]) == ["dining table"]


def test_a_dropped_tracklet_says_why():
    speck = tracklet((0.9, 0.1, 0.92, 0.12), "chair", speed=0)
    (choice,) = choose([tracklet(MIDDLE), tracklet(MIDDLE, frames=[6, 12]), speck])
    kept, again, minor = (candidate.reason for candidate in choice.candidates)
    assert not kept
    assert "chosen dog again" in again
    assert "stands still" in minor


def test_a_small_rider_is_kept_with_the_horse_unless_the_tag_omits_him():
    pair = [tracklet((0.2, 0.3, 0.8, 0.9), "horse"), tracklet((0.42, 0.15, 0.57, 0.55), "person")]
    assert names(pair) == ["horse", "person"]
    assert names(pair, tags=["horse"]) == ["horse"]


def test_similar_objects_in_other_videos_settle_a_doubtful_class():
    doubtful = [tracklet(MIDDLE, {"truck": 0.57, "car": 0.39})]
    assert names(doubtful) == names(doubtful, [tracklet(LEFT, "car", look=1)]) == ["truck"]
    assert names([tracklet(MIDDLE, {"truck": 0.7, "car": 0.29})], [tracklet(LEFT, "car")]) == [
        "truck"
    ]
    assert names(doubtful, [tracklet(LEFT, "car")]) == ["car"]


def test_videos_without_tracklets_are_no_obstacle():
    assert [len(choice.plan) for choice in choose([], [tracklet(MIDDLE)], [])] == [0, 1, 0]


def test_a_dropped_duplicate_would_lose_its_opening_cost():
    (choice,) = choose([tracklet(MIDDLE), tracklet(MIDDLE, frames=range(6, 30, 6))])
    assert [(v.first, v.last, v.kept) for v in choice.candidates] == [(0, 42, True), (6, 24, False)]
    assert choice.candidates[1].gain == pytest.approx(-CONFIG.select.opening_cost)


def test_a_rare_class_has_an_exemplar_however_many_dogs_there_are():
    config = configs.load("default", {"select.exemplars": "3"})
    doubtful = [tracklet(MIDDLE, {"truck": 0.57, "car": 0.39})]
    videos = [doubtful, *[[tracklet(MIDDLE, look=1)]] * 20, [tracklet(LEFT, "car")]]
    assert select(videos, [()] * 22, "prominent", config)[0].subjects[0].class_name == "car"


_SHARES = st.floats(0.02, 0.48)
_VIDEOS = st.lists(
    st.builds(
        tracklet,
        st.tuples(_SHARES, _SHARES, _SHARES, _SHARES).map(
            lambda b: (*b[:2], b[0] + b[2], b[1] + b[3])
        ),
        st.sampled_from(["dog", "person", "car", "chair"]),
        speed=st.floats(0, 0.3),
        look=st.integers(0, 1),
    ),
    max_size=5,
)


@given(_VIDEOS, _VIDEOS, _VIDEOS)
def test_more_videos_never_leave_fewer_subjects_and_their_order_is_nothing(video, second, third):
    alone, together = choose(video)[0].plan, choose(video, second, third)[0].plan
    assert len(together) >= len(alone)
    assert [id(t.boxes) for t in choose(third, second, video)[2].plan] == [
        id(t.boxes) for t in together
    ]


def test_someone_who_briefly_blocks_the_view_is_no_subject_unless_alone():
    cyclist = tracklet((0.4, 0.4, 0.6, 0.7), "bicycle", frames=range(0, 90, 6))
    tv = tracklet((0.0, 0.1, 0.1, 0.2), "tv", speed=0, frames=range(0, 90, 6))
    passing = tracklet((0.7, 0.0, 1.0, 1.0), "person", frames=range(30, 54, 6))
    staying = tracklet((0.7, 0.0, 1.0, 1.0), "person", frames=range(30, 90, 6))
    assert names([cyclist, passing]) == ["bicycle"]
    assert sorted(names([cyclist, staying])) == ["bicycle", "person"]
    assert names([tv, passing._replace(boxes=passing.boxes - (0.3, 0, 0, 0))]) == ["person"]
