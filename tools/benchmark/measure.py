"""Times processes and calls, and prints tables."""

import concurrent.futures
import multiprocessing
import os
import resource
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

Result = TypeVar("Result")

_RSS_UNIT = 1 if sys.platform == "darwin" else 1024


class Usage(NamedTuple):
    """What a whole process took."""

    seconds: float
    peak_bytes: int


def run_module(
    *arguments: str | Path, environment: Mapping[str, str] | None = None, folder: Path | None = None
) -> Usage:
    """Runs `python -m` with these arguments, in a folder whose modules then come first.

    Its peak memory is at least this process's.
    """
    command = [sys.executable, "-m", *map(str, arguments)]
    start = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=2, cwd=folder, env={**os.environ, **(environment or {})}
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return Usage(time.perf_counter() - start, usage.ru_maxrss * _RSS_UNIT)


def alone(function: Callable[..., Result], *arguments: object) -> Result:
    """Calls a function in a fresh process."""
    context = multiprocessing.get_context("spawn")
    with concurrent.futures.ProcessPoolExecutor(1, context) as process:
        return process.submit(function, *arguments).result()


def own_peak() -> int:
    """The most bytes that this process has held."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _RSS_UNIT


def best_time(call: Callable[[], object], budget: float = 0.2) -> float:
    """The seconds of the fastest call among as many as fit the budget, after one to warm up."""
    timer = timeit.Timer(call)
    timer.timeit(1)
    first = timer.timeit(1)
    return min([first, *timer.repeat(min(int(budget / first), 200), 1)])


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table.

    >>> print(markdown(["a", "b"], [[1, ""]]))
    | a | b |
    | --- | --- |
    | 1 |  |
    """
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)
