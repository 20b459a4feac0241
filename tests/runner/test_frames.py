import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxvos.io import ArrayVideo
from jaxvos.runner import frames

NUMBERED = ArrayVideo(np.arange(250, dtype=np.uint8).repeat(48).reshape(250, 4, 4, 3))


@given(st.sets(st.integers(0, 249)), st.booleans())
def test_any_frames_come_in_either_direction(chosen, backwards):
    indices, served = sorted(chosen, reverse=backwards), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(frames, "_WINDOW_BYTES", 3 * 12)
        images = list(frames.Frames(NUMBERED, served.append).frames(indices, (2, 2)))
    assert [image[0, 0, 0] for image in images] == served == indices


def test_frames_out_of_order_are_refused():
    with pytest.raises(ValueError, match="all rise or all fall"):
        list(frames.Frames(NUMBERED).frames([1, 5, 3], (4, 4)))
