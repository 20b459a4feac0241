"""Makes a video's tracklets, and measures what Eq. 3 and 4 need of each."""

import dataclasses
from typing import NamedTuple

import jax
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos import ops
from jaxvos.recipes.base import Clip
from jaxvos.recipes.padding import bucket, pad
from jaxvos.recipes.tsai2016.appearance import Observer
from jaxvos.recipes.tsai2016.canvas import unpack, whole
from jaxvos.recipes.tsai2016.frames import Frame, with_flow
from jaxvos.recipes.tsai2016.objects import Track, identify, join
from jaxvos.recipes.tsai2016.segments import Survey
from jaxvos.recipes.tsai2016.starts import choose_starts
from jaxvos.recipes.tsai2016.tracking import CrfFollower, Follower

_objectness = jax.jit(ops.objectness)
_boundary_motion = jax.jit(ops.boundary_motion, static_argnames="radius")
_mask_iou = jax.jit(ops.mask_iou)
_shape_consistency = jax.jit(ops.shape_consistency)
_tracklet_features = jax.jit(ops.tracklet_features)


class Tracklet(NamedTuple):
    """A node of the graph of §3.3.

    Attributes:
        class_name: Its category.
        owner: Its object's number in the video, shared with the other direction's tracklet.
        length: Its number of frames.
        feature: F, (448,).
        objectness: Φo.
        motion: Φm.
        shape: Φs.
        area: Of its masks on all frames, in pixels.
        span: Its first and last frame.
    """

    class_name: str
    owner: int
    length: int
    feature: np.ndarray
    objectness: float
    motion: float
    shape: float
    area: float
    span: tuple[int, int]


@dataclasses.dataclass
class Recorder:
    """Measures one tracklet as a pass goes by, so that no frame need be kept."""

    class_name: str
    follow: Follower
    track: Track = dataclasses.field(default_factory=lambda: Track({}, {}))
    features: list[np.ndarray] = dataclasses.field(default_factory=list)
    probabilities: list[float] = dataclasses.field(default_factory=list)
    areas: list[float] = dataclasses.field(default_factory=list)
    motions: list[float] = dataclasses.field(default_factory=list)
    overlaps: list[float] = dataclasses.field(default_factory=list)
    last: np.ndarray | None = None

    def add(self, frame: Frame, survey: Survey, config: FrozenConfigDict) -> None:
        """Follows the object onto the next frame."""
        sighting = self.follow(frame)
        last, self.last = self.last, None
        if sighting is None:
            return
        self.track.patches[frame.number] = sighting.patch
        self.track.ages[frame.number] = sighting.age
        self.features.append(sighting.feature)
        self.last = mask = unpack(sighting.patch, whole(frame.image), config.grid)[None] > 0.5
        if last is not None and frame.flow is not None:
            self.motions.append(float(_boundary_motion(last, frame.flow[None], radius=config.band)))
            self.overlaps.append(float(_mask_iou(last[0], mask[0])))
        if frame.number in survey.frames:
            packed = survey.classes[self.class_name].probabilities.get(frame.number)
            chance = (
                unpack(packed, packed.window, config.grid) if packed else np.zeros(mask.shape[1:])
            )
            self.probabilities.append(float(_objectness(mask, chance[None])))
            self.areas.append(sighting.patch.area)

    def tracklet(self, owner: int) -> Tracklet:
        """Averages the measurements, of which there must be some."""
        size = bucket(len(self.features), 128)
        feature = _tracklet_features(
            pad(np.stack(self.features), size), valid=np.arange(size) < len(self.features)
        )
        shape = _shape_consistency(
            pad(np.array(self.overlaps), size), valid=np.arange(size) < len(self.overlaps)
        )
        return Tracklet(
            self.class_name,
            owner,
            len(self.features),
            np.asarray(feature),
            objectness=float(np.average(self.probabilities, weights=self.areas)),
            motion=float(np.mean(self.motions or 0)),
            shape=float(shape),
            area=sum(patch.area for patch in self.track.patches.values()),
            span=(min(self.track.patches), max(self.track.patches)),
        )


def make_tracklets(
    clip: Clip, size: tuple[int, int], survey: Survey, observe: Observer, config: FrozenConfigDict
) -> tuple[list[Tracklet], list[Track]]:
    """Tracks each cluster forwards and then backwards; the baseline has one pass and no CRF."""
    if config.tracking:
        chosen = choose_starts(survey, config)
    else:
        chosen = [(name, evidence.segments) for name, evidence in survey.classes.items()]
    seeds = [(name, {s.frame: s.patch for s in segments}) for name, segments in chosen]

    def sweep(order: range, follower: type[Follower]) -> list[Recorder]:
        recorders = [Recorder(name, follower(starts, observe, config)) for name, starts in seeds]
        needed = set().union(*(recorder.follow.frames(order) for recorder in recorders))
        for frame in with_flow(clip, [n for n in order if n in needed], size, config.track):
            for recorder in recorders:
                recorder.add(frame, survey, config.track)
        return recorders

    forwards = range(len(clip.times))
    if config.tracking:
        passes = [sweep(forwards, CrfFollower), sweep(forwards[::-1], CrfFollower)]
    else:
        passes = [sweep(forwards, Follower)]
    clusters = list(zip(*passes, strict=True))
    masks = [join([recorder.track for recorder in cluster]) for cluster in clusters]
    owners = identify([name for name, _ in seeds], masks, config.track.agreement)
    found = [
        (recorder, owner)
        for cluster, owner in zip(clusters, owners, strict=True)
        for recorder in cluster
        if sum(recorder.areas)
    ]
    return [r.tracklet(owner) for r, owner in found], [r.track for r, _ in found]
