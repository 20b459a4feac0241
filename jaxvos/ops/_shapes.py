"""Shape checks that run at trace time."""

from typing import Any

import jax.numpy as jnp


def check_shapes(**arguments: tuple[Any, str]) -> None:
    """Checks arrays against patterns such as ``"N H W"`` or ``"... 4"``.

    A name stands for the same size wherever it appears. A leading ``...`` stands for any axes,
    and alternatives of different rank are separated by ``|``.

    Args:
        **arguments: For each argument's name, its value and pattern. ``None`` values are skipped.

    Raises:
        ValueError: Naming the first argument that does not fit.
    """
    sizes: dict[str, int] = {}
    for name, (value, patterns) in arguments.items():
        if value is None:
            continue
        shape = value.shape if hasattr(value, "shape") else jnp.asarray(value).shape
        options = [pattern.split() for pattern in patterns.split("|")]
        for axes in options:
            if (bound := _bind(shape, axes, sizes)) is not None:
                sizes = bound
                break
        else:
            wanted = " or ".join(
                "[" + ", ".join(f"{a}={sizes[a]}" if a in sizes else a for a in axes) + "]"
                for axes in options
            )
            raise ValueError(f"{name} must have shape {wanted}, not {list(shape)}")


def _bind(shape: tuple[int, ...], axes: list[str], sizes: dict[str, int]) -> dict[str, int] | None:
    """Returns `sizes` extended by the names in `axes`, or None if `shape` does not fit them."""
    if axes[:1] == ["..."]:
        axes = axes[1:]
        shape = shape[max(len(shape) - len(axes), 0) :]
    if len(shape) != len(axes):
        return None
    sizes = dict(sizes)
    for axis, size in zip(axes, shape, strict=True):
        if size != (int(axis) if axis.isdigit() else sizes.setdefault(axis, size)):
            return None
    return sizes
