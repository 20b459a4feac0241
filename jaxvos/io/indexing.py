"""Counting and timing a video file's frames, and noticing damage on the way."""

import contextlib
import itertools
import threading
from collections.abc import Iterator
from pathlib import Path

import av
import numpy as np

from jaxvos.errors import VideoError
from jaxvos.io.decoding import Index, container_of, decode, demux, open_stream
from jaxvos.io.timeline import mend_times
from jaxvos.io.video import NOMINAL_FPS

UNDECODABLE = "The file is damaged: some of its frames cannot be decoded in full."
_INCOMPLETE = "The file is cut off or damaged: some of its data is missing."

# In these containers and codecs, a packet is one progressive frame with a true timestamp.
_MATROSKA = "matroska,webm"
_REGULAR_FORMATS = frozenset({"mov,mp4,m4a,3gp,3g2,mj2", _MATROSKA})
_REGULAR_CODECS = frozenset({"av1", "ffv1", "h264", "hevc", "mjpeg", "prores", "vp9"})

# FFmpeg's players take a step of over 10 seconds for a jump in formats whose clock may jump.
_LONGEST_BROADCAST_STEP, _LONGEST_STEP = 10, 1e8

_MISSING = np.iinfo(np.int64).min
_PACKET = np.dtype(
    [(field, "i8") for field in ("pts", "dts", "pos", "size")]
    + [(field, "?") for field in ("key", "discard", "corrupt", "blank")]
)
_LOG_LOCK = threading.Lock()


def build_index(path: Path, format_name: str, first: int | None, rate: float | None) -> Index:
    """Returns a file's index, from its packets or, if they may not be one a frame, by decoding.

    Args:
        path: The file.
        format_name: FFmpeg's name for its container.
        first: The packet of its first frame, or None if that frame is interlaced.
        rate: The frame rate to take if it is a raw stream.
    """
    with _logged_errors(format_name) as errors, open_stream(path) as stream:
        table = np.fromiter(map(_describe, demux(stream)), _PACKET)
        flags = av.format.Flags(stream.container.format.flags)
        may_jump, is_raw = flags.ts_discont in flags, flags.no_timestamps in flags
        tick = 0 if rate and is_raw else float(stream.time_base or 0)
        rate = (is_raw and rate) or float(stream.guessed_rate or stream.average_rate or NOMINAL_FPS)
        # An AVI file's duration is a frame count, which whole files get wrong.
        is_declared = container_of(stream).duration_estimation_method == "stream"
        declared = (container_of(stream).duration or 0) * (is_declared and format_name != "avi")
        packets = _frames_by_timestamp(stream, table)
    # In a broadcast stream, a packet is also flagged where whole segments are joined.
    is_cut = table["corrupt"].any() and not may_jump
    is_skipped = any(name in (format_name, "") for _, name, _ in errors)
    damage = _INCOMPLETE if is_cut or is_skipped else None
    # A recording may begin between keyframes. Players show nothing until the first one.
    start = int(table["key"].argmax())
    if damage or packets is None or packets[0] != first:
        packets, is_whole = _frames_by_decoding(path, start)
        damage = damage or (None if is_whole else UNDECODABLE)
    stamps = _stamps(table, packets)
    longest = _LONGEST_BROADCAST_STEP if may_jump else _LONGEST_STEP
    times = mend_times((stamps - np.nan_to_num(stamps[0])) * tick, longest)
    if times is None:
        times = np.arange(len(packets)) / rate
    damage = _shortfall(path, times, declared / av.time_base) or damage
    return Index(packets, times, stamps * tick, start, _seek_points(table, packets), damage)


