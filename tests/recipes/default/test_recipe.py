import cv2
import jax
import numpy as np
import pytest
import skimage.data

import jaxvos


@pytest.mark.parametrize(
    ("frames", "width", "height"), [(1, 451, 451), (3, 135, 240), (2, 2560, 1440)]
)
def test_any_length_and_size_gives_masks_of_that_size(frames, width, height):
    video = np.stack([cv2.resize(skimage.data.astronaut(), (width, height))] * frames)
    result = jaxvos.segment(video, progress=False)["video"]
    assert [item.class_name for item in result.objects] == ["person"]
    masks = np.asarray(result.masks)
    assert masks.shape == (frames, height, width)
    assert masks[:, height // 4, width * 4 // 9].all()  # Her face.
    assert not masks[:, : height // 2, width * 3 // 4 :].any()  # The shuttle behind her.


@pytest.mark.parametrize(("width", "height"), [(1, 1), (3000, 2)])
def test_frames_too_small_to_show_anything_give_nothing(width, height):
    result = jaxvos.segment(np.zeros((3, height, width, 3), np.uint8), progress=False)["video"]
    assert result.objects == ()
    assert np.asarray(result.masks).shape == (3, height, width)


def test_a_new_size_or_length_compiles_nothing(caplog):
    def run(frames, size):
        video = np.stack([cv2.resize(skimage.data.chelsea(), size)] * frames)
        assert jaxvos.segment(video, progress=False)["video"].contents == "cat"

    run(3, (480, 270))
    with jax.log_compiles():
        run(4, (701, 467))
        assert caplog.messages == []
        jax.jit(lambda x: x + 1)(1)
        assert caplog.messages
