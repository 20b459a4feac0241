"""A recipe with no networks, for testing what drives recipes."""

import numpy as np

from jaxvos import classes
from jaxvos.io import OverlayWriter
from jaxvos.recipes.base import Segmentation, Subject


class Bright:
    """Takes a video's bright pixels for one object, of its first tag's class or else a cat."""

    needs_tags = False
    canonical = staticmethod(classes.canonical)

    def __init__(self, error=None):
        self.error = error  # Raised at the third mask.
        self.prepared = False

    def prepare(self):
        self.prepared = True
        return {"weights": {}}

    def discover(self, clip, tags):
        masks = [image[..., 0] > 200 for image in clip.frames(range(len(clip.times)), clip.size)]
        return np.any(masks), masks

    def select(self, summaries, tags, keep_all):
        return [[*given, "cat"][: int(found)] for found, given in zip(summaries, tags, strict=True)]

    def segment(self, clip, payload, choice):
        def masks():
            for index, mask in enumerate(payload):
                if self.error and index == 2:
                    raise self.error
                yield mask

        return Segmentation([Subject(name, 0.9, 1.5, name) for name in choice], masks())


def square(frames=4, *, left=8):
    """A bright square that moves two pixels a frame."""
    video = np.full((frames, 48, 64, 3), 40, np.uint8)
    for t in range(frames):
        video[t, 16:32, left + 2 * t : left + 16 + 2 * t] = 255
    return video


def save(path, video):
    with OverlayWriter(path, video.shape[2:0:-1], {}) as writer:
        for t, frame in enumerate(video):
            writer.write(frame, np.zeros(frame.shape[:2], np.uint8), t / 10)
    return path


def files(folder):
    """The content of each visible file below a folder."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {n: p.read_bytes() for n, p in paths.items() if p.is_file() and not n.startswith(".")}
