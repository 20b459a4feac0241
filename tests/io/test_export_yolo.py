"""Data sets are read as Ultralytics' loader reads them."""

import glob
import json
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest
import yaml

from jaxvos.errors import UsageError
from jaxvos.evaluation import jaccard
from jaxvos.io import read_mask
from jaxvos.io.export import export
from tests.fakes import Bright, files, square
from tests.io.exports import MASKS, filled, image, save_frames, segment
from tests.io.test_video_file import encode

GREYS = np.ones((4, 30, 50, 3), np.uint8) * np.uint8([0, 60, 120, 180])[:, None, None, None]


def load(folder):
    """Each split's images, each with its objects' classes and polygons in pixels."""
    data, splits = yaml.safe_load((folder / "data.yaml").read_text("utf-8")), {}
    for split in "train", "val":
        splits[split] = []
        for path in sorted(glob.glob(f"{folder / data[split]}/**/*.*", recursive=True)):  # noqa: PTH207
            pixels, objects = image(path), []
            labels = Path("/labels/".join(path.rsplit("/images/", 1))).with_suffix(".txt")
            for index, *values in map(str.split, labels.read_text().splitlines()):
                points = np.array(values, float).reshape(-1, 2)
                assert len(points) >= 3
                assert 0 <= points.min() <= points.max() <= 1
                objects.append((data["names"][int(index)], points * pixels.shape[1::-1]))
            splits[split].append((pixels, objects))
    return splits


def test_a_lone_video_is_split_by_time_and_its_labels_are_its_masks(tmp_path):
    names = ["no", "- {a: [é]} #\n1", "null"]
    out = segment(save_frames(tmp_path / "images", GREYS), tmp_path / "out", names=names)
    assert export(out, "yolo", tmp_path / "yolo") == 1
    splits = load((tmp_path / "yolo").rename(tmp_path / "moved"))
    assert [[pixels.mean() for pixels, _ in split] for split in splits.values()] == [
        [0, 60, 120],
        [180],
    ]
    for (_, objects), truth in zip(splits["train"] + splits["val"], MASKS, strict=True):
        mask = np.zeros_like(truth)
        for name, points in objects:
            mask[filled(points, truth.shape)] = names.index(name) + 1
        np.testing.assert_array_equal(mask, truth)


def test_videos_stay_whole_and_every_class_is_trained(tmp_path):
    names = ["a/b", "a_b", *(f"images/{letter}" for letter in "cdefghij")]
    for number, name in enumerate(names):
        video = square(2) | number
        save_frames(tmp_path / "in" / name, video // (1 + (name == "a_b")))
    tags = dict(zip(names[2:], ["dog", "cow", "bear", "bird", "car"], strict=False))
    out = segment(tmp_path / "in", tmp_path / "out", recipe=Bright(), tags=tags)
    export(out, "yolo", tmp_path / "yolo")
    splits = load(tmp_path / "yolo")
    assert [len(split) for split in splits.values()] == [18, 2]
    train, val = (
        {path.stem[:-7] for path in tmp_path.glob(f"yolo/images/{split}/*.jpg")} for split in splits
    )
    assert (len(train), len(val), train & val) == (9, 1, set())
    assert {name for _, found in splits["train"] for name, _ in found} == {"cat", *tags.values()}


def test_it_tells_of_a_class_that_cannot_be_trained_and_refuses_a_single_frame(tmp_path, caplog):
    for name, frames in {"a": 3, "b": 1}.items():
        save_frames(tmp_path / "in" / name, square(frames))
    out = segment(tmp_path / "in", tmp_path / "out", recipe=Bright(), tags={"b": "dog"})
    export(out, "yolo", tmp_path / "yolo")
    assert caplog.messages == ["only the validation split shows 'dog'"]
    with pytest.raises(UsageError, match="two frames"):
        export(out, "yolo", tmp_path / "yolo", classes="dog")


def test_an_anamorphic_video_has_the_shape_that_a_player_shows(tmp_path):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90)

    path = encode(tmp_path / "a.mp4", square(5), options={"qp": "0"}, setup=setup)
    out = segment(path, tmp_path / "out", recipe=Bright(level=147))
    export(out, "yolo", tmp_path / "yolo", stride=2)
    splits = load(tmp_path / "yolo")
    assert [len(split) for split in splits.values()] == [2, 1]
    for pixels, ((_, points),) in splits["train"] + splits["val"]:
        np.testing.assert_array_equal(filled(points, (128, 48)), pixels[..., 0] > 147)


@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_an_earlier_data_set_goes_whole_unless_it_holds_work_of_the_user(tmp_path, kind):
    out, to = segment(save_frames(tmp_path / "a", GREYS), tmp_path / "out"), tmp_path / "set"
    export(out, kind, to, images=True)
    (to / "notes.txt").write_text("mine")
    export(out, kind, to, images=True, stride=3)
    export(out, kind, tmp_path / "fresh", images=True, stride=3)
    fresh = files(tmp_path / "fresh") | {"notes.txt": b"mine"}
    assert files(to).keys() == fresh.keys()
    assert all(files(to)[name] == data for name, data in fresh.items() if "/." not in name)

    next(to.rglob("*.jpg")).with_stem("mine").write_text("a photograph")
    before = files(to)
    with pytest.raises(UsageError, match=r"mine\.jpg was not written by jaxvos"):
        export(out, kind, to, images=True)
    assert files(to) == before


def test_coco_has_each_image_that_it_names_at_its_size(tmp_path):
    photographs = [*GREYS[:3], GREYS[3].repeat(2, 0)]
    save_frames(tmp_path / "a", photographs)
    encode(tmp_path / "b.mp4", GREYS)
    out = segment([tmp_path / "a", tmp_path / "b.mp4"], tmp_path / "out")
    export(out, "coco", tmp_path / "set", images=True, stride=3)
    coco = json.loads((tmp_path / "set/annotations/instances_default.json").read_text())
    names = [item["file_name"] for item in coco["images"]]
    assert names == ["a/f0.jpg", "a/f3.jpg", "b/frame_000000.jpg", "b/frame_000003.jpg"]
    for item in coco["images"]:
        pixels = image(tmp_path / "set/images/default" / item["file_name"])
        assert pixels.shape == (item["height"], item["width"], 3)
        assert pixels.mean() == pytest.approx(60 * item["frame_id"], abs=3)
    assert [item["image_id"] for item in coco["annotations"]] == [1, 1, 2, 3, 3, 4]


def test_polygons_match_true_masks_with_holes_and_parts(data_dir, tmp_path):
    paths = sorted(data_dir.glob("davis16-train/masks/horsejump-low/*.png"))[::12]
    masks = np.array([read_mask(path) for path in paths])
    video = data_dir / "davis16-train/videos/horsejump-low.mp4"
    export(segment(video, tmp_path / "out", masks, ["horse"], fps=2), "yolo", tmp_path / "yolo")
    splits, scores = load(tmp_path / "yolo"), []
    for (_, ((_, points),)), truth in zip(splits["train"] + splits["val"], masks, strict=True):
        drawn = cv2.fillPoly(np.zeros_like(truth), [points.astype(np.int32)], 1)
        scores.append(jaccard(drawn > 0, truth > 0))
    assert min(scores) > 0.98
