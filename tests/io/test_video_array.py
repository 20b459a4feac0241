import numpy as np
import pytest

from jaxvos.errors import UsageError
from jaxvos.io import ArrayVideo


def test_frames_are_contiguous_copies():
    array = np.random.default_rng(0).integers(0, 256, (7, 4, 6, 3), np.uint8)[..., ::-1]
    video = ArrayVideo(array, "a")
    frames = list(video.read(1, step=2))
    np.testing.assert_array_equal(frames, array[1::2])
    assert all(f.flags.c_contiguous and not np.shares_memory(f, array) for f in frames)
    assert (video.size, video.stems[6], video.times[6]) == ((6, 4), "00006", 0.25)
    np.testing.assert_allclose(next(video.read(size=(1, 1)))[0, 0], array[0].mean((0, 1)), atol=1)


@pytest.mark.parametrize(
    ("frames", "cause"),
    [
        (np.zeros((4, 4, 3), np.uint8), "shape"),
        (np.zeros((2, 3, 8, 8), np.uint8), "shape"),
        (np.zeros((0, 4, 4, 3), np.uint8), "shape"),
        (np.zeros((2, 4, 4, 3), np.float32), "uint8.*float32"),
        ([np.zeros((4, 4, 3), np.uint8), np.zeros((4, 5, 3), np.uint8)], "differ"),
    ],
)
def test_wrong_arrays(frames, cause):
    with pytest.raises(UsageError, match=f"clip: .*{cause}"):
        ArrayVideo(frames, "clip")
