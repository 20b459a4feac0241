import cv2
import numpy as np
import pytest
from ml_collections import FrozenConfigDict

from jaxvos import configs


@pytest.fixture(scope="session")
def settings():
    """Small settings, with any fields replaced by dotted name."""

    def make(changes=()):
        config = configs.load("wang2017")
        small = {"frame_side": 96, "canvas": 96, "interval": 0.1, "classifier.margin": 1}
        small |= {"spacetime.side": 96, "spacetime.superpixels": 400}
        small |= {"spacetime.window": 12, "spacetime.overlap": 2}
        small |= {"cut_match": 0.6, "spacetime.cut_match": 0.6}  # Small frames match by chance.
        config.update_from_flattened_dict(small | dict(changes))
        return FrozenConfigDict(config)

    return make


@pytest.fixture(scope="session")
def scene():
    """Ten frames in which a red and a blue square cross a grey texture, and their labels."""
    rng = np.random.default_rng(0)

    def texture(side, colour):
        noise = cv2.GaussianBlur(rng.normal(0, 60, (side, side)), (0, 0), 1.2)
        return np.clip(noise[..., None] + colour, 0, 255).astype(np.uint8)

    frames = np.stack([texture(96, (120, 120, 120))] * 10)
    labels = np.zeros(frames.shape[:3], np.uint8)
    red, blue = texture(24, (200, 50, 50)), texture(24, (50, 50, 200))
    for t in range(10):
        for label, patch, y, x in ((1, red, 12, 8 + 3 * t), (2, blue, 58, 62 - 3 * t)):
            frames[t, y : y + 24, x : x + 24] = patch
            labels[t, y : y + 24, x : x + 24] = label
    return frames, labels


@pytest.fixture(scope="session")
def cut_scene(scene):
    """The same, but from frame 5 on the background is another texture."""
    frames, labels = scene
    rng = np.random.default_rng(1)
    other = cv2.GaussianBlur(rng.normal(120, 60, (96, 96)), (0, 0), 1.2).astype(np.uint8)
    is_new = (np.arange(10) >= 5)[:, None, None] & (labels == 0)
    return np.where(is_new[..., None], other[..., None], frames), labels
