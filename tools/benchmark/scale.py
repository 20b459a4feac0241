"""Measures how time and memory grow with a video's length and a collection's size.

    python -m tools.benchmark.scale --frames=1000,10000 --tracklets=1000,10000,100000

Each figure is of a process of its own.
"""

import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import skimage.data
from absl import app, flags

import jaxvos
from jaxvos import configs
from jaxvos.classes import COCO_CLASSES
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.io import OverlayWriter
from jaxvos.recipes.default.cues import Cues
from jaxvos.recipes.default.select import select
from jaxvos.recipes.default.tracklet import Tracklet
from tools.benchmark.measure import alone, own_peak

_FRAMES = flags.DEFINE_list("frames", "1000,10000", "The lengths of the videos.")
_RATE = flags.DEFINE_float("rate", 30, "Their frames a second.")
_TRACKLETS = flags.DEFINE_list("tracklets", "1000,10000,100000", "The sizes of the collections.")
_PER_VIDEO = flags.DEFINE_integer("per_video", 100, "Tracklets in each of their videos.")

_PERIOD = 500  # Frames in which the camera sways there and back.


def write_video(path: Path, frames: int, rate: float) -> None:
    """One shot of a cat, by a swaying camera."""
    photo = skimage.data.chelsea()
    with OverlayWriter(path, (400, 300), {}) as writer:
        for frame in range(frames):
            left = round(25 + 25 * np.sin(2 * np.pi * frame / _PERIOD))
            writer.write(photo[:, left : left + 400], np.zeros((300, 400), np.uint8), frame / rate)


def street(count: int, rng: np.random.Generator) -> list[Tracklet]:
    """One shot's tracklets of 8 detections each, of which about 10 are in view at once."""
    tracklets = []
    for index in range(count):
        frames = 6 * (index * 8 // 10 + np.arange(8))
        corners = rng.uniform(0, 0.6, 2) + np.linspace(0, 0.1, 8)[:, None]
        boxes = np.hstack([corners, corners + rng.uniform(0.05, 0.3, 2)]).astype(np.float32)
        confidence = rng.uniform(0.7, 1)
        classes = {COCO_CLASSES[rng.integers(4)]: confidence}
        feature = rng.random(2048, np.float32)
        feature = (feature / np.linalg.norm(feature)).astype(np.float16)
        confidences = np.full(8, confidence, np.float32)
        tracklets.append(
            Tracklet(0, frames, frames / 24, boxes, confidences, Cues(0.2), classes, feature)
        )
    return tracklets


def _segment(path: Path) -> tuple[float, int]:
    keep_compiled_programs()
    results = jaxvos.segment(path, out=path.with_suffix(""), progress=False)
    return sum(results.seconds.values()) - results.seconds["load"], len(results[path.stem].objects)


def _select(count: int, per_video: int) -> tuple[float, int]:
    rng = np.random.default_rng(0)
    videos = [street(min(per_video, count - i), rng) for i in range(0, count, per_video)]
    start = time.perf_counter()
    choices = select(videos, [()] * len(videos), "prominent", configs.load())
    return time.perf_counter() - start, sum(len(choice.subjects) for choice in choices)


def _row(size: int, work: Callable[..., tuple[float, int]], *arguments: object) -> str:
    seconds, objects = work(*arguments)
    gigabytes = own_peak() / 1e9
    each = 1000 * seconds / size
    return f"| {size:,} | {seconds:.1f} | {each:.2f} | {gigabytes:.2f} | {objects:,} |"


def main(argv: Sequence[str]) -> None:
    """Prints the two tables. Times leave out loading the networks and making the inputs."""
    if argv[1:]:
        raise app.UsageError("give flags only")
    header = "| {} | Seconds | ms each | Peak GB | Objects |\n" + "| --- " * 5 + "|"
    print(header.format("Tracklets"))
    for count in map(int, _TRACKLETS.value):
        print(alone(_row, count, _select, count, _PER_VIDEO.value), flush=True)
    print("\n" + header.format("Frames"))
    with tempfile.TemporaryDirectory() as scratch:
        # The first, short video warms the compilation cache.
        for index, frames in enumerate([100, *map(int, _FRAMES.value)] if _FRAMES.value else []):
            write_video(path := Path(scratch, f"{index}.mp4"), frames, _RATE.value)
            row = alone(_row, frames, _segment, path)
            if index:
                print(row, flush=True)


if __name__ == "__main__":
    app.run(main)
