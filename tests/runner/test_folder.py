import errno
import json

import numpy as np
import pytest

import jaxvos
from jaxvos.errors import UsageError, VideoError
from jaxvos.io import FileVideo, OverlayWriter, read_mask
from jaxvos.runner.folder import claim
from tests.fakes import Bright, files, result_files, results_in, square


def segment(videos, out, error=None, **options):
    return jaxvos.segment(videos, recipe=Bright(error), out=out, progress=False, **options)


def test_the_files_follow_the_contract(tmp_path):
    segment({"a.b/c": square(2), "dark": square(1) // 2}, tmp_path)
    assert sorted(files(tmp_path)) == [
        "index.html",
        "masks/a.b/c/00000.png",
        "masks/a.b/c/00001.png",
        "masks/dark/00000.png",
        "objects.csv",
        "overlays/a.b/c.mp4",
        "run.json",
        "summary.csv",
        "thumbnails/a.b/c/0-8-16-24-32.jpg",
        "thumbnails/dark/0-0-0-64-48.jpg",
        "tracks/a.b/c.json",
        "tracks/dark.json",
    ]
    mask = read_mask(tmp_path / "masks/a.b/c/00001.png")
    np.testing.assert_array_equal(mask, square(2)[1, ..., 0] > 200)
    assert len(FileVideo(tmp_path / "overlays/a.b/c.mp4")) == 2
    cat = {"id": 1, "class": "cat", "score": 0.9, "gain": 1.5, "group": "cat", "frames": [0, 1]}
    assert json.loads((tmp_path / "tracks/a.b/c.json").read_text()) == {
        "format": 1,
        "frames": 2,
        "size": [64, 48],
        "objects": [{**cat, "kind": None, "boxes": [[8, 16, 24, 32], [10, 16, 26, 32]]}],
        "times": [0, 0.041667],
        "tracklets": [{"class": "cat", "first": 0, "last": 1, "gain": 1.5, "kept": True}],
        "stems": ["00000", "00001"],
        "images": None,
        "numbers": [0, 1],
        "source_frames": 2,
    }
    record = json.loads((tmp_path / "run.json").read_text())
    assert (record["format"], record["finished"], record["failures"]) == (1, True, {})
    assert record["videos"] == ["a.b/c", "dark"]
    assert {"discover", "select", "segment"} <= record["seconds"].keys()


def test_a_second_run_replaces_its_own_files_and_no_others(tmp_path):
    segment({"a": square(4), "a/b": square(1)}, tmp_path)
    (tmp_path / "masks/a/mine.png").write_text("a user's")
    segment({"a": square(2), "a/b": square(1)}, tmp_path, overlays=False)
    assert sorted(name for name in files(tmp_path) if name.endswith(("png", "mp4"))) == [
        "masks/a/00000.png",
        "masks/a/00001.png",
        "masks/a/b/00000.png",
        "masks/a/mine.png",
    ]


@pytest.mark.parametrize("name", ["masks/a/00002.png", "overlays/a.mp4"])
def test_a_file_that_the_user_made_is_never_overwritten(tmp_path, name):
    segment({"a": square(2)}, tmp_path, overlays=False)
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    assert name in segment({"a": square(3, left=20)}, tmp_path).failures["a"]
    assert (tmp_path / name).read_text() == "mine"
    (tmp_path / name).unlink()
    assert len(segment({"a": square(3, left=20)}, tmp_path)["a"].masks) == 3


def test_a_ledger_cannot_reach_outside_its_folder(tmp_path):
    segment(square(), tmp_path / "out")
    (tmp_path / "mine.txt").write_text("mine")
    entry = {"name": "x", "files": {"../mine.txt": 0}, "staging": "", "notes": {}}
    (tmp_path / "out/.jaxvos/ledger/x.json").write_text(json.dumps(entry))
    segment(square(), tmp_path / "out")
    assert (tmp_path / "mine.txt").exists()


@pytest.mark.parametrize(
    "name", ["masks/bear/00000.png", "tracks/a.json", "run.json", "index.html", "summary.csv"]
)
def test_another_programs_outputs_are_left_alone(tmp_path, name):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("[1]")
    with pytest.raises(UsageError, match="not written by jaxvos"):
        segment(square(), tmp_path)
    assert files(tmp_path) == {name: b"[1]"}


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_a_run_that_breaks_off_keeps_the_earlier_result_whole(tmp_path, error):
    segment(square(), tmp_path)
    before = results_in(tmp_path)
    with pytest.raises(type(error)):
        segment(square(left=20), tmp_path, error)
    assert not json.loads((tmp_path / "run.json").read_text())["finished"]
    assert results_in(tmp_path) == before


def test_the_earlier_result_of_a_video_that_fails_is_set_aside_whole(tmp_path):
    segment(square(), tmp_path)
    before = result_files(tmp_path)
    failures = segment(square(left=20), tmp_path, VideoError("damaged")).failures
    assert failures == {"video": "damaged"}
    assert sorted(files(tmp_path)) == ["index.html", "objects.csv", "run.json", "summary.csv"]
    assert result_files(tmp_path / ".jaxvos/aside/1") == before


@pytest.mark.parametrize("error", [OverflowError("bad"), VideoError("bad"), UsageError("bad")])
def test_a_failed_overlay_costs_no_masks(tmp_path, monkeypatch, error):
    write = OverlayWriter.write

    def failing(self, frame, mask, time):
        if mask[16, 8]:
            raise error
        write(self, frame, mask, time)

    videos = {"a": square(), "b": square(left=20)}
    segment(videos, tmp_path / "fresh")
    monkeypatch.setattr(OverlayWriter, "write", failing)
    results = segment(videos, tmp_path / "out")
    (notice,) = results.notices
    assert (notice[:16], notice[-3:], results.failures) == ("a has no overlay", "bad", {})
    (tmp_path / "fresh/overlays/a.mp4").unlink()
    assert result_files(tmp_path / "out") == result_files(tmp_path / "fresh")


@pytest.mark.parametrize("saved", [False, True])
def test_an_unexpected_error_fails_one_video_alone(tmp_path, saved):
    videos = {"a": square(4), "b": square(2)}
    results = segment(videos, tmp_path if saved else None, ZeroDivisionError("two\nlines"))
    assert results.failures == {"a": "unexpected error: ZeroDivisionError: two lines"}
    assert np.shape(results["b"].masks) == (2, 48, 64)


def test_two_runs_cannot_share_a_folder(tmp_path):
    with claim(tmp_path, overlays=False), pytest.raises(UsageError, match="another run"):
        segment(square(), tmp_path)
    assert list(segment(square(), tmp_path)) == ["video"]


def test_a_file_in_the_folders_place_is_refused(tmp_path):
    (tmp_path / "out").write_text("text")
    with pytest.raises(UsageError, match="cannot write there"):
        segment(square(), tmp_path / "out")
