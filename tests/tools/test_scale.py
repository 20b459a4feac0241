import numpy as np

from jaxvos.io import FileVideo
from tools.benchmark import scale as benchmark_scale


def test_the_video_has_the_length_and_rate_that_are_asked_for(tmp_path):
    benchmark_scale.write_video(tmp_path / "a.mp4", 5, 120)
    np.testing.assert_allclose(FileVideo(tmp_path / "a.mp4").times, np.arange(5) / 120)


def test_selection_keeps_some_of_a_street_and_drops_some():
    _, kept = benchmark_scale._select(250, 100)
    assert 25 < kept < 225
