"""Decoding a video file from any frame, with the result of a decode from its start.

Timestamps may be missing, repeated or out of order, so they do not identify frames here. Packets
are numbered in file order, and each goes to the decoder with its number as its timestamp. A
decoded frame then names its packet, and an `Index` says which frame of the video that is.
"""

import contextlib
import itertools
from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.frame import PictureType

from jaxvos.errors import VideoError
from jaxvos.io.truncation import is_truncated
from jaxvos.io.video import NOMINAL_FPS, check_size

# Playlists and other formats that refer to further files or to URLs are left out.
_FORMATS = (
    "asf,avi,dv,flv,gif,h264,hevc,ivf,m4v,matroska,mjpeg,mov,mpeg,mpegts,mpegvideo,mxf,obu,ogg,"
    "yuv4mpegpipe"
)
_OPEN_OPTIONS = {"protocol_whitelist": "file", "format_whitelist": _FORMATS}

# A parser that starts in the middle of a stream needs some bytes to find the packets' borders.
_RUN_UP_BYTES = 4096

# In these containers and codecs, a packet is one progressive frame with a true timestamp.
_REGULAR_FORMATS = frozenset({"mov", "matroska"})
_REGULAR_CODECS = frozenset({"av1", "ffv1", "h264", "hevc", "mjpeg", "prores", "vp9"})

_MISSING = np.iinfo(np.int64).min
_PACKET = np.dtype(
    [("pts", "i8"), ("dts", "i8"), ("pos", "i8"), ("size", "i4"), ("key", "?"), ("discard", "?")]
)


class SeekPoint(NamedTuple):
    """A keyframe: its frame number, packet number, byte position, byte count and timestamp."""

    frame: int
    packet: int
    position: int
    size: int
    timestamp: int


class Index(NamedTuple):
    """Where a file's frames are.

    Attributes:
        packets: `[T]`, the packet number of each frame.
        times: `[T]`, seconds from the first frame.
        seek_points: `[K, 5]`, the fields of a `SeekPoint` for keyframes after frame 0, in order.
    """

    packets: np.ndarray
    times: np.ndarray
    seek_points: np.ndarray


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turns errors of the system and of FFmpeg into a `VideoError` that names the file."""
    try:
        yield
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error
    except av.FFmpegError as error:
        raise VideoError(f"{path}: not a video, or a damaged one ({error.strerror})") from error


@contextlib.contextmanager
def open_stream(path: Path) -> Iterator[av.VideoStream]:
    """Opens a local file's main video stream. Errors in its use become `VideoError`."""
    with naming(path):
        if path.stat().st_size == 0:
            raise VideoError(f"{path}: the file is empty")
        if is_truncated(path):
            raise VideoError(f"{path}: the file is truncated")
        with av.open(f"file:{path}", container_options=_OPEN_OPTIONS) as container:
            cover_art = av.stream.Disposition.attached_pic
            streams = [s for s in container.streams.video if not s.disposition & cover_art]
            if not streams:
                raise VideoError(f"{path}: the file has no video stream")
            best = container.streams.best("video")
            stream = next((s for s in streams if s is best), streams[0])
            if stream.codec_context is None:
                raise VideoError(f"{path}: there is no decoder for its video codec")
            check_size(path, (stream.codec_context.width, stream.codec_context.height))
            stream.codec_context.options = {"err_detect": "explode"}
            yield stream


def first_frame(path: Path, stream: av.VideoStream) -> av.VideoFrame:
    """Decodes the first frame of a stream that has just been opened."""
    for frame in _decode(stream, enumerate(_demux(stream))):
        return frame
    raise VideoError(f"{path}: the file has no frames that can be decoded")


def build_index(path: Path, *, interlaced: bool) -> Index:
    """Indexes a file from its packets or, if they may not be one a frame, by decoding it."""
    with open_stream(path) as stream:
        table = np.fromiter((_describe(path, packet) for packet in _demux(stream)), _PACKET)
        tick = float(stream.time_base or 0)
        rate = float(stream.guessed_rate or stream.average_rate or NOMINAL_FPS)
        packets = None if interlaced else _frames_by_timestamp(stream, table)
    if packets is None:
        with open_stream(path) as stream:
            frames = _decode(stream, enumerate(_demux(stream)))
            packets = np.fromiter((frame.pts for frame in frames), np.int64)
    if not len(packets):
        raise VideoError(f"{path}: the file has no frames")
    return Index(packets, _times(table, packets, tick, rate), _seek_points(table, packets))


def decode_from(path: Path, index: Index, start: int) -> Generator[av.VideoFrame, None, None]:
    """Yields the frames from `start` to the end.

    A frame that is marked as a keyframe is not always enough to start from (gradual refresh),
    so the keyframe before it and then the file's start are tried too.
    """
    count = np.searchsorted(index.seek_points[:, 0], start, side="right")
    points = [SeekPoint(*row) for row in index.seek_points[:count][::-1][:2].tolist()]
    position = start
    for point in (*points, None):
        with open_stream(path) as stream, contextlib.suppress(av.InvalidDataError):
            for number, frame in _numbered_frames(stream, index, point):
                if number < position:
                    continue
                if number > position or frame.is_corrupt:
                    break
                yield frame
                position += 1
        if position == len(index.packets):
            return
    raise VideoError(f"{path}: damaged at or soon after frame {position} of {len(index.packets)}")


