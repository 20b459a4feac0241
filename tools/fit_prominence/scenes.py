"""Composes what DAVIS lacks: several subjects, small ones, still onlookers and parked cars."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np
from ml_collections import ConfigDict

from jaxvos.io import FileVideo, read_mask

_WIDTH, _HEIGHT, _FRAMES, _PAN = 768, 432, 13, 6


class Scene(NamedTuple):
    """Frames, the mask of their subjects, and the clips that they are made from."""

    images: np.ndarray
    truth: np.ndarray
    sources: frozenset[str]


class _Actor(NamedTuple):
    clip: str
    height: float  # As a share of the frame's.
    step: float  # Pixels a frame, against the scene.
    is_subject: bool


def compose(davis: Path, plan: ConfigDict) -> Iterator[Scene]:
    """Yields scenes of cut-outs on a backdrop, before a camera that is still or follows the first.

    What moves is a subject, however small. So is a creature that stands still, if it is alone or
    as large as what moves. A smaller one is an onlooker, and a vehicle that stands is parked.
    """
    random = np.random.default_rng(plan.seed)
    creatures, vehicles = plan.creatures.split(","), plan.vehicles.split(",")

    def actor(clips: list[str], heights: tuple[float, float], moves: bool, counts: bool) -> _Actor:
        step = random.choice([-1, 1]) * random.uniform(2, _PAN) * moves
        return _Actor(str(random.choice(clips)), random.uniform(*heights), step, counts)

    for number in range(plan.scenes):
        lead = actor(creatures + vehicles, (0.3, 0.55), True, True)
        cast = [
            [
                lead,
                actor(creatures, (0.15, 0.3), False, False),
                actor(creatures, (0.2, 0.5), True, True),
            ],
            [lead, actor(vehicles, (0.12, 0.3), False, False)],
            [lead, actor(creatures + vehicles, (0.1, 0.2), True, True)],
            [lead._replace(height=0.4), actor(creatures, (0.4, 0.55), False, True)],
            [actor(creatures, (0.12, 0.4), False, True), actor(vehicles, (0.1, 0.2), False, False)],
            [actor(creatures, (0.1, 0.25), True, True), actor(vehicles, (0.2, 0.35), False, False)],
        ][number % 6]
        pan = round(cast[0].step) * (number // 6 % 2)
        yield _film(davis, str(random.choice(plan.backdrops.split(","))), cast, pan, random)


def _film(
    davis: Path, backdrop: str, cast: list[_Actor], pan: int, random: np.random.Generator
) -> Scene:
    margin = _PAN * _FRAMES
    image, mask = next(_frames(davis, backdrop))
    hole = cv2.dilate(mask, np.ones((15, 15), np.uint8))
    ground = cv2.resize(
        cv2.inpaint(image, hole, 3, cv2.INPAINT_TELEA), (_WIDTH + 2 * margin, _HEIGHT)
    )
    images = np.stack([ground[:, margin + pan * t :][:, :_WIDTH] for t in range(_FRAMES)])
    truth = np.zeros(images.shape[:3], np.uint8)
    places = (random.permutation(len(cast)) + random.uniform(0.35, 0.65, len(cast))) / len(cast)
    for actor, place in sorted(zip(cast, places, strict=True), key=lambda pair: pair[0].height):
        feet, poses = _HEIGHT * (0.6 + 0.65 * actor.height), [*_frames(davis, actor.clip)]
        for t in range(_FRAMES):
            image, mask = poses[t if actor.step else 0]
            x, y, width, height = cv2.boundingRect(mask)
            scale = min(actor.height * _HEIGHT / height, 0.45 * _WIDTH / width)
            sprite = np.dstack([image, 255 * (mask > 0).astype(np.uint8)])[
                y : y + height, x : x + width
            ]
            sprite = cv2.resize(sprite, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            left = place * _WIDTH + (actor.step - pan) * t - sprite.shape[1] / 2
            shift = np.array([[1, 0, round(left)], [0, 1, round(feet - len(sprite))]], float)
            placed = cv2.warpAffine(sprite, shift, (_WIDTH, _HEIGHT))
            inside = placed[..., 3] > 127
            images[t][inside], truth[t][inside] = placed[inside, :3], actor.is_subject
    return Scene(images, truth, frozenset([backdrop, *(actor.clip for actor in cast)]))


def _frames(davis: Path, clip: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    video = FileVideo(davis / f"videos/{clip}.mp4")
    for stem, image in zip(video.stems, video.read(0, _FRAMES), strict=False):
        yield image, (read_mask(davis / f"masks/{clip}/{stem}.png") > 0).astype(np.uint8)
