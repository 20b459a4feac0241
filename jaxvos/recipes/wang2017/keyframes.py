"""Chooses the frames that get proposals: few where the flow carries their maps well."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.fst.motion import inside_map
from jaxvos.recipes.wang2017.classifier import frame_size
from jaxvos.vision.camera import residual_flow
from jaxvos.vision.flow import dense_flow, pixel_grid, sample
from jaxvos.vision.frames import Frame, with_flow, with_neighbours
from jaxvos.vision.warping import chain

Scored = TypeVar("Scored")


class Sample(NamedTuple):
    """A frame that may become a keyframe.

    Attributes:
        frame: With its image at `frame_size`, and its grey one on the canvas.
        neighbour: The grey image of an adjacent frame of the shot, or its own if there is none.
        flow: To the sample before it, or None where a shot starts.
    """

    frame: Frame
    neighbour: np.ndarray
    flow: np.ndarray | None

    def motion(self, config: FrozenConfigDict) -> np.ndarray:
        """Returns FST's inside-outside map M, on the canvas."""
        flow = dense_flow(self.frame.grey, self.neighbour, **config.flow)
        size = np.array(self.frame.image.shape[1::-1], np.float32)
        flow = residual_flow(flow, np.zeros((0, 4))) * size
        return inside_map(flow, 1 / config.canvas, config.motion)


def sample_frames(times: np.ndarray, interval: float) -> set[int]:
    """Returns the first and last frame, and frames evenly between, about `interval` s apart."""
    last, duration = len(times) - 1, times[-1] - times[0]
    gaps = round(duration / interval) if duration < interval * last else last
    return set(np.linspace(0, last, max(gaps, 1) + 1).round().astype(int).tolist())


def spans(clip: Clip, after: int, config: FrozenConfigDict) -> Iterator[list[Sample]]:
    """Yields the `sample_frames` and shots' ends after the frame `after`, in runs within a shot.

    A shot's first frame is a run of its own. The others have up to `keyframes.stride` samples.
    """
    numbers, canvas = range(max(after, 0), len(clip.times)), (config.canvas, config.canvas)
    sampled = sample_frames(clip.times, config.interval)
    images = clip.frames(numbers, frame_size(clip, config))
    frames = with_flow(numbers, images, canvas, cut_match=config.cut_match)
    span, back = list[Sample](), None
    for previous, frame, following in with_neighbours(frames):
        back = frame.flow if back is None or frame.flow is None else chain(frame.flow, back)
        is_end = frame is previous or frame is following
        if frame.number > after and (is_end or frame.number in sampled):
            span.append(Sample(frame, (previous if frame is following else following).grey, back))
            back = None
            if is_end or len(span) == config.keyframes.stride:
                yield span
                span = []


def bisect(
    before: Scored,
    span: Sequence[Sample],
    after: Scored,
    score: Callable[[Sample], Scored],
    agree: Callable[[Scored, Scored, np.ndarray], bool],
) -> list[Scored]:
    """Returns the keyframes that are needed between two, and then the second.

    Args:
        before: The keyframe that precedes the span.
        span: Samples of one shot.
        after: The keyframe of its last sample.
        score: Makes a sample a keyframe.
        agree: Whether two keyframes need none between, given the flow from the second to the first.
    """
    flows = [each.flow for each in reversed(span) if each.flow is not None]
    if len(span) == 1 or agree(before, after, functools.reduce(chain, flows)):
        return [after]
    first, second = span[: len(span) // 2], span[len(span) // 2 :]
    middle = score(first[-1])
    return bisect(before, first, middle, score, agree) + bisect(middle, second, after, score, agree)


def agreement(earlier: np.ndarray, later: np.ndarray, flow: np.ndarray) -> float:
    """Returns the soft IoU of two maps, once the flow from the later has aligned them."""
    carried = sample(earlier, pixel_grid(*later.shape) + flow)
    union = np.maximum(carried, later).sum()
    return float(np.minimum(carried, later).sum() / union) if union else 1.0
