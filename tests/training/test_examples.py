"""From files to examples: labels, sampling, shapes and the held-out split."""

import json
import shutil

import hypothesis
import hypothesis.strategies as st
import numpy as np
import pytest
from PIL import Image

from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo, find_videos, read_mask, write_mask
from jaxvos.training import examples
from jaxvos.training.examples import Example
from jaxvos.training.labels import VOID, LabelledVideo, find_labels
from jaxvos.training.split import hold_out


def find(root, classes=(), labels="labels"):
    return find_labels(find_videos([root / "frames"]), root / labels, classes)


@pytest.fixture
def run(tmp_path, draw_clip):
    """Two clips and a run's output, in which id 1 is a different class in each."""
    (tmp_path / "run/tracks").mkdir(parents=True)
    for name, classes in {"a": ("dog", "cat"), "b": ("cat", "cat")}.items():
        draw_clip(tmp_path, name)
        objects = [{"id": i, "class": c} for i, c in enumerate(classes, 1)]
        tracks = {"format": 1, "frames": 4, "objects": objects}
        (tmp_path / f"run/tracks/{name}.json").write_text(json.dumps(tracks))
    shutil.copytree(tmp_path / "labels", tmp_path / "run/masks")
    return tmp_path


@pytest.mark.parametrize(
    ("wanted", "classes", "tables"),
    [
        ((), ("background", "cat", "dog"), ([0, 2, 1], [0, 1, 1])),
        (("Dog",), ("background", "dog"), ([0, 1, 0], [0, 0, 0])),
    ],
)
def test_a_runs_ids_become_classes(run, wanted, classes, tables):
    found, videos = find(run, wanted, "run")
    assert found == classes
    for video, table in zip(videos, tables, strict=True):
        expected = np.take(table, read_mask(video.masks[2]))
        np.testing.assert_array_equal(video.read_labels(2), expected)


def test_known_classes_are_respelt_and_new_ones_kept(run):
    assert find(run, ["Motorbike", " Red Panda"])[0] == ("background", "motorcycle", "Red Panda")
    assert find(run, ["sofa", "couch"])[1][0].label_of == {0: 0, 1: 1, 2: 1, VOID: VOID}


def test_labels_may_be_sparse_and_may_skip_videos(run, caplog):
    shutil.rmtree(run / "labels/a")
    (run / "labels/b/f1.png").unlink()
    (video,) = find(run, ["x", "y"])[1]
    assert list(video.masks) == [0, 2, 3]
    assert "1 of the 2 videos have no masks" in caplog.text


def test_one_videos_labels_need_no_subfolder(run):
    _, (video,) = find_labels(find_videos([run / "frames/a"]), run / "labels/b", ["x", "y"])
    assert video.masks[0] == run / "labels/b/f0.png"


@pytest.mark.parametrize(
    ("labels", "classes", "message"),
    [
        ("absent", ["x"], "no such folder"),
        ("labels", [], "--classes"),
        ("labels", ["background", "x"], "id 0 is the background"),
        ("labels", [str(i) for i in range(255)], "limit of 254"),
        ("run/tracks", ["x"], "no video has masks"),
        ("run", ["horse"], "no 'horse'"),
    ],
)
def test_wrong_labels_are_refused(run, labels, classes, message):
    with pytest.raises(UsageError, match=message):
        find(run, classes, labels)


@pytest.mark.parametrize("text", ["{", "[]", '{"format": 1}', '{"format": 2}'])
def test_unreadable_tracks_are_refused(run, text):
    (run / "run/tracks/b.json").write_text(text)
    with pytest.raises(UsageError, match=r"b\.json"):
        find(run, (), "run")


@pytest.mark.parametrize(
    ("name", "mask", "message"),
    [
        ("f9", np.ones((48, 64), int), "no such frame"),
        ("f1", np.ones((24, 32), int), "is 32×24, but its frame is 64×48"),
        ("f1", np.full((48, 64), 3), "no class is given for id 3"),
    ],
)
def test_a_wrong_mask_is_refused(run, name, mask, message):
    write_mask(run / f"labels/b/{name}.png", mask, objects=3)

    def read_all():
        videos = find(run, ["x", "y"])[1]
        list(examples.read(videos, examples.choose(videos, 99), 64))

    with pytest.raises(UsageError, match=message):
        read_all()


