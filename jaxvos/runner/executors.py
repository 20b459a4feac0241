"""What runs tasks, and the executor for this machine."""

import concurrent.futures
import functools
import queue
import threading
from collections.abc import Callable, Generator, Mapping
from typing import Any, Protocol

import jax
import psutil

from jaxvos.models.compiled import default_device
from jaxvos.recipes.base import Recipe
from jaxvos.runner.tasks import Task
from jaxvos.vision.prefetch import cores

Outcomes = Generator[tuple[str, Callable[[], Any]], None, None]
"""Each task's name, and a function that returns its result or raises its error."""

_VIDEO_BYTES = 2 << 30  # Of free memory for each video in hand, which leaves most of it spare.
_MOST_A_DEVICE = 8  # More threads would only wait for Python's lock.


class Executor(Protocol):
    """Runs tasks with one recipe."""

    def map(self, tasks: Mapping[str, Task], report: Callable[[str, float], None]) -> Outcomes:
        """Yields outcomes in any order. Closing the generator abandons the tasks that are left."""


def default_workers() -> int:
    """Returns how many videos this machine's cores and free memory have room for at once."""
    room = psutil.virtual_memory().available // _VIDEO_BYTES
    devices = jax.local_device_count()
    return max(min(cores(), room, _MOST_A_DEVICE * devices), devices)


class Local:
    """Runs several videos at once, each in a thread of its own, and shares out the devices.

    Within `jax.default_device`, it uses that device alone.

    Args:
        recipe: The threads share it, and so its networks.
        workers: How many videos. The default is one for each device.
    """

    def __init__(self, recipe: Recipe[Any, Any], workers: int | None = None) -> None:
        self._recipe, self._workers = recipe, workers

    def map(self, tasks: Mapping[str, Task], report: Callable[[str, float], None]) -> Outcomes:
        """Yields outcomes as they come."""
        is_chosen = jax.config.jax_default_device  # type: ignore[attr-defined]
        local = [default_device()] if is_chosen else jax.local_devices()
        if (count := min(self._workers or len(local), len(tasks))) > 1:
            # To name the only device would compile each program anew.
            local = local if is_chosen or len(local) > 1 else [None]
            devices = [local[i % len(local)] for i in range(count)]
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

        pool = concurrent.futures.ThreadPoolExecutor(len(devices), "jaxvos-worker")
        try:
            names = {pool.submit(run, name): name for name in tasks}
            for future in concurrent.futures.as_completed(names):
                yield names.pop(future), future.result
        finally:
            abandoned.set()
            pool.shutdown(cancel_futures=True)
