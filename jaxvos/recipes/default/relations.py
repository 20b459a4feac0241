"""How a video's tracklets stand to each other, judged on the frames that they share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxvos import ops
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.tracklet import Tracklet

_Entries = list[tuple[np.ndarray, np.ndarray, np.ndarray]]  # Values, rows and columns.


class Relations(NamedTuple):
    """A video's detections, in the order of their tracklets, and what links them.

    Attributes:
        owner: (detections,), the tracklet of each.
        cover: Sparse (tracklets, detections): how surely a detection is the tracklet's object or
            a part of it. This is the affinity of the facility location problem.
        escort: Sparse (tracklets, detections): 1 where a detection rides, bears or is carried
            by the tracklet's object.
        peers: (detections,), how many of the frame's detections have its class and about its size.
    """

    owner: np.ndarray
    cover: scipy.sparse.csr_array
    escort: scipy.sparse.csr_array
    peers: np.ndarray


def relate(tracklets: Sequence[Tracklet]) -> Relations:
    """Compares the boxes of each sampled frame, pair by pair. There must be a tracklet."""
    owner = np.repeat(np.arange(len(tracklets)), [len(t.frames) for t in tracklets])
    frames = np.concatenate([t.frames for t in tracklets])
    boxes = np.concatenate([t.boxes for t in tracklets])
    confidences = np.concatenate([t.confidences for t in tracklets])
    labels = np.array([t.label for t in tracklets])[owner]
    speeds = np.array([t.speed for t in tracklets])[owner]

    peers = np.ones(len(owner))
    covers: _Entries = []
    escorts: _Entries = []
    order = np.argsort(frames, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(frames[order])) + 1):
        escort = _escort(boxes[rows], labels[rows], speeds[rows])
        cover = _cover(boxes[rows], labels[rows], confidences[rows]) * ~escort
        for entries, matrix in (covers, cover), (escorts, escort):
            i, j = np.nonzero(matrix)
            entries.append((matrix[i, j], owner[rows[i]], rows[j]))
        area = ops.box_area(boxes[rows])
        alike = (area < 2.5 * area[:, None]) & (area[:, None] < 2.5 * area)
        peers[rows] = (alike & (labels[rows] == labels[rows, None])).sum(1)

    def sparse(entries: _Entries) -> scipy.sparse.csr_array:
        values, i, j = map(np.concatenate, zip(*entries, strict=True))
        return scipy.sparse.csr_array((values, (i, j)), (len(tracklets), len(owner)), np.float32)

    return Relations(owner, sparse(covers), sparse(escorts), peers)


def _cover(boxes: np.ndarray, labels: np.ndarray, confidences: np.ndarray) -> np.ndarray:
    """[i, j]: how surely box j shows object i again, or a part of it."""
    inside = np.interp(ops.box_containment(boxes, boxes).T, (0.6, 0.85), (0, 1))
    same = np.interp(ops.box_iou(boxes, boxes), (0.5, 0.75), (0, 1))
    # Of a calf in front of its mother the detector is sure; of half a cow it is not.
    doubt = np.interp(confidences, (0.95, 0.995), (1, 0))
    passenger = np.outer(kinds.CABIN[labels], kinds.PERSON[labels])
    # A loose, doubtful box round a sure one is the same object too.
    loose = inside.T * np.outer(1 - doubt, doubt) * (kinds.CONFUSABLE[np.ix_(labels, labels)] > 0)
    return np.max([same, loose, inside * np.maximum(doubt, passenger)], axis=0)


def _escort(boxes: np.ndarray, labels: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """[i, j]: whether object j goes wherever object i goes."""
    inside, area = ops.box_containment(boxes, boxes), ops.box_area(boxes)
    x, y = (boxes[:, :2] + boxes[:, 2:]).T / 2
    astride = (x[:, None] > boxes[:, 0]) & (x[:, None] < boxes[:, 2]) & (y[:, None] < y)
    fitting = (area[:, None] > area / 8) & (area[:, None] < area * 4) & (inside > 0.15)
    rides = np.outer(kinds.PERSON[labels], kinds.MOUNT[labels]) & astride & fitting
    carries = np.outer(kinds.PERSON[labels], kinds.GEAR[labels]) & (inside.T > 0.2)
    in_step = np.abs(speeds - speeds[:, None]) < 0.05 + 0.6 * np.maximum(speeds, speeds[:, None])
    return (rides | rides.T | carries) & in_step
