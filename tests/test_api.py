import base64
import pickle
import re

import jax.numpy as jnp
import numpy as np
import pytest

import jaxvos
from jaxvos.errors import UsageError
from jaxvos.io import FileVideo
from tests.fakes import Bright, save, square


def segment(videos, recipe=None, **options):
    return jaxvos.segment(videos, recipe=recipe or Bright(), progress=False, **options)


def test_an_array_gives_masks_boxes_and_names():
    result = segment(square())["video"]
    np.testing.assert_array_equal(result.masks, square()[..., 0] > 200)
    np.testing.assert_array_equal(result.masks[-1], result.masks[1:][2])
    (cat,) = result.objects
    assert (cat.id, cat.class_name, cat.score, cat.gain, cat.group) == (1, "cat", 0.9, 1.5, "cat")
    assert cat.frames.tolist() == [0, 1, 2, 3]
    assert cat.boxes[3].tolist() == [14, 16, 30, 32]
    assert (result.size, len(list(result.masks))) == ((64, 48), 4)


@pytest.mark.parametrize(
    ("videos", "names"),
    [
        (list(square()), ["video"]),
        (jnp.asarray(square()), ["video"]),
        ((square(), square(2)), ["video0", "video1"]),
        ({"a/b": square(), "c": list(square(1))}, ["a/b", "c"]),
    ],
)
def test_arrays_are_named(videos, names):
    assert list(segment(videos)) == names


def test_results_are_the_same_with_and_without_files_and_can_be_pickled(tmp_path):
    path = save(tmp_path / "a.mp4", square())
    on_disk, in_memory = segment(path, out=tmp_path / "out"), segment([str(path)])
    for results in on_disk, pickle.loads(pickle.dumps(in_memory)):
        np.testing.assert_array_equal(results["a"].masks, square()[..., 0] > 200)
        np.testing.assert_allclose(results["a"].times, [0, 0.1, 0.2, 0.3])


def test_a_damaged_video_is_reported_and_the_others_finish(tmp_path, caplog):
    (tmp_path / "bad.mp4").write_bytes(b"not a video")
    results = segment([tmp_path, square()])
    assert (list(results), list(results.failures)) == (["video"], ["bad"])
    assert "bad.mp4" in caplog.text
    with pytest.raises(KeyError, match=r"bad\.mp4"):
        results["bad"]


def test_tags_and_classes_add_up_in_cocos_spelling(tmp_path, caplog):
    (tmp_path / "tags.csv").write_text("video,tag\nA,Motorbike\nzebra,dog\n")
    results = segment(dict.fromkeys("ab", square()), tags=tmp_path / "tags.csv", classes="sofa, ")
    assert [results[name].objects[0].class_name for name in "ab"] == ["motorcycle", "couch"]
    assert "'zebra'" in caplog.text


@pytest.mark.parametrize(
    ("videos", "options", "message"),
    [
        ([], {}, "no input"),
        (square() / 255, {}, "uint8"),
        (square()[0], {}, r"\[T, H, W, 3\]"),
        (None, {}, r"\[T, H, W, 3\]"),
        ({"../up": square()}, {}, "cannot name a video"),
        ({"/root": square()}, {}, "cannot name a video"),
        ({"a": square(), "A": square()}, {}, "two videos are named"),
        (square(), {"keep": "most"}, "keep must be"),
        (square(), {"classes": ["doge"]}, "nearest.*dog"),
        (square(), {"tags": {"other": "dog"}}, "'other'"),
    ],
)
def test_a_wrong_call_is_refused_before_any_work(videos, options, message, tmp_path):
    recipe = Bright()
    with pytest.raises(UsageError, match=message):
        segment(videos, recipe, out=tmp_path / "out", **options)
    assert not recipe.prepared
    assert not (tmp_path / "out").exists()


def test_a_recipe_that_needs_tags_names_the_videos_without():
    with pytest.raises(UsageError, match=r"none for 'b'$"):
        jaxvos.segment(dict.fromkeys("ab", square()), config="wang2017", tags={"a": "camel"})


def test_a_result_draws_and_plays_itself(tmp_path):
    results = segment({"<b>a": square(250)[:, :, :60], "dark": square() // 2})
    picture = results["<b>a"].overlay(0)
    assert (picture[24, 16] != 255).any()
    np.testing.assert_array_equal(results["dark"].overlay(-1), square()[-1] // 2)

    page = results._repr_html_()
    assert re.findall("<figcaption>(.*?)<", page) == ["&lt;b&gt;a: cat", "dark: nothing"]
    (tmp_path / "a.mp4").write_bytes(base64.b64decode(re.search('base64,(.*?)"', page)[1]))
    assert len(FileVideo(tmp_path / "a.mp4")) == 84  # Every third frame.


def test_a_frame_rate_times_an_array():
    results = jaxvos.segment(square(), recipe=Bright(), frame_rate=2, fps=1, progress=False)
    assert results["video"].times.tolist() == [0, 1]


def test_a_clip_is_one_video(tmp_path):
    for name in "ab":
        save(tmp_path / f"{name}.mp4", square())
    assert jaxvos.open_clip(tmp_path / "a.mp4").size == (64, 48)
    with pytest.raises(UsageError, match="one video, not 2"):
        jaxvos.open_clip(tmp_path)
