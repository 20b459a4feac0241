"""Writing a video file that shows its frames at given times."""

import contextlib
import heapq
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import IO, NamedTuple

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc, VideoReformatter

from jaxvos.errors import VideoError
from jaxvos.io.atomic import atomic_path
from jaxvos.io.video import NOMINAL_FPS, Size

Write = Callable[[np.ndarray, float], None]
"""Appends a frame of uint8 RGB or RGBA, with its time in seconds."""

Sound = Callable[[OutputContainer, float], Iterable[av.Packet]]
"""Adds a stream to a file, and returns its packets for so many seconds."""

_TICKS_A_SECOND = 90_000
_LONGEST_STEP = 2**31 - 2**24  # In ticks. MP4 gives a frame's duration 31 bits.
_BT709_MATRIX, _BT601_MATRIX = 1, 6
_LONGEST_SIDE = 16_384  # The H.264 encoder's limit.


class Encoding(NamedTuple):
    """FFmpeg's names for a kind of file, "mp4" or "mov", whose codec reorders no frames.

    If it is `rough`, OpenCV converts the colours. That is four times as fast, but gives only
    "yuv420p", by BT.601's matrix.
    """

    container: str
    codec: str
    pixel_format: str
    options: Mapping[str, str]
    rough: bool = False


def h264(preset: str, crf: int, *, rough: bool = False) -> Encoding:
    """Returns the encoding that every player knows. A lower `crf` is a higher quality."""
    options = {"preset": preset, "crf": str(crf), "bf": "0"}
    return Encoding("mp4", "libx264", "yuv420p", options, rough)


@contextlib.contextmanager
def video_writer(
    path: Path, size: Size, encoding: Encoding, sound: Sound | None = None
) -> Iterator[Write]:
    """Yields a function to call for each frame, at least once. The file appears at the end.

    An odd width or height gains one pixel, since codecs need even sizes. The file starts at the
    first frame's time, on a clock that is coarse enough to hold the longest step between frames.
    """
    width, height = (side + side % 2 for side in size)
    if max(width, height) > _LONGEST_SIDE:
        raise VideoError(
            f"an overlay or exported video cannot be over {_LONGEST_SIDE:,} pixels wide or high"
        )
    reformatter = VideoReformatter()
    matrix = _BT601_MATRIX if encoding.rough else _BT709_MATRIX
    times: list[float] = []

    def converted(pixels: np.ndarray) -> av.VideoFrame:
        if encoding.rough:
            planes = np.asarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_I420), np.uint8)
            return av.VideoFrame.from_numpy_buffer(planes, encoding.pixel_format)
        channels = "rgb24" if pixels.shape[2] == 3 else "rgba"
        return reformatter.reformat(
            av.VideoFrame.from_numpy_buffer(np.ascontiguousarray(pixels, np.uint8), channels),
            format=encoding.pixel_format,
            dst_colorspace=Colorspace.ITU709,
            dst_color_range=ColorRange.MPEG,
        )

    def write(pixels: np.ndarray, time: float) -> None:
        if size != (width, height):
            pixels = cv2.copyMakeBorder(
                pixels, 0, size[1] % 2, 0, size[0] % 2, cv2.BORDER_REPLICATE
            )
        frame = converted(pixels)
        frame.colorspace, frame.color_range = matrix, ColorRange.MPEG
        frame.color_primaries, frame.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        frame.pts = len(times)
        times.append(time)
        assert isinstance(stream, av.VideoStream)
        container.mux(stream.encode(frame))

    # The clock depends on all the times, so frames are encoded first and timed afterwards.
    with atomic_path(path) as timed, tempfile.TemporaryFile(dir=timed.parent) as untimed:
        with av.open(untimed, "w", encoding.container) as container:
            stream = container.add_stream(encoding.codec, round(NOMINAL_FPS), {**encoding.options})
            assert isinstance(stream, av.VideoStream)
            codec = stream.codec_context
            codec.width, codec.height, codec.pix_fmt = width, height, encoding.pixel_format
            codec.colorspace, codec.color_range = matrix, ColorRange.MPEG
            codec.color_primaries, codec.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
            yield write
            container.mux(stream.encode(None))
        untimed.seek(0)
        _retime(untimed, timed, encoding.container, np.array(times) - times[0], sound)


def _retime(
    untimed: IO[bytes], path: Path, kind: str, times: np.ndarray, sound: Sound | None
) -> None:
    """Copies a video without reordered frames to a file that shows them at `times`."""
    steps = np.diff(times) if len(times) > 1 else np.array([1 / NOMINAL_FPS])
    scale = int(np.clip(_LONGEST_STEP / max(steps.max(), 1), 1, _TICKS_A_SECOND))
    # Frames are at least a tick apart, and later ones make up for the delay.
    counts, end = np.arange(len(times) + 1), times[-1] + steps[-1]
    ticks = np.round(np.append(times, end) * scale) - counts
    durations = np.diff(np.maximum.accumulate(ticks) + counts).clip(max=_LONGEST_STEP + 1)
    options = {"movflags": "faststart", "video_track_timescale": str(scale)}
    with (
        av.open(untimed, "r", kind) as source,
        av.open(f"file:{path}", "w", kind, options) as target,
    ):
        template = source.streams.video[0]
        stream = target.add_stream_from_template(template)
        stream.codec_context.codec_tag = template.codec_context.codec_tag  # ProRes's profile.

        def pictures() -> Iterator[av.Packet]:
            pts = 0
            for duration, packet in zip(map(int, durations), source.demux(), strict=False):
                packet.stream, packet.time_base = stream, Fraction(1, scale)
                packet.pts, packet.dts, packet.duration = pts, pts, duration
                yield packet
                pts += duration

        for packet in heapq.merge(pictures(), sound(target, end) if sound else (), key=_second):
            target.mux(packet)


def _second(packet: av.Packet) -> float:
    return (packet.pts or 0) * float(packet.time_base or 0)
