"""Streams a video's sampled frames, each with what has happened since the one before."""

import collections
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.timeline import change_map
from jaxvos.vision.cuts import same_backdrop
from jaxvos.vision.flow import Flow, grey
from jaxvos.vision.frames import Frame, with_flow
from jaxvos.vision.gate import Gate
from jaxvos.vision.warping import chain
from jaxvos.vision.windows import nearest_shape

# A marked change is a solid patch that the flow fails to explain by so many grey levels, from a
# still camera. What moves smoothly leaves errors only along its edges.
_MARKED_PATCH, _MARKED_CHANGE = np.ones((5, 5), np.uint8), 25.0
_AHEAD = 8  # Frames whose flow is worked out while the detector runs.


class Sample(NamedTuple):
    """A sampled frame.

    Attributes:
        frame: It has no flow if it starts a shot.
        gate: After it.
        changes: The `change_map` of each frame since the last sample, its own last.
        stills: Whether each of those shows nothing that the one before did not.
        drift: The flow back to the last sample. None if nothing has changed, or a shot starts.
        ends_shot: Whether a cut, or the end of the video, comes after it.
        is_forced: Whether it is the end of a shot or of a marked change, and so must be seen.
        is_fixed: Whether it has the backdrop of the last sample.
    """

    frame: Frame
    gate: Gate
    changes: np.ndarray
    stills: np.ndarray
    drift: np.ndarray | None
    ends_shot: bool
    is_forced: bool
    is_fixed: bool


def samples(
    clip: Clip, flow: Flow, start: int, gate: Gate | None, config: FrozenConfigDict
) -> Iterator[Sample]:
    """Yields the samples from `start` on, which is 0 or follows a sample that had `gate`.

    They are both ends of each shot, and regular frames between. If the times are only nominal, the
    frames may be photographs, so both sides of each marked change are sampled too.
    """
    times, frames = clip.times, _gated_frames(clip, flow, start, gate, config)
    last = next(frames)[0] if start else None
    changes, stills, drift = [], [], None
    for this, following in itertools.pairwise(itertools.chain(frames, [None])):
        assert this is not None
        (frame, gate), after = this, following and following[0]
        changes.append(change_map(frame.error))
        stills.append(gate.is_still)
        if frame.flow is not None and not gate.is_still:
            drift = frame.flow if drift is None else chain(frame.flow, drift)
        ends_shot = after is None or after.flow is None
        is_marked = not clip.timed and any(map(_differs_markedly, (frame, after)))
        is_forced = frame.flow is None or ends_shot or is_marked
        if is_forced or last is None or times[frame.number] - times[last.number] >= config.interval:
            is_fixed = last is not None and same_backdrop(frame.grey, last.grey)
            past = np.array(changes), np.array(stills)
            yield Sample(frame, gate, *past, drift, ends_shot, is_forced, is_fixed)
            last, changes, stills, drift = frame, [], [], None


def _gated_frames(
    clip: Clip, flow: Flow, start: int, gate: Gate | None, config: FrozenConfigDict
) -> Iterator[tuple[Frame, Gate]]:
    """Returns each frame with its gate, from the one before `start`, whose gate is given."""
    times, size = clip.times, nearest_shape(config.sizes, clip.size)
    numbers, half = range(max(start - 1, 0), len(times)), (size[0] // 2, size[1] // 2)
    gates: collections.deque[Gate] = collections.deque()  # Of the frames that the flow has in hand.

    def images(gate: Gate | None) -> Iterator[np.ndarray]:
        for number, image in zip(numbers, clip.frames(numbers, size), strict=True):
            if gate is None or (not config.gate and number >= start):
                gate = Gate.of(grey(image), times[number])
            elif number >= start:
                gate = gate.after(grey(image), times[number])
            gates.append(gate)
            yield image

    still = (gates[-1].is_still for _ in numbers)
    frames = with_flow(
        numbers,
        images(gate),
        half,
        cut_match=config.cut_match,
        flow=flow,
        still=still,
        ahead=_AHEAD,
    )
    return ((frame, gates.popleft()) for frame in frames)


def _differs_markedly(frame: Frame | None) -> bool:
    """Returns whether something came or went since the frame before."""
    if frame is None or frame.flow is None:
        return True
    camera_step = np.median(np.linalg.norm(frame.flow[::8, ::8], axis=-1))
    # The flow errs more as the camera moves faster.
    return bool(cv2.erode(frame.error, _MARKED_PATCH).max() > _MARKED_CHANGE * (1 + camera_step))
