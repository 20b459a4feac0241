import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from jaxvos.io import FolderVideo
from jaxvos.io.excerpt import Excerpt, Sampling


@pytest.mark.parametrize(
    ("rate", "fps", "step"), [(30, 30, 1), (30000 / 1001, 30, 1), (30, 10, 3), (24, 60, 1)]
)
def test_timestamps_in_whole_milliseconds_thin_evenly(rate, fps, step):
    times = np.round(np.arange(300) / rate, 3)
    assert Sampling(fps).numbers(times).tolist() == [*range(0, 300, step)]


@given(st.lists(st.integers(1, 30), min_size=1), st.integers(1, 200))
def test_excerpts_that_meet_share_no_frame_and_miss_none(gaps, middle):
    times = np.cumsum([0, *gaps]) / 30
    halves = Sampling(end=middle / 30), Sampling(start=middle / 30)
    assert np.concatenate([half.numbers(times) for half in halves]).tolist() == [*range(len(times))]


def test_frames_keep_their_names_numbers_and_times(tmp_path):
    for number in range(12):
        Image.new("L", (4, 2), number).save(tmp_path / f"f{number + 1}.png")
    video = Excerpt(FolderVideo(tmp_path), Sampling(fps=8, start=0.1))
    assert video.numbers.tolist() == [frame[0, 0, 0] for frame in video.read()] == [3, 6, 9]
    assert (video.stems, video.image_names[0]) == (("f4", "f7", "f10"), "f4.png")
    assert (video.times.tolist(), video.source_length) == ([0.125, 0.25, 0.375], 12)
