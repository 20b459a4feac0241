import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import jaxvos
from jaxvos.cli import edit
from jaxvos.cli.main import main
from jaxvos.errors import UsageError
from jaxvos.evaluation import jaccard
from jaxvos.io import write_mask
from jaxvos.runner.folder import claim
from tests.editing import scenes
from tests.editing.scenes import CONFIG, FRAMES, blob, check_agreement, masks_in
from tests.fakes import Bright, Given, exported_boxes, files, result_files, results_in, save, square
from tests.recipes.default.blobs import scene


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return scenes.make(tmp_path_factory.mktemp("original"))


@pytest.fixture
def out(original, tmp_path):
    return shutil.copytree(original, tmp_path / "out")


@pytest.fixture(autouse=True)
def calls(monkeypatch):
    monkeypatch.setattr(edit, "keep_compiled_programs", lambda: None)
    return scenes.use_blobs(monkeypatch)


def open_editor(out, **options):
    return jaxvos.Editor(out, "a", **{"config": CONFIG, "progress": False} | options)


def fit(out, number, name):
    """The least IoU of an object with a blob."""
    return min(jaccard(ids == number, blob(name, t)) for t, ids in enumerate(masks_in(out)))


@pytest.mark.parametrize(
    ("flags", "ids", "classes", "said"),
    [
        ("--object=1 --delete", [0, 0, 1, 2], "cat ball", "cat 2 is now 1, ball 3 is now 2"),
        ("--object=2 --rename=Motorbike", [0, 1, 2, 3], "dog motorcycle ball", "Renamed cat 2"),
        ("--object=2 --merge=3", [0, 1, 2, 2], "dog ball", "Merged cat 2 into ball 3"),
    ],
)
def test_an_edit_from_the_command_line_runs_no_network(
    out, calls, capsys, flags, ids, classes, said
):
    before = masks_in(out)
    assert main(["edit", str(out), "a", *flags.split()]) == 0
    assert said in capsys.readouterr().out
    np.testing.assert_array_equal(masks_in(out), np.array(ids)[before])
    assert [item.class_name for item in open_editor(out).result.objects] == classes.split()
    assert (json.loads((out / "run.json").read_text())["edited"], calls) == (["a"], [])
    check_agreement(out)


def test_frames_are_the_sources_numbers_and_only_changed_masks_are_written(tmp_path):
    out = scenes.make(tmp_path, range(0, FRAMES, 2), fps=5)
    editor, files = open_editor(out), {p.name: p.stat().st_ino for p in out.glob("masks/a/*")}
    with pytest.raises(UsageError, match="no mask for frame 3; the nearest is 2"):
        editor.split(1, 3)
    editor.split(1, 4)
    assert [item.frames.tolist() for item in editor.result.objects[::3]] == [[0, 1], [2, 3]]
    changed = [
        name for name, inode in files.items() if (out / "masks/a" / name).stat().st_ino != inode
    ]
    assert sorted(changed) == ["00004.png", "00006.png"]


def test_a_click_adds_an_object_both_ways_and_leaves_the_others(out, tmp_path):
    before, editor = masks_in(out), open_editor(out)
    shown = editor.preview(3, [(90, 95)])
    assert editor.add("Mouse B", 3, [(90, 95)]) == "Added Mouse B 4."
    assert fit(out, 4, "missed") > 0.85
    np.testing.assert_array_equal(masks_in(out)[3] == 4, shown)
    np.testing.assert_array_equal(masks_in(out) % 4, before)
    assert len(exported_boxes(out, tmp_path / "a.json")["a"]) == 4 * FRAMES
    check_agreement(out)


def test_a_dropped_tracklet_comes_back_once(out):
    editor = open_editor(out)
    assert editor.restore(0) == "Added bird 4."
    assert fit(out, 4, "missed") > 0.85
    with pytest.raises(UsageError, match="no dropped tracklet 0"):
        editor.restore(0)


