import cv2
import numpy as np
import skimage.data

from jaxvos.vision.camera import own_motion, residual_flow
from jaxvos.vision.cuts import detail_match
from jaxvos.vision.flow import dense_flow, grey, pixel_grid, sample

PHOTO = cv2.resize(grey(skimage.data.coffee()), (288, 192), interpolation=cv2.INTER_AREA)


def match(image, previous):
    return detail_match(image, sample(previous, pixel_grid(192, 288) + dense_flow(image, previous)))


def test_flow_points_to_the_match():
    flow = dense_flow(PHOTO, np.roll(PHOTO, (-2, 5), (0, 1)))
    np.testing.assert_allclose(np.median(flow, (0, 1)), (5, -2), atol=0.2)


def test_only_what_moves_against_a_zooming_scene_has_its_own_motion():
    flow = 0.03 * (pixel_grid(192, 288) - 100) + np.float32([4, 0])
    flow[40:100, 40:100] += (3, 4)
    boxes = np.array([[40.0, 40, 100, 100], [180, 100, 240, 160]])
    np.testing.assert_allclose(own_motion(residual_flow(flow, boxes), boxes), [5, 0], atol=0.1)


def test_a_cut_differs_from_a_pan_and_from_a_jump_in_exposure():
    other, black = cv2.resize(skimage.data.camera(), (288, 192)), np.zeros_like(PHOTO)
    assert min(match(np.roll(PHOTO, 9, 1), PHOTO), match(PHOTO // 2, PHOTO)) > 0.6
    assert max(match(other, PHOTO), match(black, PHOTO)) < 0.35
    assert match(black, black) == 1
