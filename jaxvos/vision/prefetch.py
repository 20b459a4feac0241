"""Does a stream's work in other threads, a few items ahead of whoever reads it."""

import collections
import concurrent.futures
import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def cores() -> int:
    """Returns how many cores this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def map_ahead(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    ahead: int = 8,
    threads: int | None = None,
) -> Iterator[Result]:
    """Yields `function(item)` for each item, in order.

    Args:
        function: Gains only while it is in code that frees Python's lock, as OpenCV and JAX do.
        items: They are read in the reader's thread.
        ahead: How many items may be in hand beside the one that is being read.
        threads: The default is one for each core. A single one takes the items in order.

    Examples:
        >>> list(map_ahead(abs, [-1, 2, -3]))
        [1, 2, 3]
    """
    pool = concurrent.futures.ThreadPoolExecutor(threads or cores(), "jaxvos-ahead")
    waiting: collections.deque[concurrent.futures.Future[Result]] = collections.deque()
    try:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > ahead:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