def test_an_added_object_stops_at_the_cuts(tmp_path):
    frames = scene(12, (range(12), (70, 80)))
    frames[4:8, :70] = np.random.default_rng(0).integers(0, 190, (70, 192, 3))
    frames[4:8, 70:] = np.where(frames[4:8, 70:] > 200, 255, 190 - frames[4:8, 70:])
    nothing = Given(np.zeros((12, 128, 192), int), [])
    jaxvos.segment({"a": frames}, recipe=nothing, out=tmp_path, progress=False)
    editor = open_editor(tmp_path, source=frames)
    editor.add("dog", 5, box=(75, 80, 107, 112))
    assert editor.result.objects[0].frames.tolist() == [4, 5, 6, 7]
    assert (tmp_path / "overlays/a.mp4").exists()


def test_clicks_change_a_mask_only_in_the_regions_under_them(out):
    editor, dog, cat, missed = open_editor(out), *(blob(n, 2) for n in ("dog", "cat", "missed"))
    editor.merge(2, 1)
    assert jaccard(editor.preview(2, [(88, 96)], id=1), dog | cat | missed) > 0.9
    assert jaccard(editor.preview(2, not_points=[(88, 28)], id=1), dog) > 0.9
    beside = editor.preview(2, [(28, 47)], id=1)  # The tracker sees nothing there.
    assert beside[47, 28]
    assert 0.9 < jaccard(beside, dog | cat) < 1

    editor.refine(1, 2, not_points=[(88, 28)])
    assert fit(out, 1, "dog") > 0.8
    editor.refine(1, 7, box=(77, 80, 109, 112))  # The frames nearer to the first prompt stay.
    assert [bool(ids[96, 90]) for ids in masks_in(out)] == [False] * 5 + [True] * 3


def test_an_object_that_loses_all_its_pixels_goes(out):
    editor = open_editor(out)
    for path in out.glob("masks/a/*"):
        write_mask(path, np.pad([[1]], ((28, 99), (30, 161))), objects=1)
    assert "Nothing is left of dog 1" in editor.add("cat", 0, [(26, 28)])
    check_agreement(out)


IDS, FRAME = st.integers(1, 4), st.integers(0, FRAMES - 1)
POINTS = st.lists(
    st.sampled_from([(30, 28), (90, 28), (150, 28), (90, 96)]), min_size=1, max_size=2
)
EDITS = st.one_of(
    st.tuples(st.just("delete"), IDS),
    st.tuples(st.just("rename"), IDS, st.sampled_from(["dog", "Émile </script>"])),
    st.tuples(st.just("merge"), IDS, IDS),
    st.tuples(st.just("split"), IDS, FRAME),
    st.tuples(st.just("add"), st.just("cow"), FRAME, POINTS),
    st.tuples(st.just("refine"), IDS, FRAME, POINTS),
    st.just(("restore", 0)),
    st.just(("undo",)),
)


