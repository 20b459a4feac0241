"""Opening still images."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from jaxvos.errors import VideoError
from jaxvos.io.video import check_size


@contextlib.contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """Opens an image, and turns a failure to open or decode it into `VideoError`."""
    try:
        with Image.open(path) as image:
            check_size(path, image.size)
            yield image
    except Image.UnidentifiedImageError as error:
        raise VideoError(f"{path}: not an image, or a damaged one") from error
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
        cause = getattr(error, "strerror", None) or error
        raise VideoError(f"{path}: cannot read the image: {cause}") from error


def read_image(path: Path) -> np.ndarray:
    """Returns an image as uint8 RGB `[H, W, 3]`, turned as its EXIF orientation says."""
    with open_image(path) as image:
        ImageOps.exif_transpose(image, in_place=True)
        if image.mode == "F":
            raise ValueError("floating-point pixels have no fixed range; save it with 8 or 16 bits")
        if image.mode.startswith("I"):
            # Pillow's own conversion clips 16-bit grey at 255 instead of scaling it.
            image = Image.fromarray((np.asarray(image).clip(0, 65535) >> 8).astype(np.uint8))
        return np.asarray(image.convert("RGB"))
