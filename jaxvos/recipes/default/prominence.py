"""How likely each tracklet is to be a subject: the weights of the selection's clients.

This is a logistic regression. `tools.fit_prominence` chooses among the features below, and fits
the coefficients in `configs/prominence.json`.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import scipy.special
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.cues import STILL
from jaxvos.recipes.default.relations import Relations
from jaxvos.recipes.default.tracklet import CLOSE_UP, Tracklet, by_shot, cut_off

_MOVING = 0.05  # Frame sizes a second, at which a tracklet counts as half moving.
_PARALLAX = 0.5  # The share of the scene's speed that a still thing may seem to have of its own.
_LONG = 3.0  # Seconds. To be in view for longer says no more.
_SURE = 0.8  # Of a name.
_FAINT = 1e-2  # What a still thing counts beside a moving one.
_IMAGINED = 1e-3  # The share of the frame that a moving rival has at least.


def prominence(
    tracklets: Sequence[Tracklet], relations: Relations, tagged: bool, config: FrozenConfigDict
) -> np.ndarray:
    """Returns each tracklet's chance of being a subject, over that of the likeliest in view.

    Where even that one is no subject, the chances stand as they are, but for what is wanted anyway.

    Args:
        tracklets: One video's candidates.
        relations: Between them.
        tagged: Whether the user asked for their classes. Then none is scenery, and all are wanted.
        config: The `select` section.
    """
    odds = log_odds(features(tracklets, relations, tagged), config.prominence)
    chances = scipy.special.expit(odds)
    best = _rivals(tracklets, chances)
    is_wanted = np.array([tagged or _is_wanted(tracklet) for tracklet in tracklets])
    return np.where(is_wanted | (best >= config.opening_cost), chances / best, chances)


def log_odds(values: Mapping[str, np.ndarray], coefficients: Mapping[str, float]) -> np.ndarray:
    """Returns the sum of the features that have a coefficient, each times its own."""
    return np.sum([weight * values[name] for name, weight in coefficients.items()], axis=0)


def features(
    tracklets: Sequence[Tracklet], relations: Relations, tagged: bool = False
) -> dict[str, np.ndarray]:
    """Returns each feature's value for each of a video's tracklets. More is more prominent."""
    counts = np.bincount(relations.owner)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(relations.owner, values) / counts

    def log(ratio: np.ndarray) -> np.ndarray:
        return np.log(np.clip(ratio, _FAINT**2, 1))

    boxes = np.concatenate([t.boxes for t in tracklets])
    speed, followed, pan, _ = np.transpose([t.cues for t in tracklets])
    branches = np.array([kinds.ANIMAL if tagged else t.branch for t in tracklets])
    is_alive = kinds.among((kinds.PERSON, kinds.ANIMAL), branches)
    is_fixture = branches == kinds.FIXTURE
    is_vehicle = branches == kinds.VEHICLE
    area, astir = (
        mean(ops.box_area(boxes)),
        speed**2 / (speed**2 + _MOVING**2 + (_PARALLAX * pan) ** 2),
    )
    # Parallax moves a still thing too, but much as the camera does. Limbs move every way at once.
    moving = np.where(is_alive, astir, np.sqrt(np.abs(followed) * astir))
    off_centre = mean(np.square(boxes[:, :2] + boxes[:, 2:] - 1).sum(1))
    size = np.log(area / (area + 0.05))
    # The vocabulary alone vouches for what has no class, and it has already.
    is_nameless = np.array([t.label == kinds.NAMELESS for t in tracklets])
    confidence = np.where(is_nameless, 0.95, mean(np.hstack([t.confidences for t in tracklets])))
    presence = _presence(tracklets)

    # Where nothing is going on, an imagined rival keeps a speck from leading.
    claim = area * confidence**2 * presence * np.where(is_fixture, 0.1, 1)
    action, stature = (claim * (np.where(is_alive, still, _FAINT) + moving) for still in (0.1, 1))
    lead, rank = (x / np.maximum(_rivals(tracklets, x), _IMAGINED) for x in (action, stature))
    return {
        "bias": np.ones(len(tracklets)),
        "size": size,
        "size if still": size * (1 - moving),
        "size beside rivals": log(rank),
        "largest": rank,
        "action beside rivals": log(lead),
        "most active": lead,
        "central": -off_centre,
        "whole": -mean(cut_off(boxes).sum(1)),
        "once whole": -np.array([cut_off(t.boxes).sum(1).min() for t in tracklets]) * 1.0,
        "moving": moving,
        "astir": astir,
        "followed": np.maximum(followed, 0),
        "time in view": log(presence),
        "unlike its neighbours": -mean(np.log(relations.peers)) * (1 - rank),
        "confidence": -np.log(1 + _FAINT - confidence),
        "alive": is_alive * 1.0,
        "no still vehicle": -1.0 * is_vehicle * (1 - moving),
        "no onlooker": -(1 - moving) * (1 - rank),
        "central if still": -off_centre * (1 - moving) * (1 - rank),
        "no parked car": -1.0 * is_vehicle * (1 - moving) * (1 - rank),
        "no still creature": -1.0 * is_alive * (1 - astir) * (1 - rank),
        "no fixture": -1.0 * is_fixture,
        "no still fixture": -1.0 * is_fixture * (1 - moving),
        "no still thing": -1.0 * ~is_alive * (1 - moving),
        "sure name": np.array([t.belief.score if t.belief else t.probability for t in tracklets]),
        "goes with a leader": _company(relations, np.maximum(lead, rank)) * confidence**2,
    }


def is_active(tracklet: Tracklet) -> bool:
    """Returns whether it is asked for, is alive, or is no scenery and moves."""
    if tracklet.belief and tracklet.belief.is_tagged:
        return True
    moves = tracklet.speed > STILL
    is_scenery = tracklet.branch in (kinds.FIXTURE, kinds.BACKGROUND)
    return tracklet.branch in (kinds.PERSON, kinds.ANIMAL) or (moves and not is_scenery)


def _is_wanted(tracklet: Tracklet) -> bool:
    """Returns whether it is surely alive or in close-up, or was looked for as nothing was there."""
    is_sure = (tracklet.belief.score if tracklet.belief else tracklet.probability) >= _SURE
    is_large = tracklet.branch in kinds.THINGS and ops.box_area(tracklet.boxes).mean() >= CLOSE_UP
    is_alive = tracklet.branch in (kinds.PERSON, kinds.ANIMAL)
    return (is_sure and (is_alive or is_large)) or tracklet.moves_alone or tracklet.is_proposal


def _shots(tracklets: Sequence[Tracklet]) -> list[list[int]]:
    return [*filter(None, by_shot(tracklets, 1 + max(t.shot for t in tracklets)))]


def _presence(tracklets: Sequence[Tracklet]) -> np.ndarray:
    """Returns how long and how often each is seen, as a share of a long stay or of its shot."""
    presence = np.zeros(len(tracklets))
    for shot in _shots(tracklets):
        moments = np.unique(np.concatenate([tracklets[i].times for i in shot]))
        step = np.median(np.diff(moments)) if len(moments) > 1 else _LONG
        full = min(len(moments), max(_LONG / step, 3))
        presence[shot] = [
            min(np.sqrt(len(seen) * (np.ptp(seen) / step + 1)) / full, 1)
            for seen in (tracklets[i].times for i in shot)
        ]
    return presence


def _rivals(tracklets: Sequence[Tracklet], values: np.ndarray) -> np.ndarray:
    """Returns the greatest value in view, the tracklet's own included, as a mean over its stay."""
    rivals = np.zeros(len(tracklets))
    for shot in _shots(tracklets):
        moments = np.unique(np.concatenate([tracklets[i].times for i in shot]))
        leader = np.full(len(moments), 1e-30)
        for i in shot:
            stay = slice(*np.searchsorted(moments, tracklets[i].times[[0, -1]] + (-1, 1)))
            leader[stay] = np.maximum(leader[stay], values[i])
        for i in shot:
            rivals[i] = np.exp(np.log(leader[np.searchsorted(moments, tracklets[i].times)]).mean())
    return rivals


def _company(relations: Relations, values: np.ndarray) -> np.ndarray:
    """Returns the greatest value among those that each goes with, times the share of the time."""
    counts, pairs = np.bincount(relations.owner), relations.attached.tocoo()
    (leads, follows), together = np.unique(
        [pairs.row, relations.owner[pairs.col]], axis=1, return_counts=True
    )
    company = np.zeros(len(values))
    np.maximum.at(
        company, follows, values[leads] * together / np.maximum(*counts[[leads, follows]])
    )
    return company
