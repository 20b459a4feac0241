"""Plain data as bytes.

Pickle would not do: an output folder may come from anyone, and reading it must run no code. Equal
values also pack to equal bytes here, so they can be hashed.
"""

import dataclasses
import enum
import hashlib
import sys
from typing import Any

import msgpack
import numpy as np
from ml_collections import ConfigDict


class _Kind(enum.IntEnum):
    ARRAY = 0
    SCALAR = 1
    TUPLE = 2
    RANGE = 3
    RECORD = 4


def pack(value: object) -> bytes:
    """Packs what `Recipe` calls plain data.

    >>> unpack(pack({(1, "a"): [range(3), np.arange(2)]}))
    {(1, 'a'): [range(0, 3), array([0, 1])]}
    """
    return msgpack.packb(value, default=_encode, strict_types=True, unicode_errors="surrogatepass")


def unpack(data: bytes) -> Any:
    """The inverse of `pack`. JAX's arrays come back as NumPy's."""
    return msgpack.unpackb(
        data, ext_hook=_decode, strict_map_key=False, unicode_errors="surrogatepass"
    )


def digest(*values: object) -> str:
    """A hash of plain data, fit to name a file."""
    return hashlib.sha256(pack(values)).hexdigest()[:32]


def _encode(value: Any) -> object:
    if isinstance(value, ConfigDict):
        return value.to_dict()
    kind, parts = _Kind.RECORD, [type(value).__module__, type(value).__qualname__]
    content: list[Any]
    if _is_array(value) and not value.dtype.hasobject:
        kind = _Kind.SCALAR if isinstance(value, np.generic) else _Kind.ARRAY
        dtype = value.dtype.name if value.dtype.kind == "V" else value.dtype.str  # bfloat16 is "V".
        content = [dtype, list(value.shape), np.asarray(value).tobytes()]
    elif type(value) is tuple:
        kind, content = _Kind.TUPLE, list(value)
    elif isinstance(value, range):
        kind, content = _Kind.RANGE, [value.start, value.stop, value.step]
    elif _is_named_tuple(type(value)):
        content = [*parts, *value]
    elif dataclasses.is_dataclass(value):
        content = [*parts, *(getattr(value, field.name) for field in dataclasses.fields(value))]
    else:
        raise TypeError(f"a recipe may hand over only plain data, not a {type(value).__name__}")
    return msgpack.ExtType(int(kind), pack(content))


def _decode(kind: int, data: bytes) -> object:
    content = unpack(data)
    match kind:
        case _Kind.ARRAY | _Kind.SCALAR:
            dtype, shape, raw = content
            array = np.frombuffer(raw, dtype).reshape(shape).copy()
            return array[()] if kind == _Kind.SCALAR else array
        case _Kind.TUPLE:
            return tuple(content)
        case _Kind.RANGE:
            return range(*content)
    module, name, *values = content
    # Nothing is imported, and no method of the class is called.
    cls = vars(sys.modules[module])[name]
    if _is_named_tuple(cls):
        return tuple.__new__(cls, values)
    fields = dataclasses.fields(cls)
    record = object.__new__(cls)
    for field, value in zip(fields, values, strict=True):
        object.__setattr__(record, field.name, value)
    return record


def _is_array(value: object) -> bool:
    jax = sys.modules.get("jax")  # A program that has not imported it has none of its arrays.
    return isinstance(value, (np.ndarray, np.generic, getattr(jax, "Array", ())))


def _is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")
