import cv2
import numpy as np
import skimage.data

from jaxvos.vision.camera import own_motion, residual_flow
from jaxvos.vision.flow import dense_flow, grey, pixel_grid

PHOTO = cv2.resize(grey(skimage.data.coffee()), (288, 192), interpolation=cv2.INTER_AREA)


def test_flow_points_to_the_match():
    flow = dense_flow(PHOTO, np.roll(PHOTO, (-2, 5), (0, 1)))
    np.testing.assert_allclose(np.median(flow, (0, 1)), (5, -2), atol=0.2)


def test_only_what_moves_against_a_zooming_scene_has_its_own_motion():
    flow = 0.03 * (pixel_grid(192, 288) - 100) + np.float32([4, 0])
    flow[40:100, 40:100] += (3, 4)
    boxes = np.array([[40.0, 40, 100, 100], [180, 100, 240, 160]])
    np.testing.assert_allclose(own_motion(residual_flow(flow, boxes), boxes), [5, 0], atol=0.1)
