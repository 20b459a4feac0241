import itertools

import cv2
import numpy as np
import pytest
import skimage.data

from jaxvos import configs
from jaxvos.vision.cuts import detail_match, same_backdrop
from jaxvos.vision.flow import dense_flow, grey, pixel_grid, sample

THRESHOLD = configs.load().scan.cut_match
PHOTOS = [
    cv2.resize(grey(photo()), (300, 170), interpolation=cv2.INTER_AREA)
    for photo in (skimage.data.chelsea, skimage.data.coffee, skimage.data.rocket)
]


def shown(photo, shift, frame):
    image = photo[shift : shift + 160, shift : shift + 288].copy()
    if frame == "letterbox":
        image[:20] = image[-20:] = 0
    if frame == "pillarbox":
        image[:, :36] = image[:, -36:] = 0
    if frame == "clock":
        image[-14:] = 0
        cv2.putText(image, "CAM 1  21C  2026-05-01 23:59:01", (4, 156), 0, 0.45, 255)
    return image


def match(image, previous):
    flow = dense_flow(image, previous)
    return detail_match(image, sample(previous, pixel_grid(*image.shape) + flow))


@pytest.mark.parametrize("frame", ["plain", "letterbox", "pillarbox", "clock"])
def test_what_outlasts_a_cut_does_not_hide_it(frame):
    for before, after in itertools.permutations(PHOTOS, 2):
        assert match(shown(after, 0, frame), shown(before, 0, frame)) < THRESHOLD
        assert match(shown(before, 3, frame), shown(before, 0, frame)) > THRESHOLD


def test_a_pan_and_a_jump_in_exposure_are_no_cuts():
    photo = shown(PHOTOS[1], 0, "plain")
    assert min(match(np.roll(photo, 9, 1), photo), match(photo // 2, photo)) > 0.6


@pytest.mark.parametrize("frame", ["plain", "letterbox", "pillarbox"])
def test_a_backdrop_outlasts_a_visitor_and_not_a_cut(frame):
    for before, after in itertools.permutations(PHOTOS, 2):
        empty, other = shown(before, 0, frame), shown(after, 0, frame)
        visited = empty.copy()
        visited[40:120, 100:170] = other[40:120, 100:170]
        assert same_backdrop(visited, empty)
        assert not same_backdrop(other, empty)


def test_a_blank_frame_matches_only_a_blank_one():
    blank = np.zeros((160, 288), np.uint8)
    assert match(blank, blank + 90) == 1
    assert match(shown(PHOTOS[0], 0, "plain"), blank) < THRESHOLD
