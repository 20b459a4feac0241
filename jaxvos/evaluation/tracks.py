"""What a `segment` run says of the objects in its masks."""

import json
from pathlib import Path
from typing import NamedTuple

from jaxvos.errors import UsageError


class Track(NamedTuple):
    """The fields of an object that scoring needs."""

    id: int
    class_name: str
    score: float
    group: str


def read_tracks(masks: Path) -> list[Track] | None:
    """Reads `tracks/<video>.json` for the folder `masks/<video>`, or returns None without one."""
    video = masks.resolve()
    files = (
        root.parent / "tracks" / f"{video.relative_to(root)}.json"
        for root in video.parents
        if root.name == "masks"
    )
    if (path := next(filter(Path.is_file, files), None)) is None:
        return None
    try:
        return [
            Track(int(item["id"]), str(item["class"]), float(item["score"]), str(item["group"]))
            for item in json.loads(path.read_bytes())["objects"]
        ]
    except (OSError, ValueError, TypeError, KeyError) as error:
        raise UsageError(f"{path}: not a readable tracks file: {error!r}") from error
