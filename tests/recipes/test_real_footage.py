"""Holds each config's J on the first frames of DAVIS clips.

A floor lies 0.02 below the lower of the two precisions' figures, so a loss of 0.03 fails.
"""

import numpy as np
import pytest

import jaxvos
from jaxvos import configs
from jaxvos.evaluation import jaccard
from jaxvos.io import read_mask

CHECKS = {
    # The clips with their tags, the seconds taken from each, and the floor.
    "default": ({"car-turn": None, "dog-agility": None, "hike": None}, 0.5, 0.874),
    "fast": ({"hike": None}, 0.5, 0.865),
    "quality": ({"hike": None}, 0.2, 0.913),
    "tsai2016": ({"car-turn": "car"}, 0.4, 0.876),
    "wang2017": ({"car-turn": "car"}, 0.15, 0.790),
    "fst": ({"dog-agility": None}, 0.4, 0.668),
}


@pytest.mark.parametrize("config", configs.NAMED)
def test_j_holds(config, data_dir):
    tags, seconds, floor = CHECKS[config]
    root = data_dir / "davis16-train"
    results = jaxvos.segment(
        [root / f"videos/{name}.mp4" for name in tags],
        config=config,
        tags={name: tag for name, tag in tags.items() if tag},
        end=seconds,
        progress=False,
    )
    ious = [
        jaccard(mask > 0, read_mask(root / f"masks/{name}/{frame:05d}.png") > 0)
        for name in tags
        for frame, mask in enumerate(results[name].masks)
    ]
    assert np.mean(ious) >= floor
