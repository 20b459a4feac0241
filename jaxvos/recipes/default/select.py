"""The second stage: facility location over the collection's tracklets.

The facilities are tracklets. The clients are detections, weighted so that those of one tracklet
add up to its prominence. A tracklet covers its own detections, and others that show the same
object or a part of it. Opening one has a fixed cost, and greedy stops on a negative gain.

The other videos vote on the tracklets that a video alone cannot name, or would not admit. So
adding a video takes no subject and no name away from another.
"""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Candidate, Choice, Keep, Subject
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.cues import STILL
from jaxvos.recipes.default.naming import Namer
from jaxvos.recipes.default.neighbours import Rated, consult
from jaxvos.recipes.default.prominence import prominence
from jaxvos.recipes.default.recurrence import keep_recurring
from jaxvos.recipes.default.relations import relate
from jaxvos.recipes.default.tracklet import SURE, Belief, Tracklet, spans_the_scene
from jaxvos.vision.greedy import maximise
from jaxvos.vision.vocabulary import Vocabulary

_VAGUE_COST = 2.0
_GLIMPSE = 0.05  # Of the time for which anything is in view.


def select(
    videos: Sequence[Sequence[Tracklet]],
    tags: Sequence[Sequence[str]],
    keep: Keep,
    config: FrozenConfigDict,
    vocabulary: Vocabulary | None = None,
) -> list[Choice]:
    """Returns each video's choice. Its plan is the chosen tracklets, the main one first."""
    namer_of = functools.lru_cache(16)(lambda own: Namer(vocabulary, own, config.name))
    asked = [*map(tuple, tags)]
    alone = [_rate(v, namer_of(own), config) for v, own in zip(videos, asked, strict=True)]
    advice = consult(alone, config.name.surer, config.select)
    solved = [
        _solve(rated, namer_of(own), heard, keep, config)
        for rated, own, heard in zip(alone, asked, advice, strict=True)
    ]
    if keep == "common":
        return keep_recurring(solved, config.select)
    return [choice for choice, _ in solved]


def _rate(tracklets: Sequence[Tracklet], namer: Namer, config: FrozenConfigDict) -> list[Rated]:
    """Returns what one video alone makes of its tracklets."""
    beliefs = [*map(namer.believe, tracklets)]
    admitted = [i for i, belief in enumerate(beliefs) if namer.admits(belief)]
    worth = np.zeros(len(tracklets))
    if rivals := [tracklets[i] for i in admitted]:
        worth[admitted] = prominence(rivals, relate(rivals), bool(namer.tags), config.select)
    return [Rated(*row) for row in zip(tracklets, beliefs, worth.tolist(), strict=True)]