@settings(max_examples=12)
@given(st.lists(EDITS, min_size=3, max_size=6))
def test_undo_restores_every_file_byte_for_byte(original, tmp_path_factory, edits):
    out = shutil.copytree(original, tmp_path_factory.mktemp("edits") / "out")
    editor, states = open_editor(out), [files(out)]
    for name, *arguments in edits:
        try:
            getattr(editor, name)(*arguments)
        except UsageError:
            pass
        else:
            states = states[:-1] if name == "undo" else [*states, files(out)]
            check_agreement(out)
        assert files(out) == states[-1]
    for state in reversed(states[:-1]):
        editor.undo()
        assert files(out) == state
    assert editor.edits == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("b --undo", "no finished video 'b'; the nearest is 'a'"),
        ("a --undo", "no edit to undo"),
        ("a --object=4 --delete", "no object 4"),
        ("a --object=0 --delete", "no object 0"),
        ("a --object=1 --merge=1", "with itself"),
        ("a --object=1 --split=0", "no mask before frame 0"),
        ("a --object=1 --rename=", "a class needs"),
        ("a --object=1", "give one of"),
        ("a --delete", "--object is required"),
        ("a --object=1 --object=2 --delete", "given twice"),
        ("a --object=1 --delete --rename=x", "one edit at a time"),
        ("a --add=x --frame=-1 --point=1,1", "no mask for frame -1"),
        ("a --add=x --frame=0", "a point or a box"),
        ("a --add=x --frame=0 --not_point=1,1", "a point on the object"),
        ("a --add=x --frame=0 --point=192,1", "not within a's 192×128"),
        ("a --add=x --frame=0 --point=nan,1", "not within"),
        ("a --add=x --frame=0 --point=1", "X,Y"),
        ("a --add=x --frame=0 --point=a,b", "expected numbers"),
        ("a --add=x --frame=0 --box=9,9,5,20", "must rise"),
        ("a --add=x --frame=0 --point=1,1 --config=fst", "default, fast or quality"),
        ("a --object=1 --frame=0 --point=1,1 --not_point=1,1", "both on"),
    ],
)
def test_a_wrong_edit_gets_one_line_and_changes_nothing(original, capsys, flags, said):
    before = files(original)
    assert main(["edit", str(original), *flags.split()]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert said in line
    assert files(original) == before


def test_a_folder_that_is_not_ours_or_is_in_use_is_refused(out, tmp_path):
    with pytest.raises(UsageError, match="not an output folder"):
        open_editor(tmp_path / "none")
    assert not (tmp_path / "none").exists()
    with claim(out, overlays=False), pytest.raises(UsageError, match="another run"):
        open_editor(out).delete(1)


def test_an_edit_that_is_abandoned_leaves_no_trace(out):
    def interrupt(stage, share):
        if stage == "overlay" and share > 0.5:
            raise KeyboardInterrupt

    before = files(out)
    with pytest.raises(KeyboardInterrupt):
        open_editor(out, progress=interrupt).delete(1)
    assert (files(out), [*out.glob(".jaxvos/edits/*/*")]) == (before, [])


def test_a_later_run_leaves_an_edited_video_whole_and_it_can_still_be_undone(out, original):
    before, editor = results_in(out), open_editor(out)
    editor.delete(1)
    edited = results_in(out)
    video = original.with_name("a.mp4")
    results = jaxvos.segment(video, recipe=Bright(), out=out, fps=2, keep="all", progress=False)
    assert (results.failures, results.notices) == ({}, ["Edited, and left as they are: 'a'"])
    assert results_in(out) == edited
    editor.undo()
    assert results_in(out) == before


def test_masks_that_were_painted_by_hand_are_built_on_and_never_lost(out):
    editor, path = open_editor(out), out / "masks/a/00001.png"
    write_mask(path, 7 * blob("missed", 1), objects=7)
    painted = result_files(out)
    assert "object 7 is now 3" in editor.delete(1)
    check_agreement(out)

    ours = path.read_bytes()
    write_mask(path, blob("dog", 1), objects=1)
    with pytest.raises(UsageError, match=r"00001\.png has changed since"):
        editor.undo()
    path.write_bytes(ours)
    editor.undo()
    assert result_files(out) == painted


def test_all_masks_keep_one_format_across_254_objects(tmp_path):
    ids = np.zeros((3, 48, 64), int)
    ids[:2, :4] = np.r_[1:255, 0, 0].reshape(4, 64)
    recipe = Given(ids, ["ant"] * 254)
    jaxvos.segment({"a": square(3)}, recipe=recipe, out=tmp_path, overlays=False, progress=False)
    editor = open_editor(tmp_path, source=square(3))
    for change, mode in (lambda: editor.split(1, 1), "I;16"), (lambda: editor.merge(255, 1), "P"):
        change()
        for path in tmp_path.glob("masks/a/*"):
            with Image.open(path) as image:
                assert image.mode == mode
    np.testing.assert_array_equal(masks_in(tmp_path), ids)
    assert not (tmp_path / "overlays").exists()


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0"])
def test_an_earlier_releases_folder_needs_its_source_once(tmp_path, release):
    out = shutil.copytree(Path(__file__).parents[1] / "data" / release, tmp_path / "out")
    before = files(out)
    with pytest.raises(UsageError, match=r"earlier releases.*--source"):
        open_editor(out).rename(1, "dog")
    assert files(out) == before
    open_editor(out, source=save(tmp_path / "b.mp4", square())).rename(1, "dog")
    open_editor(out).split(1, 2)
    assert re.search(r'"dog","found",2,.*"yes"', (out / "summary.csv").read_text())
    for _ in range(2):
        open_editor(out).undo()
    assert result_files(out) == {name: data for name, data in before.items() if "/" in name}
    assert not [*out.glob("*.edited-*")]
