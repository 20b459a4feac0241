"""Opening a video file, and decoding it from any frame as a decode from its start would.

Timestamps may be missing, repeated or out of order, so they do not identify frames here. Packets
are numbered in file order, and each goes to the decoder with its number as its timestamp. A
decoded frame then names its packet, and an `Index` says which frame of the video that is.
"""

import collections
import contextlib
import io
import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.video.frame import PictureType

from jaxvos.errors import VideoError
from jaxvos.io.video import check_size

# Playlists and scripts refer to other files or to hosts. FFmpeg would also draw text as a video.
_REFERRING = {"avisynth", "concat", "dash", "hls", "imf", "rtp", "rtsp", "sdp", "vapoursynth"}
_TEXT = {"adf", "bin", "idf", "tty", "xbin"}
_OPEN_OPTIONS = {
    "format_whitelist": ",".join(sorted(av.formats_available - _REFERRING - _TEXT)),
    # FFmpeg is handed the open file, and can open nothing itself, whatever the format.
    "protocol_whitelist": "none",
}

# A parser that starts in the middle of a stream needs some bytes to find the packets' borders.
_RUN_UP_BYTES = 4096
_LONG_GAP = 8  # Frames past which seeking beats decoding.

# The first bytes of H.264's units that nothing refers to: a slice, SEI, a delimiter and filler.
_DISPOSABLE_UNITS = frozenset({1, 6, 9, 12})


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
        timestamps: `[T]`, the seconds that the file itself gives, or NaN.
        first_packet: The packet at which decoding starts.
        seek_points: `[K, 5]`, the fields of a `SeekPoint` for keyframes after frame 0, in order.
        damage: A sentence on the damage that indexing revealed, or None.
    """

    packets: np.ndarray
    times: np.ndarray
    timestamps: np.ndarray
    first_packet: int
    seek_points: np.ndarray
    damage: str | None


class _File(io.FileIO):
    def seek(self, offset: int, whence: int = 0, /) -> int:
        """Returns the new position, or -1 for an impossible one, which FFmpeg can get over."""
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


@contextlib.contextmanager
def naming(path: Path) -> Iterator[None]:
    """Turns errors of the system and of FFmpeg into a `VideoError` that names the file."""
    try:
        yield
    except av.FFmpegError as error:
        raise VideoError(f"{path}: not a video, or a damaged one ({error.strerror})") from error
    except OSError as error:
        raise VideoError(f"{path}: {error.strerror}") from error


@contextlib.contextmanager
def open_stream(path: Path) -> Iterator[av.VideoStream]:
    """Opens a local file's main video stream. Errors in its use become `VideoError`."""
    with naming(path):
        if path.stat().st_size == 0:
            raise VideoError(f"{path}: the file is empty")
        with _File(str(path)) as file, av.open(file, "r", None, None, _OPEN_OPTIONS) as container:
            cover_art = av.stream.Disposition.attached_pic
            streams = [s for s in container.streams.video if not s.disposition & cover_art]
            if not streams:
                raise VideoError(f"{path}: the file has no video stream")
            best = container.streams.best("video")
            stream = next((s for s in streams if s is best), streams[0])
            if stream.codec_context is None:
                raise VideoError(f"{path}: there is no decoder for its video codec")
            check_size(path, (stream.codec_context.width, stream.codec_context.height))
            # With threads, decoders conceal damage differently each time, or not at all.
            stream.codec_context.thread_count = 1
            yield stream


def container_of(stream: av.VideoStream) -> av.container.InputContainer:
    """Returns the container of a stream from `open_stream`."""
    assert isinstance(stream.container, av.container.InputContainer)
    return stream.container


def demux(stream: av.VideoStream) -> Iterator[av.Packet]:
    """Yields a stream's packets, up to the end or to the first that the container cannot give."""
    with contextlib.suppress(av.FFmpegError):
        yield from (packet for packet in container_of(stream).demux(stream) if packet.size)


def decode(
    stream: av.VideoStream,
    packets: Iterable[av.Packet],
    first: int = 0,
    skips: Callable[[int, av.Packet], bool] = lambda number, packet: False,
) -> Iterator[av.VideoFrame | None]:
    """Yields the frames of packets numbered from `first`, and None for each decoding error."""
    for number, packet in enumerate(itertools.chain(packets, [None]), first):
        if packet is not None:
            if skips(number, packet):
                continue
            packet.pts = packet.dts = number
        try:
            frames = stream.decode(packet)
        except av.FFmpegError:
            yield None
            continue
        for frame in frames:
            if frame.pts is None:
                frame.pts = number - (packet is None)
            yield frame


def is_video(path: Path) -> bool:
    """Returns whether FFmpeg is sure of a file's format, and finds moving pictures in it."""
    with contextlib.suppress(VideoError), open_stream(path) as stream:
        container = container_of(stream)
        # FFmpeg calls a score of up to 25 a possible misdetection.
        if container.probe_score > 25 and not container.format.name.endswith(("_pipe", "_mpf")):
            return len(list(itertools.islice(filter(None, decode(stream, demux(stream))), 2))) > 1
    return False


