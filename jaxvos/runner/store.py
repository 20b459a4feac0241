"""Where a stage leaves its work for the next stage, or for a later run."""

import functools
import time
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from jaxvos.io import atomic_path
from jaxvos.runner.packing import digest, pack, unpack

CHECKPOINT_SECONDS = 10.0
"""The least time between checkpoints."""

_WORK_PER_SAVE = 30  # A checkpoint grows with its video, so a large one is saved less often.


class WorkStore:
    """Plain data by name, in a folder or, without one, in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._held: dict[str, bytes] = {}

    def put(self, name: str, value: object) -> None:
        """Stores a value, atomically."""
        data = zlib.compress(pack(value), 1)
        if self._folder is None:
            self._held[name] = data
        else:
            with atomic_path(self._folder / name) as temporary:
                temporary.write_bytes(data)

    def get(self, name: str, default: Any = None) -> Any:
        """Returns a stored value, or `default` if there is none or its file is damaged."""
        try:
            data = self._held[name] if self._folder is None else (self._folder / name).read_bytes()
            packed = zlib.decompress(data)
        except (KeyError, FileNotFoundError, zlib.error):
            return default
        return unpack(packed)

    def cached(self, name: str, inputs: object, compute: Callable[[], Any]) -> Any:
        """Returns a step's result. See `Clip.cached`."""
        return self.resumable(name, inputs, lambda _: [compute()], None)

    def resumable(
        self, name: str, inputs: object, advance: Callable[[Any], Iterable[Any]], state: Any
    ) -> Any:
        """Returns a step's last state, and saves its states now and then. See `Clip.resumable`.

        A name has one file, so other inputs replace what the earlier ones left.
        """
        if self._folder is None:
            return functools.reduce(lambda _, later: later, advance(state), state)
        file, key = f"step-{digest(name)}", digest(inputs)
        saved_key, is_done, saved = self.get(file, (None, False, None))
        if saved_key == key and is_done:
            return saved
        state = saved if saved_key == key else state
        due = time.monotonic() + CHECKPOINT_SECONDS
        for state in advance(state):  # noqa: B020
            if (now := time.monotonic()) >= due:
                self.put(file, (key, False, state))
                due = now + max(CHECKPOINT_SECONDS, _WORK_PER_SAVE * (time.monotonic() - now))
        self.put(file, (key, True, state))
        return state
