import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import jaxvos
from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo, FileVideo
from jaxvos.io.sources import open_source
from tests.fakes import Bright, correct, files, save, square


def segment(videos, out, **options):
    return jaxvos.segment(videos, recipe=Bright(), out=out, progress=False, **options)


@pytest.fixture
def out(tmp_path):
    save(tmp_path / "project/in/day/a.mp4", square(6))
    segment(tmp_path / "project/in", tmp_path / "project/out", fps=5)
    return tmp_path / "project/out"


def test_it_gives_the_frames_that_were_segmented_and_no_shared_file_has_the_path(out, tmp_path):
    video, whole = open_source(out, "day/a"), FileVideo(out.parent / "in/day/a.mp4")
    assert (video.name, video.times.tolist(), len(video.source)) == ("day/a", [0, 0.2, 0.4], 6)
    np.testing.assert_array_equal([*video.read()], [*whole.read(step=2)])
    assert not any(str(tmp_path).encode() in data for data in files(out).values())


def test_the_folder_may_move_alone_or_with_its_videos(out, tmp_path):
    assert len(open_source(shutil.copytree(out, tmp_path / "copy"), "day/a")) == 3
    assert len(open_source(out.parent.rename(tmp_path / "moved") / "out", "day/a")) == 3


@pytest.mark.parametrize("given", ["", "moved", "moved/day", "moved/day/a.mp4"])
def test_a_video_that_has_moved_is_taken_from_the_override(out, tmp_path, given):
    (out.parent / "in").rename(tmp_path / "moved")
    save(tmp_path / "moved/a.mp4", square(6, left=20))
    with pytest.raises(UsageError, match=r"no longer at .*a\.mp4.*--source"):
        open_source(out, "day/a")
    assert open_source(out, "day/a", tmp_path / given).source.path == tmp_path / "moved/day/a.mp4"


def test_a_later_run_notes_where_an_edited_video_has_gone(tmp_path):
    segment(save(tmp_path / "a.mp4", square()), tmp_path / "out")
    correct(tmp_path / "out")
    segment((tmp_path / "a.mp4").rename(tmp_path / "a.mov"), tmp_path / "out", fps=5)
    assert len(open_source(tmp_path / "out", "a")) == 4


def test_other_content_is_refused_even_as_the_override(out):
    path = save(out.parent / "in/day/a.mp4", square(6, left=20))
    for override in None, path:
        with pytest.raises(UsageError, match="has changed"):
            open_source(out, "day/a", override)


def test_a_folder_of_frames_keeps_its_frame_rate(tmp_path):
    (tmp_path / "a").mkdir()
    for number, frame in enumerate(square()):
        Image.fromarray(frame).save(tmp_path / f"a/{number}.png")
    segment(tmp_path / "a", tmp_path / "out", frame_rate=2)
    assert open_source(tmp_path / "out", "a").source.times.tolist() == [0, 0.5, 1, 1.5]


def test_an_array_must_be_given_again(tmp_path):
    segment({"a": square()}, tmp_path)
    with pytest.raises(UsageError, match="from an array"):
        open_source(tmp_path, "a")
    assert len(open_source(tmp_path, "a", ArrayVideo(square()))) == 4


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_earlier_release_takes_a_video_of_the_same_size_and_length(tmp_path, release):
    out = Path(__file__).parents[1] / "data" / release
    with pytest.raises(UsageError, match="earlier releases"):
        open_source(out, "a")
    with pytest.raises(UsageError, match="not the video"):
        open_source(out, "a", save(tmp_path / "b.mp4", square(5)))
    save(tmp_path / "a.mp4", square())
    assert len(open_source(out, "a", tmp_path)) == 4
