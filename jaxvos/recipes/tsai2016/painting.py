"""§3.3, last paragraph: turns a video's picks into objects and their masks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxvos.recipes.base import Clip, Segmentation, Subject
from jaxvos.recipes.default.patch import Patch
from jaxvos.recipes.tsai2016.canvas import paste
from jaxvos.recipes.tsai2016.coselection import Pick
from jaxvos.recipes.tsai2016.tracklets import Track, Tracklet


class Discovery(NamedTuple):
    """A video's tracklets, their tracks, and the frame size that those refer to."""

    tracklets: list[Tracklet]
    tracks: list[Track]
    size: tuple[int, int]


def paint(clip: Clip, found: Discovery, picks: Sequence[Pick], side: int) -> Segmentation:
    """A cluster with a pick is one object, and the larger G wins an overlap.

    Args:
        clip: Gives the masks' size and number.
        found: The clip's tracklets.
        picks: Best first.
        side: Of the canvas through which masks are enlarged.
    """
    subjects, objects = {}, []
    for pick in picks:
        name, cluster, _, objectness, *_ = found.tracklets[pick.place]
        if cluster not in subjects:
            subjects[cluster] = Subject(name, objectness, pick.gain, pick.group)
            pairs = zip(found.tracklets, found.tracks, strict=True)
            objects.append(join([track for other, track in pairs if other.cluster == cluster]))

    def masks() -> Iterator[np.ndarray]:
        scale = np.divide(clip.size, found.size)
        for frame in range(len(clip.times)):
            labels = np.zeros(clip.size[::-1], np.min_scalar_type(len(objects)))
            for label, patches in reversed(list(enumerate(objects, 1))):
                if frame in patches:
                    paste(patches[frame], labels, label, scale, side)
            yield labels

    return Segmentation(list(subjects.values()), masks())


def join(tracks: Sequence[Track]) -> dict[int, Patch]:
    """On each frame, takes the mask that has been tracked for the fewest frames."""
    masks = [(age, frame, t.patches[frame]) for t in tracks for frame, age in t.ages.items()]
    return {frame: patch for _, frame, patch in sorted(masks, key=lambda mask: -mask[0])}
