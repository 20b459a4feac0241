"""Stored results to export, and readers that share no code with the writers."""

import av
import numpy as np
import skimage.draw
from PIL import Image

import jaxvos
from tests.fakes import Given

NAMES = ["dog", "camel", "dog"]
MASKS = np.zeros((4, 30, 50), np.uint8)
MASKS[[0, 1, 3], 2:20, 3:25] = 1
MASKS[:, 6:12, 8:15] = 0  # A ring, with an empty frame.
MASKS[1, 0:5, 30:35] = MASKS[1, 25:30, 41:50] = 2  # In two parts, on the frame's edge.
MASKS[0, 8, 10] = 3  # One pixel, within the ring.


def segment(videos, out, masks=MASKS, names=NAMES, **options):
    options = {"recipe": Given(masks, names), "overlays": False, "progress": False, **options}
    assert not jaxvos.segment(videos, out=out, **options).failures
    return out


def save_frames(folder, frames):
    folder.mkdir(parents=True)
    for number, pixels in enumerate(frames):
        Image.fromarray(pixels).save(folder / f"f{number}.png")
    return folder


def image(path):
    with Image.open(path) as opened:
        return np.array(opened)


def played(path, channels="rgb24"):
    """A video file's frames and their seconds."""
    with av.open(path) as container:
        frames = [*container.decode(video=0)]
    return np.array([f.to_ndarray(format=channels) for f in frames]), [f.time for f in frames]


def filled(points, shape):
    """The pixels whose centres lie within a polygon on pixel edges."""
    corners = np.reshape(points, (-1, 2))[:, ::-1]
    return skimage.draw.polygon2mask(shape, corners - (0.5001, 0.50023))
