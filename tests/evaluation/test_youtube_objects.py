import shutil

import pytest

from jaxvos.errors import UsageError
from jaxvos.evaluation import evaluate
from jaxvos.io import find_videos, read_mask
from jaxvos.io.datasets import youtube_objects
from tests.evaluation.trees import (
    blocks,
    original_shot,
    repackaged_shot,
    save,
    write_run,
    youtube_tree,
)

LAYOUTS = pytest.mark.parametrize(
    ("write_shot", "frames", "truth"),
    [
        (original_shot, ".", "."),
        (original_shot, ".", "youtube_masks"),
        (repackaged_shot, ".", "."),
        (repackaged_shot, "JPEGImages", "Annotations"),
    ],
)


def score(root):
    return evaluate(root / "out/masks", root / "data", "youtube_objects")


def write_shot_run(root, name, video, mask, truth, objects=None):
    shot = original_shot(root / "data", name, video, [0] * 4, (truth, truth))
    masks = {stem: blocks(mask, 16) for stem in ("frame0001", "frame0011")}
    write_run(root / "out", shot, masks, objects)
    return shot


@LAYOUTS
def test_averages_frames_then_videos_then_classes(tmp_path, write_shot, frames, truth):
    youtube_tree(tmp_path / "data", write_shot)
    # As `jaxvos segment` names them. At the root, it takes the truth for videos too.
    for video in find_videos([tmp_path / "data" / frames]):
        write_run(tmp_path / "out", video.name, {p.stem: read_mask(p) for p in video.files})
    report = evaluate(tmp_path / "out/masks", tmp_path / "data" / truth, "youtube_objects")
    assert [scores.j for scores in report.videos.values()] == [3 / 4, 1 / 4, 1 / 8]
    assert {name: s.j for name, s in report.classes.items()} == {"airplane": 1 / 2, "cat": 1 / 8}
    assert report.overall.j == 5 / 16
    assert (report.not_found, report.class_ap) == ((), {})


@pytest.mark.parametrize("write_shot", [original_shot, repackaged_shot])
def test_the_loader_tags_the_shots_that_have_truth(tmp_path, write_shot):
    names = youtube_tree(tmp_path, write_shot)
    save(tmp_path / names[2].replace("0001", "0009") / "frame0001.jpg", blocks([0]))
    videos, tags = youtube_objects(tmp_path)
    assert tags == dict(zip(names, ["airplane", "airplane", "cat"], strict=True))
    assert [(video.name, len(video)) for video in videos] == [(name, 11) for name in names]
    shutil.rmtree(tmp_path / names[2])
    with pytest.raises(UsageError, match=r"no frames for the truth in .*cat"):
        youtube_objects(tmp_path)


def test_the_loader_refuses_another_tree(tmp_path):
    save(tmp_path / "Annotations/480p/bear/00000.png", blocks([1]))
    with pytest.raises(UsageError, match="found neither"):
        youtube_objects(tmp_path)


@pytest.mark.parametrize(
    ("rider", "j"), [("person", 1 / 2), ("horse", 1), ("object", 1), (None, 1)]
)
def test_objects_of_another_class_do_not_count(tmp_path, rider, j):
    objects = rider and [("horse", 1, "a"), (rider, 1, "b")]
    write_shot_run(tmp_path, "horse", "0001", [1, 2, 0, 0], [1, 1, 0, 0], objects)
    assert score(tmp_path).overall.j == j


@pytest.mark.parametrize(("mask", "expected"), [([0, 0, 0, 0], (1, 1)), ([0, 1, 0, 0], (0, 0))])
def test_empty_truth_counts(tmp_path, mask, expected):
    write_shot_run(tmp_path, "cow", "0001", mask, [0] * 4)
    assert score(tmp_path).overall == expected


def test_class_ap(tmp_path):
    said = {
        ("cat", "1"): [("cat", 0.2), ("cat", 0.9)],
        ("cat", "2"): [("cat", 0.5)],
        ("cat", "3"): [("dog", 0.6)],
        ("dog", "1"): [("cat", 0.7), ("dog", 0.6)],
    }
    for shot, objects in said.items():
        write_shot_run(tmp_path, *shot, [0] * 4, [1, 0, 0, 0], [(*o, "") for o in objects])
    # Cats come 1st, 3rd and never. The dog ties with a cat.
    cat, dog = (1 + 2 / 3 + 0) / 3, 1 / 2
    result = score(tmp_path).to_json()
    assert result["AP"] == pytest.approx((cat + dog) / 2)
    assert result["classes"]["cat"] == pytest.approx({"J": 0, "F": 0, "AP": cat})


def test_lists_what_is_left_out(tmp_path):
    write_shot_run(tmp_path, "cow", "0001", [1] * 4, [1] * 4)
    absent = original_shot(tmp_path / "data", "cow", "0002", [0], ([0], [0]))
    write_run(tmp_path / "out", "holiday", {"00000": blocks([0])})
    report = score(tmp_path)
    assert report.not_found == (f"youtube_masks/{absent}/labels",)
    assert report.without_truth == ("holiday",)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda masks, _: (masks / "frame0011.png").unlink(), "frame 00011 is missing"),
        (lambda masks, _: save(masks / "11.png", blocks([0])), "stand for the same"),
        (lambda _, tracks: tracks.write_text('{"objects": [{}]}'), "not a readable tracks file"),
        (lambda _, tracks: tracks.write_text("["), "not a readable tracks file"),
    ],
)
def test_faults(tmp_path, spoil, message):
    shot = write_shot_run(tmp_path, "cow", "0001", [0] * 4, [0] * 4, [])
    spoil(tmp_path / "out/masks" / shot, tmp_path / f"out/tracks/{shot}.json")
    with pytest.raises(UsageError, match=message):
        score(tmp_path)
