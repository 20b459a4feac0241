"""A label map as runs of equal pixels. A mask has few, so work on them is quick."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

Box = tuple[int, int, int, int]
"""x0, y0, x1, y1, on pixel edges."""


class Runs(NamedTuple):
    """A label map in reading order. Only a run of the background may pass the end of a row.

    >>> runs = Runs.of(np.array([[0, 7, 7], [7, 0, 2]]))
    >>> runs.boxes()
    {2: (2, 1, 3, 2), 7: (0, 0, 3, 2)}
    >>> runs._replace(ids=runs.ids // 2).array().tolist()
    [[0, 3, 3], [3, 0, 1]]

    Attributes:
        shape: Height and width.
        edges: `[n + 1]`, the flat index at which each run starts, and then the number of pixels.
        ids: `[n]`, each run's label.
    """

    shape: tuple[int, ...]
    edges: np.ndarray
    ids: np.ndarray

    @classmethod
    def of(cls, labels: np.ndarray) -> Self:
        """Returns the runs of integers or booleans `[H, W]`."""
        flat = labels.view(np.uint8).ravel() if labels.dtype == bool else labels.ravel()
        if not flat.view(np.uint8).max():
            return cls(labels.shape, np.array([0, flat.size]), np.zeros(1, flat.dtype))
        is_edge = np.empty(flat.size + 1, bool)
        np.not_equal(flat[1:], flat[:-1], out=is_edge[1:-1])
        is_edge[:: labels.shape[1]] = True
        (edges,) = is_edge.nonzero()
        return cls(labels.shape, edges, flat[edges[:-1]])

    def array(self) -> np.ndarray:
        """Returns the label map."""
        return self.ids.repeat(np.diff(self.edges)).reshape(self.shape)

    def among(self, ids: Sequence[int]) -> np.ndarray:
        """Returns the boolean mask of some ids."""
        return self._replace(ids=np.isin(self.ids, ids)).array()

    def boxes(self) -> dict[int, Box]:
        """Returns the box of each positive id, in rising order."""
        (shown,) = (self.ids > 0).nonzero()
        if not len(shown):
            return {}
        shown = shown[self.ids[shown].argsort(kind="stable")]
        ids, starts = self.ids[shown], self.edges[shown]
        (firsts,) = np.concatenate([[True], ids[1:] != ids[:-1]]).nonzero()
        y, x = np.divmod(starts, self.shape[1])
        low = np.minimum.reduceat([x, y], firsts, axis=1)
        high = np.maximum.reduceat([x + self.edges[shown + 1] - starts, y + 1], firsts, axis=1)
        boxes = zip(*low.tolist(), *high.tolist(), strict=True)
        return dict(zip(ids[firsts].tolist(), boxes, strict=True))