@hypothesis.given(st.lists(st.integers(1, 40), min_size=1, max_size=6), st.integers(1, 300))
def test_examples_are_distinct_and_evenly_shared(lengths, limit):
    videos = [LabelledVideo(None, dict.fromkeys(range(0, 3 * n, 3)), {}) for n in lengths]
    chosen = examples.choose(videos, limit)
    assert len(set(chosen)) == len(chosen)
    assert all(example.frame in videos[example.video].masks for example in chosen)
    assert min(limit - len(lengths) + 1, 2 * sum(lengths)) <= len(chosen)
    assert len(chosen) <= max(limit, len(lengths))
    counts = np.bincount([example.video for example in chosen])
    np.testing.assert_array_equal(counts, np.minimum(2 * np.array(lengths), counts.max()))


def test_photographs_of_any_size_keep_their_labels_when_scaled_and_mirrored(tmp_path):
    for folder in "frames", "labels":
        (tmp_path / folder).mkdir()
    for i, shape in enumerate([(90, 160), (200, 140), (81, 80)]):
        mask = np.zeros(shape, np.uint8)
        mask[:, : shape[1] // 4], mask[:, -shape[1] // 4 :] = 1, VOID
        Image.fromarray(mask).save(tmp_path / f"labels/{i}.png")
        Image.fromarray(np.uint8(mask == 1) * 255).save(tmp_path / f"frames/{i}.png")
    videos = find(tmp_path, ["x"])[1]
    pairs = list(examples.read(videos, examples.choose(videos, 6), 64))
    found = examples.survey(pairs, 2)
    assert found.shapes[::2] == [(36, 64), (64, 48), (64, 64)]
    assert found.pixels[0].tolist() == [36 * 32, 36 * 16]
    assert [labels[0, 0] for _, labels in pairs] == [1, VOID] * 3
    for image, labels in pairs:
        np.testing.assert_array_equal(image[..., 0] > 127, labels == 1)


def test_a_videos_frames_meet_their_own_masks(tmp_path):
    frames = np.broadcast_to(np.arange(200, dtype=np.uint8)[:, None, None, None], (200, 8, 8, 3))
    for t in 3, 4, 150:
        write_mask(tmp_path / f"{t:05d}.png", np.full((8, 8), t), objects=200)
    videos = find_labels([ArrayVideo(frames, "v")], tmp_path, list(map(str, range(200))))[1]
    pairs = examples.read(videos, examples.choose(videos, 3), 32)
    assert [(x[0, 0, 0], y[0, 0]) for x, y in pairs] == [(3, 3), (4, 4), (150, 150)]


def split(classes, share, seed=0, frames=5):
    """The held-out (video, frame) pairs, given each video's one class, or 0."""
    chosen = [Example(v, f, m) for v, f, m in np.ndindex(len(classes), frames, 2)]
    pixels = np.eye(4, dtype=int)[[classes[example.video] for example in chosen]]
    held = hold_out(chosen, pixels, share, seed)
    np.testing.assert_array_equal(held[::2], held[1::2])  # A frame goes with its mirror image.
    return {example[:2] for example, is_held in zip(chosen, held, strict=True) if is_held}


@pytest.mark.parametrize("seed", range(5))
def test_whole_videos_are_held_out_but_never_a_classs_last(seed):
    classes = [1, 1, 2, 2, 3, 0]
    held = split(classes, 0.9, seed)
    assert sorted(classes[video] for video, _ in held) == [1] * 5 + [2] * 5
    assert len(split(classes, 0.01, seed)) == 5


def test_the_last_frames_are_held_out_if_no_video_can_be():
    assert split([1], 0.4) == {(0, 3), (0, 4)}
    assert split([1, 2], 0.01) == {(0, 4), (1, 4)}
    assert split([1], 0.5, frames=1) == split([1, 1], 0) == set()
