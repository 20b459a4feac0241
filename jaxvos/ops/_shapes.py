"""Checks of shapes and dtypes, which run at trace time."""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import jax.numpy as jnp

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# What a pattern may begin with, what that asks for, and the kinds of NumPy dtype that will do.
_KINDS = {
    "int:": ("integers", "biu"),
    "bool:": ("booleans", "biu"),
    "complex:": ("numbers", "biufcV"),
    "": ("real numbers", "biufV"),  # bfloat16 is "V".
}


def checked(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Holds each argument that is ``Annotated[..., pattern]`` to `check_shapes`."""
    parameters = inspect.signature(function).parameters
    patterns = {
        name: typing.get_args(parameter.annotation)[1]
        for name, parameter in parameters.items()
        if typing.get_origin(parameter.annotation) is typing.Annotated
    }

    @functools.wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        given = dict(zip(parameters, args, strict=False)) | kwargs
        check_shapes(**{name: (given.get(name), pattern) for name, pattern in patterns.items()})
        return function(*args, **kwargs)

    return call


def check_shapes(**arguments: tuple[Any, str]) -> None:
    """Checks arrays against patterns such as ``"N H W"`` or ``"... 4"``.

    A name stands for the same size wherever it appears. A leading ``...`` stands for any axes,
    and alternatives of different rank are separated by ``|``. The empty pattern is a scalar's.
    Values are real, unless the pattern begins with ``int:``, ``bool:`` or ``complex:``.

    Args:
        **arguments: For each argument's name, its value and pattern. ``None`` values are skipped.

    Raises:
        ValueError: Naming the first argument that does not fit.
        TypeError: Naming the first argument of a wrong dtype.
    """
    sizes: dict[str, int] = {}
    for name, (value, patterns) in arguments.items():
        if value is None:
            continue
        array = value if hasattr(value, "shape") else jnp.asarray(value)
        prefix, colon, patterns = patterns.rpartition(":")
        shape, (what, kinds) = array.shape, _KINDS[prefix + colon]
        if array.dtype.kind not in kinds:
            raise TypeError(f"{name} must hold {what}, not {array.dtype}")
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
