"""The first stage: one video to its tracklets of boxes."""

import dataclasses
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default import kinds
from jaxvos.recipes.default.linking import Linker, Track
from jaxvos.recipes.default.prominence import prominence
from jaxvos.recipes.default.recognition import Classifier, Recognitions, is_in_question
from jaxvos.recipes.default.relations import relate
from jaxvos.recipes.default.scan import CHANGE_GRID, scan
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.recipes.detector import Detector
from jaxvos.vision.flow import Flow


class Timeline(NamedTuple):
    """What the last stage needs in order to place its keyframes.

    Attributes:
        shots: Each shot's sampled frames, which include its first and its last.
        change: (frames, rows, columns), each frame's `Step.change`.
    """

    shots: list[np.ndarray]
    change: np.ndarray


@dataclasses.dataclass
class _Progress:
    """What is known of the frames before `frame`."""

    timeline: Timeline
    frame: int = 0
    tracklets: list[Tracklet] = dataclasses.field(default_factory=list)
    # The next two are of the shot that is under way. Movers have a linker of their own.
    samples: list[int] = dataclasses.field(default_factory=list)
    linkers: tuple[Linker, Linker] = dataclasses.field(default_factory=lambda: (Linker(), Linker()))
    recognitions: Recognitions = dataclasses.field(default_factory=Recognitions)


def discover(
    clip: Clip,
    tags: Sequence[str],
    detect: Detector,
    classify: Classifier,
    flow: Flow | None,
    config: FrozenConfigDict,
) -> tuple[list[Tracklet], Timeline]:
    """Scans a video, links its sightings, and asks the classifier about those in question.

    A cut ends every tracklet.
    """
    change = np.zeros((len(clip.times), CHANGE_GRID, CHANGE_GRID), np.uint8)
    state = clip.restore(_Progress(Timeline([], change)))
    shots, change = state.timeline
    for frame, step in enumerate(scan(clip, detect, flow, state.frame, config.scan), state.frame):
        change[frame] = step.change
        if step.sightings is None:
            continue
        for linker, sighting in zip(state.linkers, step.sightings, strict=True):
            ended = linker.add(frame, clip.times[frame], sighting, config.link)
            if step.ends_shot:
                ended += linker.close_before(np.inf, config.link)
            state.tracklets += [_summarise(track, len(shots)) for track in ended]
        state.samples.append(frame)
        if step.ends_shot:
            shots.append(np.array(state.samples))
            state.samples, state.linkers = [], (Linker(), Linker())
        state.frame = frame + 1
        clip.checkpoint(state)

    beyond_coco = bool(set(tags) - set(kinds.LABELS))
    tracklets, standing = _with_lone_movers(state.tracklets, beyond_coco, config)
    asked = [
        index
        for index, tracklet in enumerate(tracklets)
        if standing[index] >= config.name.prominence
        and (beyond_coco or (not tags and is_in_question(tracklet, config.name)))
    ]
    for _ in state.recognitions.gather(clip, tracklets, asked, classify, config.name.views):
        clip.checkpoint(state)
    return state.recognitions.added_to(tracklets), state.timeline


def _with_lone_movers(
    tracklets: Sequence[Tracklet], beyond_coco: bool, config: FrozenConfigDict
) -> tuple[list[Tracklet], np.ndarray]:
    """Drops the movers that are brief or beside a subject, and rates all that is left.

    What moves beside a subject is mostly its dust, its shadow or the parallax of following it.
    Where a tag names something beyond COCO, people are no subjects.
    """
    known = [t for t in tracklets if not kinds.NAMELESS[t.label]]
    rivals = np.array([not (beyond_coco and kinds.PERSON[t.label]) for t in known], bool)
    standing = np.zeros(len(known))
    if rated := [t for t, rival in zip(known, rivals, strict=True) if rival]:
        standing[rivals] = prominence(rated, relate(rated), beyond_coco, config.select)
    subjects = np.flatnonzero(standing >= config.select.opening_cost)
    firsts, lasts = (np.sort([known[i].frames[end] for i in subjects]) for end in (0, -1))
    movers = [
        t
        for t in tracklets
        if kinds.NAMELESS[t.label]
        and len(t.frames) >= config.scan.movers.sightings
        and np.searchsorted(firsts, t.frames[-1], "right") == np.searchsorted(lasts, t.frames[0])
    ]
    return known + movers, np.concatenate([standing, np.ones(len(movers))])


def _summarise(track: Track, shot: int) -> Tracklet:
    frames, times, boxes, confidences, speeds = map(np.array, zip(*track.rows, strict=True))
    speeds = speeds[np.isfinite(speeds)]
    return Tracklet(
        shot,
        frames,
        times,
        boxes,
        confidences,
        speed=float(np.median(speeds)) if len(speeds) else 0.0,
        classes=track.classes / len(frames),
        feature=(track.feature / (np.linalg.norm(track.feature) or 1)).astype(np.float16),
    )
