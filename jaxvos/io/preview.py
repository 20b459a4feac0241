"""A short overlay video as a piece of HTML that stands alone, for notebooks."""

import base64
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from jaxvos.io.overlay import OverlayWriter
from jaxvos.io.video import Video
from jaxvos.vision.windows import fit_within

_SIDE = 480
_FRAMES = 120


def preview(video: Video, masks: Sequence[np.ndarray], labels: Mapping[int, str]) -> str:
    """Returns a `<video>` element, which shows a long video as a time-lapse."""
    step, size = -(-len(video) // _FRAMES), fit_within(video.size, _SIDE)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "preview.mp4")
        with OverlayWriter(path, size, labels) as overlay:
            images = video.read(step=step, size=size)
            for frame, image in zip(range(0, len(video), step), images, strict=True):
                mask = cv2.resize(masks[frame], size, interpolation=cv2.INTER_NEAREST)
                overlay.write(image, mask, video.times[frame] / step)
        source = f"data:video/mp4;base64,{base64.b64encode(path.read_bytes()).decode()}"
    return f'<video src="{source}" autoplay controls loop muted playsinline></video>'
