"""Links the detections of one shot into tracklets, one sampled frame at a time."""

import dataclasses

import numpy as np
from ml_collections import FrozenConfigDict
from scipy.optimize import linear_sum_assignment

from jaxvos import ops
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.scan import Observation
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.detection import unit


@dataclasses.dataclass
class Track:
    """The detections of one object so far.

    Attributes:
        rows: For each detection, its frame, time, box, confidence and speed.
        classes: The sum of the detections' class probabilities.
        feature: The sum of their features.
        appearance: The sum of their appearances.
        recent: A running mean of their appearances, of unit length.
    """

    rows: list[tuple[int, float, np.ndarray, float, float]]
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
        frames, times, boxes, confidences, speeds = map(np.array, zip(*self.rows, strict=True))
        speeds = speeds[np.isfinite(speeds)]
        speed = float(np.mean(speeds)) if len(speeds) else 0.0
        classes = {name: total / len(frames) for name, total in self.classes.items()}
        feature, appearance = (unit(x).astype(np.float16) for x in (self.feature, self.appearance))
        return Tracklet(
            shot, frames, times, boxes, confidences, speed, classes, feature, appearance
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
            track.rows.append((frame, time, box.copy(), score, observation.speeds[row]))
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
        last = np.stack([track.box for track in tracks])
        absence = self._previous - np.array([track.time for track in tracks])

        # Position: carried by the flow if just seen, else standing or coasting while hidden.
        coasted = np.stack([track.coasted(time) for track in tracks])
        overlap = np.max(
            [
                ops.box_iou(observation.origins, last) * (absence == 0),
                0.8 * ops.box_iou(found.boxes, last),
                0.8 * ops.box_iou(found.boxes, coasted),
            ],
            axis=0,
        )
        likeness = found.appearance @ np.stack([track.recent for track in tracks]).T
        kinship = kinds.agreement(found.classes, [track.classes for track in tracks])

        # The longer an object is gone, the less its place says and the more alike it must look.
        staleness = absence / (absence + config.half_life)
        evidence = (1 - staleness) * overlap + 3 * (likeness - 0.8) + 0.6 * (kinship - 1)
        # A sure detection and a long track pair up before their duplicates can take either.
        standing = found.scores[:, None] ** 2 * np.array(
            [min(len(track.rows), 4) + 2 for track in tracks]
        )
        return np.maximum(evidence - 0.5 * staleness, 0) * standing
