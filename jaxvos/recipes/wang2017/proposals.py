"""Class-independent region proposals: SAM 2, clicked on a grid."""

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
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.vision.batching import concatenate, in_batches
from jaxvos.vision.flow import pixel_grid

_GOLDEN = (1 + 5**0.5) / 2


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
    """Returns those of a proposer's masks that are not empty, stretched to a square."""
    masks, objectness = np.asarray(found[0], bool), np.asarray(found[1], np.float32)
    if objectness.shape != masks.shape[:1] or (len(masks) and (masks.ndim != 3 or not masks.size)):
        raise VideoError(
            "proposals must be masks (N, height, width) and objectness (N,), "
            f"not {masks.shape} and {objectness.shape}"
        )
    if not np.all(np.isfinite(objectness) & (objectness >= 0)):
        raise VideoError("a proposal's objectness must be finite and not negative")
    resized = [cv2.resize(mask * np.uint8(255), (side, side)) > 127 for mask in masks]
    square = np.array(resized, bool).reshape(-1, side, side)
    kept = square.any((1, 2))
    return Proposals(square[kept], objectness[kept])


def grid_proposals(image: np.ndarray, config: FrozenConfigDict) -> Proposals:
    """Returns SAM 2's three masks for clicks on a grid, without near copies."""
    canvas, own = (config.canvas, config.canvas), config.proposals
    sam = Sam2Tracker(own.network, config.precision)
    (features,) = sam.encode([cv2.resize(image, (own.side,) * 2, interpolation=cv2.INTER_AREA)])
    grid = np.array(own.grid if image.shape[0] <= image.shape[1] else own.grid[::-1])
    points = (pixel_grid(*grid[::-1]).reshape(-1, 2) + 0.5) * np.float32(own.side / grid)
    click = functools.partial(sam.network.run, _click, features)
    logits, iou = click_uncovered(click, points, own)
    kept = distinct(logits > 0, iou, own.overlap)
    return Proposals(np.array([cv2.resize(each, canvas) > 0 for each in logits[kept]]), iou[kept])


def click_uncovered(
    click: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    points: np.ndarray,
    config: FrozenConfigDict,
) -> tuple[np.ndarray, np.ndarray]:
    """Returns the logits and predicted IoUs of clicks, less those within an earlier sure mask.

    Such clicks mostly give the sky or the ground again. Steps of the golden ratio scatter the
    order, so that a batch seldom falls on one thing.

    Args:
        click: From (N, 2) points to (N, masks, height, width) logits and (N, masks) IoUs.
        points: As x and y, in pixels of SAM 2's input.
        config: The `proposals` settings.
    """
    left, found = points[np.argsort(np.arange(len(points)) * _GOLDEN % 1)], []
    while len(left):
        batch, left = np.split(left, [config.batch])
        logits, iou = map(np.concatenate, in_batches(click, batch, config.batch))
        found.append((logits, iou))
        x, y = (left * logits.shape[-1] / config.side).astype(int).T
        left = left[(logits[iou > config.sure][:, y, x] <= 0).all(0)]
    return concatenate(*found)


def distinct(masks: np.ndarray, scores: np.ndarray, overlap: float) -> list[int]:
    """Returns the masks whose IoU with each better one that is kept is `overlap` at most."""
    flat = masks.reshape(len(masks), -1).astype(np.float32)
    shared = flat @ flat.T  # For all pairs of binary masks, much faster than `ops.mask_iou`.
    copies = shared > overlap * (shared.diagonal()[:, None] + shared.diagonal() - shared)
    kept: list[int] = []
    for index in np.argsort(-scores, kind="stable").tolist():
        if not copies[index, kept].any():
            kept.append(index)
    return kept


def _click(network: sam2.Sam2, features: sam2.Features, points: jax.Array) -> tuple[jax.Array, ...]:
    clicks = sam2.Points(points[:, None], jnp.ones((len(points), 1), int))
    candidates = network.decode(features, points=clicks)
    return candidates.logits[:, 1:], candidates.iou[:, 1:]
