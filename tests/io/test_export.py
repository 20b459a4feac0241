"""Each format is read back by a reader that is not ours."""

import json
import os
import subprocess
from fractions import Fraction
from xml.etree import ElementTree

import cv2
import motmetrics
import numpy as np
import pycocotools.coco
import pycocotools.mask
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import jaxvos
from jaxvos.cli.main import main
from jaxvos.errors import UsageError, VideoError
from jaxvos.evaluation import evaluate, jaccard
from jaxvos.io import ArrayVideo, write_mask
from jaxvos.io.export import export
from jaxvos.io.export.polygons import inner_outline, outline
from tests.fakes import Bright, files, square
from tests.io.exports import MASKS, NAMES, filled, segment
from tests.io.test_video_file import encode

# pycocotools and motmetrics use interfaces that NumPy and pandas deprecate.
pytestmark = pytest.mark.filterwarnings("ignore:__array__ impl", "ignore:Operation with tuple")


def run(out, masks=MASKS, names=NAMES, videos=("a", "b/<&>\x01"), frames=None, **options):
    video = np.zeros((frames or len(masks), *masks.shape[1:], 3), np.uint8)
    return segment(dict.fromkeys(videos, video), out, masks, names, **options)


def read_coco(path, shape):
    coco = pycocotools.coco.COCO(path)
    masks, tracks = np.zeros((len(coco.imgs), *shape), int), {}
    for item in coco.anns.values():
        masks[item["image_id"] - 1][coco.annToMask(item) > 0] = item["object_id"]
        tracks[item["track_id"]] = coco.cats[item["category_id"]]["name"]
        assert pycocotools.mask.toBbox(item["segmentation"]).tolist() == item["bbox"]
        assert pycocotools.mask.area(item["segmentation"]) == item["area"]
    return coco, masks, tracks


def test_coco(tmp_path):
    export(run(tmp_path / "out"), "coco", tmp_path / "a.json")
    coco, masks, tracks = read_coco(tmp_path / "a.json", (30, 50))
    np.testing.assert_array_equal(masks, np.concatenate([MASKS, MASKS]))
    assert sorted(tracks.values()) == sorted(NAMES * 2)
    assert coco.getCatIds(["dog"]) == [18]
    assert coco.imgs[3]["file_name"] == "a/frame_000002.jpg"
    assert all(a["attributes"]["keyframe"] is True for a in coco.anns.values())


def test_youtube_vis(tmp_path):
    export(run(tmp_path / "out"), "ytvis", tmp_path / "a.json")
    items = json.loads((tmp_path / "a.json").read_text())
    assert [(item["video_id"], item["category_id"], item["score"]) for item in items] == [
        (video, category, 0.8) for video in (1, 2) for category in (18, 1000, 18)
    ]
    for item in items:
        for rle, mask in zip(item["segmentations"], item["object_id"] == MASKS, strict=True):
            assert (rle is not None) == mask.any()
            assert rle is None or np.array_equal(pycocotools.mask.decode(rle), mask)


def test_mot_counts_source_frames_and_pixels_from_one(tmp_path):
    assert (
        export(run(tmp_path / "out", frames=20, fps=8, start=0.125, end=0.6), "mot", tmp_path) == 2
    )
    rows = motmetrics.io.loadtxt(tmp_path / "b/<&>\x01.txt").reset_index()
    assert rows.to_numpy().tolist() == [
        [4, 1, 3, 2, 22, 18, 0.8, -1, -1],
        [4, 3, 10, 8, 1, 1, 0.8, -1, -1],
        [7, 1, 3, 2, 22, 18, 0.8, -1, -1],
        [7, 2, 30, 0, 20, 30, 0.8, -1, -1],
        [13, 1, 3, 2, 22, 18, 0.8, -1, -1],
    ]
    assert (tmp_path / "a.txt").read_text().startswith("4,1,4,3,22,18,0.8,-1,-1,-1\n")


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    """In the video "a:1", the second dog is a beagle with a low score."""
    out = run(tmp_path_factory.mktemp("scored"), videos=["a:1", "b"])
    tracks = json.loads((out / "tracks/a:1.json").read_text())
    tracks["objects"][2] |= {"kind": "beagle", "score": 0.3}
    (out / "tracks/a:1.json").write_text(json.dumps(tracks))
    return out


