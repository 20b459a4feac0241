import functools

import cv2
import jax
import numpy as np
import pytest

from jaxvos.ops import box_iou
from jaxvos.ops.srdcf import SrdcfConfig, srdcf_init, srdcf_step

CONFIG = SrdcfConfig()
SIZE = (200, 150)
init = functools.partial(srdcf_init, config=CONFIG)
step = functools.partial(srdcf_step, config=CONFIG)


def texture(seed, size, grain):
    coarse = np.random.default_rng(seed).uniform(0, 255, (size[1] // grain, size[0] // grain, 3))
    return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC).clip(0, 255)


BACKGROUND, TARGET = 90 + texture(0, SIZE, 10) / 3, texture(1, (64, 64), 10)


def scene(box, target=TARGET):
    """Draws the target into a box, to a fraction of a pixel."""
    scale = (box[2:] - box[:2]) / 64
    matrix = np.column_stack([np.diag(scale), box[:2] + scale / 2 - 0.5])
    layer = cv2.warpAffine(np.dstack([target, np.ones((64, 64))]), matrix, SIZE)
    return (layer[..., :3] + (1 - layer[..., 3:]) * BACKGROUND).astype(np.uint8)


def path(velocity, growth=(1, 1), size=(40, 30), frames=16):
    t = np.arange(frames)[:, None]
    centres, sizes = np.array([70, 60]) + t * velocity, np.array(size) * np.array(growth) ** t
    return np.hstack([centres - sizes / 2, centres + sizes / 2])


def track(frames, box):
    states = [init(frames[0], box)]
    for frame in frames[1:]:
        states.append(step(states[-1], frame))
    return jax.tree.map(lambda *leaves: np.stack(leaves), *states)


@pytest.mark.parametrize("velocity", [(0, 0), (0.4, -0.3), (6, 3), (-2.5, 4)])
def test_follows_translation_to_within_a_pixel(velocity):
    boxes = path(velocity)
    error = track([scene(box) for box in boxes], boxes[0]).box - boxes
    assert np.abs(error[:, :2] + error[:, 2:]).max() / 2 < 1  # A cell is 3.1 pixels wide.


@pytest.mark.parametrize(
    ("growth", "size"),
    [((1.03, 1.03), (40, 30)), ((0.97, 0.97), (60, 50)), ((1.025, 0.975), (30, 60))],
)
def test_follows_scale_and_aspect(growth, size):
    boxes = path((2, 1), growth, size)
    found = track([scene(box) for box in boxes], boxes[0]).box
    assert box_iou(found[-1:], boxes[-1:]) > 0.85  # A box of fixed size would get about 0.5.


def test_learns_a_changing_look_and_notices_a_lost_target():
    box, other = path((0, 0))[0], texture(2, (64, 64), 10)
    looks = [scene(box, TARGET + (other - TARGET) * share) for share in np.linspace(0, 1, 60)]
    states = track([*looks, BACKGROUND.astype(np.uint8)], box)
    unlearnt = step(init(looks[0], box), looks[-1])
    assert box_iou(states.box[-2:-1], box[None]) > 0.85
    assert states.peak[-2] > 2 * unlearnt.peak
    assert states.peak[-2] > 2 * states.peak[-1]


def test_the_filter_stays_on_the_target():
    box = path((0, 0))[0]
    energy = (np.fft.irfft2(init(scene(box), box).filter) ** 2).sum(0)
    assert energy[9:23, 9:23].sum() > 0.95 * energy.sum()  # The target spans cells 9.6 to 22.4.


@pytest.mark.parametrize(
    "box", [[0, 0, 0, 0], [0, 0, *SIZE], [500, 500, 520, 510], [30, 30, 20, 20], [5, 5, 6, 140]]
)
def test_survives_an_odd_box(box):
    states = track([scene(each) for each in path((3, 2), frames=2)], np.array(box, float))
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(states))
    centre = (states.box[-1, :2] + states.box[-1, 2:]) / 2
    assert ((centre >= 0) & (centre <= SIZE)).all()


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("from_the_start", [False, True])
def test_blank_frames_leave_the_box_alone(level, from_the_start):
    box, blank = path((0, 0))[0], np.full((*SIZE[::-1], 3), level, np.uint8)
    found = track([blank if from_the_start else scene(box)] + [blank] * 8, box).box
    np.testing.assert_allclose(found[-1], box, atol=1e-3)


@pytest.mark.parametrize("change", [{"cells": 0}, {"search": -1.0}, {"learning_rate": 1.5}])
def test_refuses_constants_out_of_range(change):
    with pytest.raises(ValueError, match=f"{next(iter(change))} must be"):
        SrdcfConfig(**change)
