"""The executor for a Dask cluster whose machines share a file system."""

import contextlib
import ctypes
import functools
import logging
import os
import pickle
import platform
import threading
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

from jaxvos.errors import JaxvosError, UsageError, VideoError
from jaxvos.models.compiled import mend_compilation_cache
from jaxvos.recipes.base import Recipe
from jaxvos.runner.executors import Outcomes
from jaxvos.runner.record import code_digest
from jaxvos.runner.tasks import Task

try:
    import cloudpickle
    import distributed
except ImportError as error:
    raise UsageError("a scheduler needs Dask: install jaxvos with its extra, [dask]") from error

_CONNECT_SECONDS = 10
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From glibc's malloc.h.
_loading = threading.Lock()
_log = logging.getLogger(__name__)


@contextlib.contextmanager
def connect(address: str) -> Iterator[distributed.Client]:
    """Joins a scheduler for the length of the block, or raises `UsageError`."""
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UsageError(f"cannot reach a Dask scheduler at {address}: {error}") from error
    with contextlib.closing(client):
        if not client.nthreads():
            _log.warning("the scheduler at %s has no worker yet; waiting for one", address)
        yield client


class Cluster:
    """Sends each video to a worker. Dask gives the task of a lost worker to another.

    Args:
        client: From `connect`.
        recipe: Not yet prepared. Each worker prepares it once.
        shared: A folder that every worker must see.
    """

    def __init__(self, client: distributed.Client, recipe: Recipe[Any, Any], shared: Path) -> None:
        self._client = client
        # A worker keeps its recipe for one run only, since a file of weights may change after it.
        self._setting = cloudpickle.dumps((recipe, uuid.uuid4())), code_digest(), shared

    def map(self, tasks: Mapping[str, Task], report: Callable[[str, float], None]) -> Outcomes:
        """Yields outcomes as they come. Progress within a video is not reported."""
        names = {
            self._client.submit(functools.partial(_run, task, *self._setting), pure=False): name
            for name, task in tasks.items()
        }
        try:
            for future in distributed.as_completed(list(names), loop=self._client.loop):
                name = names.pop(future)
                yield name, functools.partial(_result, future, name)
        finally:
            for future in names:
                future.release()


def _result(future: distributed.Future, name: str) -> Any:
    try:
        return future.result()
    except distributed.KilledWorker as error:
        raise VideoError(f"{name}: each worker that took it died") from error
    except distributed.client.FutureCancelledError as error:
        raise JaxvosError("the scheduler is gone; run the same command again to go on") from error


def _run(task: Task, pickled: bytes, code: str, shared: Path) -> Any:
    if code != code_digest():
        raise UsageError("a worker has another version of jaxvos than this machine")
    if not shared.is_dir():
        raise UsageError(f"a worker cannot see {shared}; all need the same file system")
    with _loading:
        recipe = _prepared(pickled)
    return task(recipe, lambda share: None)


@functools.lru_cache(maxsize=1)
def _prepared(pickled: bytes) -> Recipe[Any, Any]:
    mend_compilation_cache()
    _reuse_freed_memory()
    recipe, _ = pickle.loads(pickled)
    recipe.prepare()
    return recipe


def _reuse_freed_memory() -> None:
    """Undoes Dask's default `MALLOC_TRIM_THRESHOLD_`. Any other value is the user's, and stays.

    With it, glibc maps fresh pages for every array over 128 kB. Without it, glibc raises both
    thresholds as it goes, up to those set here.
    """
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == "65536" and platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
