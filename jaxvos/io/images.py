"""Opening still images."""

import contextlib
import datetime
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from jaxvos.errors import VideoError
from jaxvos.io.video import Size, check_size


@contextlib.contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Opens an image, and turns a failure to open or decode it into `VideoError`."""
    try:
        with Image.open(path) as image:
            check_size(path, image.size)
            yield image
    except Image.UnidentifiedImageError as error:
        raise VideoError(f"{path}: not an image, or a damaged one") from error
    except VideoError:
        raise
    except Exception as error:  # Each of Pillow's formats has errors of its own.
        cause = getattr(error, "strerror", None) or error
        raise VideoError(f"{path}: cannot read the image: {cause}") from error


def read_image(path: Path) -> np.ndarray:
    """Returns an image as uint8 RGB `[H, W, 3]`, turned as its EXIF orientation says."""
    with open_image(path) as image:
        _load(image)
        with contextlib.suppress(Exception):  # It turns the pixels before it rewrites the tags.
            ImageOps.exif_transpose(image, in_place=True)
        if image.mode.startswith("I"):
            # Pillow's own conversion clips 16-bit grey at 255 instead of scaling it.
            image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
        return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def inspect_image(path: Path) -> tuple[Size, float]:
    """Returns a readable image's upright size, and when it was taken in seconds (or NaN)."""
    with open_image(path) as image:
        width, height = image.size
        image.draft(None, (1, 1))  # A JPEG decoded at an eighth of its size shows the same faults.
        _load(image)
        with contextlib.suppress(Exception):  # A viewer shows a picture whose EXIF is damaged.
            is_sideways = image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
            if is_sideways and image.format != "TIFF":  # Pillow gives a TIFF's size upright.
                width, height = height, width
        return (width, height), _time_taken(image)


def _load(image: Image.Image) -> None:
    image.load()
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range; save it with 8 or 16 bits")


def _time_taken(image: Image.Image) -> float:
    with contextlib.suppress(Exception):
        exif = image.getexif()
        tags = {**exif, **exif.get_ifd(ExifTags.IFD.Exif)}
        date = str(tags.get(ExifTags.Base.DateTimeOriginal)).strip("\0 ")
        taken = datetime.datetime.strptime(date + "Z", "%Y:%m:%d %H:%M:%S%z").timestamp()
        digits = str(tags.get(ExifTags.Base.SubsecTimeOriginal)).strip("\0 ")
        return taken + (float(f"0.{digits}") if digits.isdecimal() else 0)
    return math.nan
