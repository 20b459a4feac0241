import numpy as np
import pytest
from PIL import Image

import jaxvos
from jaxvos import configs, imagenet
from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo, FileVideo
from jaxvos.recipes.wang2017 import Proposals, Wang2017
from jaxvos.recipes.wang2017.classifier import Recognition
from jaxvos.runner.frames import Frames
from jaxvos.runner.packing import pack
from jaxvos.runner.shelf import Shelf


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
    return Recognition(probabilities, np.pad(shares, ((0, 0), (0, 1))))


@pytest.fixture
def segment(monkeypatch, settings):
    monkeypatch.setattr("jaxvos.recipes.wang2017.recipe.load_classifier", lambda _: classify)

    def run(frames, classes, changes=(), propose=propose):
        recipe = Wang2017(settings(changes), propose)
        result = jaxvos.segment(frames, recipe=recipe, classes=classes, progress=False)["video"]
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


def test_a_tag_that_is_never_recognised_has_no_object(segment, scene):
    names, masks = segment(scene[0][:2], ["elephant"])
    assert names == []
    assert masks.shape == (2, 96, 96)
    assert not masks.any()


def test_negligible_confidences_do_not_split_an_object(segment, scene, monkeypatch):
    def unsure(crops):
        shares = tints(crops).mean((2, 3)).T
        probabilities = np.zeros((len(crops), 1000))
        probabilities[:, imagenet.lookup("camel").indices[0]] = shares @ (1e-3, 1e-4)
        return Recognition(probabilities, np.ones((len(crops), 2)))

    monkeypatch.setattr("jaxvos.recipes.wang2017.recipe.load_classifier", lambda _: unsure)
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


@pytest.mark.usefixtures("segment")
def test_discovery_is_repeatable_and_goes_on_from_a_checkpoint(scene, settings, tmp_path, eager):
    calls = []
    recipe = Wang2017(settings(), lambda image: calls.append(1) or propose(image))

    def discover(name):
        clip = Frames(ArrayVideo(scene[0], name), shelf=Shelf(tmp_path))
        return pack(recipe.discover(clip, ["camel"])), len(calls)

    (first, keyframes), (second, total) = discover("a"), discover("b")
    assert first == second
    assert total == keyframes + 1 > 2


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


def test_the_published_networks_find_a_bear(data_dir):
    root = data_dir / "davis16-train"
    frames = np.stack(list(FileVideo(root / "videos/bear.mp4").read(0, 3)))
    config = configs.load("wang2017", {"proposals.grid": "(6, 4)", "scoring.spare": "2"})
    config.spacetime.update(window=4, overlap=1)
    result = jaxvos.segment(frames, config=config, classes="brown bear", progress=False)["video"]
    assert [each.class_name for each in result.objects] == ["brown bear"]
    for t, mask in enumerate(result.masks):
        assert iou(mask == 1, np.array(Image.open(root / f"masks/bear/{t:05d}.png")) > 0) > 0.85