def _solve(
    alone: Sequence[Rated],
    namer: Namer,
    votes: Sequence[Mapping[str, float]],
    keep: Keep,
    config: FrozenConfigDict,
) -> tuple[Choice, list[Rated]]:
    """Returns a video's choice, and its chosen tracklets with their final beliefs."""
    beliefs = [_settled(rated, vote, namer) for rated, vote in zip(alone, votes, strict=True)]
    admitted = [i for i, belief in enumerate(beliefs) if namer.admits(belief)]
    if not admitted:
        return Choice([], []), []
    tracklets, own = [alone[i].tracklet for i in admitted], config.select
    relations, worth = relate(tracklets), np.array([alone[i].prominence for i in admitted])
    if any(rescued := [not namer.admits(alone[i].belief) for i in admitted]):
        revised = [alone[i].tracklet._replace(belief=beliefs[i]) for i in admitted]
        worth[rescued] = prominence(revised, relations, bool(namer.tags), own)[rescued]
    if keep == "all":
        is_real = [_is_real(alone[i].tracklet, beliefs[i], config) for i in admitted]
        worth += 2 * own.opening_cost * np.array(is_real)
    if keep == "common":
        worth += 2 * own.opening_cost * (worth >= config.name.prominence)

    weights = (worth / np.bincount(relations.owner))[relations.owner]
    cover = (relations.cover * weights).tocsr()
    # What has no sure name and is no subject by itself gains nothing from its duplicates.
    is_named = [
        len(alone[i].tracklet.embedding) > 0 and namer.is_sure(beliefs[i]) for i in admitted
    ]
    is_doubtful = (worth < own.opening_cost) & ~np.array(is_named)
    # What both networks doubt is most often a scrap of a subject, or of something beside it.
    seconds = float(np.ptp(np.concatenate([t.times[[0, -1]] for t in tracklets])))
    is_vague = np.array(
        [_is_vague(alone[i].tracklet, beliefs[i], seconds, config.name.surer) for i in admitted]
    )
    cost = own.opening_cost * np.where(is_vague, _VAGUE_COST, 1)
    unary = -cost - (is_doubtful | is_vague) * (cover.sum(1) - worth)
    order, gains = maximise(cover, unary)
    # A hiker and a backpack are about equally sure, and the hiker should come first.
    order.sort(key=lambda i: -worth[i] * ops.box_area(tracklets[i].boxes).sum())
    rated, kept = [alone[i]._replace(belief=beliefs[i]) for i in admitted], set(order)
    subjects = [
        Subject(belief.name, belief.score, float(gains[i]), belief.name, belief.kind)
        for i, belief in ((i, rated[i].belief) for i in order)
    ]
    candidates = [
        _candidate(each, float(gain), "" if i in kept else _reason(each, whole, rated))
        for i, (each, gain, whole) in enumerate(
            zip(rated, gains, relations.wholes(order), strict=True)
        )
    ]
    # What a tracklet is taken for shifts with the tags, and its masks do not depend on it.
    plan = [tracklets[i]._replace(belief=None) for i in order]
    return Choice(plan, subjects, candidates), [rated[i] for i in order]


def _is_vague(tracklet: Tracklet, belief: Belief, seconds: float, sure: float) -> bool:
    """Returns whether the vocabulary doubts it, and the detector doubts it or only glimpses it.

    What is alive or asked for may pass in a moment. `seconds` is for how long anything is in view.
    """
    is_seen = len(tracklet.embedding) > 0 and tracklet.label != kinds.NAMELESS
    may_pass = belief.is_tagged or tracklet.branch in (kinds.PERSON, kinds.ANIMAL)
    is_glimpsed = not may_pass and np.ptp(tracklet.times) < _GLIMPSE * seconds
    return bool(is_seen and belief.score < sure and (tracklet.sureness < SURE or is_glimpsed))


def _is_real(tracklet: Tracklet, belief: Belief, config: FrozenConfigDict) -> bool:
    """Returns whether the detector is sure of it, and it is no stretch of wall, floor or table."""
    is_alive = kinds.branch_of(tracklet.label) in (kinds.PERSON, kinds.ANIMAL)
    is_setting = spans_the_scene(tracklet.boxes).mean() > 0.5 and not (is_alive or belief.is_tagged)
    is_named = not belief.is_tagged or belief.score >= config.name.sure
    is_sure = np.median(tracklet.confidences) >= config.select.confident
    return bool(is_sure and is_named and not is_setting)


def _reason(dropped: Rated, whole: int | None, rated: Sequence[Rated]) -> str:
    if whole is not None:
        return f"It is the chosen {rated[whole].belief.name} again, or a part of it."
    manner = "moves" if dropped.tracklet.speed > STILL else "stands still"
    share = ops.box_area(dropped.tracklet.boxes).mean()
    return (
        f"It is not prominent enough ({dropped.prominence:.0%}): "
        f"it {manner}, and fills {share:.1%} of the frame."
    )


def _candidate(rated: Rated, gain: float, reason: str) -> Candidate:
    (first, last), best = rated.tracklet.frames[[0, -1]].tolist(), rated.tracklet.quality.argmax()
    view = int(rated.tracklet.frames[best]), tuple(rated.tracklet.boxes[best].tolist())
    return Candidate(rated.belief.name, first, last, gain, not reason, reason, *view)


def _settled(rated: Rated, votes: Mapping[str, float], namer: Namer) -> Belief:
    """Returns a tracklet's belief, once the other videos have had their say."""
    own = rated.belief
    if not votes or (namer.is_sure(own) and namer.admits(own)):
        return own
    heard = namer.believe(rated.tracklet, votes)
    return heard if namer.is_sure(heard) and namer.admits(heard) else own
