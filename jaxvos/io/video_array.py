"""A video held in memory."""

import hashlib
from collections.abc import Iterator, Sequence

import numpy as np
import numpy.typing as npt

from jaxvos.errors import UsageError
from jaxvos.io.video import Size, Video, check_size, resized


class ArrayVideo(Video):
    """A uint8 RGB array `[T, H, W, 3]`, at `frame_rate` or else the nominal rate.

    >>> video = ArrayVideo(np.zeros((5, 48, 64, 3), np.uint8), "dark")
    >>> len(video), video.size, next(video.read(size=(32, 24))).shape
    (5, (64, 48), (24, 32, 3))
    """

    def __init__(
        self, frames: npt.ArrayLike, name: str = "video", *, frame_rate: float | None = None
    ) -> None:
        super().__init__(name, frame_rate)
        try:
            array = np.asarray(frames)
        except ValueError as error:
            raise UsageError(f"{name}: the frames differ in shape") from error
        if array.ndim != 4 or array.shape[-1] != 3 or array.size == 0:
            raise UsageError(
                f"{name}: expected RGB frames of shape [T, H, W, 3], got {list(array.shape)}"
            )
        if array.dtype != np.uint8:
            raise UsageError(f"{name}: expected uint8 values from 0 to 255, got {array.dtype}")
        self._frames = array

    def __len__(self) -> int:
        return len(self._frames)

    @property
    def size(self) -> Size:
        """Width and height of the array's frames."""
        size = self._frames.shape[2], self._frames.shape[1]
        check_size(self.name, size)
        return size

    def fingerprint(self) -> str:
        """Returns a hash of the shape and the pixels."""
        digest = hashlib.sha256(repr(self._frames.shape).encode())
        for frame in self._frames:
            digest.update(frame.tobytes())
        return digest.hexdigest()

    def _read(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        return (resized(self._frames[i], size) for i in frames)
