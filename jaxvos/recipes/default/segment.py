"""The last stage: one video and its chosen tracklets to masks."""

import collections
import dataclasses
from collections.abc import Sequence

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.errors import VideoError
from jaxvos.recipes.base import Clip, Segmentation
from jaxvos.recipes.default.discover import Timeline
from jaxvos.recipes.default.keyframes import place_keyframes
from jaxvos.recipes.default.merging import merge
from jaxvos.recipes.default.painting import Keyframe, paint
from jaxvos.recipes.default.tracking import Follower, Pursuit
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.recipes.tracker import Tracker
from jaxvos.vision.flow import Flow
from jaxvos.vision.windows import fit_within

MAX_AT_ONCE = 256
"""The most chosen tracklets at one moment. The detector gives at most 100 boxes a frame."""


@dataclasses.dataclass
class _Progress:
    """The shots before `shot`, and the tracking of that one. Tracklets go by their indices."""

    shot: int = 0
    keyframes: list[Keyframe] = dataclasses.field(default_factory=list)
    owners: dict[int, int] = dataclasses.field(default_factory=dict)  # Whose object each shows.
    pursuit: Pursuit | None = None


def segment(
    clip: Clip,
    timeline: Timeline,
    chosen: Sequence[Tracklet],
    tracker: Tracker,
    flow: Flow | None,
    config: FrozenConfigDict,
) -> Segmentation:
    """Tracks and merges within each shot. The masks are painted as they are asked for."""
    _check_crowding(chosen)
    size = fit_within(clip.size, config.working_side)
    follower = Follower(clip, size, tracker, config.track)
    by_shot = collections.defaultdict(list)
    for index, tracklet in enumerate(chosen):
        by_shot[tracklet.shot].append(index)

    state = clip.restore(_Progress())
    for samples in timeline.shots[state.shot :]:
        indices = by_shot[state.shot]
        tracklets = [chosen[index] for index in indices]
        frames = place_keyframes(samples, timeline.change, tracklets, config.track)
        state.pursuit = state.pursuit or Pursuit.of(tracklets, clip.times, frames[0], config.track)
        for _ in state.pursuit.advance(follower, frames):
            clip.checkpoint(state)
        merged = merge(tracklets, state.pursuit.patches(), config.merge)
        state.owners |= {indices[part]: indices[whole] for part, whole in merged.owners.items()}
        for frame in frames:
            patches = merged.patches.get(frame, {})
            state.keyframes.append(Keyframe(frame, {indices[i]: p for i, p in patches.items()}))
        state.shot, state.pursuit = state.shot + 1, None
        clip.checkpoint(state)

    kept = {owner: i for i, owner in enumerate(sorted(set(state.owners.values())), 1)}
    ids = {index: kept[owner] for index, owner in state.owners.items()}
    masks = paint(clip, size, state.keyframes, ids, config.paint, flow)
    return Segmentation(list(kept), masks, clip.masked)


def _check_crowding(chosen: Sequence[Tracklet]) -> None:
    firsts, lasts = (np.sort([t.frames[end] for t in chosen]) for end in (0, -1))
    at_once = np.arange(1, len(chosen) + 1) - np.searchsorted(lasts, firsts)
    if at_once.max(initial=0) > MAX_AT_ONCE:
        raise VideoError(f"{at_once.max()} objects at once are above the limit of {MAX_AT_ONCE}")
