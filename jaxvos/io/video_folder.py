"""A video stored as a folder of images."""

import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxvos.errors import VideoError
from jaxvos.io.images import read_image
from jaxvos.io.names import images_by_stem
from jaxvos.io.video import Size, Video, resized


class FolderVideo(Video):
    """The images of a folder in natural order, at the nominal frame rate.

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

    @functools.cached_property
    def files(self) -> tuple[Path, ...]:
        """The image of each frame."""
        files = tuple(images_by_stem(self.path).values())
        if not files:
            raise VideoError(f"{self.path}: the folder holds no images")
        return files

    def __len__(self) -> int:
        return len(self.files)

    @functools.cached_property
    def size(self) -> Size:
        """Width and height of the first image, which all others must share."""
        height, width, _ = read_image(self.files[0]).shape
        return width, height

    @property
    def stems(self) -> tuple[str, ...]:
        """The stem of each image."""
        return tuple(path.stem for path in self.files)

    @property
    def image_names(self) -> tuple[str, ...]:
        """The name of each image."""
        return tuple(path.name for path in self.files)

    def fingerprint(self) -> str:
        """A hash of the images' bytes."""
        digest = hashlib.sha256()
        for path in self.files:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
        return digest.hexdigest()

    def _read(self, frames: Sequence[int], size: Size) -> Iterator[np.ndarray]:
        for i in frames:
            frame = read_image(self.files[i])
            height, width, _ = frame.shape
            if (width, height) != self.size:
                raise VideoError(
                    f"{self.files[i]}: the frame is {width}×{height}, but {self.files[0].name} "
                    f"is {self.size[0]}×{self.size[1]}"
                )
            yield resized(frame, size)
