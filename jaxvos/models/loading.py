"""Fills a network with arrays from a PyTorch checkpoint."""

import re
import types
import typing
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import jax
import numpy as np
from flax import nnx

from jaxvos.errors import WeightsError

Network = TypeVar("Network", bound=nnx.Module)


def rename(
    arrays: Mapping[str, np.ndarray], rules: Sequence[tuple[str, str]]
) -> dict[str, np.ndarray]:
    """Applies each (pattern, replacement) rule in turn to every name."""
    renamed = {}
    for name, array in arrays.items():
        for pattern, replacement in rules:
            name = re.sub(pattern, replacement, name)
        if name in renamed:
            raise WeightsError(f"two of the checkpoint's weights map to {name}")
        renamed[name] = array
    return renamed


def fill(build: Callable[[nnx.Rngs], Network], arrays: Mapping[str, np.ndarray]) -> Network:
    """Builds a network without initialising it, and gives it the checkpoint's values.

    Args:
        build: Makes the network.
        arrays: By the network's dotted paths, but in PyTorch's terms: a `kernel` or a `scale`
            is called `weight`, and a kernel's axes are (outputs, inputs, height, width).

    Raises:
        WeightsError: A weight is left over on either side, or has the wrong shape.
    """

    def shapes() -> Network:
        # No draw is used, and a true stream of keys would take most of the time of loading.
        key = jax.random.key(0)
        return build(typing.cast(nnx.Rngs, types.SimpleNamespace(params=lambda: key)))

    graph, state = nnx.split(nnx.eval_shape(shapes))
    variables = {
        re.sub(r"\b(kernel|scale)$", "weight", ".".join(map(str, path))): (path[-1], variable)
        for path, variable in nnx.to_flat_state(state)
    }
    if unmapped := sorted(variables.keys() ^ arrays.keys()):
        raise WeightsError(f"{len(unmapped)} weights are unmapped: {', '.join(unmapped[:5])}")
    for name, (kind, variable) in variables.items():
        array, wanted = arrays[name], variable.get_value()
        if kind == "kernel":
            is_dense = len(wanted.shape) == 2
            array = array.reshape(len(array), -1).T if is_dense else array.transpose(2, 3, 1, 0)
        if array.shape != wanted.shape:
            raise WeightsError(f"{name} has shape {array.shape}, not {wanted.shape}")
        variable.set_value(jax.device_put(array.astype(wanted.dtype, order="C")))
    return nnx.merge(graph, state)