@pytest.mark.parametrize(
    ("flags", "chosen"),
    [
        ("--classes=Dog", "a1 a3 b1 b3"),
        ("--classes=beagle,camel", "a2 a3 b2"),
        ("--classes=beagle --classes=camel", "a2 a3 b2"),
        ("--classes=dog --min_score=0.8", "a1 b1 b3"),
        ("--object=a:1:1,3 --object=b:2", "a1 a3 b2"),
        ("--object=b:1,2 --classes=camel", "b2"),
    ],
)
def test_an_object_must_pass_every_filter(scored, tmp_path, flags, chosen):
    assert (
        main(["export", str(scored), "--format=ytvis", f"--to={tmp_path}/a", *flags.split()]) == 0
    )
    items = json.loads((tmp_path / "a").read_text())
    assert [f"{item['video_name'][0]}{item['object_id']}" for item in items] == chosen.split()


def test_a_lone_videos_objects_need_no_name_and_a_slip_in_a_class_is_told(tmp_path, caplog):
    out = run(tmp_path / "out", videos=["a"])
    export(out, "coco", tmp_path / "a.json", objects=[1, 2], classes=["camel", "dgo"])
    np.testing.assert_array_equal(read_coco(tmp_path / "a.json", (30, 50))[1], 2 * (MASKS == 2))
    assert caplog.messages == ["no object has the class 'dgo'"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--classes=cat", "no object passes the filters; the classes' best scores: camel 0.8, dog"),
        ("--classes=", "no object passes"),
        ("--min_score=0.9", "no object passes"),
        ("--min_score=nan", "from 0 to 1"),
        ("--object=1", "needs its video's name"),
        ("--object=1 --object=b:1", "in every --object"),
        ("--object=b", "takes VIDEO:ID"),
        ("--object=b:4", "b has no object 4; its ids go up to 3"),
        ("--object=a:1", "no finished video 'a'; the nearest is 'a:1'"),
        ("--stride=0", "stride must be"),
        ("--stride=2 --format=blur", "blur does not"),
        ("--images --format=mot", "holds no images"),
        ("--images", "goes to a folder"),
        ("--format=yolo", "segmented from an array"),
    ],
)
def test_a_wrong_call_gets_one_line_and_writes_nothing(scored, tmp_path, capsys, flags, message):
    call = ["export", str(scored), "--format=coco", f"--to={tmp_path}/a.json", *flags.split()]
    assert main(call) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not [*tmp_path.iterdir()]


READ_WITH_DATUMARO = """
import json, sys, datumaro
found = {}
for path, kind in zip(sys.argv[1::2], sys.argv[2::2]):
    data = datumaro.Dataset.import_from(path, kind)
    assert kind == "cvat" or all(item.media.data.shape == (30, 50, 3) for item in data)
    names = data.categories()[datumaro.AnnotationType.label]
    found[kind] = [
        [item.id, a.attributes["track_id"], names[a.label].name, a.attributes.get("outside"),
         list(map(float, a.points)) if a.type.name == "polygon" else a.image.tolist()]
        for item in data for a in item.annotations if a.type.name != "bbox"
    ]
print(json.dumps(found))
"""


@pytest.mark.skipif("DATUMARO_PYTHON" not in os.environ, reason="DATUMARO_PYTHON is not set")
def test_datumaro_reads_cvat_and_coco(tmp_path):
    out = run(tmp_path / "out", videos=["a"])
    cvat, coco = tmp_path / "cvat/a.xml", tmp_path / "annotations/instances_default.json"
    export(out, "cvat", cvat)
    export(out, "coco", tmp_path, images=True, source=ArrayVideo(np.zeros((4, 30, 50, 3), "u1")))
    command = [os.environ["DATUMARO_PYTHON"], "-c", READ_WITH_DATUMARO]
    found = json.loads(subprocess.check_output([*command, cvat, "cvat", coco, "coco_instances"]))

    masks, gone = np.zeros((2, *MASKS.shape)), set()
    for frame, track, name, outside, points in found["cvat"]:
        assert name == NAMES[track - 1]
        if outside:
            gone.add((track, int(frame[-1])))
        else:
            masks[0, int(frame[-1])][filled(points, (30, 50))] = track
    assert gone == {(1, 2), (2, 2), (3, 1)}
    for frame, track, _, _, mask in found["coco_instances"]:
        masks[1, int(frame[-1])][np.array(mask, bool)] = [1, 3, 2][int(track) - 1]
    np.testing.assert_array_equal(masks, [MASKS, MASKS])


