"""A pass over a video in one direction, with the flow that its tracklets share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.tsai2016.canvas import whole
from jaxvos.vision import windows
from jaxvos.vision.cuts import detail_match
from jaxvos.vision.flow import dense_flow, grey, pixel_grid, sample


class Frame(NamedTuple):
    """One frame of a pass.

    Attributes:
        number: In the video.
        image: uint8 RGB.
        flow: From the pass's last frame to this one, with both stretched to a square of side
            `grid`. It is None after a cut, or if that frame is not adjacent.
    """

    number: int
    image: np.ndarray
    flow: np.ndarray | None


def with_flow(
    clip: Clip, numbers: Sequence[int], size: tuple[int, int], config: FrozenConfigDict
) -> Iterator[Frame]:
    """Streams the frames at rising or falling `numbers`."""
    last = None
    for number, image in zip(numbers, clip.frames(numbers, size), strict=True):
        square, flow = windows.crop(grey(image), whole(image), config.grid), None
        if last is not None and abs(number - last[0]) == 1:
            flow = dense_flow(last[1], square)
            warped = sample(square, pixel_grid(*square.shape) + flow)
            if detail_match(last[1], warped) < config.cut_match:
                flow = None
        yield Frame(number, image, flow)
        last = number, square
