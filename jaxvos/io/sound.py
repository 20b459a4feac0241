"""A video file's sound, kept in step with its frames' mended times."""

import contextlib
import itertools
import logging
from collections.abc import Iterable, Iterator
from fractions import Fraction

import av
import numpy as np
from av.container import OutputContainer

from jaxvos.io import decoding
from jaxvos.io.video_file import FileVideo

_RATE = 48_000
_BITS_A_CHANNEL = 96_000  # A second.
_JITTER = 0.03  # Seconds by which a timestamp may be off without meaning a gap or an overlap.
_LONGEST_SILENCE = 60  # Seconds. The rest of a longer gap is left to the timestamps.
_LONGEST_SKIP = 2**30  # Samples. MP4 gives a packet's duration 31 bits.

_log = logging.getLogger(__name__)


def add_sound(
    video: FileVideo, start: float, target: OutputContainer, seconds: float
) -> Iterable[av.Packet]:
    """Adds an AAC stream to `target` if the video has sound, and returns its packets.

    They hold the main track, in mono or stereo, for so many seconds from the video's time `start`.
    """
    with decoding.open_stream(video.path) as picture:
        track = decoding.container_of(picture).streams.best("audio")
        if not isinstance(track, av.AudioStream):
            return ()
        if track.codec_context is None:
            _log.warning("%s: there is no decoder for its sound, which is left out", video.path)
            return ()
        index, layout = track.index, "mono" if track.codec_context.channels == 1 else "stereo"
    stream = target.add_stream("aac", _RATE, {"aac_coder": "fast"}, layout=layout)
    stream.codec_context.bit_rate = _BITS_A_CHANNEL * stream.codec_context.channels

    def packets() -> Iterator[av.Packet]:
        blocks = _timed(_resampled(_decoded(video, index), layout), video)
        for position, samples in _continuous(blocks, start, round(seconds * _RATE)):
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", layout)
            frame.sample_rate, frame.time_base, frame.pts = _RATE, Fraction(1, _RATE), position
            yield from stream.encode(frame)
        yield from stream.encode(None)

    return packets()


def _decoded(video: FileVideo, index: int) -> Iterator[av.AudioFrame]:
    """Yields a track's frames, as far as they can be read, and without the damaged ones."""
    with decoding.open_stream(video.path) as picture, contextlib.suppress(av.FFmpegError):
        container = decoding.container_of(picture)
        track = container.streams[index]
        assert isinstance(track, av.AudioStream)
        for packet in container.demux(track):
            with contextlib.suppress(av.FFmpegError):
                yield from packet.decode()


def _resampled(frames: Iterable[av.AudioFrame], layout: str) -> Iterator[av.AudioFrame]:
    """A resampler takes one kind of frame, and a broadcast may change its kind midway."""
    for _, alike in itertools.groupby(frames, lambda f: (f.format.name, f.layout.name, f.rate)):
        resampler = av.AudioResampler("fltp", layout, _RATE)
        for frame in itertools.chain(alike, [None]):
            yield from resampler.resample(frame)


def _timed(frames: Iterable[av.AudioFrame], video: FileVideo) -> Iterator[tuple[float, np.ndarray]]:
    """Yields each frame's time in the video, and its samples.

    Each jump of the file's clock gives the pictures another offset from timestamp to time. A frame
    of sound takes the offset that brings it nearest to the end of the one before.
    """
    times = video.times
    known = (times - video.timestamps)[~np.isnan(video.timestamps)].round(3)
    offsets, due = np.unique(known), None
    for frame in frames:
        time = due or 0.0
        if frame.time is not None and len(known):
            options = frame.time + (known[:1] if due is None else offsets)
            nearest = options[np.abs(options - time).argmin()]
            is_stray = nearest > times[-1] + _LONGEST_SILENCE
            if due is None or (abs(nearest - due) > _JITTER and not is_stray):
                time = nearest
        yield time, np.nan_to_num(frame.to_ndarray())
        due = time + frame.samples / _RATE


def _continuous(
    blocks: Iterable[tuple[float, np.ndarray]], start: float, length: int
) -> Iterator[tuple[int, np.ndarray]]:
    """Yields positions and samples from `start` on, with silence in gaps and without overlaps."""
    position = 0
    for time, samples in blocks:
        first = round((time - start) * _RATE)
        if first >= length:
            return
        while (skipped := min(first - position - _LONGEST_SILENCE * _RATE, _LONGEST_SKIP)) > 0:
            yield position + skipped, np.zeros((len(samples), _RATE), np.float32)
            position += skipped + _RATE
        if first > position:
            samples, first = np.pad(samples, ((0, 0), (first - position, 0))), position
        samples = samples[:, position - first : length - first]
        if samples.size:
            yield position, samples
            position += samples.shape[1]
