"""Decides what is worth a closer look: which tracklets to describe, and which frames to search."""

import collections
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.cues import STILL
from jaxvos.recipes.default.naming import Namer
from jaxvos.recipes.default.prominence import is_active, prominence
from jaxvos.recipes.default.relations import relate
from jaxvos.recipes.default.tracklet import CLOSE_UP, Belief, Tracklet, spans_the_scene

Describe = Callable[[Sequence[Tracklet], Mapping[int, int]], Mapping[int, np.ndarray]]
"""From tracklets, and a number of views for some of their indices, to those ones' embeddings."""

_ROUNDS = 4
_MIRRORED = 0.45
_PART = 0.9  # By how much more a whole covers its part than the part covers it.
_TOUCHING = 0.3  # The share of a mover's box that lies in a detection's, or the other way round.
_SMALL, _WITHIN = 0.05, 0.95  # A mover's area over its arena's, and the share of it that is inside.


def examine(
    tracklets: Sequence[Tracklet], namer: Namer, describe: Describe, config: FrozenConfigDict
) -> list[Tracklet]:
    """Returns the tracklets, with an embedding and a belief for each that may be a subject.

    When a leader turns out to be background, lesser ones rise, so this goes in rounds. Each is seen
    once, and a likely subject more often if that one view leaves a doubt.
    """
    tracklets, own = [*tracklets], config.name
    glanced: set[int] = set()
    for _ in range(_ROUNDS):
        real = [i for i, t in enumerate(tracklets) if t.branch != kinds.BACKGROUND]
        standing = _standing(tracklets, real, False, config)
        if namer.tags:
            asked = [i for i in real if namer.admits(_belief(tracklets[i], namer))]
            standing = np.maximum(standing, _standing(tracklets, asked, True, config))
        is_likely = standing >= own.prominence
        rivals = (i for i in sorted(glanced) if standing[i] >= config.select.opening_cost / 2)
        counts = {i: own.views for i in rivals if _is_in_doubt(tracklets[i], own.surer)}
        new = [
            i
            for i, t in enumerate(tracklets)
            if not t.belief and (is_likely[i] or namer.must_see(t) or _is_odd_furniture(t))
        ]
        counts |= dict.fromkeys(new, 1)
        glanced = {i for i in new if is_likely[i] and own.views > 1}
        if not counts:
            break
        for i, embedding in describe(tracklets, counts).items():
            tracklets[i] = namer.name(tracklets[i]._replace(embedding=embedding))
    return tracklets


def _is_in_doubt(tracklet: Tracklet, sure: float) -> bool:
    """Returns whether it has no sure name, or one that the detector did not give."""
    belief = tracklet.belief
    return belief is not None and (belief.score < sure or belief.name != tracklet.label)


def _is_odd_furniture(tracklet: Tracklet) -> bool:
    """Returns whether it is large and moves, and so may be something else: a chair, a stroller."""
    return bool(
        tracklet.branch == kinds.FIXTURE
        and tracklet.speed > 3 * STILL
        and ops.box_area(tracklet.boxes).mean() > CLOSE_UP
        and not spans_the_scene(tracklet.boxes).any()
    )


def _belief(tracklet: Tracklet, namer: Namer) -> Belief:
    return tracklet.belief or namer.believe(tracklet)


def _standing(
    tracklets: Sequence[Tracklet],
    among: Sequence[int],
    tagged: bool,
    config: FrozenConfigDict,
) -> np.ndarray:
    """Returns the prominence of some of the tracklets among themselves, and 0 for the others.

    It is 0 too for a mere part of a subject, such as a passenger, which would not be chosen.
    """
    standing = np.zeros(len(tracklets))
    if rivals := [tracklets[i] for i in among]:
        relations = relate(rivals)
        worth, shares = prominence(rivals, relations, tagged, config.select), relations.shares()
        whole, part = (shares - shares.T > _PART).nonzero()
        worth[part[worth[whole] >= config.select.opening_cost]] = 0
        standing[among] = worth
    return standing


def answers(
    tracklets: Sequence[Tracklet], namer: Namer, config: FrozenConfigDict
) -> list[list[Tracklet]]:
    """Returns the tracklets that are prominent enough to be chosen: for each tag, or all in one."""
    admitted = [i for i, t in enumerate(tracklets) if namer.admits(_belief(t, namer))]
    if not namer.tags:
        standing = _standing(tracklets, admitted, False, config)
        return [[*itertools.compress(tracklets, standing >= config.select.opening_cost)]]
    named = [(_belief(tracklets[i], namer).name, tracklets[i]) for i in admitted]
    return [[tracklet for name, tracklet in named if name == tag] for tag in namer.tags]


