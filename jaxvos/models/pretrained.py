"""Published networks that are loaded when they are first needed, and compiled once."""

import collections
import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import DTypeLike

from jaxvos.models.compiled import batch_sizes, bind, dtype_of


class Pretrained(NamedTuple):
    """Names a network. It is cheap to make and to pickle.

    The last few networks are kept between calls, so that a notebook loads and compiles them once.

    Attributes:
        load: A model's `load`.
        precision: As in a config.
        arguments: What `load` takes beside the dtype.
    """

    load: Callable[..., Any]
    precision: str
    arguments: tuple[Any, ...] = ()

    def prepare(self) -> None:
        """Loads the network now, or raises `WeightsError`."""
        _binder(self.load, self.arguments, dtype_of(self.precision))

    def run(self, function: Callable[..., Any], *inputs: Any) -> Any:
        """Returns `function(network, *inputs)`, under `jit`."""
        return _binder(self.load, self.arguments, dtype_of(self.precision))(function)(*inputs)

    def map(
        self,
        function: Callable[..., Any],
        rows: Sequence[tuple[Any, ...]],
        *shared: Any,
        fetch: bool = True,
    ) -> list[Any]:
        """Returns `function(network, *shared, *row)` for each row, in batches that suit the device.

        Rows of like shapes share a call and its transfers, and the host waits once for all calls.
        Without `fetch`, the results stay on the device.
        """
        sizes, alike = batch_sizes(), collections.defaultdict(list)
        for index, row in enumerate(rows):
            leaves, structure = jax.tree.flatten(row)
            alike[structure, *map(np.shape, leaves)].append(index)
        most = sizes[-1]
        batches = [own[i : i + most] for own in alike.values() for i in range(0, len(own), most)]

        def run(batch: list[int]) -> Any:
            if len(batch) == 1:
                return self.run(function, *shared, *rows[batch[0]])
            padded = np.resize(batch, next(size for size in sizes if size >= len(batch)))
            columns = jax.tree.map(_column, *(rows[index] for index in padded))
            return self.run(_batched(function, fetch), shared, columns)

        outputs, results = [*map(run, batches)], dict[int, Any]()
        outputs = jax.device_get(outputs) if fetch else outputs
        for batch, output in zip(batches, outputs, strict=True):
            if len(batch) == 1:
                output = [output]
            elif fetch:
                output = _unstack(output)
            results.update(zip(batch, output, strict=False))
        return [results[index] for index in range(len(rows))]


class _Unstacked(NamedTuple):
    """Arrays that are on the device already, and are stacked there."""

    arrays: tuple[Any, ...]


def _column(*arrays: Any) -> Any:
    is_placed = any(isinstance(array, jax.Array) for array in arrays)
    return _Unstacked(arrays) if is_placed else np.stack(arrays)


def _unstack(tree: Any) -> list[Any]:
    leaves, structure = jax.tree.flatten(tree)
    return [jax.tree.unflatten(structure, row) for row in zip(*leaves, strict=True)]


@functools.cache
def _batched(function: Callable[..., Any], stacked: bool) -> Callable[..., Any]:
    def is_unstacked(column: Any) -> bool:
        return isinstance(column, _Unstacked)

    def batch(network: Any, shared: tuple[Any, ...], columns: tuple[Any, ...]) -> Any:
        stack = lambda x: jnp.stack(x.arrays) if is_unstacked(x) else x  # noqa: E731
        rows = jax.tree.map(stack, columns, is_leaf=is_unstacked)
        outputs = jax.vmap(functools.partial(function, network, *shared))(*rows)
        return outputs if stacked else _unstack(outputs)

    batch.__name__ = f"{function.__name__}_batch"
    return batch


@functools.lru_cache(maxsize=4)
def _binder(load: Callable[..., Any], arguments: tuple[Any, ...], dtype: DTypeLike) -> Any:
    return functools.cache(functools.partial(bind, network=load(*arguments, dtype=dtype)))
