"""A video stored as one file."""

import contextlib
import datetime
import functools
import hashlib
import itertools
import os
import struct
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import av.filter
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from jaxvos.errors import VideoError
from jaxvos.io import decoding, indexing
from jaxvos.io.clock import EPOCH, Clock, clock_from, start_of
from jaxvos.io.video import KEPT_BYTES, Size, Video, check_size, resized

# Without the last two flags, FFmpeg rounds colours down by 1 to 2 levels on average.
SCALING = Interpolation.AREA | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND

_FRAME_OVERHEAD = 16 << 10  # Bytes that a decoded frame takes beside its pixels, at most.

Frames = Generator[av.VideoFrame, None, None]


class _Orientation(NamedTuple):
    """What turns a stored frame into the shown one, in this order."""

    transpose: bool = False
    flip_x: bool = False
    flip_y: bool = False

    @classmethod
    def of(cls, frame: av.VideoFrame) -> "_Orientation":
        matrix = frame.side_data.get("DISPLAYMATRIX")
        if matrix is None:
            return cls()
        # The matrix takes (x, y) to (ax + cy, bx + dy).
        a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist()
        return cls(True, c < 0, b < 0) if abs(b) > abs(a) else cls(False, a < 0, d < 0)

    def turn_size(self, size: Size) -> Size:
        return (size[1], size[0]) if self.transpose else size

    def turn(self, pixels: np.ndarray) -> np.ndarray:
        if self.transpose:
            pixels = cv2.transpose(pixels)
        if self.flip_x:
            pixels = cv2.flip(pixels, 1)
        if self.flip_y:
            pixels = cv2.flip(pixels, 0)
        return np.ascontiguousarray(pixels)


class _Header(NamedTuple):
    size: Size
    orientation: _Orientation
    stored_size: Size
    unscaled_size: Size
    aperture: tuple[slice, slice] | None
    format_name: str
    first_packet: int | None
    created: datetime.datetime | None
    parity: str
    frame_bytes: int


class _Kept:
    """The frames of a span, each decoded when it or a later one is first asked for."""

    def __init__(self, span: range, decode: Callable[[Sequence[int]], Frames]) -> None:
        self.span, self._decode = span, decode
        self._frames: list[av.VideoFrame] = []
        self._later, self._lock = decode(span), threading.Lock()

    def __getitem__(self, number: int) -> av.VideoFrame:
        with self._lock:
            try:
                while len(self._frames) <= number - self.span.start:
                    self._frames.append(next(self._later))
            except BaseException:  # That has ended the generator.
                self._later = self._decode(self.span[len(self._frames) :])
                raise
            return self._frames[number - self.span.start]


def _parity(frame: av.VideoFrame, following: av.VideoFrame) -> str:
    """Returns which field comes first, if motion shows it. Files often flag the wrong one."""
    height = frame.height // 2 * 2
    now, then = (
        f.reformat(64, height, "gray").to_ndarray().astype(int) for f in (frame, following)
    )
    # The later field is the nearer one to the next frame's earlier field.
    top, bottom = (np.abs(now[i::2] - then[1 - i :: 2]).sum() for i in (0, 1))
    return "tff" if top > 1.25 * bottom else "bff" if bottom > 1.25 * top else "auto"


def _is_progressive(frame: av.VideoFrame) -> bool:
    return not frame.interlaced_frame or min(frame.width, frame.height) < 8


def _deinterlaced(
    before: av.VideoFrame | None, frame: av.VideoFrame, after: av.VideoFrame | None, parity: str
) -> av.VideoFrame:
    """Returns the picture at a frame's first field, as FFmpeg's `bwdif` filter rebuilds it."""
    before, after = (
        f
        if f
        and (f.width, f.height, f.format.name) == (frame.width, frame.height, frame.format.name)
        else None
        for f in (before, after)
    )
    graph = av.filter.Graph()
    graph.threads = 1
    source = graph.add_buffer(frame, time_base=Fraction(1))
    graph.link_nodes(
        source, graph.add("bwdif", f"send_frame:{parity}"), graph.add("buffersink")
    ).configure()
    for item in *filter(None, (before, frame, after)), None:
        graph.vpush(item)
    if before:
        graph.vpull()
    return graph.vpull()


