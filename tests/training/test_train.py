"""Whole runs, on drawn clips and from a narrow random encoder."""

import json
import os
import shutil
import signal
import subprocess
import sys

import filelock
import jax
import numpy as np
import pytest
import safetensors.numpy

from jaxvos import configs, training
from jaxvos.cli.train import COMMAND
from jaxvos.errors import UsageError
from jaxvos.io import find_videos, read_mask
from jaxvos.models import fcn
from jaxvos.training.loop import draw

SETTINGS = {"side": 64, "steps": 40, "batch": 4, "checkpoint_every": 15, "precision": "float32"}
PROGRAM = "import sys; from jaxvos.cli.train import COMMAND as C; C.main(C.parse(sys.argv[1:]))"
KILL_AT_STEP_22 = """
import signal
from jaxvos.training import loop
draw = loop.draw
loop.draw = lambda *args: signal.raise_signal(signal.SIGKILL) if args[-1] == 22 else draw(*args)
"""


@pytest.fixture(scope="module")
def data(tmp_path_factory, draw_clip, narrow_fcn):
    root = tmp_path_factory.mktemp("data")
    for name in "abcd":
        draw_clip(root, name)
    shutil.copy(narrow_fcn, root / "init.safetensors")
    return root


def train(data, out, classes=("Motorbike", "quokka"), **changes):
    overrides = {name: str(value) for name, value in (SETTINGS | changes).items()}
    return training.train(
        [data / "frames"],
        labels=data / "labels",
        out=out,
        classes=classes,
        init=data / "init.safetensors",
        config=configs.load(training.get_config(), overrides),
        progress=False,
    )


def arguments(data, out):
    return [
        f"{data}/frames",
        f"--labels={data}/labels",
        f"--out={out}",
        "--classes=Motorbike,quokka",
        f"--init={data}/init.safetensors",
        *(f"--config.{name}={value}" for name, value in SETTINGS.items()),
    ]


def launch(data, out, prelude="", **environment):
    environment = os.environ | {"XDG_CACHE_HOME": str(data), "JAX_PLATFORMS": "cpu"} | environment
    command = [sys.executable, "-c", prelude + PROGRAM, *arguments(data, out)]
    return subprocess.run(command, env=environment).returncode


def weights(out):
    return safetensors.numpy.load_file(fcn.weights_file(out))


def contents(folder):
    files = [path for path in folder.rglob("*") if path.is_file() and "lock" not in path.name]
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def measure(data, out, name):
    """Each class's IoU on a video and its mirror image, by the saved network."""
    (video,) = find_videos([data / "frames" / name])
    images = np.stack(list(video.read())) / np.float32(255)
    truth = np.stack([read_mask(data / "labels" / name / f"{stem}.png") for stem in video.stems])
    images, truth = (np.concatenate([x, x[:, :, ::-1]]) for x in (images, truth))
    found = np.asarray(jax.jit(fcn.Fcn8s.__call__)(fcn.load(out).network, images)).argmax(-1)
    return [
        np.sum((found == c) & (truth == c)) / np.sum((found == c) | (truth == c)) for c in range(3)
    ]


@pytest.fixture(scope="module")
def finished(data):
    return data / "out", train(data, data / "out")


def test_the_saved_network_has_the_reported_iou_on_an_unseen_video(data, finished):
    out, report = finished
    (name,) = report.held_out
    assert sorted([name, *report.trained_on]) == list("abcd")
    assert fcn.load(out)[1:] == (("background", "motorcycle", "quokka"), 64)
    assert list(report.iou.values()) == pytest.approx(measure(data, out, name), abs=0.01)
    assert min(report.iou.values()) > 0.5
    assert not (out / "cache").exists()
    assert (out / fcn.FILE_NAME).stat().st_mode == (out / "train.json").stat().st_mode


def test_a_frozen_encoder_is_saved_as_it_was(data, finished):
    before, after = weights(data / "init.safetensors"), weights(finished[0])
    for name in "conv1_1.weight", "fc6.weight":
        np.testing.assert_array_equal(before[name], after[name])


def test_the_encoder_can_be_trained_too(data, tmp_path):
    report = train(data, tmp_path, encoder_learning_rate=3e-4, steps=3, batch=1, held_out=0.0)
    before, after = weights(data / "init.safetensors"), weights(tmp_path)
    for name in "conv1_1.weight", "conv5_3.bias", "fc6.weight":
        assert 0 < np.abs(before[name] - after[name]).max() < 0.01
    assert report.held_out == report.iou == {}


