"""Writing a video with its objects drawn on it."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from types import TracebackType
from typing import IO, Self

import av
import cv2
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from jaxvos.errors import UsageError, VideoError
from jaxvos.io.atomic import atomic_path
from jaxvos.io.drawing import draw_objects
from jaxvos.io.video import NOMINAL_FPS, Size

_TICKS_A_SECOND = 90_000
_LONGEST_STEP = 2**31 - 2**24  # In ticks. MP4 gives a frame's duration 31 bits.
_BT709_MATRIX = 1
_LONGEST_SIDE = 16_384  # The encoder's limit.
_X264_OPTIONS = {"preset": "superfast", "crf": "23", "bf": "0"}


class OverlayWriter:
    """A context manager that streams frames and their label maps to an H.264 file.

    The file appears when the block ends without an error, if any frame was written. An odd width
    or height gains one pixel, since H.264 needs even sizes. The file plays at the source's times,
    on a clock that is coarse enough to hold the longest step between them.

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
        self._times: list[float] = []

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
            self._stream = self._resources.enter_context(self._open())
        pixels = draw_objects(frame, label_map, self._labels)
        pixels = cv2.copyMakeBorder(pixels, 0, height % 2, 0, width % 2, cv2.BORDER_REPLICATE)
        yuv = self._reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.asarray(pixels, np.uint8), "rgb24"),
            format="yuv420p",
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )
        yuv.pts = len(self._times)
        self._times.append(time)
        self._encode(self._stream, yuv)

    @contextlib.contextmanager
    def _open(self) -> Iterator[av.VideoStream]:
        width, height = (side + side % 2 for side in self._size)
        if max(width, height) > _LONGEST_SIDE:
            raise VideoError(f"an overlay cannot be over {_LONGEST_SIDE:,} pixels wide or high")
        # The clock depends on all the times, so frames are encoded first and timed afterwards.
        with atomic_path(self._path) as path, tempfile.TemporaryFile(dir=path.parent) as untimed:
            with av.open(untimed, "w", "mp4") as container:
                stream = container.add_stream("libx264", round(NOMINAL_FPS), dict(_X264_OPTIONS))
                assert isinstance(stream, av.VideoStream)
                codec = stream.codec_context
                codec.width, codec.height, codec.pix_fmt = width, height, "yuv420p"
                codec.colorspace, codec.color_range = _BT709_MATRIX, ColorRange.MPEG
                codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
                yield stream
                self._encode(stream, None)
            untimed.seek(0)
            _retime(untimed, path, np.array(self._times) - self._times[0])

    def _encode(self, stream: av.VideoStream, frame: av.VideoFrame | None) -> None:
        assert isinstance(stream.container, av.container.OutputContainer)
        stream.container.mux(stream.encode(frame))


def _retime(untimed: IO[bytes], path: Path, times: np.ndarray) -> None:
    """Copies a video without reordered frames to an MP4 file that shows them at `times`."""
    steps = np.diff(times) if len(times) > 1 else np.array([1 / NOMINAL_FPS])
    scale = int(np.clip(_LONGEST_STEP / max(steps.max(), 1), 1, _TICKS_A_SECOND))
    # Frames are at least a tick apart, and later ones make up for the delay.
    counts = np.arange(len(times) + 1)
    ticks = np.round(np.append(times, times[-1] + steps[-1]) * scale) - counts
    durations = np.diff(np.maximum.accumulate(ticks) + counts).clip(max=_LONGEST_STEP + 1)
    options = {"movflags": "faststart", "video_track_timescale": str(scale)}
    with (
        av.open(untimed, "r", "mp4") as source,
        av.open(f"file:{path}", "w", "mp4", options) as target,
    ):
        stream, pts = target.add_stream_from_template(source.streams.video[0]), 0
        for duration, packet in zip(map(int, durations), source.demux(), strict=False):
            packet.stream, packet.time_base = stream, Fraction(1, scale)
            packet.pts, packet.dts, packet.duration = pts, pts, duration
            target.mux(packet)
            pts += duration
