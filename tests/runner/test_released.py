"""An output folder that jaxvos 0.1.0 wrote, for `square()` and the recipe `Bright`."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxvos
from jaxvos.io import read_mask
from jaxvos.io.export import export
from tests.fakes import Bright, square


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(Path(__file__).parents[1] / "data/format-1", tmp_path / "out")


def test_it_is_exported_whole(released, tmp_path):
    export(released, "coco", tmp_path / "coco.json")
    boxes = [
        item["bbox"] for item in json.loads((tmp_path / "coco.json").read_text())["annotations"]
    ]
    assert boxes == [[left, 16, 16, 16] for left in (8, 10, 12, 14)]


def test_a_new_run_knows_its_files_for_its_own(released):
    results = jaxvos.segment({"a": square(left=20)}, recipe=Bright(), out=released, progress=False)
    assert results.failures == {}
    np.testing.assert_array_equal(
        read_mask(released / "masks/a/00000.png"), square(left=20)[0, ..., 0] > 200
    )
