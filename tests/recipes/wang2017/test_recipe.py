from unittest import mock

import numpy as np
import pytest

import jaxvos
from jaxvos import imagenet
from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo
from jaxvos.recipes.wang2017 import Proposals, Wang2017, classifier, recipe
from jaxvos.recipes.wang2017.confidence import confidence_maps
from jaxvos.runner.frames import Frames
from jaxvos.runner.packing import pack
from jaxvos.runner.store import WorkStore
from tools import experiments


def tints(pixels):
    """Whether each pixel is red, and whether it is blue."""
    difference = pixels[..., 0].astype(int) - pixels[..., 2]
    return np.stack([difference > 60, difference < -60])


def propose(image):
    corner = np.zeros(image.shape[:2], bool)
    corner[-12:, :12] = True
    return Proposals(np.stack([*tints(image), corner]), np.ones(3))


def classify(crops):
    """Red is a flamingo, and blue a camel."""
    shares = tints(crops).mean((2, 3)).T
    probabilities = np.full((len(crops), 1000), 1e-4)
    probabilities[:, [imagenet.lookup(tag).indices[0] for tag in ("flamingo", "camel")]] += shares
    return probabilities, np.pad(shares, ((0, 0), (0, 1)))


@pytest.fixture
def vgg(monkeypatch):
    """Stands in for the network, and counts its calls."""
    network = mock.Mock()
    network.run.side_effect = lambda _, crops: classify(crops)
    for module in classifier, recipe:
        monkeypatch.setattr(module, "Pretrained", lambda *_: network)
    return network.run


@pytest.fixture
def segment(vgg, settings):
    def run(frames, classes, changes=(), propose=propose):
        method = Wang2017(settings(changes), propose)
        result = jaxvos.segment(frames, recipe=method, classes=classes, progress=False)["video"]
        return [each.class_name for each in result.objects], np.array(list(result.masks))

    return run


def iou(a, b):
    return (a & b).sum() / (a | b).sum()


def test_two_tags_give_two_labels(segment, scene):
    frames, labels = scene
    names, masks = segment(frames, ["Camel", "flamingo", "dromedary"])
    assert sorted(names) == ["camel", "flamingo"]
    assert iou(masks == names.index("flamingo") + 1, labels == 1) > 0.9
    assert iou(masks == names.index("camel") + 1, labels == 2) > 0.9


@pytest.mark.parametrize("changes", [{}, {"selection.enabled": False}, {"mining.enabled": False}])
@pytest.mark.parametrize("length", [1, 2, 10])
def test_a_tag_gives_its_object_only(segment, scene, changes, length):
    frames, labels = scene
    names, masks = segment(frames[:length], ["bird"], changes)
    assert names == ["bird"]
    assert iou(masks == 1, labels[:length] == 1) > 0.9


def test_the_published_config_runs(vgg, scene):
    small = {"canvas": "96", "spacetime.side": "96", "spacetime.superpixels": "400"}
    method = Wang2017(experiments.load("wang2017_published", small), propose)
    frames, labels = (array[:4] for array in scene)
    result = jaxvos.segment(frames, recipe=method, classes="bird", progress=False)["video"]
    assert [each.class_name for each in result.objects] == ["bird"]
    assert iou(np.asarray(result.masks) == 1, labels == 1) > 0.9


def test_a_tag_that_is_never_recognised_has_no_object(segment, scene):
    names, masks = segment(scene[0][:2], ["elephant"])
    assert names == []
    assert masks.shape == (2, 96, 96)
    assert not masks.any()


def test_negligible_confidences_do_not_split_an_object(segment, scene, vgg):
    def unsure(crops):
        shares = tints(crops).mean((2, 3)).T
        probabilities = np.zeros((len(crops), 1000))
        probabilities[:, imagenet.lookup("camel").indices[0]] = shares @ (1e-3, 1e-4)
        return probabilities, np.ones((len(crops), 2))

    vgg.side_effect = lambda _, crops: unsure(crops)
    frames, labels = (array[:1] for array in scene)
    for doubt, expected in (0.01, labels > 0), (0.0, labels == 1):
        changes = {"classifier.floor": 0.0, "classifier.doubt": doubt}
        _, masks = segment(frames, ["camel"], changes, lambda image: (tints(image), np.ones(2)))
        assert iou(masks == 1, expected) > 0.9


