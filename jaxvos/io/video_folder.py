"""A video stored as a folder of images."""

import contextlib
import functools
import hashlib
import os
import statistics
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxvos.errors import VideoError
from jaxvos.io.clock import EPOCH, Clock, clock_from
from jaxvos.io.images import inspect_image, read_image
from jaxvos.io.names import images_by_stem
from jaxvos.io.timeline import mend_times
from jaxvos.io.video import KEPT_BYTES, Size, Video, resized


class _Contents(NamedTuple):
    files: tuple[Path, ...]
    size: Size
    sizes: tuple[Size, ...]
    stamps: tuple[float, ...]
    times: np.ndarray | None
    unreadable: list[str]


class FolderVideo(Video):
    """The readable images of a folder in natural order, timed by `frame_rate` or else by EXIF.

    Attributes:
        path: The folder, as an absolute path.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        name: str | None = None,
        *,
        frame_rate: float | None = None,
    ) -> None:
        self.path = Path(path).absolute()
        super().__init__(name or self.path.name, frame_rate)
        self._read_image: Callable[[Path], np.ndarray] = read_image

    @functools.cached_property
    def _contents(self) -> _Contents:
        images, errors = {}, {}
        for path in images_by_stem(self.path).values():
            try:
                images[path] = inspect_image(path)
            except VideoError as error:
                errors[path.name] = str(error)
        if not images:
            raise VideoError(
                next(iter(errors.values()), f"{self.path}: the folder holds no images")
            )
        sizes, stamps = zip(*images.values(), strict=True)
        times = None if self.frame_rate else mend_times(np.array(stamps))
        return _Contents(tuple(images), statistics.mode(sizes), sizes, stamps, times, list(errors))

    @property
    def files(self) -> tuple[Path, ...]:
        """The image of each frame."""
        return self._contents.files

    def __len__(self) -> int:
        return len(self.files)

    @property
    def size(self) -> Size:
        """The commonest width and height, to which the other images are scaled."""
        return self._contents.size

    @property
    def stored_sizes(self) -> tuple[Size, ...]:
        """The width and height of each image."""
        return self._contents.sizes

    @property
    def times(self) -> np.ndarray:
        """Seconds from the first image to each image."""
        return super().times if self._contents.times is None else self._contents.times.copy()

    @property
    def timed(self) -> bool:
        """Whether a frame rate is given, or EXIF says when the images were taken."""
        return super().timed or self._contents.times is not None

    @property
    def clock(self) -> Clock | None:
        """When EXIF says that each image was taken."""
        return clock_from(EPOCH, np.array(self._contents.stamps))

    @property
    def damage(self) -> str | None:
        """A sentence on the images that are left out as unreadable, or None."""
        if not (names := self._contents.unreadable):
            return None
        more = f" and {len(names) - 3} more" if len(names) > 3 else ""
        return f"Unreadable images are left out: {', '.join(names[:3])}{more}."

    @property
    def stems(self) -> tuple[str, ...]:
        """The stem of each image."""
        return tuple(path.stem for path in self.files)

    @property
    def image_names(self) -> tuple[str, ...]:
        """The name of each image."""
        return tuple(path.name for path in self.files)

    def fingerprint(self) -> str:
        """Returns a hash of the bytes of the images, damaged ones included."""
        digest = hashlib.sha256()
        for path in images_by_stem(self.path).values():
            with contextlib.suppress(OSError):
                digest.update(hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()

    @contextlib.contextmanager
    def keeping(self, frames: Sequence[int] | None = None) -> Iterator[None]:
        """Keeps the images that are read, if those of `frames` fit."""
        sizes = self.stored_sizes if frames is None else [self.stored_sizes[i] for i in frames]
        if sum(3 * width * height for width, height in sizes) <= KEPT_BYTES:
            self._read_image = functools.lru_cache(len(sizes))(read_image)
        try:
            yield
        finally:
            self._read_image = read_image

    def _read(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        return (resized(self._read_image(self.files[i]), size) for i in frames)