@contextlib.contextmanager
def _logged_errors(format_name: str) -> Iterator[list[tuple[int, str, str]]]:
    """Collects the errors that FFmpeg logs in this thread, as `(level, source, message)`."""
    if format_name != _MATROSKA:  # Its demuxer skips what it cannot parse, and only logs that.
        yield []
        return
    with _LOG_LOCK, av.logging.Capture() as errors:
        level, skip_repeated = av.logging.get_level(), av.logging.get_skip_repeated()
        av.logging.set_level(av.logging.ERROR)
        av.logging.set_skip_repeated(False)
        try:
            yield errors
        finally:
            av.logging.set_level(level)
            av.logging.set_skip_repeated(skip_repeated)


def _describe(packet: av.Packet) -> tuple[int | bool, ...]:
    places = (_MISSING if x is None else x for x in (packet.pts, packet.dts, packet.pos))
    is_blank = not any(memoryview(packet)[:16])  # Space that was reserved, and never written.
    return *places, packet.size, packet.is_keyframe, packet.is_discard, packet.is_corrupt, is_blank


def _frames_by_timestamp(stream: av.VideoStream, table: np.ndarray) -> np.ndarray | None:
    """Returns each frame's packet number, or None if only decoding can tell."""
    shown = np.flatnonzero(~table["discard"])
    pts = table["pts"][shown]
    is_regular = (
        stream.container.format.name in _REGULAR_FORMATS
        and stream.codec_context.codec.canonical_name in _REGULAR_CODECS
        and len(pts) == len(np.unique(pts)) > 0
        and _MISSING not in pts
        and not table["blank"].any()
        # Frames shown before the first keyframe refer to pictures that the file lacks.
        and table["key"][0]
        and table["pts"][0] <= pts.min()
        # Some muxers write the decoding order of reordered frames as their timestamps.
        and not (stream.codec_context.has_b_frames and np.all(np.diff(pts) > 0))
    )
    return shown[np.argsort(pts)] if is_regular else None


def _frames_by_decoding(path: Path, start: int) -> tuple[np.ndarray, bool]:
    """Returns each frame's packet number, and whether all packets decoded cleanly."""
    packets, is_whole = [], True
    with open_stream(path) as stream:
        for frame in decode(stream, itertools.islice(demux(stream), start, None), start):
            is_whole &= frame is not None and not frame.is_corrupt
            packets += [frame.pts] if frame else []
    if not packets:
        raise VideoError(f"{path}: the file has no frames that can be decoded")
    return np.array(packets), is_whole


def _stamps(table: np.ndarray, packets: np.ndarray) -> np.ndarray:
    """Returns the frames' presentation stamps, or the decoding stamps if more of them rise."""
    both = np.stack([table["pts"][packets], table["dts"][np.sort(packets)]])
    return max(np.where(both == _MISSING, np.nan, both), key=lambda s: np.sum(np.diff(s) > 0))


def _shortfall(path: Path, times: np.ndarray, declared: float) -> str | None:
    """Returns a sentence if every stream ends well before the declared duration."""
    enough = declared - max(0.2, 2 * np.diff(times).max(initial=0))
    if times[-1] >= enough:
        return None
    # The sound may outlast the picture, and the picture may start late.
    with open_stream(path) as stream, contextlib.suppress(av.FFmpegError):
        for packet in container_of(stream).demux():
            if ((packet.pts or 0) + (packet.duration or 0)) * (packet.time_base or 0) >= enough:
                return None
    return f"The file is cut off: its last frame is at {times[-1]:.2f} s of {declared:.2f} s."


def _seek_points(table: np.ndarray, packets: np.ndarray) -> np.ndarray:
    # After a seek, a packet is recognised by its position, which an edit list may repeat.
    positions, counts = np.unique(table["pos"], return_counts=True)
    is_unique = np.isin(table["pos"], positions[(counts == 1) & (positions >= 0)])
    frames = np.flatnonzero((table["key"] & is_unique)[packets])
    frames = frames[frames > 0]
    keys = table[packets[frames]]
    stamps = np.where(keys["pts"] == _MISSING, keys["dts"], keys["pts"])
    return np.stack([frames, packets[frames], keys["pos"], keys["size"], stamps], axis=1)