def decode_at(
    path: Path, index: Index, numbers: Sequence[int]
) -> Generator[tuple[av.VideoFrame, bool], None, None]:
    """Yields the frames with rising `numbers`, each with whether damage lay on the way to it.

    A frame that cannot be decoded is the one before it again, as in a player. Until anything is
    amiss, threads decode and pass over the frames that are not needed. A frame that is marked as a
    keyframe is not always enough to start from (gradual refresh, damage), so the keyframe before it
    and then the file's start are tried too.
    """
    stretches, spare = _stretches(index, numbers), _spare_packets(index, numbers)
    while stretches:
        with open_stream(path) as stream:
            stream.codec_context.thread_type, stream.codec_context.thread_count = "AUTO", 0
            while stretches:
                yield from _take(stream, index, stretches[0], 1, spare)
                if stretches[0]:
                    break
                stretches.popleft()
        if not stretches:
            return
        left = stretches.popleft()
        for back in 1, 2, len(index.packets):
            while left and stretches and back > 2:  # Or each would go back to the start.
                left += stretches.popleft()
            if left:
                with open_stream(path) as stream:
                    yield from _take(stream, index, left, back, None)
        if left:
            raise VideoError(f"{path}: the file has changed since it was opened")


def _stretches(index: Index, numbers: Sequence[int]) -> collections.deque[collections.deque[int]]:
    """Returns the numbers, split where a seek pays. It saves the frames before a keyframe."""
    points, wanted = np.append(0, index.seek_points[:, 0]), np.asarray(numbers)
    restarts = points[np.searchsorted(points, wanted[1:], side="right") - 1]
    parts = np.split(wanted, np.flatnonzero(restarts - wanted[:-1] > _LONG_GAP) + 1)
    return collections.deque(collections.deque(part.tolist()) for part in parts)


def _spare_packets(index: Index, numbers: Sequence[int]) -> np.ndarray:
    """Returns whether each packet is all of a frame that is not among `numbers`."""
    is_frame = np.zeros(index.packets.max() + 2, bool)
    is_frame[index.packets] = True
    spare = is_frame[:-1] & is_frame[1:]  # Otherwise the next may be its second field.
    spare[index.packets[np.asarray(numbers)]] = False
    return spare


def _take(
    stream: av.VideoStream,
    index: Index,
    left: collections.deque[int],
    back: int,
    spare: np.ndarray | None,
) -> Iterator[tuple[av.VideoFrame, bool]]:
    """Yields and removes the frames of `left`, as far as it gets from `back` keyframes before.

    Given `spare` packets, it may pass over those, and it stops at any damage.
    """
    row = np.searchsorted(index.seek_points[:, 0], left[0], side="right") - back
    point = SeekPoint(*index.seek_points[row].tolist()) if row >= 0 else None
    met_damage = False
    for number, frame, damaged in _numbered_frames(stream, index, point, spare):
        if damaged and spare is not None:
            return
        met_damage |= damaged
        if number == left[0]:
            left.popleft()
            yield frame, met_damage
            if not left:
                return


def _is_disposable(stream: av.VideoStream, packet: av.Packet) -> bool:
    """Returns whether no frame refers to a packet. Only H.264 as MP4 stores it is looked into."""
    setup = stream.codec_context.extradata or b""
    if stream.codec_context.name != "h264" or len(setup) < 5 or setup[0] != 1:
        return False
    data, width, at = memoryview(packet), setup[4] % 4 + 1, 0  # Each unit follows its length.
    while at + width < len(data) and data[at + width] in _DISPOSABLE_UNITS:
        at += width + int.from_bytes(data[at : at + width])
    return at == len(data) and not packet.is_keyframe


def _seek(stream: av.VideoStream, point: SeekPoint) -> Iterator[av.Packet]:
    """Returns the packets from a keyframe on, or none if the container cannot get there."""
    container, flag = container_of(stream), av.format.Flags
    flags = flag(container.format.flags)
    try:
        if flags & (flag.no_timestamps | flag.ts_discont) and not flags & flag.no_byte_seek:
            container.seek(max(point.position - _RUN_UP_BYTES, 0), unsupported_byte_offset=True)
        else:
            container.seek(point.timestamp, stream=stream)
    except av.FFmpegError:
        return iter(())
    packets = demux(stream)
    for packet in packets:
        if (packet.pos, packet.size) == (point.position, point.size):
            return itertools.chain([packet], packets)
        if (packet.pos or 0) > point.position:
            break
    return iter(())


def _numbered_frames(
    stream: av.VideoStream, index: Index, point: SeekPoint | None, spare: np.ndarray | None
) -> Iterator[tuple[int, av.VideoFrame, bool]]:
    """Yields `(number, frame, damaged)` for the frames from a point, or none if it is no start.

    Those of `spare` packets are left out if no other frame needs them.
    """
    skipped = set()

    def skips(number: int, packet: av.Packet) -> bool:
        if (
            spare is not None
            and spare[number : number + 1].any()
            and _is_disposable(stream, packet)
        ):
            skipped.add(number)
        return number in skipped

    if point:
        frames = decode(stream, _seek(stream, point), point.packet, skips)
    else:
        first = index.first_packet
        frames = decode(stream, itertools.islice(demux(stream), first, None), first, skips)
    number, last = point.frame if point else 0, None
    for frame in filter(None, frames):
        while number + 1 < len(index.packets) and index.packets[number] in skipped:
            skipped.remove(index.packets[number])
            number += 1
        rest = index.packets[number:]
        lost = 0 if rest[0] == frame.pts else int(np.argmax(rest == frame.pts))
        if rest[lost] != frame.pts:
            continue  # It is shown before the keyframe, or comes too late.
        is_predicted = frame.pict_type in (PictureType.P, PictureType.B)
        if point and last is None and (lost or is_predicted or frame.is_corrupt):
            return
        yield from ((n, last or frame, True) for n in range(number, number + lost))
        yield number + lost, frame, frame.is_corrupt
        number, last = number + lost + 1, frame
        if number == len(index.packets):
            return
    if last:
        yield from ((n, last, True) for n in range(number, len(index.packets)))
