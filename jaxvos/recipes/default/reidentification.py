"""Gives an object that comes back, after a long absence or a cut, the id that it had."""

import bisect
from collections.abc import Mapping, Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.default.targets import Target

_MARGIN = 0.05  # By which the object must be more alike than any other.
_NEAR = 0.3  # Within a shot, it comes back within this share of the frame from where it was lost.


def reidentify(
    objects: Mapping[int, Sequence[Target]],
    times: np.ndarray,
    size: tuple[int, int],
    config: FrozenConfigDict,
) -> dict[int, int]:
    """Returns, for each of a video's objects, the lowest key among those that are the same one.

    Two are the same if they look clearly alike, and no other looks nearly as alike: in a flock, or
    a team, it is anyone's guess who has come back.

    Args:
        objects: The targets that make up each, the main one first.
        times: The video's.
        size: The frame size that the masks refer to.
        config: The `link` section.
    """
    masks = {k: {f: m for t in own for f, m in t.masks.items()} for k, own in objects.items()}
    spans = {k: (min(frames), max(frames)) for k, frames in masks.items()}
    tracklets = {k: own[0].tracklet for k, own in objects.items()}
    groups = {k: [k] for k in objects}
    recent: list[int] = []  # The latest of each group.
    order = sorted(objects, key=spans.__getitem__)
    firsts = [spans[k][0] for k in order]

    def likeness(a: int, b: int) -> float:
        one, other = tracklets[a], tracklets[b]
        pairs = (one.appearance, other.appearance), (one.embedding, other.embedding)
        cosines = [x.astype(np.float32) @ y for x, y in pairs if len(x) == len(y) > 0]
        return float(np.mean(cosines)) if cosines and one.label == other.label else 0.0

    def centre(k: int, end: int) -> np.ndarray:
        return masks[k][spans[k][end]].box.reshape(2, 2).mean(0) / size

    for place, new in enumerate(order):
        first, last = spans[new]
        recent = [k for k in recent if times[first] - times[spans[k][1]] <= config.recall]
        later = order[place + 1 : bisect.bisect_right(firsts, last)]
        scores = sorted(((likeness(new, k), k) for k in [*recent, *later]), reverse=True)
        (best, old), (second, _), *_ = [*scores, (0.0, new), (0.0, new)]
        if best >= max(config.same, second + _MARGIN) and spans[old][1] < first:
            is_cut = tracklets[old].shot != tracklets[new].shot
            if is_cut or np.linalg.norm(centre(old, 1) - centre(new, 0)) < _NEAR:
                groups[new] = groups[old]
                groups[new].append(new)
                recent.remove(old)
        recent.append(new)
    return {k: min(group) for k, group in groups.items()}
