"""Co-segmentation, as in Tsai et al. (2016), §3.3: keeps what recurs across the videos.

This is a second facility location. Every video's objects are its clients, and an object may open
as a facility only if another video shows its like. Each open facility is a group.
"""

import collections
import itertools
from collections.abc import Sequence

import numpy as np
import scipy.sparse
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Choice
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.neighbours import Rated, exemplars, vectors_of
from jaxvos.vision.greedy import maximise

_FACILITIES = 512
_ALIKE = 0.5  # The affinity that makes two objects one sort of thing. It is the opening cost too.


def keep_recurring(
    solved: Sequence[tuple[Choice, Sequence[Rated]]], config: FrozenConfigDict
) -> list[Choice]:
    """Returns each choice without those of its subjects, given as `Rated`, that do not recur."""
    rated = [each for _, own in solved for each in own]
    owners = np.repeat(np.arange(len(solved)), [len(own) for _, own in solved])
    groups = iter(_groups(rated, owners, config) if rated else ())
    return [_only(choice, [*itertools.islice(groups, len(own))]) for choice, own in solved]


def _groups(
    rated: Sequence[Rated], owners: np.ndarray, config: FrozenConfigDict
) -> list[str | None]:
    """Returns each object's group, which is called after its facility, or None."""
    facilities = np.array(exemplars(rated, owners, range(len(rated)))[:_FACILITIES])
    vectors = np.array(vectors_of(rated), np.float32)
    low, high = config.alike
    similarity = np.asarray(ops.similarity_matrix(vectors[facilities], vectors))
    affinity = np.clip((similarity - low) / (high - low), 0, 1)
    # A crop's vector also holds its backdrop, so between two that have classes, those decide.
    names, codes = np.unique([each.belief.name for each in rated], return_inverse=True)
    is_named = ~np.isin(names, kinds.VAGUE)[codes]
    np.copyto(
        affinity, codes[facilities, None] == codes, where=np.outer(is_named[facilities], is_named)
    )

    recurs = np.any((affinity > _ALIKE) & (owners[facilities, None] != owners), axis=1)
    facilities, affinity = facilities[recurs], affinity[recurs] * (affinity[recurs] > _ALIKE)
    if not len(facilities):
        return [None] * len(rated)
    order, _ = maximise(scipy.sparse.csr_array(affinity), np.full(len(facilities), -_ALIKE))
    labels, seen = [], collections.Counter[str]()
    for name in (rated[i].belief.name for i in facilities[order]):
        seen[name] += 1
        labels.append(name if seen[name] == 1 else f"{name} {seen[name]}")
    return [labels[column.argmax()] if column.any() else None for column in affinity[order].T]


def _only(choice: Choice, groups: Sequence[str | None]) -> Choice:
    subjects = [s._replace(group=g) for s, g in zip(choice.subjects, groups, strict=True) if g]
    dropped = {
        (s.class_name, s.gain) for s, g in zip(choice.subjects, groups, strict=True) if not g
    }
    candidates = [
        c._replace(kept=False, reason="No other video shows its like.")
        if (c.class_name, c.gain) in dropped
        else c
        for c in choice.candidates
    ]
    return Choice([*itertools.compress(choice.plan, groups)], subjects, candidates)
