"""Published networks that are loaded when they are first needed, and compiled once."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from jax.typing import DTypeLike

from jaxvos.models.compiled import bind, dtype_of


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


@functools.lru_cache(maxsize=4)
def _binder(load: Callable[..., Any], arguments: tuple[Any, ...], dtype: DTypeLike) -> Any:
    return functools.cache(functools.partial(bind, network=load(*arguments, dtype=dtype)))
