"""How a video's tracklets stand to each other, judged on the frames that they share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse

from jaxvos import ops
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.tracklet import Tracklet

_Entries = list[tuple[np.ndarray, np.ndarray, np.ndarray]]  # Values, rows and columns.

# A pair is a ramp: no at its first value, and yes at its second.
_INSIDE = 0.6, 0.85  # The share of a box that lies in another.
_SAME = 0.5, 0.75  # The IoU of two boxes.
_IDENTICAL = 0.85  # Above this IoU, two boxes are one however sure they are.
_SURE = 0.85, 0.97  # A tracklet's sureness.
_PEER_RATIO = 2.5  # Of the areas of boxes of about one size.
_TOUCHING = 0.15  # The share of a box that lies in that of what it rides or is carried by.
_PASSENGER = 1 / 8  # The most area that one has, over the vehicle's.
_SPEED_GAP, _SPEED_SHARE = 0.05, 0.6  # Speeds are in step if they differ by under the sum.


class Relations(NamedTuple):
    """A video's detections, in the order of their tracklets, and what links them.

    Attributes:
        owner: (detections,), the tracklet of each.
        cover: Sparse (tracklets, detections): how surely a detection is the tracklet's object or
            a part of it. This is the affinity of the facility location problem.
        attached: Sparse (tracklets, detections): 1 where a detection rides, bears or is carried
            by the tracklet's object.
        peers: (detections,), how many of the frame's detections have its class and about its size.
    """

    owner: np.ndarray
    cover: scipy.sparse.csr_array
    attached: scipy.sparse.csr_array
    peers: np.ndarray

    def shares(self) -> scipy.sparse.csr_array:
        """Returns at [i, j] the mean of tracklet i's cover of tracklet j's detections."""
        rows = np.arange(len(self.owner))
        weights = 1 / np.bincount(self.owner)[self.owner]
        return self.cover @ scipy.sparse.csr_array((weights, (rows, self.owner)))

    def wholes(self, chosen: Sequence[int]) -> list[int | None]:
        """Returns, for each tracklet, the chosen one that covers most of it, if any does."""
        shares = self.shares()[[*chosen]].tocoo()
        most = shares.data > 0.5
        found = dict(zip(shares.col[most].tolist(), shares.row[most].tolist(), strict=True))
        return [chosen[found[i]] if i in found else None for i in range(shares.shape[1])]


def relate(tracklets: Sequence[Tracklet]) -> Relations:
    """Compares the boxes of each sampled frame, pair by pair. There must be a tracklet."""
    owner = np.repeat(np.arange(len(tracklets)), [len(t.frames) for t in tracklets])
    frames = np.concatenate([t.frames for t in tracklets])
    boxes = np.concatenate([t.boxes for t in tracklets])
    confidences = np.array([t.sureness for t in tracklets])[owner]
    labels = np.array([t.label for t in tracklets])[owner]
    branches = np.array([t.branch for t in tracklets])[owner]
    speeds = np.array([t.speed for t in tracklets])[owner]

    peers = np.ones(len(owner))
    covers: _Entries = []
    attachments: _Entries = []
    order = np.argsort(frames, kind="stable")
    for rows in np.split(order, np.flatnonzero(np.diff(frames[order])) + 1):
        attached = _attached(boxes[rows], branches[rows], speeds[rows])
        cover = _cover(boxes[rows], labels[rows], branches[rows], confidences[rows]) * ~attached
        for entries, matrix in (covers, cover), (attachments, attached):
            i, j = np.nonzero(matrix)
            entries.append((matrix[i, j], owner[rows[i]], rows[j]))
        area = ops.box_area(boxes[rows])
        alike = (area < _PEER_RATIO * area[:, None]) & (area[:, None] < _PEER_RATIO * area)
        peers[rows] = (alike & (labels[rows] == labels[rows, None])).sum(1)

    def sparse(entries: _Entries) -> scipy.sparse.csr_array:
        values, i, j = map(np.concatenate, zip(*entries, strict=True))
        return scipy.sparse.csr_array((values, (i, j)), (len(tracklets), len(owner)), np.float32)

    return Relations(owner, sparse(covers), sparse(attachments), peers)


def _cover(
    boxes: np.ndarray, labels: np.ndarray, branches: np.ndarray, confidences: np.ndarray
) -> np.ndarray:
    """Returns at [i, j] how surely box j shows object i again, or a part of it."""
    inside = np.interp(ops.box_containment(boxes, boxes).T, _INSIDE, (0, 1))
    # Of a calf in front of its mother the detector is sure; of half a cow it is not.
    doubt = np.interp(confidences, _SURE, (1, 0))
    # Two sure boxes may nearly coincide and yet be two wrestlers. Their masks will tell.
    overlap = ops.box_iou(boxes, boxes)
    same = np.interp(overlap, _SAME, (0, 1)) * np.maximum.outer(doubt, doubt)
    same[overlap > _IDENTICAL] = 1
    np.fill_diagonal(same, 1)
    # A loose, doubtful box round a surer one is the same object too, and no whole of that part.
    is_looser = (confidences < confidences[:, None]) & (kinds.confusion(labels) > 0)
    loose = inside.T * is_looser * doubt
    part = inside * np.maximum(doubt * ~is_looser.T, _passengers(boxes, branches))
    part[np.outer(branches == kinds.FIXTURE, branches != kinds.FIXTURE)] = 0  # It only lies on it.
    return np.max([same, loose, part], axis=0)


def _passengers(boxes: np.ndarray, branches: np.ndarray) -> np.ndarray:
    """Returns at [i, j] whether j is a person who is small enough to be inside the vehicle i."""
    area = ops.box_area(boxes)
    is_small = np.asarray(area < _PASSENGER * area[:, None])
    return np.outer(branches == kinds.VEHICLE, branches == kinds.PERSON) & is_small


def _attached(boxes: np.ndarray, branches: np.ndarray, speeds: np.ndarray) -> np.ndarray:
    """Returns at [i, j] whether one is a person, and the other touches them and keeps in step."""
    inside, is_person = ops.box_containment(boxes, boxes), branches == kinds.PERSON
    pairs = np.outer(~is_person & (branches != kinds.FIXTURE), is_person)
    pairs &= ~_passengers(boxes, branches) & (np.maximum(inside, inside.T) > _TOUCHING)
    tolerance = _SPEED_GAP + _SPEED_SHARE * np.maximum(speeds, speeds[:, None])
    return (pairs | pairs.T) & (np.abs(speeds - speeds[:, None]) < tolerance)
