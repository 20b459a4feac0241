"""Multi-class co-segmentation of one set of videos, as on MOViCS and Safari."""

import collections
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxvos.errors import UsageError
from jaxvos.evaluation.metrics import NOWHERE, Outcome, Region, Scores
from jaxvos.evaluation.pairing import FramePair, Videos, map_frames
from jaxvos.evaluation.tracks import read_tracks
from jaxvos.io.images import open_image
from jaxvos.io.masks import read_mask
from jaxvos.io.runs import Runs

_COLOUR = 1 << 24  # Sets a packed RGB colour apart from an id.


class _Video(NamedTuple):
    """A video's frames, and the ids of each group's objects."""

    frames: Sequence[FramePair]
    groups: dict[str, list[int]]


class _Tally(NamedTuple):
    """One class against one group, on one frame."""

    shared: int
    union: int
    f: float


def coseg(videos: Videos) -> Outcome:
    """Gives each true class its best-overlapping group in the set, and averages over classes.

    J pools the pixels of all the set's frames. F is the mean over the frames that show the class
    or its group. A video's scores average its own classes, with the groups that the set chose.
    """
    grouped = {name: _Video(frames, _groups(frames)) for name, frames in videos.items()}
    overlaps = {name: _overlaps(video) for name, video in grouped.items()}
    shown = {name: sorted({c for c, _ in counts if c}) for name, counts in overlaps.items()}
    pooled = sum(overlaps.values(), collections.Counter())
    chosen = {c: _best_group(c, pooled) for c in sorted(set().union(*shown.values()))}
    if not chosen:
        raise UsageError("the truth has no object")
    tallies = {name: _tally(video, chosen) for name, video in grouped.items()}
    classes = {
        _name(c): _pool([frame[c] for frames in tallies.values() for frame in frames])
        for c in chosen
    }
    scores = {
        # A video whose truth is empty has no class of its own, and is judged on all.
        name: Scores.mean(_pool([frame[c] for frame in frames]) for c in shown[name] or chosen)
        for name, frames in tallies.items()
    }
    return Outcome(Scores.mean(classes.values()), scores, classes, {})


def _groups(frames: Sequence[FramePair]) -> dict[str, list[int]]:
    folder = frames[0].mask.parent
    if (tracks := read_tracks(folder)) is None:
        raise UsageError(f"{folder}: coseg needs the run's tracks folder beside its masks folder")
    return {t.group: [other.id for other in tracks if other.group == t.group] for t in tracks}


def _overlaps(video: _Video) -> collections.Counter[tuple[int, str | None]]:
    """Counts the pixels of each true class and group. The backgrounds are 0 and None."""
    group_of = {i: group for group, ids in video.groups.items() for i in ids}

    def count(frame: FramePair) -> collections.Counter[tuple[int, str | None]]:
        mask, truth = frame.read(_read_classes)
        edges = np.union1d(Runs.of(mask).edges, Runs.of(truth).edges)
        both = truth.ravel()[edges[:-1]].astype(np.int64) << 32 | mask.ravel()[edges[:-1]]
        pairs, places = np.unique(both, return_inverse=True)
        areas = np.bincount(places, np.diff(edges)).astype(int)
        counts: collections.Counter[tuple[int, str | None]] = collections.Counter()
        for pair, area in zip(pairs.tolist(), areas.tolist(), strict=True):
            true, found = divmod(pair, 1 << 32)
            if found and found not in group_of:
                raise UsageError(f"{frame.mask}: object {found} is not in the video's tracks")
            counts[true, group_of.get(found)] += area
        return counts

    return sum(map_frames(count, video.frames), collections.Counter())


def _best_group(true: int, overlaps: collections.Counter[tuple[int, str | None]]) -> str | None:
    def iou(group: str) -> float:
        union = sum(area for (c, g), area in overlaps.items() if c == true or g == group)
        return overlaps[true, group] / union

    touching = sorted(group for c, group in overlaps if c == true and group is not None)
    return max(touching, key=iou, default=None)


def _tally(video: _Video, chosen: dict[int, str | None]) -> list[dict[int, _Tally]]:
    ids = {c: [] if group is None else video.groups.get(group, []) for c, group in chosen.items()}

    def compare(frame: FramePair) -> dict[int, _Tally]:
        mask, truth = frame.read(_read_classes)
        found, true = Runs.of(mask), Runs.of(truth).boxes()
        tallies = {}
        for c in chosen:
            mine, theirs = Region.of(found.among(ids[c])), Region.of(truth, c, true.get(c, NOWHERE))
            shared = mine.shared(theirs)
            tallies[c] = _Tally(shared, mine.area + theirs.area - shared, mine.scores(theirs).f)
        return tallies

    return map_frames(compare, video.frames)


def _pool(tallies: Sequence[_Tally]) -> Scores:
    if not (present := [tally for tally in tallies if tally.union]):
        return Scores(1.0, 1.0)
    shared, union, f = np.mean(present, axis=0).tolist()
    return Scores(shared / union, f)


def _read_classes(path: Path) -> np.ndarray:
    """Unlike `read_mask`, gives a grey level or colour one value whatever else its image holds."""
    with open_image(path) as image:
        if image.format == "JPEG" or image.mode not in ("L", "RGB", "RGBA"):
            return read_mask(path)
        if image.mode == "L":
            return np.array(image)
        rgba = np.asarray(image.convert("RGBA"))
    packed = rgba[..., :3] @ np.array([1 << 16, 1 << 8, 1], np.int32)
    return np.where((packed > 0) & (rgba[..., 3] > 0), packed | _COLOUR, 0)


def _name(true: int) -> str:
    return f"#{true - _COLOUR:06x}" if true >= _COLOUR else str(true)
