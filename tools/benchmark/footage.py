"""Times single videos beside an earlier release: a long one, a room, and an empty scene."""

import itertools
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import av
import numpy as np

from jaxvos.io import FileVideo
from tools.benchmark.measure import markdown
from tools.benchmark.pipeline import Source, Timing, time_jaxvos

_EMPTY_SECONDS, _NOISE = 120, 4.0  # The noise is a standard deviation, in grey levels.


def _encoded(path: Path, images: Iterable[np.ndarray], like: Source) -> FileVideo:
    with av.open(path, "w") as file:
        stream = file.add_stream("h264", round(1 / np.median(np.diff(like.times))))
        stream.width, stream.height = like.size
        stream.options = {"crf": "20", "preset": "veryfast"}
        for image in images:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image)))
        file.mux(stream.encode())
    return FileVideo(path)


def _empty(room: Source) -> Iterator[np.ndarray]:
    """The room's first frame, with new sensor noise each time."""
    rng, (image,) = np.random.default_rng(0), room.read(0, 1)
    for _ in range(round(_EMPTY_SECONDS / np.median(np.diff(room.times)))):
        noise = _NOISE * rng.standard_normal((*image.shape[:2], 1), np.float32)
        yield np.clip(image + noise, 0, 255).astype(np.uint8)


def table(clips: Sequence[Source], room: Source, baseline: Path | None, out: Path) -> str:
    """`default`'s whole process on each. `room` is of a fixed camera, and starts empty."""
    out.mkdir(parents=True, exist_ok=True)
    joined = itertools.chain.from_iterable(clip.read(size=clips[0].size) for clip in clips)
    videos = [_encoded(out / "joined.mp4", joined, clips[0]), room]
    videos.append(_encoded(out / "empty.mp4", _empty(room), room))

    def cells(timing: Timing) -> list[object]:
        (tracks,) = timing.out.glob("tracks/*.json")
        objects = len(json.loads(tracks.read_bytes())["objects"])
        return [f"{timing.seconds:.1f}", f"{timing.peak_bytes / 1e9:.2f}", objects]

    def row(video: Source) -> list[object]:
        ours = time_jaxvos("default", [video], None, out / video.name)
        if baseline is None:
            return [video.name, len(video), *cells(ours)]
        theirs = time_jaxvos("default", [video], None, out / f"baseline-{video.name}", baseline)
        ratio = f"{theirs.seconds / ours.seconds:.2f}"
        return [video.name, len(video), *cells(ours), *cells(theirs), ratio]

    header = ["Video", "Frames", "Seconds", "Peak GB", "Objects"]
    header += ["Baseline's seconds", "GB", "objects", "× baseline"] if baseline else []
    return markdown(header, map(row, videos))
