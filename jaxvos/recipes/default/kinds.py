"""What is known of COCO's classes: which of them move, ride, or are part of the scenery."""

from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from jaxvos.classes import COCO_CLASSES

NAMELESS = "object"
"""The class of something that only its motion shows."""

KNOWN = frozenset({*COCO_CLASSES, NAMELESS})


def _of(names: str) -> frozenset[str]:
    return frozenset(names.split(", "))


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

_CONFUSION = 0.6  # Of two animals, or of two cabins.


def among(kind: Container[str], names: Iterable[str]) -> np.ndarray:
    """Returns which of the names are of a kind."""
    return np.array([name in kind for name in names], bool)


def confusion(names: Sequence[str] | np.ndarray) -> np.ndarray:
    """Returns, for each pair of names, how readily the detector gives one object both."""
    animal, cabin = among(ANIMAL, names), among(CABIN, names)
    akin = np.outer(animal, animal) | np.outer(cabin, cabin)
    return np.maximum(np.equal.outer(names, names), _CONFUSION * akin)


def agreement(
    first: Sequence[Mapping[str, float]], second: Sequence[Mapping[str, float]]
) -> np.ndarray:
    """Returns the expected `confusion` of each pair of distributions over names."""
    names = sorted({name for votes in (*first, *second) for name in votes})
    a, b = (np.array([[v.get(n, 0.0) for n in names] for v in side]) for side in (first, second))
    return a / a.sum(1, keepdims=True) @ confusion(names) @ (b / b.sum(1, keepdims=True)).T
