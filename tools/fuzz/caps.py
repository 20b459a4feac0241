"""Calling functions in a process of their own, under caps on time and memory."""

import concurrent.futures
import faulthandler
import multiprocessing
import resource
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


class WorkerLostError(Exception):
    """The call hung or crashed."""


class Capped:
    """One worker for many calls, which is replaced when it hangs or crashes.

    Args:
        seconds: The most that a call may take.
        memory: The most bytes that the worker may allocate.
    """

    def __init__(self, seconds: float, memory: int) -> None:
        self._seconds, self._memory = seconds, memory
        self._pool = self._start()

    def call(self, function: Callable[..., T], *arguments: object) -> T:
        """Returns the function's result, or raises its error or `WorkerLostError`."""
        try:
            return self._pool.submit(_timed, self._seconds, function, *arguments).result()
        except concurrent.futures.BrokenExecutor as error:
            self.close()
            self._pool = self._start()
            raise WorkerLostError("it hung or crashed; its stack is on standard error") from error

    def close(self) -> None:
        """Ends the worker."""
        self._pool.shutdown()

    def _start(self) -> concurrent.futures.ProcessPoolExecutor:
        limit = resource.RLIMIT_DATA, (self._memory, self._memory)
        context = multiprocessing.get_context("spawn")
        return concurrent.futures.ProcessPoolExecutor(1, context, resource.setrlimit, limit)


def _timed(seconds: float, function: Callable[..., T], *arguments: object) -> T:
    faulthandler.enable()
    faulthandler.dump_traceback_later(seconds, exit=True)  # It also ends a loop in native code.
    try:
        return function(*arguments)
    finally:
        faulthandler.cancel_dump_traceback_later()
