from pathlib import Path

import pytest

from jaxvos.errors import UsageError
from jaxvos.io import FileVideo, FolderVideo, find_videos, search


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def touch(files):
    for path in map(Path, files.split()):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()


@pytest.mark.parametrize(
    ("files", "inputs", "names"),
    [
        ("in/a.b.MP4", "in/a.b.MP4", "a.b"),
        ("in/a.DAV", "in", "a"),
        ("in/clip.unusual", "in/clip.unusual", "clip"),
        ("in.v2/1.jpg", "in.v2", "in.v2"),
        ("in/1.jpg in/x/.keep", "in/x/..", "in"),
        ("in/v10.mp4 in/v2.mov in/猫/é.mkv in/f/1.png in/a.txt", "in", "v2 v10 f 猫/é"),
        ("in/x/a.mp4 in/y/a.mp4", "in", "x/a y/a"),
        ("in/a.mp4 in/._a.mp4 in/.git/b.mp4 in/__MACOSX/c.mp4", "in", "a"),
        ("in/a.mp4 in/poster.jpg in/cover.png in/thumb1.jpg", "in", "a"),
        ("in/v1.mp4 in/v1.jpg in/v1.png in/v1.mp4.jpg", "in", "v1"),
        ("in/cover.jpg in/a/1.jpg", "in", "a"),
        ("in/1.jpg in/2.jpg in/preview.gif", "in", "in preview"),
        ("in/a.mp4 in/a.mov in/a/1.jpg in/b.mp4", "in", "a.mov a.mp4 b a"),
        ("in/A.mp4 in/a.mov", "in", "a.mov A.mp4"),
        ("x/a.mp4 x/b.mp4 y/a.mp4", "x y", "x/a b y/a"),
        ("x/a.mp4 y/a.mp4", "y/a.mp4 x/a.mp4", "y/a x/a"),
        ("in/x/a.mp4", "in/x in in/x/a.mp4", "x/a"),
        ("in/a.mp4 in/old/run.json in/old/masks/a/0.png in/old/overlays/a.mp4", "in", "a"),
        ("in/a.mp4 in/out/overlays/a.mp4 in/masks/0.png", "in", "a masks"),
        ("in/out/a.mp4 in/out/overlays/a.mp4 in/out/masks/a/0.png", "in/out", "a"),
        ("in/out/clips/a.mp4", "in/out/clips", "a"),
    ],
)
def test_names(files, inputs, names):
    touch(files)
    videos = find_videos(inputs.split(), exclude="in/out")
    assert [video.name for video in videos] == names.split()
    assert all(type(v) is (FolderVideo if v.path.is_dir() else FileVideo) for v in videos)


def test_links_are_followed_but_not_in_circles():
    touch("in/a.mp4 elsewhere/b.mp4")
    Path("in/loop").symlink_to(".")
    Path("in/more").symlink_to("../elsewhere")
    assert [video.name for video in find_videos(["in"])] == ["a", "more/b"]


@pytest.mark.parametrize(
    ("files", "inputs", "message"),
    [
        ("", ["gone"], "gone: no such file"),
        ("a.mp4", [""], "no such file"),
        ("", [], "no input"),
        ("in/notes.txt", ["in"], "in: no video files"),
        ("a.jpg", ["a.jpg"], "a.jpg: this is one image"),
        ("x/in/a.mp4 y/in/A.mp4", ["x/in", "y/in"], "a.mp4 and .*A.mp4 would share"),
        ("x/in/\u00e9.mp4 y/in/e\u0301.mp4", ["x/in", "y/in"], "would share"),
    ],
)
def test_wrong_inputs(files, inputs, message):
    touch(files)
    with pytest.raises(UsageError, match=message):
        find_videos(inputs)


def test_a_link_does_not_rename_videos():
    touch("in/z/a.mp4 in/z/f/1.jpg other/b.mp4")
    Path("in/latest").symlink_to("z")
    Path("in/frames").symlink_to("z/f")
    Path("in/more").symlink_to("../other")
    assert [video.name for video in find_videos(["in", "other"])] == ["b", "z/a", "z/f"]


def test_folders_that_link_to_each_other_are_listed_once(monkeypatch):
    touch(" ".join(f"in/{i}/a.mp4" for i in range(5)))
    for i in range(25):
        Path(f"in/{i // 5}/to{i % 5}").symlink_to(f"../{i % 5}")
    listed, iterdir = [], Path.iterdir
    monkeypatch.setattr(Path, "iterdir", lambda path: listed.append(path) or iterdir(path))
    assert [video.name for video in find_videos(["in"])] == [f"{i}/a" for i in range(5)]
    assert len(listed) == 6


def test_what_is_passed_over_is_reported(monkeypatch):
    def iterdir(path, original=Path.iterdir):
        if path.name == "locked":
            raise PermissionError(13, "Permission denied", str(path))
        return original(path)

    touch("in/a.mp4 in/a.jpg in/a.XML in/README in/f/1.png in/f/b.xml in/locked/c.mp4")
    monkeypatch.setattr(Path, "iterdir", iterdir)
    found = search(["in", "in/f"])
    assert [video.name for video in found.videos] == ["a", "f"]
    assert found.passed_over == {".xml": 2, ".jpg": 1, "no extension": 1}
    assert found.unreadable == [str(Path("in/locked").absolute())]
    with pytest.raises(UsageError, match=r"locked.*Permission denied"):
        search(["in/locked"])
