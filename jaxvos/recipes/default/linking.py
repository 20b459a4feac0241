"""Links the detections of one shot into tracklets, one sampled frame at a time."""

import dataclasses

import numpy as np
from ml_collections import FrozenConfigDict
from scipy.optimize import linear_sum_assignment

from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.cues import Cues
from jaxvos.recipes.default.observation import Observation
from jaxvos.recipes.default.tracklet import Tracklet, cut_off
from jaxvos.vision.detection import unit

# A box usually lies so many of its own sizes from where it is expected: at once, and more for each
# second since it was seen. That doubles while its velocity is unknown.
_JITTER, _DRIFT = 0.2, 0.9
# Log odds that two boxes show one object: for being in place, for a unit of likeness, and for one
# of agreement between their classes. The first falls with the power `_TAIL` of the squared error.
_IN_PLACE, _APPEARANCE, _CLASS, _TAIL = 5.0, 15.0, 3.0, 1.5
_RELIT = -2.0  # The most that appearance says against one that was just seen: the light may change.
_LEAVING, _GONE = 0.05, 0.8  # One last seen this near the frame's edge has left after such seconds.


@dataclasses.dataclass
class Track:
    """The detections of one object so far.

    Attributes:
        rows: For each detection, its frame, time, box, confidence and cues.
        classes: The sum of the detections' class probabilities.
        feature: The sum of their features.
        appearance: The sum of their appearances.
        recent: A running mean of their appearances, of unit length.
    """

    rows: list[tuple[int, float, np.ndarray, float, np.ndarray]]
    classes: dict[str, float]
    feature: np.ndarray
    appearance: np.ndarray
    recent: np.ndarray

    @property
    def time(self) -> float:
        """When it was last seen."""
        return self.rows[-1][1]

    @property
    def box(self) -> np.ndarray:
        """Where it was last seen."""
        return self.rows[-1][2]

    def coasted(self, time: float) -> np.ndarray:
        """Returns where it would be at `time` if it had kept its velocity."""
        _, earlier, box, *_ = self.rows[max(len(self.rows) - 3, 0)]
        velocity = (self.box - box).reshape(2, 2).mean(0) / max(self.time - earlier, 1e-3)
        return self.box + np.tile(velocity, 2) * (time - self.time)

    def tracklet(self, shot: int) -> Tracklet:
        """Returns its summary."""
        frames, times, boxes, confidences, cues = map(np.array, zip(*self.rows, strict=True))
        means = Cues(*np.ma.masked_invalid(cues).mean(0).filled(0).tolist())
        classes = {name: total / len(frames) for name, total in self.classes.items()}
        feature, appearance = (unit(x).astype(np.float16) for x in (self.feature, self.appearance))
        return Tracklet(
            shot, frames, times, boxes, confidences, means, classes, feature, appearance
        )


@dataclasses.dataclass
class Linker:
    """Gives each detection to the track that it continues, or starts a track with it."""

    _open: list[Track] = dataclasses.field(default_factory=list)
    _previous: float = -np.inf
    _samples: int = 0

    def add(
        self, frame: int, time: float, observation: Observation, config: FrozenConfigDict
    ) -> list[Track]:
        """Takes the shot's next observation, and returns the tracks that have ended."""
        ended = self.close_before(time, config)
        found = observation.detections
        owners = {}
        if self._open and len(found.boxes):
            merit = self._merit(time, observation, config)
            pairs = zip(*linear_sum_assignment(merit, maximize=True), strict=True)
            owners = {row: self._open[column] for row, column in pairs if merit[row, column] > 0}
        for row, (box, score, classes, appearance, feature) in enumerate(zip(*found, strict=True)):
            if row not in owners:
                owners[row] = Track([], {}, 0 * feature, 0 * appearance, appearance)
                self._open.append(owners[row])
            track = owners[row]
            track.rows.append((frame, time, box.copy(), score, observation.cues[row].copy()))
            track.classes |= {name: track.classes.get(name, 0) + p for name, p in classes.items()}
            track.feature += feature
            track.appearance += appearance
            track.recent = unit(0.7 * track.recent + 0.3 * appearance)
        self._previous = time
        self._samples += 1
        return ended

    def close_before(self, time: float, config: FrozenConfigDict) -> list[Track]:
        """Ends and returns the tracks that are too old to go on at `time`, which may be infinite.

        One seen only once is noise, unless the detector is sure or the shot is that short.
        """
        still_open, ended = [], []
        for track in self._open:
            patience = config.patience * min(len(track.rows) / 8, 1) ** 1.5
            if cut_off(track.box, _LEAVING).any():  # Whoever comes in there may be someone else.
                patience = min(patience, _GONE)
            if time < np.inf and (track.time == self._previous or time - track.time <= patience):
                still_open.append(track)
            elif (
                len(track.rows) > 1
                or self._samples <= 2
                or max(track.classes.values()) > config.single_confidence
            ):
                ended.append(track)
        self._open = still_open
        return ended

    def _merit(self, time: float, observation: Observation, config: FrozenConfigDict) -> np.ndarray:
        """Returns (detections, open tracks) scores, positive where the two may be one object."""
        found, tracks = observation.detections, self._open
        gaps = time - np.array([track.time for track in tracks])
        is_fresh = gaps == time - self._previous
        lengths = np.array([len(track.rows) for track in tracks])
        last = np.stack([track.box for track in tracks])
        coasted = np.stack([track.coasted(time) for track in tracks])

        # It has coasted or stood or, if it was just seen, it may have gone where the flow says.
        spread = _JITTER + _DRIFT * gaps * np.where(lengths > 1, 1, 2)
        place = np.maximum(*(_nearness(found.boxes, boxes, spread) for boxes in (coasted, last)))
        flowed = _nearness(observation.origins, last, _JITTER + _DRIFT * gaps)
        np.maximum(place, flowed, out=place, where=is_fresh)
        likeness = found.appearance @ np.stack([track.recent for track in tracks]).T
        kinship = kinds.agreement(found.classes, [track.classes for track in tracks])
        appearance = _APPEARANCE * (likeness - config.alike)
        np.maximum(appearance, _RELIT, out=appearance, where=is_fresh)
        odds = place + appearance + _CLASS * (kinship - 1)
        # A sure detection and a long track pair up before their duplicates can take either.
        return np.maximum(odds, 0) * found.scores[:, None] ** 2 * (np.minimum(lengths, 4) + 2)


def _nearness(boxes: np.ndarray, expected: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Returns (boxes, expected) log odds that a box is the one expected, by its place and size.

    Errors are in the objects' own sizes, with long tails, and `spread` is the usual one.
    """
    sizes = [np.maximum(b[:, 2:] - b[:, :2], 1e-3) for b in (boxes, expected)]
    shift = (boxes[:, None, :2] + boxes[:, None, 2:] - expected[:, :2] - expected[:, 2:]) / 2
    shift = np.square(2 * shift / (sizes[0][:, None] + sizes[1])).sum(-1)
    growth = np.square(np.log(sizes[0][:, None] / sizes[1])).sum(-1)
    error = (shift + growth) / spread**2
    return _IN_PLACE - 2 * np.log(spread / _JITTER) - _TAIL * np.log1p(error)
