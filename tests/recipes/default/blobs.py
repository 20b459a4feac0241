"""The default recipe with stand-ins for its networks, which take each bright blob for a dog."""

import cv2
import numpy as np
import scipy.ndimage

from jaxvos import configs
from jaxvos.recipes.default import Default, Detections, TrackedMask
from tests.recipes.default.tracklets import Axes, picture

SMALL = {"scan.sizes": "((192, 128),)", "track.side": "64", "paint.side": "64"}
SMALL |= {"paint.warp_side": "64"}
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


class NearestBlob:
    """A mask tracker whose memory of an object is its last box."""

    def __init__(self, called):
        self._called = called

    def encode(self, images):
        self._called("encode")
        return [_blobs(image) for image in images]

    def prompt(self, features, prompts):
        boxes = [np.tile(p.points[0], 2) if p.box is None else p.box for p in prompts]
        return self.track(features, boxes)

    def track(self, features, memories):
        labels, boxes = features
        if not len(boxes):
            return [TrackedMask(np.full(labels.shape, -8.0), 0.0)] * len(memories)
        nearest = (np.abs(boxes - box).sum(1).argmin() for box in memories)
        return [TrackedMask(np.where(labels == i + 1, 8.0, -8.0), 0.9, boxes[i]) for i in nearest]

    def remember(self, features, masks, memories):
        return [mask.details for mask in masks]


class Blobs(Default, Axes):
    """Counts its networks' calls, and is interrupted at the call number `fuse`."""

    name = looks_like = "dog"

    def __init__(self, fuse=None, flow=None, config=None):
        config = config or configs.load("default", SMALL)
        tracker = NearestBlob(self._called)
        super().__init__(config, detect=self._find, tracker=tracker, vocabulary=self, flow=flow)
        self.calls, self.fuse = [], fuse

    def prepare(self):
        return {"version": "1"}

    def embed_crops(self, crops):
        self._called("describe")
        seen = (self.looks_like if (crop[..., 0] > 200).mean() > 0.2 else "grass" for crop in crops)
        return np.array([picture({name: 1.0}) for name in seen])

    def _called(self, network):
        if len(self.calls) == self.fuse:
            raise KeyboardInterrupt
        self.calls.append(network)

    def _find(self, image):
        self._called("detect")
        boxes = _blobs(image)[1]
        return Detections.of(image, boxes, [self.name] * len(boxes), [0.99] * len(boxes))
