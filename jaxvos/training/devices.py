"""Data parallelism: every local device holds the weights, and a part of each batch."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

Item = TypeVar("Item")
Tree = TypeVar("Tree")


def _sharding(*axes: str) -> NamedSharding:
    return NamedSharding(Mesh(jax.local_devices(), ("batch",)), PartitionSpec(*axes))


def replicate(tree: Tree) -> Tree:
    """Returns the arrays, copied to every device."""
    return jax.device_put(tree, _sharding())


def shard(rows: Sequence[np.ndarray], fill: int = 0) -> jax.Array:
    """Returns the arrays stacked and split over the devices, evened out by rows of `fill`."""
    padding = [np.full_like(rows[0], fill) for _ in range(-len(rows) % jax.local_device_count())]
    return jax.device_put(np.stack([*rows, *padding]), _sharding("batch"))


def one_each(items: Iterable[tuple[Hashable, Item]]) -> Iterator[list[Item]]:
    """Yields a stream of (shape, item) in groups of one shape, with an item for each device."""
    waiting: dict[Hashable, list[Item]] = {}
    for shape, item in items:
        waiting.setdefault(shape, []).append(item)
        if len(waiting[shape]) == jax.local_device_count():
            yield waiting.pop(shape)
    yield from waiting.values()
