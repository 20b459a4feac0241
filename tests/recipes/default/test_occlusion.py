import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from jaxvos.recipes.default import occlusion
from jaxvos.recipes.default.occlusion import settle
from jaxvos.recipes.default.sightings import Sighting, replaces
from jaxvos.recipes.default.targets import Target
from jaxvos.vision.masks import SoftMask
from jaxvos.vision.tracking import TrackedMask
from tests.recipes.default.tracklets import tracklet

WINDOW = np.array([0, 0, 64, 64])
LEFT, RIGHT = (0, 0, 0.4, 1), (0.6, 0, 1, 1)


def columns(start, stop, logit=8.0):
    logits = np.full((64, 64), -8.0)
    logits[:, start:stop] = logit
    return SoftMask.of(logits, WINDOW)


def separate(masks):
    return occlusion.separate(masks, {k: k for k in masks})


def spans(masks):
    return {k: mask.box[[0, 2]].tolist() for k, mask in masks.items()}


def sighting(start, stop, fit=0.9, familiarity=1.0):
    mask = columns(start, stop)
    return Sighting(TrackedMask(mask.own_logits(), 0.9), mask, fit, familiarity)


def target(box, last=None, **options):
    """One that has been tracked, if it has a `last` mask."""
    return Target(tracklet(box, **options), 0, 99, {0: columns(*last)} if last else {})


@given(st.lists(st.tuples(st.integers(0, 50), st.integers(4, 40), st.floats(1, 8)), max_size=4))
def test_no_pixel_is_left_in_two_masks_and_none_is_gained(strips):
    masks = {k: columns(x, x + width, logit) for k, (x, width, logit) in enumerate(strips)}
    left = {k: mask.own_logits() > 0 for k, mask in separate(masks).items()}
    assert np.sum([*left.values()], axis=0).max() <= 1
    assert not any(np.any(left[k] & (masks[k].own_logits() < 0)) for k in left)


def test_shared_pixels_go_to_the_surer_mask_but_a_rider_keeps_his_own():
    assert spans(separate({0: columns(0, 40, 3), 1: columns(24, 64)})) == {0: [0, 24], 1: [24, 64]}
    assert spans(separate({0: columns(0, 60), 1: columns(0, 20, 1)})) == {0: [20, 60], 1: [0, 20]}


def test_a_mask_that_has_slid_onto_what_hides_its_object_is_dropped():
    targets = {0: target(LEFT, (0, 20)), 1: target(RIGHT, (38, 62))}
    for slid in sighting(40, 64, fit=0), sighting(44, 52, fit=0):
        assert [*settle(targets, {0: slid, 1: sighting(40, 64)})] == [1]


def test_a_tracked_object_takes_over_the_tracklet_that_its_mask_leads_to():
    targets = {0: target(LEFT, (38, 62), frames=[0, 6]), 1: target(RIGHT, frames=[30, 36])}
    assert [*settle(targets, {0: sighting(40, 64, fit=0), 1: sighting(40, 64)})] == [0]
    assert targets[0].tracklet.frames.tolist() == [0, 6, 30, 36]
    assert targets[1].is_taken_over


def test_half_of_an_object_is_a_second_one_only_if_the_detector_is_sure_of_both_at_once():
    whole, half = (0, 0, 0.6, 1), (0, 0, 0.3, 1)
    for confidence, seen in (0.99, [0, 1]), (0.7, [0]):
        targets = {0: target(whole, (0, 40)), 1: target(half, classes={"dog": confidence})}
        assert [*settle(targets, {0: sighting(0, 40), 1: sighting(0, 20)})] == seen


def test_two_that_were_detected_apart_at_once_are_never_one():
    targets = {0: target(LEFT, (0, 20)), 1: target(RIGHT)}
    assert [*settle(targets, {0: sighting(40, 64, fit=0), 1: sighting(40, 64)})] == [1]
    assert not targets[1].is_taken_over


def test_a_detection_mends_a_mask_but_neither_steals_nor_brings_a_stranger():
    part, whole = sighting(0, 15, fit=0.6), sighting(0, 25)
    assert replaces(whole, part, [sighting(40, 64)])
    assert not replaces(whole, part, [sighting(15, 40)])
    assert replaces(sighting(30, 55), part, [])
    assert not replaces(sighting(30, 55, familiarity=0.3), part, [])
