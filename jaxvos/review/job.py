"""The one edit that runs in the background, while the page asks how far it is."""

import concurrent.futures
import logging
import threading
from collections.abc import Callable

from jaxvos.errors import JaxvosError, UsageError

_log = logging.getLogger(__name__)


class Job:
    """Runs one edit at a time."""

    def __init__(self) -> None:
        self._pool = concurrent.futures.ThreadPoolExecutor(1, "jaxvos-edit")
        self._idle, self._stopped = threading.Lock(), threading.Event()
        self.state: dict[str, object] = {}
        """While it runs, its `stage` and `share`. Afterwards, its `message` or `error`."""

    def start(self, edit: Callable[[], str]) -> None:
        """Begins an edit, or raises `UsageError` if one is under way."""
        if not self._idle.acquire(blocking=False):
            raise UsageError("another edit is under way")
        self._stopped.clear()
        self.state = {"stage": "start", "share": None}
        self._pool.submit(self._run, edit)

    def report(self, stage: str, share: float) -> None:
        """Takes the edit's progress. This is where one that was stopped ends."""
        if self._stopped.is_set():
            raise JaxvosError("stopped; nothing has changed")
        self.state = {"stage": stage, "share": share}

    def stop(self) -> None:
        """Abandons the edit, unless it is too late."""
        self._stopped.set()

    def close(self) -> None:
        """Abandons the edit, and waits until it has ended."""
        self.stop()
        self._pool.shutdown()

    def _run(self, edit: Callable[[], str]) -> None:
        try:
            self.state = {"message": edit()}
        except (JaxvosError, OSError) as error:
            self.state = {"error": str(error)}
        except Exception as error:  # The page would otherwise wait for ever.
            self.state = {"error": f"unexpected error: {error!r}"}
            _log.error("%s", self.state["error"])
        finally:
            self._idle.release()
