"""Writing a video with its objects drawn on it."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from jaxvos.errors import UsageError, VideoError
from jaxvos.io.atomic import atomic_path
from jaxvos.io.drawing import draw_objects
from jaxvos.io.video import NOMINAL_FPS, Size

_TICK = Fraction(1, 90_000)
_BT709_MATRIX = 1
_LONGEST_SIDE = 16_384  # The encoder's limit.
_X264_OPTIONS = {"preset": "superfast", "crf": "23", "bf": "0"}


class OverlayWriter:
    """A context manager that streams frames and their label maps to an H.264 file.

    The file appears when the block ends without an error, if any frame was written. An odd width
    or height gains one pixel, since H.264 needs even sizes.

    Args:
        path: The MP4 file. Missing folders above it are made.
        size: Width and height of the frames.
        labels: The text to show for each object id.
    """

    def __init__(self, path: str | os.PathLike[str], size: Size, labels: Mapping[int, str]) -> None:
        self._path = Path(path).absolute()
        self._size = size
        self._labels = dict(labels)
        self._resources = contextlib.ExitStack()
        self._reformatter = VideoReformatter()
        self._stream: av.VideoStream | None = None
        self._start = 0.0
        self._pts = -1
        self._interval = round(1 / NOMINAL_FPS / _TICK)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._resources.__exit__(kind, error, traceback)

    def write(self, frame: np.ndarray, label_map: np.ndarray, time: float) -> None:
        """Appends a frame.

        Args:
            frame: uint8 RGB `[H, W, 3]`.
            label_map: Integers `[H, W]`; 0 is the background.
            time: The frame's time in the source, in seconds. The overlay starts at the first one.
        """
        width, height = self._size
        if frame.shape != (height, width, 3) or label_map.shape != (height, width):
            raise UsageError(
                f"{self._path}: expected {width}×{height} pixels, got a frame of shape "
                f"{frame.shape} and labels of shape {label_map.shape}"
            )
        if self._stream is None:
            self._stream, self._start = self._resources.enter_context(self._open()), time
        pts = max(round((time - self._start) / _TICK), self._pts + 1)
        if pts:
            self._interval = pts - self._pts
        self._pts = pts
        pixels = draw_objects(frame, label_map, self._labels)
        pixels = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        yuv = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.asarray(pixels, np.uint8), "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        yuv.pts, yuv.time_base = pts, _TICK
        self._encode(self._stream, yuv)

    @contextlib.contextmanager
    def _open(self) -> Iterator[av.VideoStream]:
        width, height = (side + side % 2 for side in self._size)
        if max(width, height) > _LONGEST_SIDE:
            raise VideoError(f"an overlay cannot be over {_LONGEST_SIDE:,} pixels wide or high")
        with atomic_path(self._path) as temporary:
            container = av.open(f"file:{temporary}", "w", "mp4", {"movflags": "faststart"})
            try:
                stream = container.add_stream("libx264", options=dict(_X264_OPTIONS))
                assert isinstance(stream, av.VideoStream)
                codec = stream.codec_context
                codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
                codec.time_base = stream.time_base = _TICK
                codec.colorspace, codec.color_range = _BT709_MATRIX, ColorRange.MPEG
                codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
                yield stream
                self._encode(stream, None)
            finally:
                container.close()

    def _encode(self, stream: av.VideoStream, frame: av.VideoFrame | None) -> None:
        assert isinstance(stream.container, av.container.OutputContainer)
        for packet in stream.encode(frame):
            # MP4 takes durations from the timestamps, except for the last frame's.
            packet.duration = self._interval
            stream.container.mux(packet)