def test_a_killed_run_resumes_to_the_same_weights(data, finished, tmp_path, monkeypatch):
    assert launch(data, tmp_path, KILL_AT_STEP_22) == -signal.SIGKILL
    assert not (tmp_path / fcn.FILE_NAME).exists()
    # What a kill leaves at other moments: an unfinished cache, and an unfinished checkpoint.
    (tmp_path / "cache/000003.safetensors").rename(tmp_path / "cache/.jaxvos-0.tmp")
    shutil.copytree(tmp_path / "checkpoints/15", tmp_path / "checkpoints/30.orbax-checkpoint-tmp")

    steps = []
    monkeypatch.setattr("jaxvos.training.loop.draw", lambda *a: steps.append(a[-1]) or draw(*a))
    assert train(data, tmp_path) == finished[1]
    assert steps == list(range(16, 41))
    assert not (tmp_path / "cache").exists()
    np.testing.assert_equal(weights(tmp_path), weights(finished[0]))


def test_three_devices_give_the_result_of_one(data, finished, tmp_path):
    assert launch(data, tmp_path, JAX_NUM_CPU_DEVICES="3") == 0
    expected = weights(finished[0])
    for name, array in weights(tmp_path).items():
        np.testing.assert_allclose(array, expected[name], atol=0.01 * np.abs(array).max())
    record = json.loads((tmp_path / "train.json").read_text())
    assert record["report"]["iou"] == pytest.approx(finished[1].iou, abs=0.005)
    assert record["report"]["devices"] == 3


def test_a_finished_run_only_reports(data, finished, capsys, monkeypatch):
    out, report = finished
    before = contents(out)
    monkeypatch.setattr("jaxvos.cli.train.keep_compiled_programs", lambda: None)
    assert COMMAND.main(COMMAND.parse(arguments(data, out))) == 0
    printed = capsys.readouterr()
    assert f"quokka      {report.iou['quokka']:.3f}" in printed.out
    assert "check" in printed.err
    assert "\r" not in printed.err
    assert contents(out) == before


@pytest.mark.parametrize(
    ("change", "message"),
    [({"steps": 7}, "config.steps"), ({"classes": ("a", "b")}, "classes"), ({"side": 48}, "data")],
)
def test_another_runs_folder_is_left_alone(data, finished, change, message):
    before = contents(finished[0])
    with pytest.raises(UsageError, match=f"differs in .*{message}"):
        train(data, finished[0], **change)
    assert contents(finished[0]) == before


@pytest.mark.parametrize("name", ["notes.txt", "train.json", fcn.FILE_NAME])
def test_a_folder_of_other_files_is_left_alone(data, tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(UsageError, match="did not write"):
        train(data, tmp_path)
    with pytest.raises(UsageError, match="must be a folder"):
        train(data, tmp_path / name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["{}"]


def test_weights_that_were_put_into_an_unfinished_run_stay(data, finished, tmp_path):
    shutil.copytree(finished[0], tmp_path, dirs_exist_ok=True)
    record = json.loads((tmp_path / "train.json").read_text())
    (tmp_path / "train.json").write_text(json.dumps(record | {"report": None}))
    (tmp_path / fcn.FILE_NAME).write_text("mine")
    with pytest.raises(UsageError, match="move it away"):
        train(data, tmp_path)
    assert (tmp_path / fcn.FILE_NAME).read_text() == "mine"


def test_a_folder_in_use_is_refused(data, tmp_path):
    with filelock.FileLock(tmp_path / ".jaxvos-lock"), pytest.raises(UsageError, match="in use"):
        train(data, tmp_path)


@pytest.mark.parametrize("file", ["train.json", "checkpoints/metadata/_ROOT_METADATA"])
def test_a_later_format_is_refused(data, finished, tmp_path, file):
    shutil.copytree(finished[0], tmp_path, dirs_exist_ok=True)
    (tmp_path / fcn.FILE_NAME).unlink()
    text = (tmp_path / file).read_text()
    (tmp_path / file).write_text(text.replace('"format": 1', '"format": 2'))
    with pytest.raises(UsageError, match="its format is 2"):
        train(data, tmp_path)


@pytest.mark.parametrize("change", [{"steps": 0}, {"held_out": 1.0}, {"learning_rate": -1.0}])
def test_a_setting_out_of_range_is_refused(data, tmp_path, change):
    with pytest.raises(UsageError, match=f"config.{next(iter(change))} must be"):
        train(data, tmp_path / "out", **change)
    assert not (tmp_path / "out").exists()


def test_labels_without_an_object_are_refused(tmp_path, draw_clip):
    draw_clip(tmp_path, "empty", ids=())
    with pytest.raises(UsageError, match="no labelled object"):
        train(tmp_path, tmp_path / "out")


def test_batches_have_one_shape_and_reach_every_example():
    shapes, config = [(1, 2), (2, 1), (1, 2)] * 4, training.get_config()
    batches = [draw(range(10), shapes, config, step) for step in range(30)]
    assert all(len({shapes[i] for i in batch}) == 1 for batch in batches)
    assert {len(batch) for batch in batches} == {config.batch}
    assert set(np.ravel(batches)) == set(range(10))
