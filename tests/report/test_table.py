import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import jaxvos
from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo, FileVideo
from tests.fakes import Bright, correct, square
from tests.io.exports import segment
from tests.io.test_video_file import encode


def visits(out, *columns):
    with (out / "objects.csv").open(encoding="utf-8", newline="") as file:
        return [[row[name] for name in columns or row] for row in csv.DictReader(file)]


def test_each_video_and_class_has_a_row_and_no_name_is_a_formula(tmp_path):
    video = square(6)
    video[:2] = 0
    (tmp_path / "@bad.mp4").touch()
    videos = [ArrayVideo(video, '=1+1,"é"'), square() // 2, tmp_path / "@bad.mp4"]
    tags = {videos[0].name: "dog,bird"}
    jaxvos.segment(videos, recipe=Bright(), tags=tags, out=tmp_path / "out", progress=False)
    with (tmp_path / "out/summary.csv").open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    assert (
        ",".join(header)
        == "video,class,status,count,first_second,last_second,score,cause,damage,edited"
    )
    assert rows == [
        ["'@bad", "", "failed", "", "", "", "", f"{videos[2]}: the file is empty", "", ""],
        ['\'=1+1,"é"', "bird", "empty", "0", "", "", "", "", "", ""],
        ['\'=1+1,"é"', "dog", "found", "1", "0.083", "0.208", "0.9", "", "", ""],
        ["video1", "", "empty", "0", "", "", "", "", "", ""],
    ]


def test_each_visit_has_a_row_and_a_flicker_ends_none(tmp_path):
    masks = np.zeros((12, 4, 4), np.uint8)
    masks[[0, 1, 3, 8, 9], 0], masks[11, 1] = 1, 2
    video = ArrayVideo(np.zeros((26, 4, 4, 3), np.uint8), "+a", frame_rate=20)
    segment(video, tmp_path, masks, ["=cmd()", "dog"], fps=10, start=0.1)
    header = (tmp_path / "objects.csv").read_text().splitlines()[0].replace('"', "")
    assert (
        header == "video,id,class,kind,score,start,end,start_frame,end_frame,start_clock,end_clock"
    )
    assert visits(tmp_path) == [
        ["'+a", "1", "'=cmd()", "", "0.8", "0.1", "0.4", "2", "8", "", ""],
        ["'+a", "1", "'=cmd()", "", "0.8", "0.9", "1.0", "18", "20", "", ""],
        ["'+a", "2", "dog", "", "0.8", "1.2", "1.2", "24", "24", "", ""],
    ]


@pytest.mark.parametrize(
    ("tags", "start"),
    [
        ({}, "2024-06-01T12:00:00.040+00:00"),
        ({"com.apple.quicktime.creationdate": "dawn"}, "2024-06-01T12:00:00.040+00:00"),
        (
            {"com.apple.quicktime.creationdate": "2020-01-02T03:04:05+0200"},
            "2020-01-02T03:04:05.040+02:00",
        ),
    ],
)
def test_the_clock_counts_from_a_files_creation_and_outlives_the_file(tmp_path, tags, start):
    def setup(stream):
        stream.container.metadata.update(tags, creation_time="2024-06-01T12:00:00Z")

    path = encode(
        tmp_path / "a.mov", square(), muxer={"movflags": "use_metadata_tags"}, setup=setup
    )
    out = segment(path, tmp_path / "out", recipe=Bright(), start=0.04)
    assert visits(out, "start_clock", "end_clock") == [[start, start.replace(".040", ".120")]]
    editor = jaxvos.Editor(out, "a", progress=False)
    editor.split(1, 3)
    assert visits(out, "id", "start_clock") == [["1", start], ["2", start.replace(".040", ".120")]]
    editor.undo()
    shutil.copy(out / "masks/a/00001.png", out / "masks/a/00002.png")
    segment({"dark": square() // 2}, out, recipe=Bright())
    assert visits(out, "video", "start_clock") == [["a", start]]


def test_each_photograph_has_its_own_clock(tmp_path):
    (tmp_path / "a").mkdir()
    for number, taken in enumerate(["2024:06:01 23:59:58", "2024:06:02 00:00:03", None]):
        exif = Image.Exif()
        exif.update({0x9003: taken} if taken else {})
        Image.fromarray(square()[0]).save(tmp_path / f"a/{number}.png", exif=exif)
    out = segment(tmp_path / "a", tmp_path / "out", recipe=Bright(), frame_rate=1, start=1)
    assert visits(out, "start", "start_clock", "end_clock") == [
        ["1.0", "2024-06-02T00:00:03.000", ""]
    ]


def test_a_recorders_clock_is_in_its_timestamps(data_dir):
    clock = FileVideo(data_dir / "recordings/recorder.dav").clock
    assert (clock[0], clock[-1]) == ("2024-06-01T12:00:00.000", "2024-06-01T12:00:00.600")


def test_a_users_own_objects_csv_is_kept(tmp_path):
    earlier = shutil.copytree(Path(__file__).parents[1] / "data/0.2.0", tmp_path / "earlier")
    correct(earlier)
    for out in tmp_path, earlier:
        (out / "objects.csv").write_text("mine")
    with pytest.raises(UsageError, match=r"objects\.csv was not written by jaxvos"):
        segment({"a": square()}, tmp_path, recipe=Bright())
    segment({"a": square()}, earlier, recipe=Bright())
    assert (tmp_path / "objects.csv").read_text() == "mine"
    assert (earlier / "objects.edited-1.csv").read_text() == "mine"
    assert visits(earlier, "video", "class", "end_frame") == [["a", "cat", "3"]]
