"""A stream of frames with the flow between them, and the shot cuts that the flow reveals."""

import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from jaxvos.vision.batching import on_this_device
from jaxvos.vision.cuts import detail_match, same_backdrop
from jaxvos.vision.flow import Flow, dense_flow, grey, warp
from jaxvos.vision.prefetch import map_ahead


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
    interpolation: int = cv2.INTER_AREA,
    still: Iterable[bool] = (),
    ahead: int = 0,
) -> Iterator[Frame]:
    """Yields each image with its flow.

    Args:
        numbers: Of the images, rising or falling.
        images: RGB.
        size: At which the flow is computed.
        cut_match: A frame whose `detail_match` with the previous one is below this starts a shot,
            unless their backdrop is the same.
        flow: Estimates it.
        forward: Whether the flow lies on the previous frame's grid, and not on the frame's own.
        interpolation: OpenCV's, by which the images are brought to `size`.
        still: Whether each image is known to equal the one before, and so has a flow of 0.
        ahead: For how many frames another thread may work out the flow before they are read.
    """
    no_steps = np.zeros((size[1], size[0], 2), np.float32)

    def alone(number: int, image: np.ndarray) -> Frame:
        small = np.asarray(cv2.resize(grey(image), size, interpolation=interpolation))
        return Frame(number, image, small, None, np.zeros_like(small))

    def linked(item: tuple[tuple[Frame | None, Frame | None], bool]) -> Frame:
        (previous, frame), is_still = item
        assert frame is not None
        if previous is not None and is_still:
            return frame._replace(flow=no_steps)
        if previous is None or abs(frame.number - previous.number) != 1:
            return frame
        source, target = (previous.grey, frame.grey) if forward else (frame.grey, previous.grey)
        steps = flow(source, target)
        warped = warp(target, steps)
        # Before a plain backdrop, all the detail may be that of one fast object.
        if detail_match(source, warped) >= cut_match or same_backdrop(source, target):
            return frame._replace(flow=steps, error=cv2.absdiff(source, warped))
        return frame

    frames = itertools.starmap(alone, zip(numbers, images, strict=True))
    pairs = itertools.pairwise(itertools.chain([None], frames))
    flags = itertools.chain(still, itertools.repeat(False))
    return map_ahead(
        on_this_device(linked), zip(pairs, flags, strict=False), ahead=ahead, threads=1
    )


def with_neighbours(frames: Iterable[Frame]) -> Iterator[tuple[Frame, Frame, Frame]]:
    """Yields each frame between its neighbours. At a shot's ends it stands in for them itself."""
    stream = iter(frames)
    previous = frame = next(stream)
    for following in stream:
        is_cut = following.flow is None
        yield previous, frame, frame if is_cut else following
        previous, frame = following if is_cut else frame, following
    yield previous, frame, frame


def scale_to(size: tuple[int, int], side: int, shortest: int = 1) -> tuple[int, int]:
    """Returns a width and height, enlarged or shrunk until the longer is `side`.

    >>> scale_to((1920, 1080), 428), scale_to((10, 1), 100, shortest=64)
    ((428, 241), (100, 64))
    """
    width, height = (max(round(length * side / max(size)), shortest) for length in size)
    return width, height