def _demux(stream: av.VideoStream) -> Iterator[av.Packet]:
    assert isinstance(stream.container, av.container.InputContainer)
    return (packet for packet in stream.container.demux(stream) if packet.size)


def _describe(path: Path, packet: av.Packet) -> tuple[int | bool, ...]:
    if packet.is_corrupt:
        raise VideoError(f"{path}: the file is truncated or damaged")
    places = (_MISSING if x is None else x for x in (packet.pts, packet.dts, packet.pos))
    return *places, packet.size, packet.is_keyframe, packet.is_discard


def _decode(
    stream: av.VideoStream, packets: Iterable[tuple[int, av.Packet]]
) -> Iterator[av.VideoFrame]:
    # A recording may begin between keyframes. Players show nothing until the first one.
    for number, packet in itertools.dropwhile(lambda item: not item[1].is_keyframe, packets):
        packet.pts = packet.dts = number
        yield from stream.decode(packet)
    yield from stream.decode(None)


def _frames_by_timestamp(stream: av.VideoStream, table: np.ndarray) -> np.ndarray | None:
    """Returns each frame's packet number, or None if only decoding can tell."""
    shown = np.flatnonzero(~table["discard"])
    pts = table["pts"][shown]
    is_regular = (
        stream.container.format.name.split(",")[0] in _REGULAR_FORMATS
        and stream.codec_context.codec.canonical_name in _REGULAR_CODECS
        and len(pts) == len(np.unique(pts)) > 0
        and _MISSING not in pts
        # Frames shown before the first keyframe refer to pictures that the file lacks.
        and table["key"][0]
        and table["pts"][0] <= pts.min()
        # Some muxers write the decoding order of reordered frames as their timestamps.
        and not (stream.codec_context.has_b_frames and _is_increasing(pts))
    )
    return shown[np.argsort(pts)] if is_regular else None


def _is_increasing(stamps: np.ndarray) -> bool:
    return _MISSING not in stamps and bool(np.all(np.diff(stamps) > 0))


def _times(table: np.ndarray, packets: np.ndarray, tick: float, rate: float) -> np.ndarray:
    for stamps in table["pts"][packets], table["dts"][np.sort(packets)]:
        if tick and _is_increasing(stamps):
            return (stamps - stamps[0]) * tick
    return np.arange(len(packets)) / rate


def _seek_points(table: np.ndarray, packets: np.ndarray) -> np.ndarray:
    # After a seek, a packet is recognised by its position, which an edit list may repeat.
    positions, counts = np.unique(table["pos"], return_counts=True)
    is_unique = np.isin(table["pos"], positions[(counts == 1) & (positions >= 0)])
    frames = np.flatnonzero((table["key"] & is_unique)[packets])
    frames = frames[frames > 0]
    keys = table[packets[frames]]
    stamps = np.where(keys["pts"] == _MISSING, keys["dts"], keys["pts"])
    return np.stack([frames, packets[frames], keys["pos"], keys["size"], stamps], axis=1)


def _seek(stream: av.VideoStream, point: SeekPoint) -> Iterator[av.Packet]:
    """Returns the packets from a keyframe on, or none if the container cannot get there."""
    container = stream.container
    assert isinstance(container, av.container.InputContainer)
    flags = av.format.Flags(container.format.flags)
    try:
        if flags & (av.format.Flags.no_timestamps | av.format.Flags.ts_discont):
            container.seek(max(point.position - _RUN_UP_BYTES, 0), unsupported_byte_offset=True)
        else:
            container.seek(point.timestamp, stream=stream)
    except av.FFmpegError:
        return iter(())
    packets = _demux(stream)
    for packet in packets:
        if (packet.pos, packet.size) == (point.position, point.size):
            return itertools.chain([packet], packets)
        if (packet.pos or 0) > point.position:
            break
    return iter(())


def _numbered_frames(
    stream: av.VideoStream, index: Index, point: SeekPoint | None
) -> Iterator[tuple[int, av.VideoFrame]]:
    """Yields frames with their numbers, for as long as they come as the index lists them."""
    # Frame threads can swallow an error near the end. Here the index reveals the missing frame.
    stream.codec_context.thread_type = "AUTO"
    if point and stream.codec_context.name == "h264":
        # In an open group of pictures, H.264 releases references that a seek has skipped, which a
        # strict decoder takes for an error. Real damage still marks its frame as corrupt.
        stream.codec_context.options = {}
    packets = enumerate(_seek(stream, point), point.packet) if point else enumerate(_demux(stream))
    frames = _decode(stream, packets)
    first = point.frame if point else 0
    if point:
        # Frames that follow the keyframe in the file but are shown before it lack references.
        leading = index.packets[:first][index.packets[:first] > point.packet].tolist()
        frames = itertools.dropwhile(lambda frame: frame.pts in leading, frames)
    for number, frame in zip(range(first, len(index.packets)), frames, strict=False):
        is_predicted = frame.pict_type in (PictureType.P, PictureType.B)
        if frame.pts != index.packets[number] or (point and number == first and is_predicted):
            return
        yield number, frame