def test_cvat_has_source_frame_numbers_and_keeps_any_name_as_text(tmp_path):
    export(run(tmp_path / "out", frames=20, fps=8, start=0.125, end=0.6), "cvat", tmp_path / "cvat")
    root = ElementTree.parse(tmp_path / "cvat/b/<&>\x01.xml")
    assert (root.findtext(".//task/name"), root.findtext(".//size")) == ("b/<&>\ufffd", "20")
    shapes = [(int(s.get("frame")), s.get("outside")) for s in root.find("track")]
    assert shapes == [(3, "0"), (6, "0"), (7, "1"), (12, "0"), (13, "1")]


@pytest.mark.parametrize("turned", [False, True])
def test_an_anamorphic_video_is_exported_at_its_stored_size(tmp_path, turned):
    def setup(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(2)
        stream.set_display_rotation(90 * turned)

    path = encode(tmp_path / "a.mp4", square(2), options={"qp": "0"}, setup=setup)
    jaxvos.segment(path, recipe=Bright(level=147), out=tmp_path / "out", start=0.04, progress=False)
    truth = np.rot90(square(2)[1, ..., 0] > 200, turned)
    export(tmp_path / "out", "cvat", tmp_path / "a.xml")
    root = ElementTree.parse(tmp_path / "a.xml")
    assert tuple(int(root.findtext(f".//{side}")) for side in ("height", "width")) == truth.shape
    points = root.find("track/polygon").get("points").replace(";", ",").split(",")
    np.testing.assert_array_equal(filled(np.array(points, int), truth.shape), truth)
    export(tmp_path / "out", "coco", tmp_path / "a.json")
    np.testing.assert_array_equal(read_coco(tmp_path / "a.json", truth.shape)[1], [truth])
    export(tmp_path / "out", "mot", tmp_path)
    (row,) = motmetrics.io.loadtxt(tmp_path / "a.txt").to_numpy()
    assert tuple(row[:4]) == cv2.boundingRect(truth.astype(np.uint8))


@pytest.mark.parametrize("mode", ["P", "RGB"])
def test_each_photograph_is_exported_at_its_own_size(tmp_path, mode):
    photographs, out = [*square(3)], tmp_path / "out"
    photographs[1] = photographs[1].repeat(3, 0).repeat(2, 1)
    (tmp_path / "a").mkdir()
    for t, pixels in enumerate(photographs):
        Image.fromarray(pixels).save(tmp_path / f"a/{t}.png")
    jaxvos.segment(tmp_path / "a", recipe=Bright(), out=out, progress=False)
    with Image.open(out / "masks/a/1.png") as image:
        image.convert(mode).save(out / "masks/a/1.png")
    for kind in "coco", "cvat", "ytvis":
        export(out, kind, tmp_path / f"{kind}.xml")
    coco = pycocotools.coco.COCO(tmp_path / "coco.xml")
    polygons = ElementTree.parse(tmp_path / "cvat.xml").find("track")
    for pixels, item, polygon in zip(photographs, coco.anns.values(), polygons, strict=True):
        truth, image = pixels[..., 0] > 200, coco.imgs[item["image_id"]]
        assert (image["height"], image["width"]) == truth.shape
        np.testing.assert_array_equal(coco.annToMask(item), truth)
        points = np.array(polygon.get("points").replace(";", ",").split(","), int)
        np.testing.assert_array_equal(filled(points, truth.shape), truth)
    (result,) = json.loads((tmp_path / "ytvis.xml").read_text())
    assert [rle["size"] for rle in result["segmentations"]] == [[48, 64]] * 3


def test_a_mask_without_its_unused_palette_entries_keeps_its_classes(tmp_path):
    masks = MASKS[1:2] * (MASKS[1:2] == 2)
    path = run(tmp_path / "out", masks, videos=["a"]) / "masks/a/00000.png"
    with Image.open(path) as image:
        smaller = image.remap_palette([0, 2])
    assert np.max(smaller) == 1
    smaller.save(path)
    export(tmp_path / "out", "coco", tmp_path / "a.json")
    _, found, tracks = read_coco(tmp_path / "a.json", (30, 50))
    assert (found.tolist(), tracks) == (masks.tolist(), {1: "camel"})


@given(st.integers(0, 9999))
def test_one_polygon_holds_any_parts_and_holes(seed):
    mask = np.random.default_rng(seed).random((5, 6)).repeat(4, 0).repeat(4, 1) < 0.6
    np.testing.assert_array_equal(filled(outline(mask), mask.shape), mask)
    np.testing.assert_array_equal(filled(inner_outline(mask), mask.shape), mask)


def test_a_curve_needs_few_points():
    mask = np.hypot(*np.mgrid[-60:61, -60:61]) <= 60
    assert len(outline(mask)) < 100
    assert jaccard(filled(outline(mask), mask.shape), mask) > 0.98


def test_more_than_254_objects_are_written_scored_and_exported(tmp_path):
    masks = np.arange(1, 301, dtype=np.uint16).reshape(3, 10, 10).repeat(2, 1).repeat(2, 2)
    out = run(tmp_path / "out", masks, ["person"] * 300, ["a"])
    for frame in range(3):
        write_mask(tmp_path / f"truth/a/{frame:05d}.png", np.ones((20, 20), bool), objects=1)
    for protocol in "davis2016", "coseg":
        assert evaluate(out / "masks", tmp_path / "truth", protocol).overall.j == 1
    for kind, name in {"coco": "a.json", "ytvis": "b.json", "cvat": "c.xml"}.items():
        export(out, kind, tmp_path / name)
    np.testing.assert_array_equal(read_coco(tmp_path / "a.json", (20, 20))[1], masks)
    assert len(json.loads((tmp_path / "b.json").read_text())) == 300
    assert len(ElementTree.parse(tmp_path / "c.xml").findall("track")) == 300


@pytest.mark.parametrize("names", [NAMES, []])
@pytest.mark.parametrize(("kind", "name"), [("coco", "a"), ("ytvis", "a"), ("cvat", "a.xml")])
def test_only_an_unchanged_export_is_overwritten(tmp_path, kind, name, names):
    out = run(tmp_path / "out", MASKS * bool(names), names, ["a"])
    assert export(out, kind, tmp_path / name) == 1
    earlier = (tmp_path / name).read_text()
    assert export(run(out, MASKS[::-1], videos=["a"]), kind, tmp_path / name) == 1
    assert (tmp_path / name).read_text() != earlier
    edited = (tmp_path / name).read_text().replace("dog", "fox")
    (tmp_path / name).write_text(edited)
    with pytest.raises(UsageError, match="has been changed"):
        export(out, kind, tmp_path / name)
    assert (tmp_path / name).read_text() == edited


def test_one_edited_file_keeps_a_folder_of_exports_as_it_is(tmp_path):
    export(run(tmp_path / "out", videos="ab"), "cvat", tmp_path / "cvat")
    (tmp_path / "cvat/b.xml").write_text("mine")
    before = files(tmp_path / "cvat")
    with pytest.raises(UsageError, match=r"b\.xml"):
        export(run(tmp_path / "out", MASKS[::-1], videos="ab"), "cvat", tmp_path / "cvat")
    assert files(tmp_path / "cvat") == before


@pytest.mark.parametrize(
    ("path", "content", "error", "message"),
    [
        ("run.json", '{"finished": false}', UsageError, "has not finished"),
        ("tracks/a.json", '{"format": 2}', UsageError, "its format is 2"),
        ("tracks/a.json", "{}", UsageError, "not a readable tracks file"),
        ("masks/a/00003.png", "", VideoError, "00003.png"),
    ],
)
def test_a_fault_is_named_and_leaves_no_file(tmp_path, path, content, error, message):
    (run(tmp_path / "out") / path).write_text(content)
    with pytest.raises(error, match=message):
        export(tmp_path / "out", "coco", tmp_path / "a.json")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
