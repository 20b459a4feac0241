"""Class-independent region proposals: SAM 2, clicked at each point of a grid."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import cv2
import jax
import jax.numpy as jnp
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.errors import VideoError
from jaxvos.models import sam2
from jaxvos.models.compiled import bind, dtype_of
from jaxvos.recipes.wang2017.batches import in_batches
from jaxvos.vision.flow import pixel_grid


class Proposals(NamedTuple):
    """One frame's regions that may be objects.

    Attributes:
        masks: (N, height, width) booleans that span the frame, at any resolution.
        objectness: (N,), non-negative and in any unit.
    """

    masks: np.ndarray
    objectness: np.ndarray


Proposer = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]
"""From a uint8 RGB frame to the two fields of `Proposals`."""


def on_canvas(found: tuple[np.ndarray, np.ndarray], side: int) -> Proposals:
    """Stretches a proposer's masks to a square, and drops those that are empty there.

    Raises:
        VideoError: The arrays are not as `Proposals` describes them.
    """
    masks, objectness = np.asarray(found[0], bool), np.asarray(found[1], np.float32)
    if objectness.shape != masks.shape[:1] or (len(masks) and (masks.ndim != 3 or not masks.size)):
        raise VideoError(
            "proposals must be masks (N, height, width) and objectness (N,), "
            f"not {masks.shape} and {objectness.shape}"
        )
    if not np.all(np.isfinite(objectness) & (objectness >= 0)):
        raise VideoError("a proposal's objectness must be finite and not negative")
    square = np.zeros((len(masks), side, side), bool)
    for source, target in zip(masks, square, strict=True):
        target[:] = cv2.resize(source * np.uint8(255), (side, side)) > 127
    kept = square.any((1, 2))
    return Proposals(square[kept], objectness[kept])


class Clicker(NamedTuple):
    """SAM 2, compiled: `encode` takes an image, and `click` its features and (N, 2) points."""

    encode: Callable[[np.ndarray], sam2.Features]
    click: Callable[[sam2.Features, np.ndarray], tuple[jax.Array, jax.Array]]


@functools.lru_cache(maxsize=1)
def load_clicker(size: str, precision: str) -> Clicker:
    """Kept between calls, so that a notebook loads and compiles it once."""
    network = sam2.load(size, dtype=dtype_of(precision))
    return Clicker(bind(_encode, network), bind(_click, network))


def grid_proposals(
    image: np.ndarray, clicker: Clicker, side: int, config: FrozenConfigDict
) -> Proposals:
    """The three readings of a click at each point, without near copies, on a square of `side`."""
    features = clicker.encode(
        cv2.resize(image, (config.side, config.side), interpolation=cv2.INTER_AREA)
    )
    grid = np.array(config.grid if image.shape[0] <= image.shape[1] else config.grid[::-1])
    points = (pixel_grid(*grid[::-1]).reshape(-1, 2) + 0.5) * np.float32(config.side / grid)
    clicked = in_batches(functools.partial(clicker.click, features), points, config.batch)
    logits, iou = (np.concatenate(np.asarray(array)) for array in clicked)
    kept = distinct(logits > 0, iou, config.overlap)
    masks = np.array([cv2.resize(each, (side, side)) > 0 for each in logits[kept]])
    return Proposals(masks, iou[kept])


def distinct(masks: np.ndarray, scores: np.ndarray, overlap: float) -> list[int]:
    """Indices of the masks whose IoU with each better one that is kept is `overlap` at most."""
    flat = masks.reshape(len(masks), -1).astype(np.float32)
    shared = flat @ flat.T
    copies = shared > overlap * (shared.diagonal()[:, None] + shared.diagonal() - shared)
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable"):
        if not copies[index, kept].any():
            kept.append(int(index))
    return kept


def _encode(network: sam2.Sam2, image: np.ndarray) -> sam2.Features:
    return network.encode(jnp.asarray(image)[None] / 255)


def _click(
    network: sam2.Sam2, features: sam2.Features, points: np.ndarray
) -> tuple[jax.Array, jax.Array]:
    clicks = sam2.Points(jnp.asarray(points)[:, None], jnp.ones((len(points), 1), int))
    candidates = network.decode(features, points=clicks)
    return candidates.logits[:, 1:], candidates.iou[:, 1:]
