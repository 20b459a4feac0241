"""Small data sets and runs on disk. Frames are rows of blocks, so that IoUs can be counted."""

import numpy as np
from PIL import Image

from jaxvos.io import write_json, write_mask


def blocks(values, side=8):
    return np.kron(np.array([values]), np.ones((side, side))).astype(np.uint8)


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def write_run(out, video, masks, objects=None):
    """Takes label maps by stem, and (class, score, group) for each object."""
    for stem, labels in masks.items():
        write_mask(out / "masks" / video / f"{stem}.png", labels, objects=9)
    if objects is not None:
        fields = ("id", "class", "score", "group")
        listed = [dict(zip(fields, (i, *o), strict=True)) for i, o in enumerate(objects, 1)]
        write_json(out / "tracks" / f"{video}.json", {"format": 1, "objects": listed})


def original_shot(root, name, video, seen, truth):
    """Eleven frames that show `seen`, and half-size JPEG truth for the first and the last."""
    shot = f"{name}/data/{video}/shots/001"
    for number in range(1, 12):
        save(root / shot / f"frame{number:04d}.jpg", 255 * blocks(seen, 16))
    for number, values in zip((1, 11), truth, strict=True):
        save(root / "youtube_masks" / shot / f"labels/{number:05d}.jpg", 255 * blocks(values))
    return shot


def repackaged_shot(root, name, video, seen, truth):
    shot = f"{name}/{video}"
    for number in range(1, 12):
        save(root / "JPEGImages" / shot / f"frame{number:04d}.jpg", 255 * blocks(seen, 16))
    for number, values in zip((1, 11), truth, strict=True):
        save(root / "Annotations" / shot / f"{number:05d}.png", 255 * blocks(values, 16))
    return f"JPEGImages/{shot}"


def youtube_tree(root, write_shot):
    """Masking what is seen gives J = 3/4 and 1/4 on the airplanes, and 1/8 on the cat."""
    return [
        write_shot(root, "aeroplane", "0001", [1, 1, 0, 0], ([1, 1, 0, 0], [1, 0, 0, 0])),
        write_shot(root, "aeroplane", "0002", [0, 1, 0, 0], ([1, 1, 0, 0], [0, 0, 0, 0])),
        write_shot(root, "cat", "0001", [1, 1, 0, 0], ([0, 1, 1, 1], [0, 0, 1, 0])),
    ]
