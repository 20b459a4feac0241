import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxvos.vision import windows

SIZE = (200, 120)


@given(st.integers(-20, 190), st.integers(-20, 110), st.integers(21, 300), st.integers(21, 300))
def test_a_window_lies_in_the_frame_and_holds_the_box(x, y, width, height):
    box = np.array([x, y, x + width, y + height])
    window = windows.window_around(box[None], SIZE, margin=0.1, smallest=0.3)
    visible = np.clip(box, 0, np.tile(SIZE, 2))
    assert np.all((window[:2] >= 0) & (window[:2] <= visible[:2]))
    assert np.all((window[2:] <= SIZE) & (window[2:] >= visible[2:]))


_BOXES = st.lists(st.tuples(*[st.integers(0, 900)] * 2, st.integers(5, 200)), max_size=8)


@given(_BOXES, st.integers(1, 4))
def test_each_box_shares_one_of_a_few_windows(squares, most):
    boxes = np.reshape([(x, y, x + side, y + side) for x, y, side in squares], (-1, 4))
    groups = windows.share_windows(boxes, coarsest=4, free=0, most=most)
    assert sorted(i for group in groups for i in group) == [*range(len(boxes))]
    assert len(groups) <= most


def test_a_small_box_shares_the_window_of_a_large_one_only_if_it_lies_there_anyway():
    boxes = np.array([(0, 0, 300, 300), (20, 20, 30, 30), (500, 20, 510, 30)])
    assert windows.share_windows(boxes, coarsest=4, free=0, most=9) == [[0, 1], [2]]
    assert windows.share_windows(boxes, coarsest=4, free=600, most=9) == [[0, 1, 2]]


def test_a_mask_keeps_its_place_from_canvas_to_canvas():
    frame = np.full(SIZE[::-1], -1, np.float32)
    frame[40:70, 60:110] = 1
    first, second = np.array([40, 20, 140, 100]), np.array([10, 30, 170, 94])
    canvas = windows.transfer(windows.crop(frame, first, 128), first, second, 320, outside=-1)
    np.testing.assert_allclose(windows.mask_box(canvas > 0, second), (60, 40, 110, 70), atol=0.3)
