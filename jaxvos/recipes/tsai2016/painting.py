"""§3.3, last paragraph: turns a video's picks into objects and their masks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxvos.recipes.base import Choice, Clip, Segmentation, Subject, Verdict
from jaxvos.recipes.tsai2016.canvas import paste
from jaxvos.recipes.tsai2016.coselection import Pick
from jaxvos.recipes.tsai2016.objects import Track, join
from jaxvos.recipes.tsai2016.tracklets import Tracklet


class Discovery(NamedTuple):
    """A video's tracklets, their tracks, and the frame size that those refer to."""

    tracklets: list[Tracklet]
    tracks: list[Track]
    size: tuple[int, int]


def as_choice(
    tracklets: Sequence[Tracklet], picks: Sequence[Pick], gains: Mapping[int, float]
) -> Choice:
    """Keeps each object that has a pick among its tracklets. The plan is their numbers.

    Args:
        tracklets: One video's.
        picks: Best first.
        gains: H of the tracklets that were nodes, by their places.
    """
    subjects: dict[int, Subject] = {}
    for pick in picks:
        best = tracklets[pick.place]
        subject = Subject(best.class_name, best.objectness, pick.gain, pick.group)
        subjects.setdefault(best.owner, subject)
    places = {pick.place for pick in picks}
    verdicts = [
        Verdict(tracklets[place].class_name, *tracklets[place].span, gain, place in places)
        for place, gain in sorted(gains.items())
    ]
    return Choice(list(subjects), list(subjects.values()), verdicts)


def paint(clip: Clip, found: Discovery, owners: Sequence[int], side: int) -> Segmentation:
    """Masks the chosen objects; the larger G wins an overlap.

    Args:
        clip: Gives the masks' size and number.
        found: The clip's tracklets.
        owners: The objects' numbers, best first.
        side: Of the canvas through which masks are enlarged.
    """
    pairs = list(zip(found.tracklets, found.tracks, strict=True))
    objects = [join([track for t, track in pairs if t.owner == owner]) for owner in owners]

    def masks() -> Iterator[np.ndarray]:
        scale = np.divide(clip.size, found.size)
        for frame in range(len(clip.times)):
            labels = np.zeros(clip.size[::-1], np.min_scalar_type(len(objects)))
            for label, patches in reversed(list(enumerate(objects, 1))):
                if frame in patches:
                    paste(patches[frame], labels, label, scale, side)
            yield labels

    return Segmentation(range(len(objects)), masks())
