"""Makes the README's picture: `python -m tools.demo_picture docs/demo.jpg`."""

from collections.abc import Sequence

import numpy as np
from absl import app
from PIL import Image, ImageOps

import jaxvos
from jaxvos import demo

_HEIGHT = 300


def main(argv: Sequence[str]) -> None:
    """Sets the last overlay frame of each demo clip side by side."""
    if len(argv) != 2:
        raise app.UsageError("give the picture's path")
    frames = (Image.fromarray(video.overlay(-1)) for video in jaxvos.segment(demo.clips()).values())
    scaled = [np.asarray(ImageOps.contain(frame, (frame.width, _HEIGHT))) for frame in frames]
    Image.fromarray(np.hstack(scaled)).save(argv[1], quality=85)


if __name__ == "__main__":
    app.run(main)
