"""The destination of a run that writes no files."""

import functools
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxvos.io import Size
from jaxvos.recipes.base import Recipe
from jaxvos.results import VideoResult
from jaxvos.runner import tasks
from jaxvos.runner.collect import locate, result_of
from jaxvos.runner.progress import Report
from jaxvos.runner.shelf import Shelf
from jaxvos.runner.tasks import Order, Task


class Memory:
    """Keeps the masks deflated, at a few kilobytes each."""

    edited: frozenset[str] = frozenset()

    def shelf(self, key: str) -> Shelf:
        """An empty one."""
        return Shelf()

    def task(self, order: Order) -> Task:
        """Segments a video."""
        return functools.partial(_deflated, order)

    def finish(self, order: Order, outcome: VideoResult) -> VideoResult:
        """There is nothing left to do."""
        return outcome


def _deflated(order: Order, recipe: Recipe[Any, Any], report: Report) -> VideoResult:
    kept, masks = tasks.segment(order, Shelf(), 0, recipe, report)
    packed: list[bytes] = []

    def passing() -> Iterator[np.ndarray]:
        for _, mask in zip(range(len(order.video)), masks, strict=True):
            packed.append(zlib.compress(mask.tobytes(), 1))
            yield mask

    read = functools.partial(_inflate, packed, tasks.mask_dtype(len(kept)), order.video.size)
    return result_of(order, locate(kept, passing()), read, order.damage)


def _inflate(packed: list[bytes], dtype: np.dtype, size: Size, frame: int) -> np.ndarray:
    return np.frombuffer(bytearray(zlib.decompress(packed[frame])), dtype).reshape(size[::-1])
