"""Writing each video with its pixels changed, as a file or as PNGs."""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxvos.errors import UsageError
from jaxvos.io.encoding import Encoding, video_writer
from jaxvos.io.export.folders import replacing
from jaxvos.io.export.frames import Opener, read_frames, write_image
from jaxvos.io.sound import add_sound
from jaxvos.io.tracks import StoredVideo
from jaxvos.io.video import Video
from jaxvos.io.video_file import FileVideo

_log = logging.getLogger(__name__)


class Effect(NamedTuple):
    """What an export does to footage.

    Attributes:
        encoding: Of its video files.
        numbers: Returns the source's frames that it shows.
        prepare: Takes a result and the times of all its source's frames. Returns a function from a
            frame's number and pixels, at any size, to its new pixels.
    """

    encoding: Encoding
    numbers: Callable[[StoredVideo], Sequence[int]]
    prepare: Callable[[StoredVideo, np.ndarray], Callable[[int, np.ndarray], np.ndarray]]


def write_footage(
    videos: Sequence[StoredVideo],
    to: Path,
    open_source: Opener,
    effect: Effect,
    *,
    images: bool,
    sound: bool,
) -> int:
    """Writes the videos that have objects, and returns their number.

    What an earlier export has left of the others is deleted.
    """
    chosen = [video for video in videos if video.objects]
    if not chosen:
        raise UsageError("no video has an object, so there is nothing to export")
    sources, spans = [*map(open_source, chosen)], [*map(effect.numbers, chosen)]
    suffix = effect.encoding.container
    if images:
        earlier = [path for video in videos for path in (to / video.name).glob("*.png")]
        names = [*map(_image_names, chosen, sources, spans)]
    else:
        earlier = [to / f"{video.name}.{suffix}" for video in videos]
        names = [[f"{video.name}.{suffix}"] for video in chosen]
    with replacing(to, [name for own in names for name in own], earlier, sources) as temporary:
        for video, source, numbers, own in zip(chosen, sources, spans, names, strict=True):
            paths, times = [temporary[name] for name in own], source.times
            # Photographs keep their own sizes.
            sizes = source.stored_sizes if images and video.images else [video.size] * len(source)
            frames = read_frames(source, numbers, [sizes[number] for number in numbers])
            frames = map(effect.prepare(video, times), numbers, frames)
            if images:
                for path, pixels in zip(paths, frames, strict=True):
                    write_image(path, pixels, "PNG")
            else:
                _write_video(paths[0], frames, times[numbers], source, effect.encoding, sound)
    for video in videos:
        if not video.objects:
            _log.warning("%s is left out, since it has no chosen object", video.name)
    return len(chosen)


def _image_names(video: StoredVideo, source: Video, numbers: Sequence[int]) -> list[str]:
    stems = source.stems
    return [f"{video.name}/{stems[number]}.png" for number in numbers]


def _write_video(
    path: Path,
    frames: Iterator[np.ndarray],
    times: np.ndarray,
    source: Video,
    encoding: Encoding,
    sound: bool,
) -> None:
    track = None
    if sound and isinstance(source, FileVideo):
        track = functools.partial(add_sound, source, times[0])
    with video_writer(path, source.size, encoding, track) as write:
        for pixels, time in zip(frames, times, strict=True):
            write(pixels, time)
