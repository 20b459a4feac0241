import numpy as np
import pytest

import jaxvos
from jaxvos.io import write_mask
from tests.recipes.default.blobs import Blobs, scene
from tools.accuracy import idf1, score_scene

VIDEO = scene(10, (range(10), (20, 10)), (range(10), (100, 80)))
UPPER, LOWER = (
    (VIDEO[..., 0] == 255) & half[:, None] for half in np.arange(128) // 64 == [[0], [1]]
)


@pytest.fixture(scope="module")
def result():
    return jaxvos.segment(VIDEO, recipe=Blobs(), progress=False)["video"]


@pytest.mark.parametrize(
    ("lower", "further", "is_right"),
    [(2, 0, True), (1, 1, False), (0, 1, False)],  # An object, a second id, and no object.
)
def test_a_scene_is_right_only_with_one_id_an_object(result, tmp_path, lower, further, is_right):
    for t, mask in enumerate(UPPER + lower * LOWER):
        write_mask(tmp_path / f"{t:05d}.png", mask.astype(np.uint8), objects=2)
    score = score_scene(result, tmp_path)
    assert (score.further, score.is_right("any")) == (further, is_right)


def test_idf1_counts_the_frames_of_each_id_s_best_match(result, tmp_path):
    # The truth's second object changes its id after seven frames.
    rows = [(t + 1, 1, 21 + t, 11, 32, 32) for t in range(10)]
    rows += [(t + 1, 2 + (t >= 7), 101 + t, 81, 32, 32) for t in range(10)]
    np.savetxt(tmp_path / "truth.txt", rows, delimiter=",")
    assert idf1(result, tmp_path / "truth.txt") == pytest.approx(17 / 20)
