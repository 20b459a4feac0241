"""Pads and batches arrays to a few sizes, so that a new video does not recompile a kernel."""

from collections.abc import Callable
from typing import TypeVar

import jax
import numpy as np

Items = TypeVar("Items")
Results = TypeVar("Results")


def bucket(size: int, smallest: int) -> int:
    """Returns the first of `smallest`, twice that, four times that and so on that holds `size`."""
    return smallest << (max(size - 1, 0) // smallest).bit_length()


def pad(array: np.ndarray, *sizes: int) -> np.ndarray:
    """Returns the array with zeros appended until its leading axes have the given sizes."""
    padded = np.zeros(sizes + array.shape[len(sizes) :], array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def take(items: Items, rows: np.ndarray) -> Items:
    """Returns these rows of every array in a pytree."""
    return jax.tree.map(lambda array: array[rows], items)


def concatenate(*parts: Items) -> Items:
    """Returns like pytrees joined along their first axis, on the host."""
    return jax.tree.map(lambda *arrays: np.concatenate(arrays), *parts)


def on_this_device(function: Callable[[Items], Results]) -> Callable[[Items], Results]:
    """Returns the function bound to this thread's default device, for another thread to call."""
    device = jax.config.jax_default_device  # type: ignore[attr-defined]

    def call(items: Items) -> Results:
        with jax.default_device(device):
            return function(items)

    return call


def in_batches(function: Callable[[Items], Results], items: Items, size: int) -> Results:
    """Maps over a pytree's first axis, which is not empty. Copies of the last item are padding."""
    count = len(jax.tree.leaves(items)[0])
    rows = np.minimum(np.arange(count + -count % size), count - 1).reshape(-1, size)
    return take(concatenate(*(function(take(items, batch)) for batch in rows)), np.arange(count))
