"""An edit or an undo that is killed has happened wholly, or not at all."""

import multiprocessing
import os
import shutil
import signal
import sys

import numpy as np
import pytest

import jaxvos
from jaxvos.editing import Editor
from jaxvos.io import stored
from jaxvos.io.export import export
from tests.fakes import Given, files, results_in, save, square

IDS = np.zeros((3, 48, 64), int)
IDS[:, :10, :10], IDS[:, 20:40, 20:40] = 1, 2


def edit_until_killed(out, edit, fuse, changes):
    """Kills its own process just before its `fuse`-th change to the file system."""

    def burn(event, _):
        if event in ("os.rename", "os.remove"):
            changes.value += 1
            if changes.value == fuse:
                os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(burn)
    name, *arguments = edit
    getattr(Editor(out, "a", progress=False), name)(*arguments)


@pytest.mark.parametrize("edit", [("delete", 1), ("undo",)], ids=["edit", "undo"])
def test_ten_kills_lose_nothing(tmp_path, edit):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["jaxvos.api", "jaxvos.editing", "pytest", "hypothesis"])
    video, start = save(tmp_path / "a.mp4", square(3)), tmp_path / "start"
    options = {"recipe": Given(IDS, ["dog", "cat"]), "progress": False}
    jaxvos.segment(video, out=start, **options)
    first = results_in(start)
    Editor(start, "a", progress=False).split(2, 1)

    def run(fuse):
        out, changes = shutil.copytree(start, tmp_path / str(fuse)), context.RawValue("i")
        process = context.Process(target=edit_until_killed, args=(out, edit, fuse, changes))
        process.start()
        process.join()
        assert process.exitcode == (-signal.SIGKILL if fuse else 0)
        return out, changes.value

    whole, changes = run(0)
    outcomes, seen = [results_in(start), results_in(whole)], set()
    for turn, fuse in enumerate(np.linspace(1, changes, 10, dtype=int).tolist()):
        out, _ = run(fuse)
        if turn % 3 == 2:  # Whichever command comes next must mend the folder.
            jaxvos.segment(video, out=out, **options)
        elif turn % 3 == 1:
            export(out, "mot", f"{out}-mot")
            assert not (out / stored.PENDING).exists()
            assert results_in(out) in outcomes
        editor = Editor(out, "a", progress=False)
        seen.add(outcomes.index(results_in(out)))
        assert "run.json" in files(out)
        while editor.edits:
            editor.undo()
        assert results_in(out) == first
    assert seen == {0, 1}
