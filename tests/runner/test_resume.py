"""Whatever an output folder has been through, a run leaves the results of a fresh one."""

import errno
import multiprocessing
import os
import shutil
import signal
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxvos
from jaxvos.recipes import registry
from jaxvos.runner import staging, store
from tests.fakes import Bright, files, result_files, results_in, save, square


def segment(videos, out, version="1", **options):
    """Returns the stages that ran."""
    recipe = Bright(version=version)
    jaxvos.segment(videos, recipe=recipe, out=out, progress=False, **options)
    return recipe.calls


def test_only_what_has_changed_is_done_again(tmp_path):
    a, b = {"a": square()}, {"b": square(left=20)}
    assert segment(a, tmp_path) == ["discover", "segment"]
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("[mo]*/**/*.*")}
    assert segment(a, tmp_path) == []
    assert segment(a | b, tmp_path) == ["discover", "segment"]
    assert b'"gain": 0.75' in (tmp_path / "tracks/a.json").read_bytes()
    assert segment(b | a, tmp_path) == segment(b, tmp_path) == segment(a, tmp_path) == []
    assert written == {path: path.stat().st_mtime_ns for path in written} != {}
    assert segment(a, tmp_path, keep="all") == ["segment"]
    assert segment(a, tmp_path, "2") == segment(a, tmp_path, "2", fps=9) == ["discover", "segment"]


def test_overlays_can_be_added_later_without_the_recipe(tmp_path):
    segment(square(), tmp_path / "fresh")
    segment(square(), tmp_path / "out", overlays=False)
    assert segment(square(), tmp_path / "out") == []
    assert results_in(tmp_path / "out") == results_in(tmp_path / "fresh")


def test_a_config_is_its_recipes_version(tmp_path, monkeypatch):
    recipe = Bright()
    monkeypatch.setattr(registry, "build", lambda config: recipe)
    config = jaxvos.configs.load()
    for side, calls in (512, 2), (512, 2), (640, 4):
        config.track.side = side
        jaxvos.segment(square(), config=config, out=tmp_path, progress=False)
        assert len(recipe.calls) == calls


def test_a_recipe_without_a_version_is_never_trusted(tmp_path):
    assert segment(square(), tmp_path, None) == segment(square(), tmp_path, None) != []


def test_a_repaired_video_is_noticed_even_at_the_same_size_and_time(tmp_path):
    path = save(tmp_path / "in/a.mp4", square())
    good, times = path.read_bytes(), (path.stat().st_atime_ns, path.stat().st_mtime_ns)
    segment(path, tmp_path / "fresh")
    for content in good, bytes(len(good)), good:
        path.write_bytes(content)
        os.utime(path, ns=times)
        segment(path, tmp_path / "out")
        assert (tmp_path / "out/masks").exists() == (content == good)
    assert results_in(tmp_path / "out") == results_in(tmp_path / "fresh")


def test_a_corrected_mask_stays_and_a_deleted_one_comes_back(tmp_path):
    segment(square(), tmp_path)
    before = results_in(tmp_path)
    (tmp_path / "masks/video/00001.png").unlink()
    assert segment(square(), tmp_path) == ["segment"]
    assert results_in(tmp_path) == before
    shutil.copy(tmp_path / "masks/video/00000.png", tmp_path / "masks/video/00001.png")
    assert segment(square(), tmp_path) == []
    assert files(tmp_path)["masks/video/00001.png"] == before["masks/video/00000.png"]


CLIPS = [square(2), square(3, left=20), square(1) // 2]
RUNS = st.tuples(
    st.dictionaries(st.sampled_from(["a", "a/b", "c"]), st.sampled_from(range(3)), min_size=1),
    st.fixed_dictionaries(
        {"keep": st.sampled_from(["all", "prominent"]), "classes": st.sampled_from([None, "dog"])}
    ),
)


@settings(max_examples=15)
@given(st.lists(RUNS, min_size=2, max_size=4))
def test_any_history_ends_in_a_fresh_runs_results(tmp_path_factory, history):
    out, fresh = (tmp_path_factory.mktemp("out") for _ in range(2))
    for videos, options in history:
        segment({name: CLIPS[i] for name, i in videos.items()}, out, **options)
    segment({name: CLIPS[i] for name, i in videos.items()}, fresh, **options)
    assert results_in(out) == results_in(fresh)


@pytest.mark.parametrize("error", [KeyboardInterrupt(), OSError(errno.ENOSPC, "full")])
def test_masks_that_were_written_before_a_break_are_not_written_again(tmp_path, monkeypatch, error):
    written, write = [], staging.write_mask

    def failing_once(path, *arguments, **options):
        written.append(int(path.stem))
        if len(written) == 3:
            raise error
        write(path, *arguments, **options)

    segment(square(), tmp_path / "fresh")
    monkeypatch.setattr(staging, "write_mask", failing_once)
    with pytest.raises(type(error)):
        segment(square(), tmp_path / "out")
    assert segment(square(), tmp_path / "out") == ["segment"]
    assert written == [0, 1, 2, 2, 3]
    assert results_in(tmp_path / "out") == results_in(tmp_path / "fresh")


BEFORE = {"a": square(4), "gone": square(1)}
AFTER = {"a": square(3, left=20), "b": square(2)}


def run_until_killed(out, fuse):
    """Kills its own process just before its `fuse`-th change to the file system."""
    store.CHECKPOINT_SECONDS = 0

    def burn(event, _):
        nonlocal fuse
        if event in ("os.rename", "os.remove", "os.rmdir") and not (fuse := fuse - 1):
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(burn)
    segment(AFTER, out)


def test_ten_kills_at_random_moments(tmp_path):
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["jaxvos.api", "pytest", "hypothesis"])
    segment(AFTER, tmp_path / "fresh")
    for fuse in np.random.default_rng(0).choice(np.arange(1, 85), 10, replace=False).tolist():
        out = tmp_path / str(fuse)
        segment(BEFORE, out)
        before = result_files(out)
        process = context.Process(target=run_until_killed, args=(out, fuse))
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL
        segment(AFTER, out)
        assert results_in(out) == results_in(tmp_path / "fresh")
        aside = [result_files(folder) for folder in out.glob(".jaxvos/aside/*")]
        assert {name: data for found in aside for name, data in found.items()} == before
