"""Fills a network with arrays from a PyTorch checkpoint."""

import functools
import re
import types
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import jax
import numpy as np
import safetensors
from flax import nnx

from jaxvos.errors import WeightsError
from jaxvos.models import hub

Network = TypeVar("Network", bound=nnx.Module)
Value = TypeVar("Value")
Arrays = dict[str, np.ndarray]
Rules = Sequence[tuple[str, str]]


def load(
    build: Callable[..., Network],
    weights: hub.Published,
    rules: Rules,
    convert: Callable[[Arrays], Arrays] | None = None,
    *,
    only: str = "",
    folder: hub.Folder,
    **options: Any,
) -> Network:
    """Returns a network with its published weights.

    Args:
        build: Makes the network; see `fill`.
        weights: The checkpoint.
        rules: Give its arrays the network's names; see `rename`.
        convert: Then gives them the network's forms. Without it, one array is read at a time, and
            loading takes little more memory than the network.
        only: A pattern that the names to be read begin with.
        folder: Searched for the weights before any download; see `hub.fetch`.
        **options: For `build`, such as the `dtype` of the operands of its products.
    """
    # The pages of a mapped file would count as this process's memory, beside their copies.
    with safetensors.safe_open(hub.fetch(weights, folder), "numpy", backend="pread") as file:
        names = filter(re.compile(only).match, file.keys())
        readers = rename({name: functools.partial(file.get_tensor, name) for name in names}, rules)
        if convert is None:
            return fill(build, readers, **options)
        return fill(build, convert({name: read() for name, read in readers.items()}), **options)


def rename(arrays: Mapping[str, Value], rules: Rules) -> dict[str, Value]:
    """Returns the arrays, with each (pattern, replacement) rule applied in turn to every name."""
    renamed = {}
    for name, array in arrays.items():
        for pattern, replacement in rules:
            name = re.sub(pattern, replacement, name)
        if name in renamed:
            raise WeightsError(f"two of the checkpoint's weights map to {name}")
        renamed[name] = array
    return renamed


def fill(
    build: Callable[..., Network],
    arrays: Mapping[str, np.ndarray | Callable[[], np.ndarray]],
    **options: Any,
) -> Network:
    """Returns a network that holds the checkpoint's values, and was never initialised.

    Args:
        build: Makes the network from `rngs` and the options.
        arrays: By the network's dotted paths, but in PyTorch's terms: a `kernel` or a `scale`
            is called `weight`, and a kernel's axes are (outputs, inputs, height, width).
            Each may be a function that reads the array.
        **options: For `build`.

    Raises:
        WeightsError: A weight is left over on either side, or has the wrong shape.
    """

    def shapes() -> Network:
        # No draw is used, and a true stream of keys would take most of the time of loading.
        key = jax.random.key(0)
        return build(rngs=types.SimpleNamespace(params=lambda: key), **options)

    graph, state = nnx.split(nnx.eval_shape(shapes))
    variables = {
        re.sub(r"\b(kernel|scale)$", "weight", ".".join(map(str, path))): (path[-1], variable)
        for path, variable in nnx.to_flat_state(state)
    }
    if unmapped := sorted(variables.keys() ^ arrays.keys()):
        raise WeightsError(f"{len(unmapped)} weights are unmapped: {', '.join(unmapped[:5])}")
    for name, (kind, variable) in variables.items():
        source, wanted = arrays[name], variable.get_value()
        array = source() if callable(source) else source
        if kind == "kernel":
            is_dense = len(wanted.shape) == 2
            array = array.reshape(len(array), -1).T if is_dense else array.transpose(2, 3, 1, 0)
        if array.shape != wanted.shape:
            raise WeightsError(f"{name} has shape {array.shape}, not {wanted.shape}")
        variable.set_value(jax.device_put(array.astype(wanted.dtype, order="C")))
    return nnx.merge(graph, state)
