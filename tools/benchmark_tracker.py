"""Scores SRDCF and OpenCV's MIL and CSRT trackers by mean box IoU.

Each tracker starts from the box round a clip's first true mask. The other frames are scored,
except those whose mask is empty. CSRT needs `opencv-contrib-python-headless` in place of the main
OpenCV wheel.

    python -m tools.benchmark_tracker --videos=DIR --truth=DIR [--trackers=srdcf,mil,csrt]
"""

import functools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from absl import app, flags

from jaxvos.errors import JaxvosError, UsageError
from jaxvos.io import Video, find_videos, read_mask, write_json
from jaxvos.io.names import images_by_stem
from jaxvos.ops import box_area, box_iou, masks_to_boxes
from jaxvos.ops.srdcf import SrdcfConfig, srdcf_init, srdcf_step

Tracker = Callable[[Iterator[np.ndarray], np.ndarray], Iterator[np.ndarray]]
"""Takes RGB frames and the box on the first. Yields the box on each of the others."""


def srdcf(frames: Iterator[np.ndarray], box: np.ndarray) -> Iterator[np.ndarray]:
    """Tracks with the default settings."""
    state = srdcf_init(next(frames), box, config=SrdcfConfig())
    for frame in frames:
        state = srdcf_step(state, frame, config=SrdcfConfig())
        yield np.asarray(state.box)


def opencv(name: str, frames: Iterator[np.ndarray], box: np.ndarray) -> Iterator[np.ndarray]:
    """Tracks with the default settings of a class of `cv2`. A lost target keeps its last box."""
    if not hasattr(cv2, name):
        raise UsageError(f"this OpenCV has no {name}; install opencv-contrib-python-headless")
    cv2.setRNGSeed(0)
    tracker = getattr(cv2, name).create()
    x0, y0, x1, y1 = map(int, box)
    tracker.init(cv2.cvtColor(next(frames), cv2.COLOR_RGB2BGR), (x0, y0, x1 - x0, y1 - y0))
    for frame in frames:
        found, (x, y, width, height) = tracker.update(cv2.cvtColor(frame, cv2.COLOR_RGB2BGR))
        if found:
            box = np.array([x, y, x + width, y + height], np.float32)
        yield box


TRACKERS: dict[str, Tracker] = {
    "mil": functools.partial(opencv, "TrackerMIL"),
    "csrt": functools.partial(opencv, "TrackerCSRT"),
    "srdcf": srdcf,
}


def true_boxes(video: Video, truth: Path) -> np.ndarray:
    """Returns the box round each frame's true mask, `[T, 4]`; all 0 for an empty mask."""
    masks = images_by_stem(truth / video.name).values()
    boxes = np.array([masks_to_boxes(read_mask(path)) for path in masks])
    if len(boxes) != len(video) or not boxes[0].any() or not boxes[1:].any():
        raise UsageError(
            f"{truth / video.name}: expected {len(video)} masks, with the object on the first "
            "and on a later one"
        )
    return boxes


def mean_iou(boxes: np.ndarray, truth: np.ndarray) -> float:
    """Averages the IoU of matching rows over the frames that show the object."""
    return float(np.diagonal(box_iou(boxes, truth))[box_area(truth) > 0].mean())


def score(videos: Sequence[Video], truth: Path, trackers: Sequence[str]) -> dict[str, Any]:
    """Returns each tracker's mean IoU, its IoU on each clip and its CPU time a frame."""
    ious: dict[str, dict[str, float]] = {name: {} for name in trackers}
    seconds: dict[str, list[float]] = {name: [] for name in trackers}
    for video in videos:
        boxes, frames = true_boxes(video, truth), list(video.read())
        for name in trackers:
            found, clock = [], []
            for box in TRACKERS[name](iter(frames), boxes[0]):
                found.append(box)
                clock.append(time.process_time())
            ious[name][video.name] = mean_iou(np.array(found), boxes[1:])
            seconds[name] += np.diff(clock).tolist()  # Leaves out the start and any compiling.
        print(f"{video.name:24}", *(f"{n} {ious[n][video.name]:.3f}" for n in trackers), flush=True)
    return {
        name: {
            "iou": float(np.mean(list(ious[name].values()))),
            "cpu_ms": 1000 * float(np.mean(seconds[name])),
            "videos": ious[name],
        }
        for name in trackers
    }


def main(_: Sequence[str]) -> int:
    """Prints a line for each clip, then the means."""
    options = flags.FLAGS
    try:
        results = score(find_videos(options.videos), Path(options.truth), options.trackers)
    except JaxvosError as error:
        print(error, file=sys.stderr)
        return 2
    for name, result in results.items():
        print(f"{name}: mean IoU {result['iou']:.3f}, {result['cpu_ms']:.1f} ms of CPU a frame")
    if options.json:
        write_json(options.json, results)
    return 0


if __name__ == "__main__":
    flags.DEFINE_list("videos", None, "Clips, or folders of them.", required=True)
    flags.DEFINE_string("truth", None, "A folder of <clip>/<frame>.png.", required=True)
    flags.DEFINE_list("trackers", list(TRACKERS), "The trackers to score.")
    flags.DEFINE_string("json", None, "A file for the results.")
    flags.register_validator(
        "trackers", lambda names: set(names) <= TRACKERS.keys(), f"choose from {list(TRACKERS)}"
    )
    app.run(main)
