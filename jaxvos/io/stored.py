"""Where an output folder keeps its files, and reading the JSON among them."""

import contextlib
import difflib
import hashlib
import json
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from jaxvos.errors import UsageError

FORMAT = 1
"""The version of the tracks files, the run record and the ledger."""

HIDDEN = ".jaxvos"
"""The folder, within an output folder, of all that is not a result."""

RECORD = "run.json"
PENDING = f"{HIDDEN}/work/edit/{RECORD}"
"""A copy of the run record, which exists while an edit is being put in place."""

FOLDERS = ("masks", "overlays", "thumbnails", "tracks")

_MALFORMED = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError


def key(video: str) -> str:
    """Returns what stands for a video's name in the hidden folder."""
    return hashlib.sha256(os.fsencode(video)).hexdigest()[:32]


def masks_folder(video: str) -> str:
    """Returns the folder of a video's masks, below the output folder."""
    return f"masks/{video}/"


def mask_path(video: str, stem: str) -> str:
    """Returns the path of a frame's mask, below the output folder."""
    return f"{masks_folder(video)}{stem}.png"


def tracks_path(video: str) -> str:
    """Returns the path of a video's tracks, below the output folder."""
    return f"tracks/{video}.json"


def overlay_path(video: str) -> str:
    """Returns the path of a video's overlay, below the output folder."""
    return f"overlays/{video}.mp4"


def thumbnail_path(video: str, stem: str) -> str:
    """Returns the path of one of a video's thumbnails, below the output folder."""
    return f"thumbnails/{video}/{stem}.jpg"


def is_picture(path: str) -> bool:
    """Returns whether a path is that of an overlay or a thumbnail, which only show a result."""
    return path.startswith(("overlays/", "thumbnails/"))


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


@contextlib.contextmanager
def reading_finished(root: Path) -> Iterator[dict[str, Any]]:
    """Like `reading`, for the record of a run that has finished."""
    if not (root / RECORD).is_file():
        raise UsageError(f"{root} is not an output folder of `segment`: it has no {RECORD}")
    with reading(root / RECORD, "run") as record:
        if not record["finished"]:
            raise UsageError(f"{root}: the run has not finished; run its command again first")
        yield record


def check_listed(root: Path, video: str, names: Collection[str]) -> None:
    """Raises `UsageError` unless a video is among an output folder's finished ones."""
    if video not in names:
        nearest = difflib.get_close_matches(str(video), names, n=1, cutoff=0)
        hint = f"; the nearest is {nearest[0]!r}" if nearest else ""
        raise UsageError(f"{root} has no finished video {video!r}{hint}")
