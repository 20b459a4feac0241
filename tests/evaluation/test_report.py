import json

import numpy as np
import pytest

from jaxvos.errors import UsageError
from jaxvos.evaluation import evaluate
from jaxvos.io import write_mask

BOX = np.zeros((20, 30), np.uint8)
BOX[5:15, 10:20] = 1
EMPTY = 0 * BOX


def write(folder, masks):
    for i, labels in enumerate(masks):
        write_mask(folder / f"{i:05d}.png", labels, objects=2)


def test_davis2016(tmp_path):
    two_objects = BOX.copy()
    two_objects[10:] *= 2
    write(tmp_path / "m/a", [EMPTY, two_objects, EMPTY, BOX])
    write(tmp_path / "t/a", [BOX] * 3)
    write(tmp_path / "m/a/nested", [BOX, BOX, EMPTY, BOX])
    write(tmp_path / "t/a/nested", [BOX] * 4)
    write(tmp_path / "m/extra", [BOX])
    write(tmp_path / "t/absent", [BOX])
    report = evaluate(tmp_path / "m", tmp_path / "t")
    videos = {"a": {"J": 1, "F": 1}, "a/nested": {"J": 0.5, "F": 0.5}}
    assert json.loads(json.dumps(report.to_json())) == {"J": 0.75, "F": 0.75, "videos": videos}
    assert (report.not_found, report.without_truth) == (("absent",), ("extra",))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda d: (d / "m/a/00001.png").unlink(), "frame 00001 is missing"),
        (lambda d: write(d / "m/a", [BOX.T] * 3), "00001.png is 20×30, but its truth .* is 30×20"),
        (lambda d: (d / "m/a/00001.png").write_text("x"), "00001.png: not an image"),
        (lambda d: (d / "m/a").rename(d / "m/b"), "no video is in both .*'b'.*'a'"),
        (lambda d: (d / "t").rename(d / "u"), "t: No such file"),
        (lambda d: (d / "t/a/00001.png").unlink(), "none to score"),
    ],
)
def test_faults(tmp_path, spoil, message):
    for folder in "m/a", "t/a":
        write(tmp_path / folder, [BOX] * 3)
    spoil(tmp_path)
    with pytest.raises(UsageError, match=message):
        evaluate(tmp_path / "m", tmp_path / "t")


def test_unknown_protocol(tmp_path):
    with pytest.raises(UsageError, match="'davis'; choose from davis2016"):
        evaluate(tmp_path, tmp_path, "davis")


def test_agrees_with_the_official_scores(data_dir):
    official = json.loads((data_dir / "metric-oracle/official.json").read_text())
    report = evaluate(data_dir / "metric-oracle/masks", data_dir / "davis16-train/masks")
    assert report.videos.keys() == official.keys()
    for name, scores in report.videos.items():
        expected = np.mean(official[name]["J"]), np.mean(official[name]["F"])
        assert scores == pytest.approx(expected, abs=1e-3)
