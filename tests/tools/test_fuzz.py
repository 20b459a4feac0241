import contextlib
import os
import random
import shutil
import subprocess
import sys
import time

import pytest

from jaxvos.errors import VideoError
from tools.fuzz import cases, corpus
from tools.fuzz.caps import Capped, WorkerLostError
from tools.fuzz.damage import damaged


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    return tmp_path_factory.mktemp("corpus")


def contents(folder):
    """A result remembers its source's path, so the folder's own is left out."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {p.relative_to(folder): p.read_bytes().replace(bytes(folder), b"") for p in files}


def test_a_few_dozen_cases_find_no_fault_and_each_can_be_repeated(tmp_path, folders):
    command = [sys.executable, "-m", "tools.fuzz", "--cases=40", "--seed=1", f"--keep={tmp_path}"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr
    rows = [line.strip("| ").split(" | ") for line in run.stdout.splitlines()[2:]]
    assert sum(int(cell) for row in rows for cell in row[1:]) == 40

    cases.run(1, 20, folders, tmp_path / "again")
    assert contents(tmp_path / "again/videos") == contents(tmp_path / "20/videos")


def test_the_intact_folders_are_the_same_each_time(tmp_path, folders):
    first, second = (corpus.used_folder(place, "h264.mp4") for place in (tmp_path, folders))
    assert contents(first) == contents(second)


def test_damage_always_changes_something():
    rng = random.Random(0)
    assert all(damaged(b"\0", rng) != b"\0" for _ in range(100))


def fail(*_, **__):
    raise ZeroDivisionError


def delete_the_masks(ledger, name, _):
    shutil.rmtree(ledger.root / "masks" / name)
    ledger.forget(name)


def fail_the_neighbour(video):
    if video.name == corpus.NEIGHBOUR:
        raise VideoError("a planted failure")
    return "a fingerprint"


@pytest.mark.parametrize(
    ("kind", "place", "planted", "message"),
    [
        ("tags", "jaxvos.runner.tags.read_tags", fail, "Traceback"),
        ("truth", "jaxvos.evaluation.evaluate", fail, "Traceback"),
        ("video", "jaxvos.io.overlay.draw_objects", fail, "an unexpected error"),
        ("video", "jaxvos.runner.ledger.Ledger.transfer", delete_the_masks, "lost: masks/clip/"),
        ("video", "jaxvos.io.FileVideo.fingerprint", fail_the_neighbour, "an intact video has"),
    ],
)
def test_a_planted_fault_is_caught(tmp_path, folders, monkeypatch, kind, place, planted, message):
    monkeypatch.setattr(corpus, "VIDEOS", {"h264.mp4": corpus.VIDEOS["h264.mp4"]})
    corpus.used_folder(folders, "h264.mp4")
    monkeypatch.setattr(place, planted)

    def run_some():
        for number in [n for n in range(100) if cases.kind_of(n) == kind][:5]:
            cases.run(0, number, folders, tmp_path / str(number))

    with pytest.raises(cases.FaultError, match=message):
        run_some()


def test_the_caps_end_a_hang_a_crash_and_a_large_allocation():
    with contextlib.closing(Capped(seconds=1, memory=1 << 30)) as capped:
        with pytest.raises(WorkerLostError):
            capped.call(time.sleep, 600)
        with pytest.raises(WorkerLostError):
            capped.call(os._exit, 1)
        with pytest.raises(MemoryError):
            capped.call(bytes, 2 << 30)
        assert capped.call(abs, -1) == 1
