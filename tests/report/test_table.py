import csv

import jaxvos
from jaxvos.io import ArrayVideo
from tests.fakes import Bright, square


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
