"""Links the detections of one shot into tracklets, one sighting at a time."""

import dataclasses

import numpy as np
from ml_collections import FrozenConfigDict
from scipy.optimize import linear_sum_assignment

from jaxvos import ops
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.scan import Sighting


@dataclasses.dataclass
class Track:
    """The detections of one object so far.

    Attributes:
        rows: For each detection, its frame, time, box, confidence and speed.
        classes: The sum of the detections' class probabilities.
        feature: The sum of their features.
        look: A running mean of their looks, of unit length.
    """

    rows: list[tuple[int, float, np.ndarray, float, float]]
    classes: np.ndarray
    feature: np.ndarray
    look: np.ndarray

    @property
    def time(self) -> float:
        """When it was last seen."""
        return self.rows[-1][1]

    @property
    def box(self) -> np.ndarray:
        """Where it was last seen."""
        return self.rows[-1][2]

    def coasted(self, time: float) -> np.ndarray:
        """Where it would be at `time` if it had kept its velocity."""
        _, earlier, box, *_ = self.rows[max(len(self.rows) - 3, 0)]
        velocity = (self.box - box).reshape(2, 2).mean(0) / max(self.time - earlier, 1e-3)
        return self.box + np.tile(velocity, 2) * (time - self.time)


@dataclasses.dataclass
class Linker:
    """Gives each detection to the track that it continues, or starts a track with it."""

    _open: list[Track] = dataclasses.field(default_factory=list)
    _previous: float = -np.inf
    _sightings: int = 0

    def add(
        self, frame: int, time: float, sighting: Sighting, config: FrozenConfigDict
    ) -> list[Track]:
        """Takes the shot's next sighting, and returns the tracks that have ended."""
        ended = self.close_before(time, config)
        found = sighting.detections
        owners = {}
        if self._open and len(found.boxes):
            merit = self._merit(time, sighting, config)
            pairs = zip(*linear_sum_assignment(merit, maximize=True), strict=True)
            owners = {row: self._open[column] for row, column in pairs if merit[row, column] > 0}
        for row, (box, classes, look, feature) in enumerate(zip(*found, strict=True)):
            if row not in owners:
                owners[row] = Track([], np.zeros_like(classes), np.zeros_like(feature), look)
                self._open.append(owners[row])
            track = owners[row]
            track.rows.append((frame, time, box.copy(), classes.sum(), sighting.speeds[row]))
            track.classes += classes
            track.feature += feature
            blend = 0.7 * track.look + 0.3 * look
            track.look = blend / np.linalg.norm(blend)
        self._previous = time
        self._sightings += 1
        return ended

    def close_before(self, time: float, config: FrozenConfigDict) -> list[Track]:
        """Ends and returns the tracks that are too old to go on at `time`, which may be infinite.

        One seen only once is noise, unless the detector is sure or the shot is that short.
        """
        still_open, ended = [], []
        for track in self._open:
            patience = config.patience * min(len(track.rows) / 8, 1) ** 1.5
            if time < np.inf and (track.time == self._previous or time - track.time <= patience):
                still_open.append(track)
            elif (
                len(track.rows) > 1 or self._sightings <= 2 or track.classes.max() > config.glimpse
            ):
                ended.append(track)
        self._open = still_open
        return ended

    def _merit(self, time: float, sighting: Sighting, config: FrozenConfigDict) -> np.ndarray:
        """(detections, open tracks): positive where the two may be one object."""
        found, tracks = sighting.detections, self._open
        last = np.stack([track.box for track in tracks])
        absence = self._previous - np.array([track.time for track in tracks])

        # Position: carried by the flow if just seen, else standing or coasting while hidden.
        coasted = np.stack([track.coasted(time) for track in tracks])
        overlap = np.max(
            [
                ops.box_iou(sighting.origins, last) * (absence == 0),
                0.8 * ops.box_iou(found.boxes, last),
                0.8 * ops.box_iou(found.boxes, coasted),
            ],
            axis=0,
        )
        likeness = found.looks @ np.stack([track.look for track in tracks]).T
        votes = np.stack([track.classes / track.classes.sum() for track in tracks])
        confidence = found.classes.sum(1, keepdims=True)
        kinship = found.classes / confidence @ kinds.CONFUSABLE @ votes.T

        # The longer an object is gone, the less its place says and the more alike it must look.
        staleness = absence / (absence + config.half_life)
        evidence = (1 - staleness) * overlap + 3 * (likeness - 0.8) + 0.6 * (kinship - 1)
        # A sure detection and a long track pair up before their duplicates can take either.
        standing = confidence**2 * np.array([min(len(track.rows), 4) + 2 for track in tracks])
        return np.maximum(evidence - 0.5 * staleness + config.slack, 0) * standing
