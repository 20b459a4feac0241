import numpy as np

from jaxvos.recipes.default import merging
from jaxvos.recipes.default.targets import Target
from jaxvos.vision.masks import SoftMask
from tests.recipes.default.tracklets import tracklet

BOX = (0, 0, 1, 1)


def merge(tracklets, tracks):
    return merging.merge([Target(t, 0, 47, m) for t, m in zip(tracklets, tracks, strict=True)])


def columns(start, stop, frames=range(0, 48, 6)):
    logits = np.full((64, 64), -8.0)
    logits[16:48, start:stop] = 8
    return dict.fromkeys(frames, SoftMask.of(logits, np.array([0, 0, 64, 64])))


def test_an_object_found_anew_keeps_its_id():
    early, late = tracklet(BOX, frames=[0, 6]), tracklet(BOX, "cat", frames=[36, 42])
    assert merge([early, late], [columns(10, 40), columns(11, 40)]) == {0: 0, 1: 0}


def test_a_doubtful_part_joins_its_whole_but_a_rider_does_not_join_his_mount():
    masks = [columns(10, 50), columns(20, 30)]
    dancer = [tracklet(BOX, "person"), tracklet(BOX, {"umbrella": 0.7})]
    rider = [tracklet(BOX, "horse"), tracklet(BOX, "person")]
    assert merge(dancer, masks) == {0: 0, 1: 0}
    assert merge(rider, masks) == {0: 0, 1: 1}


def test_a_mask_that_strays_onto_another_object_ends_there():
    leaver, stayer = tracklet(BOX, frames=[0, 6]), tracklet(BOX)
    strayed = columns(0, 20, [0, 6]) | columns(40, 60, range(12, 48, 6))
    assert merge([leaver, stayer], [strayed, columns(40, 60)]) == {0: 0, 1: 1}
    assert list(strayed) == [0, 6]


def test_a_mask_over_two_objects_does_not_make_them_one():
    masks = [columns(0, 60), columns(0, 25), columns(35, 60)]
    owners = merge([tracklet(BOX)] * 3, masks)
    assert owners[1] != owners[2]


def test_a_tracklet_without_masks_is_no_object():
    assert merge([tracklet(BOX)] * 2, [{}, columns(0, 9)]) == {1: 1}
