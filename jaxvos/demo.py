"""Short moving clips, made from photographs that scikit-image ships."""

import cv2
import numpy as np
import skimage.data


def clips(frames: int = 24) -> dict[str, np.ndarray]:
    """Returns a cat, a motorcycle and an astronaut, each as uint8 RGB `[frames, H, W, 3]`.

    >>> {name: clip.shape for name, clip in clips(2).items()}["astronaut"]
    (2, 512, 512, 3)
    """
    photos = {
        "astronaut": skimage.data.astronaut(),
        "cat": skimage.data.chelsea(),
        "motorcycle": skimage.data.stereo_motorcycle()[0],
    }
    return {name: _pull_back(photo, frames) for name, photo in photos.items()}


def _pull_back(photo: np.ndarray, frames: int) -> np.ndarray:
    """What a camera sees as it zooms out, pans and levels, until it shows the whole photo."""
    height, width, _ = photo.shape
    views = []
    for closeness in np.linspace(1, 0, frames):
        view = cv2.getRotationMatrix2D((width / 2, height / 2), 2 * closeness, 1 + 0.15 * closeness)
        view[:, 2] += 0.03 * closeness * np.array([width, height])
        views.append(cv2.warpAffine(photo, view, (width, height), borderMode=cv2.BORDER_REFLECT))
    return np.stack(views)
