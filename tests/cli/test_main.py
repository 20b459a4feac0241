import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from jaxvos.cli import segment
from jaxvos.cli.main import COMMANDS, main
from jaxvos.io import FileVideo, read_mask, write_mask
from jaxvos.io.sources import open_source
from jaxvos.recipes import registry
from tests.fakes import Bright, correct, save, square


@pytest.fixture
def footage(tmp_path, monkeypatch):
    """A working directory with videos in `in`, where any config makes the fake recipe."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "build", lambda config: Bright())
    monkeypatch.setattr(segment, "keep_compiled_programs", lambda: None)
    save(tmp_path / "in/a.mp4", square())
    save(tmp_path / "in/dark.mp4", square() // 2)
    return tmp_path


def jaxvos(*arguments, **options):
    command = [sys.executable, "-m", "jaxvos", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def test_segment_then_evaluate(footage, capsys):
    assert main(["segment", "--config.track.side=640", "--out", "out", "in", "--classes=dog"]) == 0
    printed = capsys.readouterr()
    assert printed.out.startswith("a     dog\ndark  nothing\n\n1 object in 2 videos (8 frames")
    assert "100%" in printed.err
    assert json.loads((footage / "out/run.json").read_text())["config"]["track"]["side"] == 640

    for name in "a", "unseen":
        for t, frame in enumerate(square(left=16)):
            write_mask(f"truth/{name}/{t:05d}.png", frame[..., 0] > 200, objects=1)
    assert main(["evaluate", "out/masks", "--truth=truth", "--json=scores.json"]) == 0
    assert "not found: 1" in capsys.readouterr().out
    assert json.loads((footage / "scores.json").read_text())["J"] == pytest.approx(1 / 3)


def test_scores_replace_only_unchanged_scores(footage, capsys):
    assert main(["segment", "in", "--out=out"]) == 0
    command = ["evaluate", "out/masks", "--truth=out/masks"]
    for protocol in "davis2016", "coseg":
        assert main([*command, "--json=a.json", f"--protocol={protocol}"]) == 0
    edited = (footage / "a.json").read_text() + "\n"
    for path in footage / "a.json", footage / "mine.json":
        path.write_text(edited)
        assert main([*command, f"--json={path}"]) == 2
        assert "move it away" in capsys.readouterr().err
        assert path.read_text() == edited


def test_the_summary_says_what_was_moved_and_what_was_left(footage, capsys):
    assert main(["segment", "in", "--out=out"]) == 0
    correct(footage / "out")
    save(footage / "in/dark.mp4", square(2))
    assert main(["segment", "in", "--out=out", "--keep=all"]) == 0
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "Edited, and left as they are: 'a'",
        f"Earlier results of 'dark' moved to {footage / 'out/.jaxvos/aside/1'}",
    ]


def test_the_summary_says_what_was_passed_over(footage, capsys, monkeypatch):
    for name in "a.txt", "b.TXT", "c.xml":
        (footage / "in" / name).write_text("text")
    locked, listing = save(footage / "in/locked/b.mp4", square()).parent, Path.iterdir

    def refusing(path):  # Permissions would not stop the superuser.
        if path == locked:
            raise PermissionError(13, "Permission denied", str(path))
        return listing(path)

    monkeypatch.setattr(Path, "iterdir", refusing)
    assert main(["segment", "in", "--out=out"]) == 0
    assert capsys.readouterr().out.splitlines()[-2:] == [
        "Passed over 3 files: 2 .txt, 1 .xml",
        f"Folders that could not be read: '{locked}'",
    ]


def test_a_frame_rate_times_a_folder_and_leaves_a_file_alone(footage):
    (footage / "in/stills").mkdir()
    for t, frame in enumerate(square()):
        Image.fromarray(frame).save(footage / f"in/stills/{t}.png")
    for rate, times in (2, [0, 0.5, 1, 1.5]), (0.5, [0, 2, 4, 6]):
        assert main(["segment", "in", "--out=out", f"--frame_rate={rate}"]) == 0
        assert json.loads((footage / "out/tracks/stills.json").read_text())["times"] == times
        assert json.loads((footage / "out/tracks/a.json").read_text())["times"][1] == 0.1


def test_thin_trim_and_export(footage):
    save(footage / "in/a.mp4", square(20))
    assert main(["segment", "in", "--out=out", "--fps=5", "--start=0.5", "--end=1.2"]) == 1
    assert [p.stem for p in sorted(footage.glob("out/masks/a/*"))] == [
        f"{n:05d}" for n in (5, 7, 9, 11)
    ]
    assert "no frame lies between" in (footage / "out/summary.csv").read_text()
    np.testing.assert_array_equal(
        read_mask(footage / "out/masks/a/00009.png"), square(20)[9, ..., 0] > 200
    )
    np.testing.assert_allclose(FileVideo(footage / "out/overlays/a.mp4").times, [0, 0.2, 0.4, 0.6])
    assert main(["export", "out", "--format=COCO", "--to=a.json"]) == 0
    images = json.loads((footage / "a.json").read_text())["images"]
    assert [image["frame_id"] for image in images] == [5, 7, 9, 11]


def test_any_name_works_and_the_output_may_lie_within_the_input(footage):
    names = ["día 1/кошка 猫", "día 2/кошка 猫"]
    for name in names:
        save(footage / f"in/{name}.MP4", square())
    for _ in range(2):
        assert main(["segment", "in", "--out=in/out"]) == 0
        record = json.loads((footage / "in/out/run.json").read_bytes())
        assert record["videos"] == ["a", "dark", *names]
    assert read_mask(footage / f"in/out/masks/{names[1]}/00003.png").any()


def test_damage_near_the_end_is_reported_by_every_run(footage, capsys):
    data = save(footage / "in/b.mp4", square(20)).read_bytes()
    (footage / "in/b.mp4").write_bytes(data[:-100] + b"\xff" * 100)
    assert FileVideo(footage / "in/b.mp4").damage is None  # Only reading reveals it.
    for _ in range(2):
        assert main(["segment", "in", "--out=out"]) == 0
        rows = csv.DictReader((footage / "out/summary.csv").read_text().splitlines())
        damage = {row["video"]: row["damage"] for row in rows if row["damage"]}
        assert list(damage) == ["b"]
        assert f"b is damaged: {damage['b']}" in capsys.readouterr().out
    assert len(list(footage.glob("out/masks/b/*"))) == 20


def test_a_tilde_in_a_flag_is_the_home_folder(footage, monkeypatch):
    monkeypatch.setenv("HOME", str(footage / "home"))
    assert main(["segment", "in", "--out=~/out"]) == 0
    assert (footage / "home/out/run.json").exists()


def test_a_failed_video_gives_status_1_and_its_name_stays_text(footage, capsys):
    (footage / "in/\x1b[2J.mp4").write_bytes(b"")
    assert main(["segment", "in", "--out=out", "--nooverlays"]) == 1
    assert "\\x1b[2J  FAILED" in capsys.readouterr().out
    assert read_mask(footage / "out/masks/a/00000.png").any()
    assert not (footage / "out/overlays").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no command"),
        ("segmnt", "not a command"),
        ("segment in", "--out is required"),
        ("segment --out=out", "no input"),
        ("segment missing --out=out", "missing: no such file"),
        ("segment in --out=out --overlay", "Unknown command line flag 'overlay'"),
        ("segment in --out=out --keep=most", "prominent|all"),
        ("segment in --out=out --config=quick", "'quick' is not a file"),
        ("segment in --out=out --config.trak.side=1", "nearest: track.side"),
        ("segment in --out=out --config.track.side 640", "--config.FIELD=VALUE"),
        ("segment in --out=out --classes=camel", "unknown class 'camel'"),
        ("segment in --out=out --tags=none.csv", "none.csv: No such file"),
        ("segment in --out=out --fps=0", "fps must be"),
        ("segment in --out=out --fps=nan", "fps must be"),
        ("segment in --out=out --frame_rate=0", "frame_rate must be"),
        ("segment in --out=", "--out is required"),
        ("segment in --out=out --start=-1", "start must be"),
        ("segment in --out=out --start=1:30", "start=1:30"),
        ("segment in --out=out --start=2 --end=1", "end must be"),
        ("segment in --out=out --scheduler=", "needs an address"),
        ("export in --to=out", "--format is required"),
        ("export in --format=voc --to=out", "choose from coco"),
        ("export in --format=coco --to=out", "no run.json"),
        ("evaluate in", "--truth is required"),
        ("evaluate in --truth=in --protocol=davis", "unknown protocol"),
        ("evaluate in --truth=in --config.a=1", "Unknown command line flag"),
        ("evaluate in --truth=in --json=.", "is a folder"),
        ("demo in", "takes no input"),
    ],
)
def test_a_wrong_call_gets_one_line_and_status_2(footage, capsys, arguments, message):
    assert main(arguments.split()) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("jaxvos: ")
    assert message in line
    assert not (footage / "out").exists()


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_is_short_and_loads_no_heavy_library(command):
    done = jaxvos(*command.split(), "--help", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0
    assert done.stdout.startswith(f"usage: jaxvos {command}")
    assert len(done.stdout.splitlines()) < 30
    assert imported & {"absl", "jax", "cv2", "numpy"} == {"absl"}


def test_an_unreadable_video_gets_one_line(tmp_path):
    (tmp_path / "a.mp4").write_text("text")
    done = jaxvos("segment", "a.mp4", "--out=out", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    (line,) = done.stderr.splitlines()
    assert "a.mp4" in line


def test_without_weights_the_error_says_which_file_to_put_where(tmp_path):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), "JAXVOS_WEIGHTS": "weights"}
    done = jaxvos("demo", cwd=tmp_path, env=os.environ | offline)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert line.endswith("/model.safetensors as weights/sam2.1-hiera-tiny/model.safetensors")


def test_the_demo_finds_the_cat_the_motorcycle_and_the_person(tmp_path):
    done = jaxvos("demo", "--out=out", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    for name, class_name in {
        "astronaut": "person",
        "cat": "cat",
        "motorcycle": "motorcycle",
    }.items():
        (found,) = json.loads((tmp_path / f"out/tracks/{name}.json").read_text())["objects"]
        assert (found["class"], found["frames"]) == (class_name, [*range(24)])
        assert np.mean(read_mask(tmp_path / f"out/masks/{name}/00012.png")) > 0.2
        assert len(FileVideo(tmp_path / f"out/overlays/{name}.mp4")) == 24
        assert len(open_source(tmp_path / "out", name)) == 24


def test_compiled_programs_are_kept_in_the_users_cache(tmp_path):
    code = "import jax, jaxvos.cli.cache as c; c.keep_compiled_programs(); jax.numpy.ones(3)"
    cache = {"JAX_COMPILATION_CACHE_DIR": "", "XDG_CACHE_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=os.environ | cache, check=True)
    assert any((tmp_path / "jaxvos/compiled").iterdir())
