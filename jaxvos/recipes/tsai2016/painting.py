"""§3.3, last paragraph: turns a video's picks into objects and their masks."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxvos.recipes.base import Clip, Segmentation, Subject
from jaxvos.recipes.tsai2016.canvas import paste
from jaxvos.recipes.tsai2016.coselection import Pick
from jaxvos.recipes.tsai2016.objects import Track, join
from jaxvos.recipes.tsai2016.tracklets import Tracklet


class Discovery(NamedTuple):
    """A video's tracklets, their tracks, and the frame size that those refer to."""

    tracklets: list[Tracklet]
    tracks: list[Track]
    size: tuple[int, int]


def paint(clip: Clip, found: Discovery, picks: Sequence[Pick], side: int) -> Segmentation:
    """Keeps each object that has a pick among its tracklets; the larger G wins an overlap.

    Args:
        clip: Gives the masks' size and number.
        found: The clip's tracklets.
        picks: Best first.
        side: Of the canvas through which masks are enlarged.
    """
    subjects, objects = {}, []
    for pick in picks:
        best = found.tracklets[pick.place]
        if best.owner not in subjects:
            subjects[best.owner] = Subject(best.class_name, best.objectness, pick.gain, pick.group)
            pairs = zip(found.tracklets, found.tracks, strict=True)
            objects.append(join([track for other, track in pairs if other.owner == best.owner]))

    def masks() -> Iterator[np.ndarray]:
        scale = np.divide(clip.size, found.size)
        for frame in range(len(clip.times)):
            labels = np.zeros(clip.size[::-1], np.min_scalar_type(len(objects)))
            for label, patches in reversed(list(enumerate(objects, 1))):
                if frame in patches:
                    paste(patches[frame], labels, label, scale, side)
            yield labels

    return Segmentation(list(subjects.values()), masks())
