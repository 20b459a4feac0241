"""The default recipe with stand-ins for its networks, which take each bright blob for a dog."""

from types import SimpleNamespace

import cv2
import numpy as np
import scipy.ndimage

from jaxvos import configs, imagenet
from jaxvos.recipes.default import Default
from jaxvos.recipes.detector import Detections
from jaxvos.recipes.tracker import Tracker

SMALL = {"scan.sizes": "((192, 128),)", "track.side": "64", "paint.side": "64"}
GROUND = cv2.resize(np.random.default_rng(0).integers(20, 140, (32, 48, 3), np.uint8), (192, 128))


def scene(frames, *visits):
    """A visit is its frames, and the corner of a 32-pixel blob that moves right from there."""
    video = np.stack([GROUND] * frames)
    for during, (x, y) in visits:
        for step, t in enumerate(during):
            video[t, y : y + 32, x + step : x + step + 32] = 255
    return video


def _blobs(image):
    labels, _ = scipy.ndimage.label(image[..., 0] > 200)
    places = scipy.ndimage.find_objects(labels)
    return labels, np.array([(x.start, y.start, x.stop, y.stop) for y, x in places]).reshape(-1, 4)


class Blobs(Default):
    """Counts its networks' calls, and is interrupted at the call number `fuse`."""

    def __init__(self, fuse=None, flow=None):
        super().__init__(configs.load("default", SMALL), detect=self._find, flow=flow)
        self.calls, self.fuse = [], fuse

    def prepare(self):
        return {"version": "1"}

    def _tracker(self):
        return Tracker(self._encode, self._nearest, self._nearest, lambda *a: a[2].box)

    def _classify(self, canvas):
        self._called("classify")
        return np.eye(1000)[imagenet.lookup("dog").indices[0]]

    def _called(self, network):
        if len(self.calls) == self.fuse:
            raise KeyboardInterrupt
        self.calls.append(network)

    def _find(self, image):
        self._called("detect")
        boxes = _blobs(image)[1]
        return Detections.of(image, boxes, ["dog"] * len(boxes), [0.99] * len(boxes))

    def _encode(self, canvas):
        self._called("encode")
        return SimpleNamespace(image_size=canvas.shape[:2], blobs=_blobs(canvas))

    def _nearest(self, features, box):
        """The blob nearest to a prompt's box, or to the box that stands for a bank."""
        labels, boxes = features.blobs
        best = np.abs(boxes - box).sum(1).argmin() if len(boxes) else -2
        logits = np.where(labels == best + 1, 8.0, -8.0)[None]
        box = tuple(boxes[best]) if len(boxes) else box
        return SimpleNamespace(logits=logits, presence=[logits.max()], iou=[0.9], box=box)
