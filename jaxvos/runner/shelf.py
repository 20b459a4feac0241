"""Where a stage leaves its work for the next stage, or for a later run."""

import time
import zlib
from pathlib import Path
from typing import Any

from jaxvos.io import atomic_path
from jaxvos.runner.packing import pack, unpack

CHECKPOINT_SECONDS = 10.0
"""The least time between checkpoints."""

_WORK_PER_SAVE = 30  # A checkpoint grows with its video, so a large one is saved less often.
_CHECKPOINT = "checkpoint"


class Shelf:
    """Plain data by name, in a folder or, without one, in memory."""

    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder
        self._held: dict[str, bytes] = {}
        self._saved_at: float | None = None
        self._pause = CHECKPOINT_SECONDS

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

    def checkpoint(self, state: object) -> None:
        """Saves a stage's state if that is due, and if it could outlive the run."""
        now = time.monotonic()
        if self._saved_at is None:
            self._saved_at = now
        if self._folder is not None and now - self._saved_at >= self._pause:
            self.put(_CHECKPOINT, state)
            self._saved_at = time.monotonic()
            self._pause = max(CHECKPOINT_SECONDS, _WORK_PER_SAVE * (self._saved_at - now))

    def restore(self, fresh: Any) -> Any:
        """Returns the last checkpoint, or else `fresh`."""
        return self.get(_CHECKPOINT, fresh)

    def drop_checkpoint(self) -> None:
        """Frees its space, once the stage's result is stored."""
        if self._folder is not None:
            (self._folder / _CHECKPOINT).unlink(missing_ok=True)
