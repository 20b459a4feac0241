import cv2
import numpy as np
import pytest


class Discs:
    """A 96×64 clip: textured discs drift right, while the camera pans over a textured scene."""

    size = 96, 64

    def __init__(self, length, count=1, speed=1):
        rng = np.random.default_rng(0)
        scene, skin = (cv2.blur(rng.uniform(-70, 70, (64, 256, 1)), (3, 3)) for _ in range(2))
        self.times, self.served, self.images, self.truth = np.arange(length) / 24, 0, [], []
        y, x = np.mgrid[:64, :96]
        for t in range(length):
            labels = np.zeros((64, 96), int)
            for k in range(count):
                labels[np.hypot(x - 22 - 34 * k - speed * t, y - 32) < 14] = k + 1
            texture = np.where(labels, skin[y, x - speed * t], scene[y, x + t])
            colours = np.array([[80, 130, 80], [180, 70, 70], [70, 80, 180]])
            self.images.append(np.uint8(colours[labels] + texture[..., None]))
            self.truth.append(labels)

    def frames(self, indices, size):
        for index in indices:
            self.served += 1
            yield cv2.resize(self.images[index], size)


@pytest.fixture
def discs():
    return Discs
