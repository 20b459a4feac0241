"""Small intact videos, and the folders that a user has after segmenting them.

Their bytes are the same each time, so that a case can be repeated.
"""

import shutil
from pathlib import Path
from typing import NamedTuple
from unittest import mock

import av
import numpy as np
from PIL import ExifTags, Image

import jaxvos
from jaxvos.results import Results
from tools.fuzz.recipe import Threshold


class _Encoding(NamedTuple):
    codec: str
    pixels: str = "yuv420p"
    options: str = ""
    flags: str = ""


# With AVX-512, x264 gives such small frames other bytes each time.
_X264 = "x264-params=scenecut=0:bframes=2:b-adapt=0:asm=0"
VIDEOS = {
    "h264.mp4": _Encoding("libx264", options=_X264, flags="faststart"),
    "fragments.mp4": _Encoding("libx264", options=_X264, flags="frag_keyframe+empty_moov"),
    "h264.mkv": _Encoding("libx264", options=_X264),
    "h264.flv": _Encoding("libx264", options=_X264),
    "interlaced.ts": _Encoding("libx264", options=f"{_X264}:interlaced=1"),
    "raw.h264": _Encoding("libx264", options=_X264),
    "hevc.mov": _Encoding("libx265", options="x265-params=log-level=none:pools=none:info=0"),
    "prores.mov": _Encoding("prores", "yuv422p10le"),
    "vp8.webm": _Encoding("libvpx"),
    "vp9.webm": _Encoding("libvpx-vp9"),
    "ffv1.mkv": _Encoding("ffv1"),
    "mpeg2.mpg": _Encoding("mpeg2video", options="bf=2"),
    "mpeg4.avi": _Encoding("mpeg4", options="bf=2"),
    "mjpeg.avi": _Encoding("mjpeg", "yuvj420p"),
    "wmv2.wmv": _Encoding("wmv2"),
    "mpeg4.nut": _Encoding("mpeg4"),
    "animation.gif": _Encoding("gif", "rgb8"),
}
"""By a name that ends in the container's extension."""

PHOTOGRAPHS = ("jpg", "png", "tif", "webp", "avif", "bmp", "ppm")
"""By their extension."""

CLIP, NEIGHBOUR = "clip", "neighbour"
"""The names of each folder's two videos. The second is never damaged, and comes later in a run."""

_TAGS = f'video,tag\r\n{CLIP},dog\r\n{CLIP},"Teddy bear"\r\n{NEIGHBOUR}.mp4,horse\r\n'


def segment(folder: Path) -> Results:
    """Segments a folder's `videos` into its `out`, with overlays."""
    videos, tags, out = folder / "videos", folder / "tags.csv", folder / "out"
    return jaxvos.segment(videos, recipe=Threshold(), tags=tags, out=out, progress=False)


def used_folder(corpus: Path, source: str) -> Path:
    """Returns a folder below `corpus`, which is made the first time.

    It holds `videos`, `tags.csv`, their results in `out`, and their `truth`. In `earlier` is
    another video of the clip's name, whose result has been set aside.

    Args:
        corpus: Keeps the folders.
        source: The clip's format, among `VIDEOS` and `PHOTOGRAPHS`.
    """
    if (folder := corpus / source).exists():
        return folder
    videos = folder / "videos"
    videos.mkdir(parents=True)
    (folder / "tags.csv").write_bytes(_TAGS.encode())
    _write_video(videos / NEIGHBOUR, "h264.mp4", _frames(3, top=2))
    _write_video(videos / CLIP, "h264.mp4", _frames(3, top=6))
    with mock.patch("time.perf_counter", float):  # The run record holds each stage's time.
        segment(folder)
        (folder / "earlier").mkdir()
        shutil.move(videos / f"{CLIP}.mp4", folder / "earlier")
        if source in VIDEOS:
            _write_video(videos / CLIP, source, _frames(8, top=10))
        else:
            _write_photographs(videos / CLIP, source, _frames(3, top=10))
        segment(folder)
        results = segment(folder)  # Its record no longer names the path of what was set aside.
    if results.failures or results.damage:
        raise RuntimeError(f"the intact {source} is not read: {results.failures or results.damage}")
    shutil.copytree(folder / "out/masks", folder / "truth")
    return folder


def _frames(count: int, top: int) -> np.ndarray:
    """Returns a red and a blue square that move over a gradient. No two have the same masks."""
    frames = np.empty((count, 48, 64, 3), np.uint8)
    frames[:] = np.arange(64)[:, None]
    for t, frame in enumerate(frames):
        frame[top : top + 14, 4 + 2 * t : 20 + 2 * t] = 255, 30, 30
        frame[30:44, 44 - 2 * t : 60 - 2 * t] = 30, 30, 255
    return frames


def _write_video(stem: Path, source: str, frames: np.ndarray) -> None:
    codec, pixels, option, flags = VIDEOS[source]
    muxing = {"fflags": "bitexact"} | ({"movflags": flags} if flags else {})
    options = {"g": "4", "threads": "1"} | dict([option.partition("=")[::2]] if option else [])
    with av.open(f"file:{stem}{Path(source).suffix}", "w", container_options=muxing) as container:
        stream = container.add_stream(codec, 25, options)
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.height, context.width, context.pix_fmt = frames.shape[1], frames.shape[2], pixels
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())


def _write_photographs(folder: Path, extension: str, frames: np.ndarray) -> None:
    folder.mkdir()
    for second, frame in enumerate(frames):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = 3
        exif[ExifTags.IFD.Exif] = {ExifTags.Base.DateTimeOriginal: f"2020:01:02 03:04:0{second}"}
        Image.fromarray(frame).save(folder / f"{second:05}.{extension}", exif=exif.tobytes())
