"""Who is who, with stand-ins for the networks."""

import cv2
import numpy as np
import pytest
import skimage.data

import jaxvos
from jaxvos import configs
from jaxvos.recipes.default.cues import mirrored
from tests.recipes.default.blobs import GROUND, SMALL, Blobs, scene

RED, YELLOW = (255, 0, 0), (255, 255, 0)


def painted(video, colour):
    return np.where(video == 255, np.uint8(colour), video)


def ids_by_frame(video, recipe=None):
    result = jaxvos.segment(video, recipe=recipe or Blobs(), progress=False)["video"]
    return [set(np.unique(mask).tolist()) - {0} for mask in result.masks]


@pytest.mark.parametrize(("colour", "objects"), [(RED, 1), (YELLOW, 2)])
def test_one_who_enters_where_another_left_has_that_id_only_if_they_look_alike(colour, objects):
    first, second = scene(20, (range(18), (60, 40))), scene(20, (range(2, 20), (78, 40)))
    ids = ids_by_frame(np.concatenate([painted(first, RED), painted(second, colour)]))
    assert len(ids[5]) == len(ids[35]) == 1
    assert len(ids[5] | ids[35]) == objects


def cut_and_back(*visits):
    shot, other = scene(8, *visits), scene(8)[:, ::-1, ::-1]
    return np.concatenate([shot, other, shot])


def test_an_object_keeps_its_id_across_cuts_unless_it_was_gone_too_long():
    video = cut_and_back((range(8), (60, 40)))
    ids = ids_by_frame(video)
    assert (ids[3], ids[12], ids[20]) == ({1}, set(), {1})
    ids = ids_by_frame(video, Blobs(config=configs.load("default", SMALL | {"link.recall": "0.1"})))
    assert ids[3] | ids[20] == {1, 2}


def test_look_alikes_get_new_ids_after_a_cut():
    ids = ids_by_frame(cut_and_back((range(8), (20, 10)), (range(8), (100, 80))))
    assert ids[3] | ids[20] == {1, 2, 3, 4}


def test_a_fast_object_whose_boxes_never_overlap_is_one():
    video = np.stack([GROUND] * 25)
    for t, frame in enumerate(video):
        frame[50:74, 5 + 6 * t : 29 + 6 * t] = 255
    assert set.union(*ids_by_frame(video)) == {1}


def test_small_objects_that_are_far_apart_get_a_window_each():
    video, recipe = np.stack([GROUND] * 8), Blobs()
    for t, frame in enumerate(video):
        frame[4:20, 4 + 2 * t : 20 + 2 * t] = frame[104:120, 150 + 2 * t : 166 + 2 * t] = 255
    encode, batches = recipe._tracker.encode, []
    recipe._tracker.encode = lambda images: batches.append(len(images)) or encode(images)
    assert ids_by_frame(video, recipe)[4] == {1, 2}
    assert set(batches) == {2}


def test_a_reflection_is_mirrored_and_a_like_object_below_another_is_not():
    above = cv2.resize(skimage.data.astronaut(), (128, 128), interpolation=cv2.INTER_AREA)
    box = np.array([[0.2, 0.55, 0.7, 0.95]])
    water, shelf = (np.vstack([above, below]) for below in (above[::-1] // 2, above))
    assert mirrored(water, box)[0] > 0.45 > mirrored(shelf, box)[0]
