import shutil

import numpy as np
import pytest

from jaxvos.errors import UsageError
from jaxvos.evaluation import evaluate
from jaxvos.io import write_mask
from tests.evaluation.trees import blocks, save, write_run

GREYS = np.array([0, 255, 128], np.uint8)
COLOURS = np.array([[0, 0, 0], [255, 255, 255], [0, 0, 255]], np.uint8)
WRITERS = {
    ("1", "2"): lambda path, labels: write_mask(path, labels, objects=2),
    ("255", "128"): lambda path, labels: save(path, GREYS[labels]),
    ("#ffffff", "#0000ff"): lambda path, labels: save(path, COLOURS[labels]),
}


def write(root, video, mask, truth, groups, writer=WRITERS["1", "2"]):
    write_run(root / "out", video, {"0": blocks(mask)}, [("object", 1, g) for g in groups])
    writer(root / "truth" / video / "0.png", blocks(truth))


def score(root):
    return evaluate(root / "out/masks", root / "truth", "coseg")


@pytest.mark.parametrize("names", WRITERS)
def test_a_class_takes_one_group_for_the_whole_set(tmp_path, names):
    write(tmp_path, "a", [1, 2, 2, 3, 0], [1, 1, 1, 2, 2], "xxy", WRITERS[names])
    write(tmp_path, "b", [1, 0, 0, 0, 2], [1, 0, 0, 0, 0], "zx", WRITERS[names])
    write(tmp_path, "empty", [0] * 5, [0] * 5, "", WRITERS[names])
    report = score(tmp_path)
    # The first class takes x, with 3 of 5 blocks, although z is perfect in b.
    assert [report.classes[name].j for name in names] == pytest.approx([3 / 5, 1 / 2])
    assert report.overall.j == pytest.approx(0.55)
    assert {name: s.j for name, s in report.videos.items()} == {"a": 0.75, "b": 0, "empty": 1}
    assert report.classes[names[0]].f == 0.5  # Exact in a, far off in b, absent from the third.


def test_the_best_group_has_the_best_iou_not_the_most_pixels(tmp_path):
    write(tmp_path, "a", [1, 2, 2, 2, 2, 2, 2, 2], [1, 1, 1, 0, 0, 0, 0, 0], "xy")
    assert score(tmp_path).overall.j == pytest.approx(1 / 3)


def test_a_class_that_is_missed_scores_0(tmp_path):
    write(tmp_path, "a", [1, 0, 0], [1, 0, 2], "x")
    assert score(tmp_path).classes == {"1": (1, 1), "2": (0, 0)}


def test_scores_one_set_of_a_larger_run(tmp_path):
    write(tmp_path, "set/a", [1, 0], [1, 0], "x")
    assert evaluate(tmp_path / "out/masks/set", tmp_path / "truth/set", "coseg").overall == (1, 1)


def test_faults(tmp_path):
    write(tmp_path, "a", [1, 0], [0, 0], "x")
    with pytest.raises(UsageError, match="the truth has no object"):
        score(tmp_path)
    write(tmp_path, "a", [1, 2], [1, 0], "x")
    with pytest.raises(UsageError, match="object 2 is not in the video's tracks"):
        score(tmp_path)
    shutil.rmtree(tmp_path / "out/tracks")
    with pytest.raises(UsageError, match="needs the run's tracks folder"):
        score(tmp_path)
