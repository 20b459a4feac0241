"""Runs networks under `jit` with little overhead per call."""

import functools
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
from flax import nnx
from jax.typing import DTypeLike
from numpy._core._multiarray_umath import __cpu_features__

from jaxvos.errors import UsageError

Network = TypeVar("Network", bound=nnx.Module)
Arguments = ParamSpec("Arguments")
Output = TypeVar("Output")


def dtype_of(precision: str) -> DTypeLike:
    """The dtype that a config's `precision` names.

    "auto" is bfloat16 where the default device has units for it, and float32 elsewhere.
    """
    if precision in ("float32", "bfloat16"):
        return jnp.dtype(precision)
    if precision != "auto":
        raise UsageError(f"precision must be auto, float32 or bfloat16, not {precision!r}")
    device = jax.devices()[0]
    if device.platform == "cpu":
        native = __cpu_features__.get("AVX512BF16", False)
    else:
        native = float(getattr(device, "compute_capability", 8)) >= 8
    return jnp.dtype(jnp.bfloat16 if native else jnp.float32)


def bind(
    function: Callable[Concatenate[Network, Arguments], Output], network: Network
) -> Callable[Arguments, Output]:
    """Jits `function` with `network` as its first argument.

    The network is taken apart once. `nnx.jit` would walk its hundreds of modules on every call.
    Under `jax.default_device`, its weights are copied to that device once.
    """
    leaves, structure = jax.tree.flatten(network)

    @functools.wraps(function)
    def call(leaves: list[jax.Array], *args: Any, **kwargs: Any) -> Output:
        return function(jax.tree.unflatten(structure, leaves), *args, **kwargs)

    compiled = jax.jit(call)
    placed = functools.cache(functools.partial(jax.device_put, leaves))

    def run(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Output:
        device = jax.config.jax_default_device  # type: ignore[attr-defined]
        weights = placed(device) if isinstance(device, jax.Device) else leaves
        return compiled(weights, *args, **kwargs)

    return run
