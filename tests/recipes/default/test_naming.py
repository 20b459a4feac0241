import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxvos import configs
from jaxvos.recipes.default import Default
from tests.recipes.default.tracklets import Axes, tracklet

RECIPE = Default(configs.load(), vocabulary=Axes())
MIDDLE, LEFT, RIGHT = (0.3, 0.3, 0.7, 0.8), (0.1, 0.3, 0.4, 0.8), (0.6, 0.3, 0.9, 0.8)
MOVER = {"object": 0.7}


def subjects(*videos, tags=()):
    return RECIPE.select(videos, [tags] * len(videos), False)[0].subjects


def chosen(*videos, tags=()):
    return sorted(subject.class_name for subject in subjects(*videos, tags=tags))


@pytest.mark.parametrize(
    ("detected", "seen", "name", "kind"),
    [
        ("horse", {"camel": 1.0}, "camel", None),
        ("horse", {"camel": 1.0, "horse": 0.2}, "horse", None),
        ("horse", {}, "horse", None),
        ("bird", {"heron": 1.0}, "bird", "heron"),
        ("bird", {"heron": 1.0, "stork": 1.0}, "bird", None),
        ("cell phone", {"car": 10.0}, "car", None),
        (MOVER, {"fox": 1.0, "wolf": 1.0}, "animal", None),
        (MOVER, {"car": 1.0, "truck": 1.0}, "vehicle", None),
        (MOVER, {"fox": 1.0, "car": 1.0}, "object", None),
    ],
)
def test_a_name_goes_as_deep_as_the_evidence_is_sure(detected, seen, name, kind):
    (subject,) = subjects([tracklet(MIDDLE, detected, seen=seen)])
    assert (subject.class_name, subject.kind) == (name, kind)


def test_a_score_is_the_names_share_of_the_odds():
    (subject,) = subjects([tracklet(MIDDLE, MOVER, seen={"fox": 30.0, "wolf": 10.0})])
    assert subject.score == pytest.approx(0.75, abs=0.005)


def test_what_fits_a_background_phrase_or_nothing_is_no_object():
    assert chosen([tracklet(MIDDLE, MOVER, seen={"shadow": 1.0})]) == []
    assert chosen([tracklet(MIDDLE, MOVER, seen={})]) == []
    assert chosen([tracklet(MIDDLE, "toilet", seen={"wall": 10.0})]) == []


def test_what_moves_with_nothing_to_cast_it_is_no_shadow():
    blob = tracklet(MIDDLE, MOVER, seen={"shadow": 10.0, "rat": 0.1, "bean": 0.1})
    assert chosen([blob]) == []
    assert chosen([blob._replace(moves_alone=True)]) == ["object"]


def test_a_tag_is_a_question_whose_answer_may_be_no():
    bear = [tracklet(MIDDLE, "bear", seen={"bear": 1.0, "deer": 0.01})]
    assert chosen(bear, tags=["deer"]) == chosen(bear, tags=["flying carpet"]) == []
    assert chosen(bear, tags=["deer", "bear"]) == ["bear"]
    assert chosen([tracklet(MIDDLE, MOVER, seen={"wall": 1.0})], tags=["wall clock"]) == []


def test_a_tag_may_be_finer_or_coarser_than_the_class():
    swan = [tracklet(MIDDLE, "bird", seen={"swan": 1.0})]
    for tags, name, kind in [
        (["swan"], "swan", None),
        (["swans"], "swans", "swan"),
        (["animal"], "animal", "swan"),
        (["bird", "swan"], "swan", None),
    ]:
        assert [(s.class_name, s.kind) for s in subjects(swan, tags=tags)] == [(name, kind)]
    assert chosen(swan, tags=["heron"]) == []


