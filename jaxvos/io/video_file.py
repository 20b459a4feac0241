"""A video stored as one file."""

import contextlib
import functools
import hashlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from jaxvos.io import decoding
from jaxvos.io.video import Size, Video, check_size

# Without the last two flags, FFmpeg rounds colours down by 1 to 2 levels on average.
SCALING = Interpolation.AREA | Interpolation.FULL_CHR_H_INT | Interpolation.ACCURATE_RND

_LONG_GAP = 64  # Frames past which seeking beats decoding.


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
    interlaced: bool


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

    @functools.cached_property
    def _header(self) -> _Header:
        with decoding.open_stream(self.path) as stream:
            frame = decoding.first_frame(self.path, stream)
            width = max(round(frame.width * (stream.sample_aspect_ratio or 1)), 1)
        orientation = _Orientation.of(frame)
        size = orientation.turn_size((width, frame.height))
        check_size(self.path, size)
        return _Header(size, orientation, frame.interlaced_frame)

    @functools.cached_property
    def _index(self) -> decoding.Index:
        return decoding.build_index(self.path, interlaced=self._header.interlaced)

    def __len__(self) -> int:
        return len(self._index.packets)

    @property
    def size(self) -> Size:
        """Width and height of the first frame, after rotation and pixel aspect ratio."""
        return self._header.size

    @property
    def times(self) -> np.ndarray:
        """Seconds from the first frame to each frame, from the file's timestamps."""
        return self._index.times.copy()

    @property
    def timed(self) -> bool:
        """True: a file's times are those at which it plays."""
        return True

    def fingerprint(self) -> str:
        """A hash of the file's bytes."""
        with decoding.naming(self.path), self.path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def _read(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        # A seek goes back to a keyframe, so it saves only the frames before the last one.
        points = np.append(0, self._index.seek_points[:, 0])
        restarts = points[np.searchsorted(points, frames[1:], side="right") - 1]
        gaps = np.flatnonzero(restarts - np.asarray(frames[:-1], int) > _LONG_GAP)
        for run in np.split(np.asarray(frames), gaps + 1):
            yield from self._read_run(run, size)

    def _read_run(self, frames: np.ndarray, size: Size) -> Iterator[np.ndarray]:
        wanted = np.zeros(frames[-1] - frames[0] + 1, bool)
        wanted[frames - frames[0]] = True
        orientation = self._header.orientation
        width, height = orientation.turn_size(size)
        reformatter, start = VideoReformatter(), int(frames[0])
        with contextlib.closing(decoding.decode_from(self.path, self._index, start)) as decoded:
            for frame in itertools.compress(itertools.islice(decoded, len(wanted)), wanted):
                with decoding.naming(self.path):
                    rgb = reformatter.reformat(frame, width, height, "rgb24", interpolation=SCALING)
                pixels = rgb.to_ndarray()
                # With nothing to convert, the pixels are the decoder's own reference picture.
                yield orientation.turn(pixels.copy() if rgb is frame else pixels)
