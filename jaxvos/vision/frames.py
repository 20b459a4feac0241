"""A stream of frames with the flow between them, and the shot cuts that the flow reveals."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from jaxvos.vision.cuts import detail_match
from jaxvos.vision.flow import Flow, dense_flow, grey, warp


class Frame(NamedTuple):
    """One frame of a pass over a video, in either direction.

    Attributes:
        number: In the video.
        image: As it was given.
        grey: At the flow's size.
        flow: To the pass's previous frame or, in a `forward` stream, from it. It is None where a
            shot starts: on the first frame, after a cut, and after frames that were left out.
        error: uint8, the grey levels that the flow fails to explain; 0 where there is no flow.
    """

    number: int
    image: np.ndarray
    grey: np.ndarray
    flow: np.ndarray | None
    error: np.ndarray


def with_flow(
    numbers: Iterable[int],
    images: Iterable[np.ndarray],
    size: tuple[int, int],
    *,
    cut_match: float,
    flow: Flow = dense_flow,
    forward: bool = False,
) -> Iterator[Frame]:
    """Yields each image with its flow.

    Args:
        numbers: Of the images, rising or falling.
        images: RGB.
        size: At which the flow is computed.
        cut_match: A frame whose `detail_match` with the previous one is below this starts a shot.
        flow: Estimates it.
        forward: Whether the flow lies on the previous frame's grid, and not on the frame's own.
    """
    previous = None
    for number, image in zip(numbers, images, strict=True):
        small = np.asarray(cv2.resize(grey(image), size, interpolation=cv2.INTER_AREA))
        frame = Frame(number, image, small, None, np.zeros_like(small))
        if previous is not None and abs(number - previous.number) == 1:
            source, target = (previous.grey, small) if forward else (small, previous.grey)
            steps = flow(source, target)
            warped = warp(target, steps)
            if detail_match(source, warped) >= cut_match:
                frame = Frame(number, image, small, steps, cv2.absdiff(source, warped))
        yield frame
        previous = frame