def test_any_phrase_is_a_tag():
    phrase = RECIPE.canonical(" Worker in a  Helmet")
    worker = tracklet(LEFT, MOVER, seen={phrase: 1.0, "person": 0.1})
    visitor = tracklet(RIGHT, MOVER, seen={phrase: 0.01, "person": 1.0})
    (choice,) = RECIPE.select([[worker, visitor]], [[phrase]], False)
    assert [subject.class_name for subject in choice.subjects] == ["worker in a helmet"]
    assert choice.plan[0].boxes[0, 0] == LEFT[0]


def test_a_clear_view_in_another_video_settles_a_doubtful_name_and_a_doubtful_one_does_not():
    doubtful = [tracklet(MIDDLE, MOVER, seen={"fox": 1.0, "wolf": 1.4})]
    clear = {"classes": MOVER, "seen": {"fox": 1.0}}
    assert chosen(doubtful, [tracklet(LEFT, **clear)]) == ["fox"]
    assert chosen(doubtful, [tracklet(LEFT, **clear, look=1)]) == ["animal"]
    assert chosen(*[doubtful] * 4) == ["animal"]


def test_a_class_that_another_video_shows_wins_a_close_call_however_unlike_it_looks():
    doubtful = [tracklet(MIDDLE, MOVER, seen={"fox": 1.0, "wolf": 1.0})]
    fox = tracklet((0.7, 0.3, 1.0, 0.8), MOVER, seen={"fox": 1.0}, look=1)
    assert chosen(doubtful, [fox]) == ["fox"]
    assert chosen([*doubtful, fox], [tracklet(LEFT)]) == ["animal", "fox"]


def test_a_clear_view_in_another_video_rescues_a_weak_find():
    weak = [tracklet(MIDDLE, MOVER, seen={"fox": 0.1})._replace(is_proposal=True)]
    assert chosen(weak) == []
    assert chosen(weak, [tracklet(LEFT, MOVER, seen={"fox": 1.0})]) == ["fox"]


_ODDS = st.dictionaries(st.sampled_from(["fox", "dog", "car", "wall"]), st.floats(0.001, 10))
_DETECTED = st.sampled_from(["dog", "car", MOVER])
_VIDEOS = st.tuples(
    *(st.builds(tracklet, st.just(box), _DETECTED, seen=_ODDS) for box in (LEFT, RIGHT))
)


@given(_VIDEOS, st.lists(_VIDEOS, min_size=1, max_size=4))
def test_other_videos_blank_no_subject_and_rename_none_that_was_sure(video, others):
    def by_place(*videos):
        choice = RECIPE.select(videos, [()] * len(videos), False)[0]
        return {t.boxes[0, 0]: s for t, s in zip(choice.plan, choice.subjects, strict=True)}

    together = by_place(video, *others)
    for place, alone in by_place(video).items():
        assert place in together
        assert alone.score < 0.6 or together[place][:2] == alone[:2]


def test_what_is_common_is_kept_and_grouped_and_the_rest_is_dropped():
    def beside(*names):
        boxes = zip((LEFT, RIGHT), names, strict=True)
        return [tracklet(box, name, seen={name: 1.0}) for box, name in boxes]

    videos = (
        beside("car", "dog"),
        beside("bear", "car"),
        beside("cow", "bear"),
        beside("cat", "cat"),
    )
    choices = RECIPE.select_common(videos, [()] * 4)
    groups = [sorted(subject.group for subject in choice.subjects) for choice in choices]
    assert groups == [["car"], ["bear", "car"], ["bear"], []]
    assert [sum(c.kept for c in choice.candidates) for choice in choices] == [1, 2, 1, 0]


def test_what_has_no_sure_name_is_common_if_it_looks_alike():
    seen = {"fox": 1.0, "car": 1.0}
    videos = [[tracklet(MIDDLE, MOVER, seen=seen, look=look)] for look in (0, 0, 1, 1, 2)]
    choices = RECIPE.select_common(videos, [()] * 5)
    a, b, c, d, e = ([subject.group for subject in choice.subjects] for choice in choices)
    assert (a, c, e) == (b, d, [])
    assert sorted(a + c) == ["object", "object 2"]
