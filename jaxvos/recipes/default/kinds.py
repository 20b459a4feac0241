"""What is known of COCO's classes: which of them move, ride, or are part of the scenery."""

import numpy as np

from jaxvos.classes import COCO_CLASSES

LABELS = (*COCO_CLASSES, "object")
"""What a tracklet's `classes` are of. The last is for something that only its motion shows."""


def _of(names: str) -> np.ndarray:
    member = np.zeros(len(LABELS), bool)
    member[[LABELS.index(name) for name in names.split(", ")]] = True
    return member


NAMELESS = _of("object")
PERSON = _of("person")
ANIMAL = _of("bird, cat, dog, horse, sheep, cow, elephant, bear, zebra, giraffe")
CABIN = _of("car, airplane, bus, train, truck, boat")
VEHICLE = CABIN | _of("bicycle, motorcycle")
MOUNT = _of("bicycle, motorcycle, horse, elephant")
GEAR = _of(
    "backpack, umbrella, handbag, suitcase, skis, snowboard, baseball bat, skateboard, "
    "surfboard, tennis racket"
)
FIXTURE = _of(
    "traffic light, fire hydrant, stop sign, parking meter, bench, chair, couch, potted plant, "
    "bed, dining table, toilet, tv, laptop, mouse, keyboard, microwave, oven, toaster, sink, "
    "refrigerator, book, clock, vase"
)
THING = ~(PERSON | ANIMAL | VEHICLE | FIXTURE)

CONFUSABLE = np.maximum(
    np.eye(len(LABELS)), 0.6 * (np.outer(ANIMAL, ANIMAL) | np.outer(CABIN, CABIN))
)
"""(labels, labels): how readily the detector gives one object both names."""
