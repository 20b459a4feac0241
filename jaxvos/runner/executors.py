"""What runs tasks, and the executor for this machine."""

import concurrent.futures
import functools
import queue
import threading
from collections.abc import Callable, Generator, Mapping
from typing import Any, Protocol

import jax

from jaxvos.recipes.base import Recipe
from jaxvos.runner.tasks import Task

Outcomes = Generator[tuple[str, Callable[[], Any]], None, None]
"""Each task's name, and a function that returns its result or raises its error."""


class Executor(Protocol):
    """Runs tasks with one recipe."""

    def map(self, tasks: Mapping[str, Task], report: Callable[[str, float], None]) -> Outcomes:
        """Yields outcomes in any order. Closing the generator abandons the tasks that are left."""


class Local:
    """Gives each of this machine's devices one video at a time, each in a thread of its own.

    Within `jax.default_device`, it uses that device alone.
    """

    def __init__(self, recipe: Recipe[Any, Any]) -> None:
        self._recipe = recipe

    def map(self, tasks: Mapping[str, Task], report: Callable[[str, float], None]) -> Outcomes:
        """Yields outcomes as they come."""
        devices = jax.local_devices()[: len(tasks)]
        if len(devices) > 1 and not jax.config.jax_default_device:  # type: ignore[attr-defined]
            yield from self._in_threads(tasks, report, devices)
        else:
            for name, task in tasks.items():
                yield name, functools.partial(task, self._recipe, functools.partial(report, name))

    def _in_threads(
        self, tasks: Mapping[str, Task], report: Callable[[str, float], None], devices: list[Any]
    ) -> Outcomes:
        idle: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for device in devices:
            idle.put(device)
        abandoned = threading.Event()

        def run(name: str) -> Any:
            def go_on(share: float) -> None:
                if abandoned.is_set():
                    raise concurrent.futures.CancelledError
                report(name, share)

            device = idle.get()
            try:
                with jax.default_device(device):
                    return tasks[name](self._recipe, go_on)
            finally:
                idle.put(device)

        pool = concurrent.futures.ThreadPoolExecutor(len(devices), "jaxvos-device")
        try:
            names = {pool.submit(run, name): name for name in tasks}
            for future in concurrent.futures.as_completed(names):
                yield names.pop(future), future.result
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)
