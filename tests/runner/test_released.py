"""Output folders that releases wrote for `{"a": square()}`, with the recipe `Bright`.

That of 0.2.0 also has `{"gone": square(2, left=20)}`, which a second run set aside.
"""

import shutil
from pathlib import Path

import pytest

import jaxvos
from jaxvos.evaluation import evaluate
from tests.fakes import Bright, correct, exported_boxes, result_files, results_in, square

each_release = pytest.mark.parametrize("out", ["0.1.0", "0.2.0"], indirect=True)
only_the_second = pytest.mark.parametrize("out", ["0.2.0"], indirect=True)


@pytest.fixture
def out(tmp_path, request):
    return shutil.copytree(Path(__file__).parents[1] / "data" / request.param, tmp_path / "out")


def segment(videos, out):
    return jaxvos.segment(videos, recipe=Bright(version="1"), out=out, progress=False)


@each_release
def test_it_is_exported_and_scored_whole(out, tmp_path):
    assert exported_boxes(out, tmp_path / "a.json") == {"a": [8, 10, 12, 14]}
    segment({"a": square()}, tmp_path / "fresh")
    assert evaluate(out / "masks", tmp_path / "fresh/masks", "coseg").overall.j == 1


@each_release
@pytest.mark.parametrize("left", [8, 20])
def test_a_new_run_keeps_its_result_since_the_content_is_unknown(out, tmp_path, left):
    before = result_files(out)
    results = segment({"a": square(left=left)}, out)
    segment({"a": square(left=left)}, tmp_path / "fresh")
    assert results_in(out) == results_in(tmp_path / "fresh")
    assert before.items() <= result_files(results.aside["a"]).items()
    assert exported_boxes(results.aside["a"], tmp_path / "a.json")["a"] == [8, 10, 12, 14]


@each_release
def test_its_edited_result_stands_for_a_video_of_the_same_size_and_length(out, tmp_path):
    correct(out)
    before = result_files(out)
    results = segment({"a": square()}, out)
    assert (results.edited, results.failures, result_files(out)) == (["a"], {}, before)
    assert "by size and length alone" in results.notices[-1]
    assert exported_boxes(out, tmp_path / "a.json") == {"a": [8, 8, 12, 14]}

    segment({"a": square(2, left=30)}, out)
    assert exported_boxes(out, tmp_path / "a.json") == {"a": [8, 8, 12, 14], "a~2": [30, 32]}


@only_the_second
def test_what_it_set_aside_outlives_other_content_of_that_name(out):
    before = result_files(out / ".jaxvos/aside")
    results = segment({"gone": square(3)}, out)
    assert len(before) == 4
    assert before.items() <= result_files(results.aside["gone"]).items()


@only_the_second
def test_an_edited_result_that_it_tore_apart_is_whole_again(out, tmp_path):
    (out / "masks/gone").mkdir()
    (out / ".jaxvos/aside/masks/gone/00001.png").unlink()
    shutil.copy(out / "masks/a/00000.png", out / "masks/gone/00001.png")
    assert segment({"a": square()}, out).edited == ["gone"]
    assert exported_boxes(out, tmp_path / "a.json")["gone"] == [20, 8]
