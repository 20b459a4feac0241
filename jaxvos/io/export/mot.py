"""MOTChallenge's text files, whose frames and pixels count from 1."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from jaxvos.io.export.folders import replacing
from jaxvos.io.tracks import StoredVideo


def write_mot(videos: Sequence[StoredVideo], to: Path) -> None:
    """Writes `<video>.txt` below `to`, with a row for each frame and object, in that order."""
    with replacing(to, [f"{video.name}.txt" for video in videos]) as temporary:
        for video, path in zip(videos, temporary.values(), strict=True):
            with path.open("w", newline="\n") as file:
                for row in sorted(_rows(video)):
                    print(*(f"{value:.10g}" for value in row), -1, -1, -1, sep=",", file=file)


def _rows(video: StoredVideo) -> Iterator[list[float]]:
    numbers, scales = np.array(video.numbers), np.divide(video.stored_sizes, video.size)
    for item in video.objects:
        first, last = np.hsplit(item.boxes * np.tile(scales[item.frames], 2), 2)
        boxes = np.hstack([first + 1, last - first]).round(2).tolist()
        for number, box in zip(numbers[item.frames].tolist(), boxes, strict=True):
            yield [number + 1, item.id, *box, item.score]
