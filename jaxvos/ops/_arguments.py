"""Holds a kernel's arguments to their jaxtyping annotations, and widens narrow types.

jaxtyping's own decorator would raise a `TypeError` for a wrong shape, and convert nothing.
"""

import functools
import inspect
import typing
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import jax.numpy as jnp
from jaxtyping import Shaped, jaxtyped

from jaxvos.ops._numerics import as_float

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")

# The kinds of NumPy dtype that an annotation takes, if not all real ones. bfloat16 is "V".
_KINDS = {"Bool": ("booleans", "biu"), "Int": ("integers", "biu"), "Complex": ("numbers", "biufcV")}


def checked(kernel: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Returns `kernel` with checks of its arrays, which under `jit` run at trace time only.

    `Float` and `Int` arguments, and such fields of named tuples, reach it in at least 32 bits.
    """
    hints = {name: p.annotation for name, p in inspect.signature(kernel).parameters.items()}

    @functools.wraps(kernel)
    def call(*args: Any, **kwargs: Any) -> Result:
        given, shapes = dict(zip(hints, args, strict=False)) | kwargs, dict[str, list[int]]()
        with jaxtyped("context"):
            wide = {n: _conform(n, given[n], hints[n], shapes) for n in hints if n in given}
        # A call with the wrong arguments is still Python's to refuse.
        args = (*list(wide.values())[: len(args)], *args[len(hints) :])
        return kernel(*args, **{name: wide.get(name, x) for name, x in kwargs.items()})

    return call


def check_shape(name: str, value: Any, *shape: int) -> None:
    """Raises `ValueError` unless `value` is None or has a shape that no annotation can state."""
    if value is not None and jnp.shape(value) != shape:
        raise ValueError(f"{name} must have shape {list(shape)}, not {list(jnp.shape(value))}")


def _conform(name: str, value: Any, hint: Any, shapes: dict[str, list[int]]) -> Any:
    """Returns `value`, checked and widened. `shapes` gathers those seen so far, for messages."""
    kind, options = _parse(hint)
    if not options and hasattr(value, "_fields"):
        hints = inspect.get_annotations(type(value))
        return value._make(_conform(n, x, hints.get(n), shapes) for n, x in value._asdict().items())
    if not options or value is None:
        return value
    array = value if hasattr(value, "shape") else jnp.asarray(value)
    what, kinds = _KINDS.get(kind, ("real numbers", "biufV"))
    if array.dtype.kind not in kinds:
        raise TypeError(f"{name} must hold {what}, not {array.dtype}")
    if not isinstance(array, options):
        wanted = " or ".join(f"[{', '.join(option.dim_str.split())}]" for option in options)
        others = "".join(f"; {other} is {shape}" for other, shape in shapes.items() if shape)
        raise ValueError(f"{name} must have shape {wanted}, not {list(array.shape)}{others}")
    shapes[name], is_narrow = list(array.shape), array.dtype.itemsize < 4
    if kind == "Float" and (is_narrow or array.dtype.kind != "f"):
        return as_float(array)
    return jnp.asarray(array, jnp.int32) if kind == "Int" and is_narrow else value


@functools.cache
def _parse(hint: Any) -> tuple[str, tuple[Any, ...]]:
    """Returns an annotation's kind of number, and a jaxtyping class for each shape it allows."""
    arrays = [x for x in typing.get_args(hint) or [hint] if hasattr(x, "dim_str")]
    options = tuple(Shaped[Any, axes] for axes in dict.fromkeys(x.dim_str for x in arrays))
    return arrays[0].dtype.__name__ if arrays else "", options
