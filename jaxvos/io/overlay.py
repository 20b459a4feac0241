"""Writing a video with its objects drawn on it."""

import contextlib
import os
from collections.abc import Mapping
from pathlib import Path
from types import TracebackType
from typing import Self

import numpy as np

from jaxvos.errors import UsageError
from jaxvos.io.drawing import draw_objects
from jaxvos.io.encoding import Write, h264, video_writer
from jaxvos.io.video import Size


class OverlayWriter:
    """A context manager that streams frames and their label maps to an H.264 file.

    The file appears when the block ends without an error, if any frame was written. An odd width
    or height gains one pixel, since H.264 needs even sizes. The file plays at the source's times.

    Args:
        path: The MP4 file. Missing folders above it are made.
        size: Width and height of the frames.
        labels: The text to show for each object id.
    """

    def __init__(self, path: str | os.PathLike[str], size: Size, labels: Mapping[int, str]) -> None:
        self._path = Path(path).absolute()
        self._size = size
        self._labels = dict(labels)
        self._resources = contextlib.ExitStack()
        self._write: Write | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        self._resources.__exit__(kind, error, traceback)

    def write(self, frame: np.ndarray, label_map: np.ndarray, time: float) -> None:
        """Appends a frame.

        Args:
            frame: uint8 RGB `[H, W, 3]`.
            label_map: Integers `[H, W]`; 0 is the background.
            time: The frame's time in the source, in seconds. The overlay starts at the first one.
        """
        width, height = self._size
        if frame.shape != (height, width, 3) or label_map.shape != (height, width):
            raise UsageError(
                f"{self._path}: expected {width}×{height} pixels, got a frame of shape "
                f"{frame.shape} and labels of shape {label_map.shape}"
            )
        if self._write is None:
            self._write = self._resources.enter_context(
                video_writer(self._path, self._size, h264("ultrafast", crf=28, rough=True))
            )
        self._write(draw_objects(frame, label_map, self._labels), time)