def test_a_video_without_proposals_is_empty(segment, scene):
    changes = {"classifier.floor": 0.0}
    names, masks = segment(scene[0][:2], ["camel"], changes, propose=lambda _: ([], []))
    assert names == []
    assert not masks.any()


def test_no_track_and_no_map_crosses_a_cut(vgg, cut_scene, settings):
    clip, config = Frames(ArrayVideo(cut_scene[0], "cut")), settings()
    _, (keyframes, found) = Wang2017(config, propose).discover(clip, ["camel"])
    (tracks,) = found.values()
    assert {(track[0].frame, track[-1].frame) for track in tracks} == {(0, 4), (5, 9)}
    second_shot = [track for track in tracks if track[0].frame]
    maps = confidence_maps(clip, keyframes, second_shot, config)
    assert [each.any() for each in maps] == [False] * 5 + [True] * 5


def test_keyframes_are_added_only_round_a_change(vgg, scene, settings):
    def keyframes(frames):
        method = Wang2017(settings({"interval": 0.0}), propose)
        return method.discover(Frames(ArrayVideo(frames, "scene")), ["camel"])[1][0]

    frames, labels = scene[0][:9].copy(), scene[1][:9]
    assert keyframes(frames) == [0, 4, 8]
    frames[6:][labels[6:] == 2] = 120  # The camel vanishes.
    assert keyframes(frames) == [0, 4, 5, 6, 8]


@pytest.fixture
def discover(vgg, cut_scene, settings):
    def run(folder, changes=(), propose=propose):
        clip = Frames(ArrayVideo(cut_scene[0], "cut"), steps=WorkStore(folder))
        return pack(Wang2017(settings(changes), propose).discover(clip, ["camel"]))

    return run


@pytest.mark.parametrize("done", [1, 3])
def test_an_interrupted_discovery_goes_on_to_the_same_result(discover, tmp_path, eager, done):
    whole, rest = mock.Mock(wraps=propose), mock.Mock(wraps=propose)

    def interrupted(image):
        if rest.call_count == done:
            raise InterruptedError
        return rest(image)

    with pytest.raises(InterruptedError):
        discover(tmp_path, propose=interrupted)
    assert discover(tmp_path, propose=rest) == discover(None, propose=whole)
    assert rest.call_count == whole.call_count > done


def test_later_settings_do_not_repeat_the_networks_work(discover, vgg, tmp_path):
    proposer = mock.Mock(wraps=propose)
    discover(tmp_path, propose=proposer)
    calls = proposer.call_count, vgg.call_count
    later = {"mining.patience": 2.0, "selection.opening_cost": 1.0, "classifier.floor": 0.02}
    discover(tmp_path, later | {"carry.noise": 1.0, "spacetime.prior_weight": 2.0}, proposer)
    assert (proposer.call_count, vgg.call_count) == calls
    for changes in {"mining.lone_confidence": 2.0, "mining.patience": 0.0}, {"scoring.limit": 1}:
        assert discover(tmp_path, changes) == discover(None, changes)


@pytest.mark.parametrize(
    ("classes", "message"), [(None, "tag"), ("person", "tsai2016"), ("kamel", "camel")]
)
def test_bad_tags_are_refused_before_any_work(monkeypatch, scene, classes, message):
    monkeypatch.setattr(Wang2017, "prepare", lambda _: pytest.fail("the networks were loaded"))
    with pytest.raises(UsageError, match=message):
        jaxvos.segment(scene[0], config="wang2017", classes=classes)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scoring.limit", 0),
        ("seed", -1),
        ("keyframes.stride", 0),
        ("classifier.side", 100),
        ("frame_side", 10),
        ("proposals.side", 500),
        ("proposals.grid", (8,)),
        ("regions.thresholds", ()),
        ("mining.overlap", 1.5),
        ("mining.tracker.cells", 0),
        ("selection.scope", "world"),
        ("spacetime.solver", "guess"),
    ],
)
def test_bad_settings_are_refused(settings, name, value):
    with pytest.raises(UsageError, match=f"{name} must be"):
        Wang2017(settings({name: value}))