def sift(
    tracklets: Sequence[Tracklet], detected: int, namer: Namer, config: FrozenConfigDict
) -> list[Tracklet]:
    """Returns the first `detected` tracklets, and those of the movers after them that count.

    What moves beside a subject is mostly its dust, its shadow or parallax, so there it needs a sure
    name. Elsewhere it need only be no background.
    """
    kept, movers = [*tracklets[:detected]], tracklets[detected:]
    spans = np.reshape([mover.frames[[0, -1]] for mover in movers], (-1, 2))
    subjects = [*itertools.chain(*answers(kept, namer, config))]
    for mover, is_beside in zip(movers, _meets(subjects, spans), strict=True):
        if not is_beside and (mover.belief or not config.name.views):
            kept.append(namer.name(mover._replace(moves_alone=True)))
        elif mover.belief and mover.belief.score >= config.name.surer:
            kept.append(mover)
    return kept


def _meets(tracklets: Sequence[Tracklet], spans: np.ndarray) -> np.ndarray:
    """Returns whether any of the tracklets is in view within each of (n, 2) spans of frames."""
    firsts, lasts = (np.sort([t.frames[end] for t in tracklets]) for end in (0, -1))
    return np.asarray(
        np.searchsorted(firsts, spans[:, 1], "right") > np.searchsorted(lasts, spans[:, 0])
    )


def unexplained(movers: Sequence[Tracklet], known: Sequence[Tracklet]) -> list[Tracklet]:
    """Returns the movers that mostly lie apart from all that is known to live or to move."""
    boxes = _by_frame([t for t in known if is_active(t)])

    def touches(frame: int, box: np.ndarray) -> bool:
        pair = box[None], np.reshape(boxes.get(frame, []), (-1, 4))
        return any(np.any(ops.box_containment(*p) > _TOUCHING) for p in (pair, pair[::-1]))

    return [t for t in movers if np.mean([*map(touches, t.frames.tolist(), t.boxes)]) < 0.5]


def without_reflections(tracklets: Sequence[Tracklet]) -> list[Tracklet]:
    """Returns the tracklets that do not show, upside down, what is above them."""
    return [t for t in tracklets if t.cues.mirrored < _MIRRORED]


def without_arenas(tracklets: Sequence[Tracklet], movers: Sequence[Tracklet]) -> list[Tracklet]:
    """Returns the tracklets but for the still items in which much smaller things move about.

    A dish or a tank is large and sharp, and what matters is in it.
    """
    boxes = _by_frame(movers)

    def holds(frame: int, box: np.ndarray) -> bool:
        small = np.reshape(boxes.get(frame, []), (-1, 4))
        is_small = ops.box_area(small) < _SMALL * ops.box_area(box[None])
        return bool(np.any(is_small & (ops.box_containment(small, box[None])[:, 0] > _WITHIN)))

    return [
        t
        for t in tracklets
        if t.branch != kinds.ITEM
        or is_active(t)
        or np.mean([*map(holds, t.frames.tolist(), t.boxes)]) < 0.5
    ]


def _by_frame(tracklets: Sequence[Tracklet]) -> dict[int, list[np.ndarray]]:
    boxes = collections.defaultdict(list)
    for tracklet in tracklets:
        for frame, box in zip(tracklet.frames.tolist(), tracklet.boxes, strict=True):
            boxes[frame].append(box)
    return boxes


def unanswered(
    samples: np.ndarray, times: np.ndarray, answers: Sequence[Sequence[Tracklet]], seconds: float
) -> Iterator[list[int]]:
    """Yields runs of frames to search: the middle of each stretch of a shot that lacks an answer.

    Args:
        samples: The shot's sampled frames.
        times: The video's.
        answers: The subjects, for each tag or for none.
        seconds: The longest stretch.
    """
    elapsed = times[samples] - times[samples[0]]
    count = max(np.ceil(elapsed[-1] / seconds), 1)
    numbers = np.minimum(elapsed * count // max(elapsed[-1], 1e-9), count - 1)
    stretches = np.split(samples, np.flatnonzero(np.diff(numbers)) + 1)
    spans = np.array([frames[[0, -1]] for frames in stretches])
    is_answered = np.all([_meets(tracklets, spans) for tracklets in answers], axis=0)
    for answered, run in itertools.groupby(range(len(spans)), is_answered.__getitem__):
        if not answered:
            yield [int(stretches[i][len(stretches[i]) // 2]) for i in run]
