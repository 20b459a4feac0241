"""No finished result, and no edit of one, is lost to a later run."""

import csv
import json
import shutil

import pytest

import jaxvos
from jaxvos.errors import VideoError
from tests.fakes import Bright, correct, exported_boxes, result_files, square


def segment(videos, out, recipe=None, **options):
    recipe = recipe or Bright(version="1")
    return jaxvos.segment(videos, recipe=recipe, out=out, progress=False, **options)


def test_each_result_of_other_content_goes_aside_and_can_come_back(tmp_path):
    out, kept = tmp_path / "out", []
    for left in 8, 20, 30:
        results = segment({"a": square(2, left=left)}, out)
        kept.append(result_files(out))
    assert results.aside == {"a": out / ".jaxvos/aside/2"}
    assert [result_files(out / f".jaxvos/aside/{n}") for n in (1, 2)] == kept[:2]
    assert exported_boxes(results.aside["a"], tmp_path / "a.json") == {"a": [20, 22]}

    recipe = Bright(version="1")
    results = segment({"a": square(2)}, out, recipe)
    assert (recipe.calls, result_files(out)) == ([], kept[0])
    assert [result_files(p) for p in sorted(out.glob(".jaxvos/aside/*"))] == kept[1:]


def test_a_result_that_lies_aside_outlives_other_content_of_its_name(tmp_path):
    segment({"a": square(2)}, tmp_path)
    before = result_files(tmp_path)
    folder = segment({"b": square(1)}, tmp_path).aside["a"]
    for videos in {"a": square(2, left=20)}, {"b": square(1)}:
        segment(videos, tmp_path)
    assert result_files(folder) == before


def test_a_result_is_replaced_only_by_one_with_all_its_frames(tmp_path):
    segment({"a": square()}, tmp_path, end=0.05)
    assert segment({"a": square()}, tmp_path, keep="all").aside == {}
    before = result_files(tmp_path)
    assert result_files(segment({"a": square()}, tmp_path, start=0.05).aside["a"]) == before


def test_a_name_in_another_letter_case_makes_way_before_any_work(tmp_path):
    segment({"a": square()}, tmp_path)
    before = result_files(tmp_path)
    with pytest.raises(KeyboardInterrupt):
        segment({"A": square()}, tmp_path, Bright(KeyboardInterrupt()))
    assert result_files(tmp_path / ".jaxvos/aside/1") == before


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a", {"keep": "all"}),
        ("a", {"fps": 12, "classes": "dog"}),
        ("a", {"recipe": Bright(version="2")}),
        ("a", {"recipe": Bright(VideoError("bad"))}),
        ("dark", {}),
    ],
)
def test_an_edited_result_stays_whole_and_in_place(tmp_path, name, options):
    out = tmp_path / "out"
    segment({"a": square()}, out)
    correct(out)
    before = result_files(out)
    results = segment({name: square() if name == "a" else square() // 2}, out, **options)
    assert before.items() <= result_files(out).items()
    assert (results.edited, results.failures, results.aside) == (["a"], {}, {})
    assert results["a"].objects[0].boxes[:, 0].tolist() == [8, 8, 12, 14]
    assert exported_boxes(out, tmp_path / "a.json") == {"a": [8, 8, 12, 14]}
    rows = csv.DictReader((out / "summary.csv").read_text().splitlines())
    assert [(r["video"], r["edited"]) for r in rows if r["class"] == "cat"] == [("a", "yes")]


def test_other_content_takes_another_name_beside_an_edited_result(tmp_path):
    out = tmp_path / "out"
    segment({"a": square(2)}, out)
    correct(out)
    for _ in range(2):
        results = segment({"a": square(2, left=20)}, out)
        assert "a is saved as a~2" in results.notices[-1]
        assert exported_boxes(out, tmp_path / "a.json") == {"a": [8, 8], "a~2": [20, 22]}


def test_a_class_that_was_corrected_in_the_tracks_stays(tmp_path):
    segment({"a": square()}, tmp_path)
    tracks = json.loads((tmp_path / "tracks/a.json").read_text())
    tracks["objects"][0]["class"] = "lynx"
    (tmp_path / "tracks/a.json").write_text(json.dumps(tracks))
    assert segment({"a": square()}, tmp_path, keep="all")["a"].contents == "lynx"


def test_an_edit_during_the_run_stays(tmp_path):
    class Slow(Bright):
        def segment(self, *arguments):
            correct(tmp_path)
            return super().segment(*arguments)

    segment({"a": square()}, tmp_path)
    results = segment({"a": square()}, tmp_path, Slow(), keep="all")
    assert results["a"].objects[0].boxes[:, 0].tolist() == [8, 8, 12, 14]


def test_an_edited_result_that_is_unreadable_fails_and_stays(tmp_path):
    segment({"a": square()}, tmp_path)
    (tmp_path / "masks/a/00001.png").write_text("mine")
    before = result_files(tmp_path)
    assert "00001.png" in segment({"a": square()}, tmp_path, keep="all").failures["a"]
    assert result_files(tmp_path) == before


def test_without_its_ledger_a_folder_loses_nothing(tmp_path):
    segment({"a": square()}, tmp_path)
    before = result_files(tmp_path)
    shutil.rmtree(tmp_path / ".jaxvos")
    assert segment({"a": square()}, tmp_path, keep="all").edited == ["a"]
    assert result_files(tmp_path) == before


@pytest.mark.parametrize("name", ["summary.csv", "objects.csv", "index.html", "run.json"])
def test_a_changed_file_of_the_collection_is_kept_under_another_name(tmp_path, name):
    segment(square(), tmp_path)
    for number in 1, 2:
        (tmp_path / name).write_text(f"note {number}")
        assert name.replace(".", f".edited-{number}.") in segment(square(), tmp_path).notices[0]
    assert sorted(p.read_text() for p in tmp_path.glob("*.edited-*")) == ["note 1", "note 2"]
