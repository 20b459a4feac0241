"""Label maps as image files."""

import contextlib
import functools
import io
import os
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from jaxvos.errors import UsageError, VideoError
from jaxvos.io.atomic import atomic_path
from jaxvos.io.images import open_image
from jaxvos.io.runs import Runs
from jaxvos.io.video import check_size

MAX_INDEXED_OBJECTS = 254
"""The most objects in an indexed PNG: DAVIS and PASCAL VOC reserve 255 for void."""

MAX_OBJECTS = 65535
"""The most objects in a 16-bit PNG."""


def palette_color(object_id: int) -> tuple[int, int, int]:
    """Returns the RGB colour of an id in the palette of DAVIS and PASCAL VOC.

    >>> palette_color(1), palette_color(15)
    ((128, 0, 0), (192, 128, 128))
    """
    red, green, blue = (
        sum((int(object_id) >> (3 * bit + channel) & 1) << (7 - bit) for bit in range(8))
        for channel in range(3)
    )
    return red, green, blue


_PALETTE = bytes(level for i in range(256) for level in palette_color(i))
_ID_OF_COLOR = {int.from_bytes(palette_color(i)): i for i in range(256)}

# In a PNG that `write_mask` has written, the header says "indexed" and the palette follows it.
_OWN_START = {25: b"\3", 37: b"PLTE" + _PALETTE}
# Masks whose encoding or decoding is remembered. A fixed camera repeats them, above all empty ones.
_REMEMBERED = 8


def write_mask(path: str | os.PathLike[str], labels: np.ndarray | Runs, *, objects: int) -> None:
    """Writes a label map as a PNG, atomically.

    Args:
        path: The file. Missing folders above it are made.
        labels: Integers `[H, W]` from 0, the background, to `objects`; or their runs.
        objects: The number of objects in the whole video. Up to 254 give an indexed PNG, more give
            16-bit grey, so that all masks of a video have one format.
    """
    if objects > MAX_OBJECTS:
        raise VideoError(f"{path}: {objects:,} objects are above the limit of {MAX_OBJECTS:,}")
    if not isinstance(labels, Runs):
        if labels.ndim != 2 or labels.dtype.kind not in "biu":
            raise UsageError(f"{path}: expected integers [H, W], got {labels.dtype} {labels.shape}")
        labels = Runs.of(labels)
    shape, edges, ids = labels
    if ids.min() < 0 or ids.max() > objects:
        raise UsageError(f"{path}: the labels are not all between 0 and {objects}")
    ids = ids.astype(np.uint16 if objects > MAX_INDEXED_OBJECTS else np.uint8)
    data = _encoded(shape, edges.tobytes(), ids.tobytes(), ids.dtype)
    with atomic_path(path) as temporary:
        temporary.write_bytes(data)


@functools.lru_cache(_REMEMBERED)
def _encoded(shape: tuple[int, ...], edges: bytes, ids: bytes, dtype: np.dtype) -> bytes:
    runs = Runs(shape, np.frombuffer(edges, np.intp), np.frombuffer(ids, dtype))
    image, file = Image.fromarray(runs.array()), io.BytesIO()
    if dtype == np.uint8:
        image.putpalette(_PALETTE)
    image.save(file, "PNG", compress_level=2)  # As quick as level 1, and half the size.
    return file.getvalue()


@functools.lru_cache(_REMEMBERED)
def _decoded(data: bytes) -> np.ndarray:
    with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
        check_size("a mask", image.size)
        return np.asarray(image)


def read_mask(path: str | os.PathLike[str]) -> np.ndarray:
    """Returns an image as a label map `[H, W]` of integers, with 0 for the background.

    A colour of the DAVIS palette gives its id there, wherever the file's own palette puts it. In
    other palettes the index is the id, as is a grey level, except that white on black is id 1. A
    JPEG is thresholded at 128. Any other colour gives `0x1RRGGBB`. Transparency is background.

    Raises:
        VideoError: The file is not a readable image.
    """
    with contextlib.suppress(Exception):  # The general way, below, says what is wrong.
        data = Path(path).read_bytes()
        if all(data.startswith(part, offset) for offset, part in _OWN_START.items()):
            return _decoded(data).copy()
    with open_image(Path(path)) as image:
        if image.format == "JPEG":
            return (np.asarray(image.convert("L")) >= 128).astype(np.uint8)
        if image.mode.startswith("I"):
            return np.array(image)
        if image.mode == "P" and (ids := _ids_of_indices(image)) is not None:
            return np.asarray(cv2.LUT(np.asarray(image), ids))
        if image.mode in ("1", "L"):
            return _ids_of_greys(np.array(image.convert("L")))
        rgba = np.asarray(image.convert("RGBA"))
    opaque = rgba[..., 3] > 0
    rgb = rgba[..., :3] * opaque[..., None]
    if not rgb.any() and not opaque.all():  # The shape is drawn in the alpha channel alone.
        return opaque.astype(np.uint8)
    return _ids_of_colors(rgb)


def _ids_of_indices(image: Image.Image) -> np.ndarray | None:
    """Returns each palette entry's id, or None if the picture is better read as colours."""
    palette = bytes(image.getpalette() or [])
    colors = [int.from_bytes(palette[i : i + 3]) for i in range(0, 768, 3)]
    used, ids = np.flatnonzero(image.histogram()), np.arange(256, dtype=np.uint8)
    blacks = sum(colors[i] == 0 for i in used)
    # Editors and optimisers drop, reorder and add entries, but most colours remain ours.
    if blacks > 1 or 2 * len(_ID_OF_COLOR.keys() & colors) <= len(set(colors)):
        return None if colors[0] and blacks else ids
    ids[used] = [_ID_OF_COLOR.get(colors[i], i) for i in used]
    return ids if len(set(ids[used])) == len({colors[i] for i in used}) else None


def _ids_of_greys(grey: np.ndarray) -> np.ndarray:
    is_white = grey == 255
    is_binary = np.count_nonzero(is_white) == np.count_nonzero(grey)
    return is_white.astype(np.uint8) if is_binary else grey


def _ids_of_colors(rgb: np.ndarray) -> np.ndarray:
    packed = rgb @ np.array([1 << 16, 1 << 8, 1], np.int32)
    colors = np.unique(packed)
    is_grey = not np.any(colors % 0x010101)
    if is_grey and not set(colors.tolist()) <= _ID_OF_COLOR.keys():
        return _ids_of_greys(rgb[..., 0].copy())
    ids = np.array(
        [_ID_OF_COLOR.get(color, 1 << 24 | color) for color in colors.tolist()], np.int32
    )
    return ids[np.searchsorted(colors, packed)]
