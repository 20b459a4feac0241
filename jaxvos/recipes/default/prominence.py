"""How much each detection matters to its shot: the weights of the selection's clients."""

from collections.abc import Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.relations import Relations
from jaxvos.recipes.default.tracklet import Tracklet, by_shot, cut_off

# Ramps from doubtful to sure: over a belief's score, and over the detector's word alone.
_CHECKED, _UNCHECKED = (0.6, 0.85), (0.85, 0.97)


def prominence(
    tracklets: Sequence[Tracklet],
    relations: Relations,
    tagged: bool,
    config: FrozenConfigDict,
    has_floor: bool = True,
) -> np.ndarray:
    """Rates each tracklet from 0 to 1, against the strongest one in view at about the same time.

    Args:
        tracklets: One video's candidates.
        relations: Between them.
        tagged: Whether the user asked for their classes, so that none is scenery.
        config: The `select` section.
        has_floor: Whether a speck that is alone counts little, unless something vouches for it.
    """
    crowding = np.maximum(relations.peers / 2, 1) ** -config.crowd_power
    crowdings = np.split(crowding, np.flatnonzero(np.diff(relations.owner)) + 1)
    saliences = [
        _salience(t, tagged, config) * c for t, c in zip(tracklets, crowdings, strict=True)
    ]

    own = np.zeros(len(tracklets))
    for shot in filter(None, by_shot(tracklets, 1 + max(t.shot for t in tracklets))):
        times = [tracklets[i].times for i in shot]
        span = min(seen[0] for seen in times), max(seen[-1] for seen in times)
        claims = [
            saliences[i] * config.passer_by ** _blocks_the_view(tracklets[i], span) for i in shot
        ]
        floors = [
            config.floor * (has_floor and not _is_vouched(tracklets[i], config)) for i in shot
        ]
        own[shot] = _against_leaders(times, claims, floors, config)
    return np.maximum(own, _inherited(tracklets, relations, own))


def is_active(tracklet: Tracklet, config: FrozenConfigDict) -> bool:
    """Returns whether it is asked for, is alive, or is no scenery and moves."""
    if tracklet.belief and tracklet.belief.is_tagged:
        return True
    moves = tracklet.speed > config.moving_speeds[0]
    is_scenery = tracklet.branch in (kinds.FIXTURE, kinds.BACKGROUND)
    return tracklet.branch in (kinds.PERSON, kinds.ANIMAL) or (moves and not is_scenery)


def _is_vouched(tracklet: Tracklet, config: FrozenConfigDict) -> bool:
    """Returns whether it is described, and moves, is asked for, or is surely alive."""
    if not (belief := tracklet.belief) or not is_active(tracklet, config):
        return False
    return (
        belief.is_tagged or belief.score >= _CHECKED[1] or tracklet.speed > config.moving_speeds[0]
    )


def _blocks_the_view(tracklet: Tracklet, span: tuple[float, float]) -> bool:
    """Whether it passes close to the lens: it is soon gone, and never fits the frame."""
    (first, last), boxes = tracklet.times[[0, -1]], tracklet.boxes
    passes = span[0] < first and last < min(span[1], first + 1.5)
    too_tall = np.median(boxes[:, 3] - boxes[:, 1]) > 0.8 and cut_off(boxes).any(1).all()
    return bool(passes and too_tall)


def _against_leaders(
    times: Sequence[np.ndarray],
    saliences: Sequence[np.ndarray],
    floors: Sequence[float],
    config: FrozenConfigDict,
) -> list[float]:
    """Each of a shot's tracklets' strength, as a share of the greatest at the same moments.

    Strength at a moment gathers the detections within the window. It grows more slowly than their
    number, so that a latecomer can still rival the leader.
    """
    moments = np.unique(np.concatenate(times))
    leader = np.full(len(moments), 1e-12)
    strengths = []
    for seen, salience in zip(times, saliences, strict=True):
        reach = seen[0] - config.window, seen[-1] + config.window + 1e-6
        near = slice(*np.searchsorted(moments, reach))
        first = np.searchsorted(seen, moments[near] - config.window)
        last = np.searchsorted(seen, moments[near] + config.window, side="right")
        totals = np.concatenate([[0], np.cumsum(salience)])
        strength = (totals[last] - totals[first]) / np.maximum(last - first, 1) ** config.brevity
        leader[near] = np.maximum(leader[near], strength)
        strengths.append(strength[np.searchsorted(moments[near], seen)])
    return [
        np.average(strength / leader[np.searchsorted(moments, seen)].clip(floor), weights=s + 1e-9)
        for seen, strength, s, floor in zip(times, strengths, saliences, floors, strict=True)
    ]


def _salience(tracklet: Tracklet, tagged: bool, config: FrozenConfigDict) -> np.ndarray:
    """Each detection's claim on attention: its size, sureness, place and motion."""
    boxes, branch, belief = tracklet.boxes, tracklet.branch, tracklet.belief
    area = ops.box_area(boxes)
    centrality = np.exp(-config.centre_bias * np.square(boxes[:, :2] + boxes[:, 2:] - 1).sum(1))
    framing = config.cut_off ** cut_off(boxes).sum(1)

    moving = np.interp(tracklet.speed, config.moving_speeds, (0, 1))
    if tagged or branch in (kinds.PERSON, kinds.ANIMAL):
        still = config.still_creature
    elif branch == kinds.VEHICLE:
        still = config.still_vehicle
    elif branch != kinds.FIXTURE:
        # The detector takes furniture for all sorts of things, but seldom surely and in close-up.
        sure = np.interp(
            *((belief.score, _CHECKED) if belief else (tracklet.probability, _UNCHECKED)), (0, 1)
        )
        still = config.still_vehicle * sure * np.interp(np.median(area), (0.02, 0.08), (0, 1))
    else:
        # Parallax makes near scenery seem to move a little, and so does what moves on it.
        moving = np.interp(tracklet.speed / 3, config.moving_speeds, (0, 1))
        still, moving = 0.0, moving * (cut_off(boxes).sum(1) < 2)
    size = area / (1 + area / config.large_area)
    return size * tracklet.confidences**2 * centrality * framing * (still + (1 - still) * moving)


def _inherited(tracklets: Sequence[Tracklet], relations: Relations, own: np.ndarray) -> np.ndarray:
    """What each tracklet takes over from one that it rides, bears or is carried by throughout."""
    counts = np.bincount(relations.owner)
    pairs = relations.attached.tocoo()
    (leads, follows), together = np.unique(
        [pairs.row, relations.owner[pairs.col]], axis=1, return_counts=True
    )
    loyalty = np.interp(together / np.maximum(counts[leads], counts[follows]), (0.3, 0.7), (0, 1))
    sure = np.interp([tracklets[i].probability for i in follows], (0.7, 0.9), (0, 1))
    inherited = np.zeros(len(own))
    np.maximum.at(inherited, follows, 0.8 * own[leads] * loyalty * sure)
    return inherited
