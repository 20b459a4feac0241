"""Finds what moves before a fixed camera, however small or fast, by subtracting the background."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from ml_collections import FrozenConfigDict

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.linking import Linker
from jaxvos.recipes.default.observation import Observation, nameless
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision.flow import grey
from jaxvos.vision.windows import fit_within

_STRETCH, _MODELLED = 16, 5  # Sampled frames that share a background, and those that make it.
# A change passes so many grey levels, and so many times the background's own unrest nearby.
_CONTRAST, _UNREST = 20, 6
_FEWEST_PIXELS, _MOST_REGIONS = 12, 16
_SHIFT = 0.25  # Of a box's size.
_LIGHTING = 0.25  # A frame of which more has changed shows a change of light.


def changed_regions(images: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
    """Yields, for each grey frame, the (n, 4) boxes of where it differs from their median.

    Water, leaves and changing digits differ on most frames, which raises the bar around them.
    """
    level = np.median([image[::8, ::8].mean() for image in images])
    exposed = [cv2.convertScaleAbs(x, alpha=level / max(x[::8, ::8].mean(), 1)) for x in images]
    spread = np.linspace(0, len(images) - 1, min(_MODELLED, len(images))).round().astype(int)
    background = _median([exposed[i] for i in spread])
    unrest = cv2.blur(_median([cv2.absdiff(exposed[i], background) for i in spread]), (9, 9))
    bar = np.maximum(cv2.convertScaleAbs(unrest, alpha=_UNREST), _CONTRAST)
    joining = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (max(background.shape) // 160 | 1,) * 2)
    for image in exposed:
        changed = cv2.medianBlur((cv2.absdiff(image, background) > bar).view(np.uint8), 3)
        stats = cv2.connectedComponentsWithStats(
            cv2.morphologyEx(changed, cv2.MORPH_CLOSE, joining)
        )[2][1:]
        stats = stats[(stats[:, 4] >= _FEWEST_PIXELS) & (changed.mean() < _LIGHTING)]
        corners, sizes = np.split(stats[np.argsort(-stats[:, 4])[:_MOST_REGIONS], :4], 2, axis=1)
        yield np.hstack([corners, corners + sizes])


def _median(images: Sequence[np.ndarray]) -> np.ndarray:
    ranked = [*images]  # A bubble sort of whole images is many times as fast as `np.median`.
    for last in range(len(ranked) - 1, len(ranked) // 2 - 1, -1):
        for i in range(last):
            ranked[i : i + 2] = np.minimum(*ranked[i : i + 2]), np.maximum(*ranked[i : i + 2])
    return ranked[len(ranked) // 2]


def follow_changes(
    clip: Clip, shot: int, samples: np.ndarray, config: FrozenConfigDict
) -> list[Tracklet]:
    """Returns the tracklets of the changes that travel, on a fixed camera's sampled frames."""
    size, linker, tracks = fit_within(clip.size, config.working_side), Linker(), []
    stream = clip.frames(samples.tolist(), size)
    for frames in np.array_split(samples, -(-len(samples) // _STRETCH)):
        images = [next(stream) for _ in frames]
        regions = changed_regions([*map(grey, images)])
        for frame, image, boxes in zip(frames.tolist(), images, regions, strict=True):
            found = nameless(image, boxes / np.tile(size, 2), config.scan.movers.confidence)
            tracks += linker.add(
                frame, clip.times[frame], Observation.of(image, found), config.link
            )
    tracks += linker.close_before(np.inf, config.link)
    return [with_box_speed(t) for track in tracks if travels(t := track.tracklet(shot))]


def with_box_speed(tracklet: Tracklet) -> Tracklet:
    """Returns a fixed camera's tracklet with its boxes' speed. Flow misses the small and fast."""
    steps = np.diff(tracklet.boxes[:, :2] + tracklet.boxes[:, 2:], axis=0) / 2
    speed = float(np.linalg.norm(steps, axis=1).sum() / max(np.ptp(tracklet.times), 1e-3))
    cues = tracklet.cues._replace(speed=max(speed, tracklet.speed), followed=-1.0)
    return tracklet._replace(cues=cues)


def shifts(tracklet: Tracklet) -> bool:
    """Returns whether it ends up elsewhere. If it is only hidden in part, one side stays put."""
    steps, sizes = (
        (tracklet.boxes[-1] - tracklet.boxes[0]).reshape(2, 2),
        np.diff(tracklet.boxes[0].reshape(2, 2), axis=0),
    )
    return bool(np.any(np.maximum(steps.min(0), -steps.max(0)) > _SHIFT * sizes))


def travels(tracklet: Tracklet) -> bool:
    """Returns whether it moves by its own size. A flicker, or where something stood, does not."""
    low, high = tracklet.boxes[:, :2], tracklet.boxes[:, 2:]
    return bool(np.any(np.ptp(low + high, axis=0) / 2 > np.median(high - low, axis=0)))
