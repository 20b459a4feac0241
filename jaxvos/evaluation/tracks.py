"""What a `segment` run says of the objects in its masks."""

from pathlib import Path
from typing import NamedTuple

from jaxvos.io import stored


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
        root.parent / stored.tracks_path(video.relative_to(root).as_posix())
        for root in video.parents
        if root.name == "masks"
    )
    if (path := next(filter(Path.is_file, files), None)) is None:
        return None
    with stored.reading(path, "tracks") as tracks:
        return [
            Track(int(item["id"]), str(item["class"]), float(item["score"]), str(item["group"]))
            for item in tracks["objects"]
        ]
