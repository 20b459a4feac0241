"""Where an output folder keeps its files, and reading the JSON among them."""

import contextlib
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from jaxvos.errors import UsageError

FORMAT = 1
"""The version of the tracks files, the run record and the ledger."""

HIDDEN = ".jaxvos"
"""The folder, within an output folder, of all that is not a result."""

RECORD = "run.json"
FOLDERS = ("masks", "overlays", "tracks")

_MALFORMED = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError


def key(video: str) -> str:
    """Returns what stands for a video's name in the hidden folder."""
    return hashlib.sha256(os.fsencode(video)).hexdigest()[:32]


def mask_path(video: str, stem: str) -> str:
    """Returns the path of a frame's mask, below the output folder."""
    return f"masks/{video}/{stem}.png"


def tracks_path(video: str) -> str:
    """Returns the path of a video's tracks, below the output folder."""
    return f"tracks/{video}.json"


def overlay_path(video: str) -> str:
    """Returns the path of a video's overlay, below the output folder."""
    return f"overlays/{video}.mp4"


@contextlib.contextmanager
def reading(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Yields a file's content. A missing or malformed field in the block raises `UsageError`."""
    try:
        data = json.loads(path.read_bytes())
        if (version := data.get("format", FORMAT)) != FORMAT:
            raise UsageError(f"{path}: its format is {version}, and this jaxvos reads {FORMAT}")
        yield data
    except UsageError:
        raise
    except (OSError, *_MALFORMED) as error:
        cause = f"{type(error).__name__}: {error}"
        raise UsageError(f"{path}: not a readable {kind} file: {cause}") from error