class FileVideo(Video):
    """The main video stream of a local file.

    Attributes:
        path: The file, as an absolute path.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        frame_rate: float | None = None,
    ) -> None:
        self.path = Path(path).absolute()
        super().__init__(name or self.path.stem, frame_rate)
        self._met_damage = self._met_interlacing = False
        self._kept: _Kept | None = None

    @functools.cached_property
    def _header(self) -> _Header:
        with decoding.open_stream(self.path) as stream:
            frames = filter(None, decoding.decode(stream, decoding.demux(stream)))
            frame = next(frames, None)
            parity = (
                _parity(frame, next(frames, frame)) if frame and frame.interlaced_frame else "auto"
            )
            crop = stream.codec_context.coded_side_data.get("frame_cropping", bytes(16))
            aspect, format_name = stream.sample_aspect_ratio or 1, stream.container.format.name
            created = start_of(stream.container.metadata)
        if frame is None:
            raise VideoError(f"{self.path}: the file has no frames that can be decoded")
        top, bottom, left, right = struct.unpack_from("<4I", crop)
        width, height = stored = frame.width, frame.height
        aperture = None
        if any(crop) and left + right < width and top + bottom < height:
            aperture = slice(top, height - bottom), slice(left, width - right)
            width, height = width - left - right, height - top - bottom
        orientation = _Orientation.of(frame)
        size = orientation.turn_size((max(round(width * aspect), 1), height))
        check_size(self.path, size)
        first = None if frame.interlaced_frame else frame.pts
        unscaled = orientation.turn_size((width, height))
        held = _FRAME_OVERHEAD + sum(plane.buffer_size for plane in frame.planes)
        return _Header(
            size, orientation, stored, unscaled, aperture, format_name, first, created, parity, held
        )

    @functools.cached_property
    def _index(self) -> decoding.Index:
        header = self._header
        return indexing.build_index(
            self.path, header.format_name, header.first_packet, self.frame_rate
        )

    def __len__(self) -> int:
        return len(self._index.packets)

    @property
    def size(self) -> Size:
        """Width and height of the first frame, after cropping, pixel aspect ratio and rotation."""
        return self._header.size

    @property
    def stored_sizes(self) -> tuple[Size, ...]:
        """`size` for each frame, without the pixel aspect ratio."""
        return (self._header.unscaled_size,) * len(self)

    @property
    def times(self) -> np.ndarray:
        """Seconds from the first frame to each frame, from the file's timestamps."""
        return self._index.times.copy()

    @property
    def timestamps(self) -> np.ndarray:
        """Each frame's second as the file gives it, or NaN. They may repeat and jump."""
        return self._index.timestamps.copy()

    @property
    def timed(self) -> bool:
        """True: a file's times are those at which it plays."""
        return True

    @property
    def clock(self) -> Clock | None:
        """When each frame was taken: by a DAV recorder's clock, or from the file's creation."""
        if self._header.format_name == "dhav":
            return clock_from(EPOCH, self.timestamps)
        created = self._header.created
        return clock_from(created, self.times) if created else None

    @property
    def damage(self) -> str | None:
        """A sentence on the damage that indexing, or reading so far, has revealed; or None."""
        return self._index.damage or (indexing.UNDECODABLE if self._met_damage else None)

    def fingerprint(self) -> str:
        """Returns a hash of the file's bytes."""
        with decoding.naming(self.path), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    @contextlib.contextmanager
    def keeping(self, frames: Sequence[int] | None = None) -> Iterator[None]:
        """Keeps the decoder's pictures from the first of `frames` to the last, if they fit."""
        span = range(len(self)) if frames is None else range(frames[0], frames[-1] + 1)
        if len(span) * self._header.frame_bytes <= KEPT_BYTES:
            self._kept = _Kept(span, self._decode)
        try:
            yield
        finally:
            self._kept = None

    def _read(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        return self._converted(frames, size, SCALING)

    def _read_roughly(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        return self._converted(frames, size, Interpolation.AREA)

    def _converted(self, frames: Sequence[int], size: Size, scaling: int) -> Iterator[np.ndarray]:
        header, reformatter = self._header, VideoReformatter()
        size = header.orientation.turn_size(size)
        width, height = header.stored_size if header.aperture else size
        for frame in self._progressive_frames(np.asarray(frames)):
            with decoding.naming(self.path):
                rgb = reformatter.reformat(frame, width, height, "rgb24", interpolation=scaling)
            pixels = rgb.to_ndarray()
            if header.aperture:
                pixels = resized(pixels[header.aperture], size)
            # With nothing to convert, the pixels are the decoder's own reference picture.
            yield header.orientation.turn(pixels.copy() if rgb is frame else pixels)

    def _progressive_frames(self, numbers: np.ndarray) -> Iterator[av.VideoFrame]:
        """Yields the frames with rising `numbers`, deinterlaced where they are flagged."""
        if not self._met_interlacing:
            with contextlib.closing(self._stored_frames(numbers)) as frames:
                for frame in itertools.takewhile(_is_progressive, frames):
                    yield frame
                    numbers = numbers[1:]
        if not len(numbers):
            return
        # Deinterlacing takes a frame's neighbours, which are decoded only once it is needed.
        self._met_interlacing = True
        near = np.unique(np.add.outer(numbers, [-1, 0, 1]).clip(0, len(self) - 1))
        before, pairs = None, itertools.pairwise(itertools.chain(self._stored_frames(near), [None]))
        for is_wanted, (current, after) in zip(np.isin(near, numbers), pairs, strict=True):
            assert current is not None
            if is_wanted and _is_progressive(current):
                yield current
            elif is_wanted:
                with decoding.naming(self.path):
                    yield _deinterlaced(before, current, after, self._header.parity)
            before = current

    def _stored_frames(self, numbers: np.ndarray) -> Frames:
        kept = self._kept
        if kept and kept.span.start <= numbers[0] <= numbers[-1] < kept.span.stop:
            return (kept[number] for number in numbers.tolist())
        return self._decode(numbers.tolist())

    def _decode(self, numbers: Sequence[int]) -> Frames:
        for frame, damaged in decoding.decode_at(self.path, self._index, numbers):
            self._met_damage |= damaged
            yield frame
