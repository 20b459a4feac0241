"""Shows a few good views of tracklets to the vocabulary."""

import collections
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from jaxvos.recipes.base import Clip
from jaxvos.recipes.default.tracklet import Tracklet
from jaxvos.vision import windows
from jaxvos.vision.detection import unit
from jaxvos.vision.vocabulary import Vocabulary

FRAME_SIDE = 1920
"""Crops are taken from frames whose longer side is at most this."""

_SIDE = 224
_BATCH = 16  # Crops, from any frames.
_MARGIN, _SMALLEST_WINDOW = 0.1, 0.05


class View(NamedTuple):
    """A tracklet's box on one frame. Tracklets go by their indices."""

    frame: int
    tracklet: int
    box: np.ndarray

    @property
    def key(self) -> tuple[int, bytes]:
        """What two views share if they give the same crop."""
        return self.frame, self.box.tobytes()


def choose_views(tracklets: Sequence[Tracklet], counts: Mapping[int, int]) -> list[View]:
    """Returns the best detection of each of `counts[i]` stretches of tracklet `i`, by time."""
    views = []
    for index, count in counts.items():
        tracklet = tracklets[index]
        quality = tracklet.quality
        for rows in np.array_split(np.arange(len(quality)), min(count, len(quality))):
            best = rows[quality[rows].argmax()]
            views.append(View(int(tracklet.frames[best]), index, tracklet.boxes[best]))
    return sorted(views, key=lambda view: view[:2])


def crops(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """Returns the canvases of (n, 4) boxes, given in shares of the image, with a little context."""
    size = image.shape[1], image.shape[0]
    places = (
        windows.window_around(box[None], size, margin=_MARGIN, smallest=_SMALLEST_WINDOW)
        for box in boxes * np.tile(size, 2)
    )
    return np.stack([windows.crop(image, window, _SIDE) for window in places])


def embed(
    clip: Clip, views: Sequence[View], vocabulary: Vocabulary, vectors: list[np.ndarray]
) -> Iterator[list[np.ndarray]]:
    """Embeds the views that have no vector yet, and yields the vectors after each batch."""
    left, size = views[len(vectors) :], windows.fit_within(clip.size, FRAME_SIDE)
    images = clip.frames(sorted({view.frame for view in left}), size)
    frames = zip(itertools.groupby(left, lambda view: view.frame), images, strict=False)
    cut = itertools.chain.from_iterable(
        crops(image, np.array([view.box for view in own])) for (_, own), image in frames
    )
    while batch := [*itertools.islice(cut, _BATCH)]:
        vectors.extend(vocabulary.embed_crops(np.stack(batch)).astype(np.float16))
        yield vectors


def pool(views: Sequence[View], vectors: Sequence[np.ndarray]) -> dict[int, np.ndarray]:
    """Returns each tracklet's embedding: the mean of its views' vectors, of unit length."""
    own = collections.defaultdict(list)
    for view, vector in zip(views, vectors, strict=True):
        own[view.tracklet].append(vector)
    return {
        i: unit(np.array(mine, np.float32).mean(0)).astype(np.float16) for i, mine in own.items()
    }
