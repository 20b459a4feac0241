"""Feeds any number of items to a compiled function that takes a fixed number."""

from collections.abc import Callable
from typing import TypeVar

import jax
import numpy as np

Items = TypeVar("Items")
Results = TypeVar("Results")


def take(items: Items, rows: np.ndarray) -> Items:
    """Indexes the first axis of every array in a pytree."""
    return jax.tree.map(lambda array: array[rows], items)


def join(*parts: Items) -> Items:
    """Concatenates like pytrees, on the host."""
    return jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)


def in_batches(function: Callable[[Items], Results], items: Items, size: int) -> Results:
    """Maps over a pytree's first axis, which is not empty. Copies of the last item are padding."""
    count = len(jax.tree.leaves(items)[0])
    rows = np.minimum(np.arange(count + -count % size), count - 1).reshape(-1, size)
    return take(join(*(function(take(items, batch)) for batch in rows)), np.arange(count))
