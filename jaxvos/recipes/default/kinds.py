"""How readily the detector confuses two classes."""

import functools
from collections.abc import Container, Iterable, Mapping, Sequence

import numpy as np

from jaxvos import names
from jaxvos.classes import COCO_CLASSES

NAMELESS = "object"
"""The class of something that has no surer name."""

PERSON, ANIMAL, VEHICLE, GEAR, FIXTURE, ITEM, BACKGROUND = names.BRANCHES
VAGUE = NAMELESS, ANIMAL, VEHICLE
THINGS = VEHICLE, GEAR, ITEM

_CONFUSION = 0.6  # Of two animals, or of two vehicles.


@functools.cache
def branch_of(name: str) -> str:
    """Returns the branch of the vocabulary in which a detector's class lies. Others are items."""
    rows = (names.first(name),) if name in COCO_CLASSES else names.lookup(name)
    branch = names.entries()[rows[0]].branch if rows else ITEM
    return ITEM if branch == BACKGROUND else branch


def among(kind: Container[str], labels: Iterable[str]) -> np.ndarray:
    """Returns which of the names are of a kind."""
    return np.array([name in kind for name in labels], bool)


def confusion(labels: Sequence[str] | np.ndarray) -> np.ndarray:
    """Returns, for each pair of names, how readily the detector gives one object both."""
    branches = np.array([*map(branch_of, labels)])
    akin = np.equal.outer(branches, branches) & among((ANIMAL, VEHICLE), branches)
    return np.maximum(np.equal.outer(labels, labels), _CONFUSION * akin)


def agreement(
    first: Sequence[Mapping[str, float]], second: Sequence[Mapping[str, float]]
) -> np.ndarray:
    """Returns the expected `confusion` of each pair of distributions over names."""
    labels = sorted({name for votes in (*first, *second) for name in votes})
    a, b = (np.array([[v.get(n, 0.0) for n in labels] for v in side]) for side in (first, second))
    return a / a.sum(1, keepdims=True) @ confusion(labels) @ (b / b.sum(1, keepdims=True)).T
