import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st
from ml_collections import FrozenConfigDict

from jaxvos import names
from jaxvos.configs.tsai2016 import get_config
from jaxvos.recipes.tsai2016 import Tsai2016
from jaxvos.recipes.tsai2016.coselection import co_select, ranked
from jaxvos.recipes.tsai2016.grouping import group_by_kind
from jaxvos.recipes.tsai2016.tracklets import Tracklet


def settings(**changes):
    return FrozenConfigDict(get_config().select.to_dict() | changes)


def tracklet(name="dog", objectness=0.9, motion=1.0, shape=0.99, feature=(1, 0, 0), length=50):
    measures = np.float32(feature), objectness, 5 * motion, shape
    return Tracklet(name, 0, *measures, 100 * length, (0, length - 1), relative_motion=motion)


def picks_of(videos, *arguments, **options):
    """Each video's kept nodes, best first. A tracklet's object id is its place."""
    numbered = [[t._replace(object_id=place) for place, t in enumerate(own)] for own in videos]
    return list(map(ranked, co_select(numbered, *arguments, **options)))


def places(picks):
    return [[pick.tracklet.object_id for pick in mine] for mine in picks]


def by_the_paper(videos, config):
    """Eq. 3 to 5 and Algorithm 1 for one class, by sorting: G of each (video, place) kept."""
    nodes = [(v, p) for v, mine in enumerate(videos) for p in range(len(mine))]
    tracklets = [videos[v][p] for v, p in nodes]
    features = np.array([t.feature for t in tracklets])
    unary = np.array([t.objectness + t.relative_motion + t.shape for t in tracklets])
    gains = dict(zip(nodes, 20 * (features @ features.T).mean(1) - 3 + 20 * unary, strict=True))
    taken = {}
    for node in sorted(nodes, key=gains.get, reverse=True):
        scope = taken.setdefault(node[0] if config.scope == "video" else None, [])
        if len(scope) < 10 and gains[node] >= (0.8 * gains[scope[-1]] if scope else 0):
            scope.append(node)
    ranks = {node: gain / max(gains.values()) for node, gain in gains.items()}
    return {
        node: rank
        for node, rank in ranks.items()
        if (rank >= 0.85 and any(node in mine for mine in taken.values()))
        or rank == max(g for (v, _), g in ranks.items() if v == node[0])
    }


@pytest.mark.parametrize("scope", ["video", "collection"])
@hypothesis.given(seed=st.integers(0, 10**6))
def test_matches_the_paper_written_out(scope, seed):
    rng, config = np.random.default_rng(seed), settings(scope=scope)
    videos = [
        [tracklet("dog", *rng.random(3), rng.random(3)) for _ in range(count)]
        for count in (3, *rng.integers(0, 7, 4))
    ]
    picks = picks_of(videos, [True] * 5, config)
    ranks = {
        (v, pick.tracklet.object_id): pick.rank for v, mine in enumerate(picks) for pick in mine
    }
    assert ranks == pytest.approx(by_the_paper(videos, config), abs=1e-4)
    assert all(np.all(np.diff([pick.rank for pick in mine]) <= 0) for mine in picks)


def test_no_tracklet_one_tracklet_and_identical_ones():
    assert picks_of([[], []], [True, False], settings()) == [[], []]
    [[lone]] = picks_of([[tracklet()]], [True], settings())
    assert (lone.rank, lone.gain) == pytest.approx((1, 20 - 3 + 20 * (0.9 + 1 + 0.99)))
    picks = picks_of([[tracklet()] * 2, [tracklet()]], [False, False], settings())
    assert [[pick.rank for pick in mine] for mine in picks] == [[1, 1], [1]]


def test_only_the_literal_scope_leaves_videos_empty():
    videos = [[tracklet()]] * 14
    for scope, kept in ("video", 14), ("collection", 10):
        picks = picks_of(videos, [True] * 14, settings(scope=scope, spare=False))
        assert sum(map(len, picks)) == kept


def test_a_class_in_one_video_must_be_confident_or_tagged():
    doubtful, sure = tracklet("cat", objectness=0.4), tracklet("cat")
    assert places(picks_of([[doubtful, tracklet()]], [False], settings())) == [[1]]
    assert places(picks_of([[sure]], [False], settings())) == [[0]]
    assert places(picks_of([[doubtful]], [True], settings())) == [[0]]
    assert places(picks_of([[doubtful]] * 2, [False] * 2, settings())) == [[0], [0]]


def test_the_threshold_spares_a_videos_best_and_each_tags_best():
    strong = [tracklet("dog"), tracklet("cat")]
    weak = [tracklet("dog", motion=0.1), tracklet("cat", motion=0.1, shape=0.9)]
    assert places(picks_of([strong, weak], [False] * 2, settings()))[1] == [0]
    assert places(picks_of([strong, weak], [True] * 2, settings()))[1] == [0, 1]


def test_a_bystander_of_a_rare_class_does_not_evict_the_subject():
    video = [tracklet("dog", motion=0.1), tracklet("person", length=30)]
    assert places(picks_of([[tracklet("dog")], video], [False] * 2, settings()))[1] == [1, 0]


def test_a_still_look_alike_is_dropped_whatever_the_size_of_the_collection():
    video = [tracklet(objectness=0.99, motion=0.1), tracklet()]
    for others in [], [[tracklet()]] * 30:
        assert places(picks_of([video, *others], [True] * (1 + len(others)), settings()))[0] == [1]


def test_a_fragment_does_not_evict_a_tracklet():
    fragment = tracklet(shape=1.0, length=2)
    assert places(picks_of([[fragment, tracklet(motion=0.1)]], [True], settings())) == [[0, 1]]
    assert places(picks_of([[fragment]], [True], settings())) == [[0]]


def test_keep_all_adds_the_confident():
    video = [tracklet(), tracklet(motion=0.0, shape=0.8, length=5), tracklet(objectness=0.2)]
    assert places(picks_of([video], [True], settings())) == [[0]]
    assert places(picks_of([video], [True], settings(), keep_all=True)) == [[0, 1]]


def test_a_dropped_tracklet_has_its_gain_too():
    video = [tracklet(), tracklet(motion=0.0, length=30)]
    (choice,) = Tsai2016(get_config()).select([video], [["dog"]], keep_all=False)
    assert [candidate[:5] for candidate in choice.candidates] == [
        ("dog", 0, 49, pytest.approx(20 - 3 + 20 * 2.89), True),
        ("dog", 0, 29, pytest.approx(20 - 3 + 20 * 1.89), False),
    ]


def test_groups_join_objects_of_one_kind_across_videos():
    def seen(phrase):
        return [tracklet()._replace(embedding=0.5 * names.shipped()[names.prompt(phrase)])]

    videos = [*map(seen, ["jeep", "brown bear", "suv"]), []]
    picks = picks_of(videos, [True] * 4, settings())
    group_by_kind(picks, settings())
    groups = [[pick.group for pick in mine] for mine in picks]
    assert groups == [["group 1"], ["group 2"], ["group 1"], []]
