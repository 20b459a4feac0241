import numpy as np

import jaxvos
from jaxvos import configs
from jaxvos.recipes.default.painting import paint
from jaxvos.recipes.default.refining import refine
from jaxvos.vision.masks import SoftMask


def test_the_bias_widens_a_mask_but_makes_no_island_where_the_tracker_saw_nothing():
    logits = np.full((64, 64), -8.0)
    logits[4:60, 4:20] = logits[4:12, 52:60] = 8  # The object, in two parts.
    logits[24:44, 20:30] = logits[30:50, 40:56] = -0.1  # Its rim, and something else.
    keyframes = {0: {0: SoftMask.of(logits, np.array([0, 0, 64, 64]))}}
    clip = jaxvos.open_clip(np.zeros((1, 64, 64, 3), np.uint8))
    config = configs.load("default", {"paint.side": "64", "paint.iterations": "0"}).paint
    (mask,) = paint(clip, (64, 64), keyframes, {0: 1}, config)
    assert mask[26:42, 6:28].all()
    assert mask[6:10, 54:58].all()
    assert not mask[20:, 34:].any()


def test_colours_bring_a_rough_mask_to_the_objects_outline():
    image = np.full((96, 96, 3), 90, np.uint8)
    image[:, :48] = 200, 40, 40
    rough = np.tile(1 / (1 + np.exp((np.arange(96) - 51.0) / 2)), (1, 96, 1))

    def width(colour):
        return (refine(rough, image, colour, 0.0, iterations=0)[1, 48] > 0.5).sum()

    assert [width(0.0), width(3.0)] == [51, 48]
