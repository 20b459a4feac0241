"""The sources' frames, for the exports that hold pictures."""

import itertools
import zlib
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image
from tqdm import tqdm

from jaxvos.io.tracks import StoredVideo
from jaxvos.io.video import Size, Video

Opener = Callable[[StoredVideo], Video]
"""Returns a result's source, with all its frames."""

_SAVING = {"JPEG": {"quality": 95}, "PNG": {"compress_level": 1, "compress_type": zlib.Z_RLE}}


def shown_sizes(video: StoredVideo) -> list[Size]:
    """Returns each frame's size on a screen: a photograph's own, or else the masks'."""
    return video.stored_sizes if video.images else [video.size] * len(video.stems)


def read_frames(
    source: Video, numbers: Sequence[int], sizes: Sequence[Size]
) -> Iterator[np.ndarray]:
    """Streams some frames of a source, each at its size. A terminal shows the progress."""
    runs = itertools.groupby(zip(numbers, sizes, strict=True), lambda pair: pair[1])
    frames = (frame for size, run in runs for frame in source.read_at([n for n, _ in run], size))
    yield from tqdm(frames, total=len(numbers), unit="frame", leave=False, disable=None, delay=1)


def write_image(path: Path, pixels: np.ndarray, kind: Literal["JPEG", "PNG"]) -> None:
    """Writes uint8 RGB or RGBA, without metadata."""
    Image.fromarray(pixels).save(path, kind, **_SAVING[kind])
