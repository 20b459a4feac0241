"""How networks are compiled: for which device, in which precision, and with little overhead."""

import contextlib
import functools
import os
import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

import jax
import jax.numpy as jnp

from jaxvos.errors import UsageError

Network = TypeVar("Network")
Arguments = ParamSpec("Arguments")
Output = TypeVar("Output")

ACCELERATOR_BATCHES = 1, 4, 16
"""The sizes of a GPU's or TPU's batches. Each is a program to compile, so there are few."""

_UNREADABLE = "Error reading persistent compilation cache entry for '(.+?)'"
_CPU_INFO = Path("/proc/cpuinfo")
_AMD_WITH_BFLOAT16 = ("gfx908", "gfx90a", "gfx94", "gfx95", "gfx11", "gfx12")  # CDNA; RDNA 3 on.


def default_device() -> jax.Device:
    """Returns the device that computations go to, which `jax.default_device` may have changed."""
    chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
    return chosen if isinstance(chosen, jax.Device) else jax.local_devices(backend=chosen)[0]


def batch_sizes() -> tuple[int, ...]:
    """Returns the rising sizes to which batches are padded. One input alone keeps a CPU busy."""
    return (1,) if default_device().platform == "cpu" else ACCELERATOR_BATCHES


def dtype_of(precision: str) -> jnp.dtype:
    """Returns the dtype that a config's `precision` names.

    "auto" is what `$JAXVOS_PRECISION` names. Without that, it is bfloat16 where the default device
    has units for it, and float32 elsewhere.
    """
    source = "precision"
    if precision == "auto":
        source, precision = "JAXVOS_PRECISION", os.environ.get("JAXVOS_PRECISION") or "auto"
    if precision == "auto":
        precision = "bfloat16" if _has_bfloat16(default_device()) else "float32"
    if precision not in ("float32", "bfloat16"):
        raise UsageError(f"{source} must be auto, float32 or bfloat16, not {precision!r}")
    return jnp.dtype(precision)


def _has_bfloat16(device: jax.Device) -> bool:
    if device.platform == "cpu":
        return _cpu_has_bfloat16()
    # NVIDIA's is a version, such as "8.6". AMD's is a name, such as "gfx90a". A TPU has none.
    capability = str(getattr(device, "compute_capability", ""))
    if capability.startswith("gfx"):
        return capability.startswith(_AMD_WITH_BFLOAT16)
    return float(capability) >= 8 if capability else device.platform == "tpu"


@functools.cache
def _cpu_has_bfloat16() -> bool:
    return _CPU_INFO.exists() and "avx512_bf16" in _CPU_INFO.read_text()


def bind(
    function: Callable[Concatenate[Network, Arguments], Output], network: Network
) -> Callable[Arguments, Output]:
    """Returns `function` jitted, with `network` as its first argument.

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


@functools.cache
def mend_compilation_cache() -> None:
    """Makes this process replace the entries of JAX's persistent cache that it cannot read.

    JAX writes an entry in place and never overwrites one, so one that a kill or a full disk cut
    short would cost a warning and a compile on every run. The warning names only the function, so
    all that function's entries go. It comes before the compile, whose result is then stored.
    """
    show = warnings.showwarning

    def remove_or_show(message: Warning | str, *args: Any, **kwargs: Any) -> None:
        if unreadable := re.match(_UNREADABLE, str(message)):
            folder = Path(jax.config.jax_compilation_cache_dir)  # type: ignore[attr-defined]
            with contextlib.suppress(OSError):
                for entry in (entries := list(folder.glob(f"{unreadable[1]}-*-cache"))):
                    entry.unlink()
                if entries:
                    return
        show(message, *args, **kwargs)

    warnings.showwarning = remove_or_show
