"""Discovers the development clips' tracklets, and says by the truth which are subjects."""

import json
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from ml_collections import ConfigDict

from jaxvos import ops
from jaxvos.io import ArrayVideo, Video, find_videos, read_mask
from jaxvos.io.excerpt import Excerpt, Sampling
from jaxvos.recipes.default import Default, Tracklet, kinds
from jaxvos.recipes.default.cues import STILL
from jaxvos.runner.frames import Frames
from tools.fit_prominence.scenes import compose

Judge = Callable[[Tracklet], float]
"""Returns 1 for a subject or a part of one, 0 for anything else, and NaN if the truth is silent."""


class Example(NamedTuple):
    """A clip's tracklets and their labels. `sources` are the clips whose footage it shows."""

    name: str
    sources: frozenset[str]
    tracklets: list[Tracklet]
    labels: np.ndarray


def examples(data: Path, recipe: Default, plan: ConfigDict) -> Iterator[Example]:
    """Yields an example for each clip that has tracklets, and for each composed scene."""
    for name, sources, video, judge in _clips(data, plan):
        found, _ = recipe.discover(Frames(video), ())
        if tracklets := [t for t in found if t.branch != kinds.BACKGROUND]:
            yield Example(name, sources | {name}, tracklets, np.array([*map(judge, tracklets)]))


def _clips(data: Path, plan: ConfigDict) -> Iterator[tuple[str, frozenset[str], Video, Judge]]:
    def davis(names: frozenset[str]) -> frozenset[str]:
        return frozenset(f"davis16-train/{name}" for name in names)

    field = json.loads((data / "field/labels.json").read_bytes())
    for folder in "davis16-train", "several", "scenes", "people", "field":
        for video in find_videos([data / folder / "videos"]):
            if folder == "field":
                judge = _by_labels(field[video.name])
            elif folder == "people":
                judge = _by_boxes(data / f"people/truth/{video.name}.txt", video)
            else:
                judge = _by_masks(_reader(data / folder / "masks" / video.name, video))
            yield f"{folder}/{video.name}", frozenset(), video, judge
    (room,) = find_videos([data / "clips"])
    yield "clips", frozenset(), Excerpt(room, Sampling(fps=plan.room_fps)), _by_class
    for number, (images, truth, sources) in enumerate(compose(data / "davis16-train", plan)):
        video = ArrayVideo(images, "scene")
        yield f"composed/{number}", davis(sources), video, _by_masks(truth.__getitem__)


def _reader(folder: Path, video: Video) -> Callable[[int], np.ndarray]:
    masks: dict[int, np.ndarray] = {}

    def read(frame: int) -> np.ndarray:
        if frame not in masks:
            masks[frame] = (read_mask(folder / f"{video.stems[frame]}.png") > 0).astype(np.uint8)
        return masks[frame]

    return read


def _by_masks(truth: Callable[[int], np.ndarray]) -> Judge:
    """A box shows a subject if the truth within it reaches its sides, and fills some of it."""

    def shows(frame: int, box: np.ndarray) -> bool:
        mask = truth(frame)
        x0, y0, x1, y1 = np.round(box * np.tile(mask.shape[::-1], 2)).astype(int)
        inner = np.ascontiguousarray(mask[y0 : y1 + 1, x0 : x1 + 1])
        _, _, width, height = cv2.boundingRect(inner)
        return bool(width * height > 0.55 * inner.size and inner.mean() > 0.15)

    def judge(tracklet: Tracklet) -> float:
        share = np.mean([*map(shows, tracklet.frames.tolist(), tracklet.boxes)])
        return 1.0 if share > 0.7 else 0.0 if share < 0.4 else np.nan

    return judge


def _by_boxes(path: Path, video: Video) -> Judge:
    """Pedestrians who walk are subjects. Those who stand, and what lies on any, may be."""
    rows = np.loadtxt(path, delimiter=",")
    truth = np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]) / np.tile(video.size, 2)

    def judge(tracklet: Tracklet) -> float:
        def share(overlap: Callable[..., Any]) -> float:
            pairs = zip(tracklet.frames, tracklet.boxes, strict=True)
            best = [np.max(overlap(b[None], truth[rows[:, 0] == f + 1])) for f, b in pairs]
            return float(np.mean(np.array(best) > 0.5))

        if share(ops.box_iou) > 0.6 and tracklet.speed > STILL:
            return 1.0
        return np.nan if share(ops.box_containment) > 0.3 else 0.0

    return judge


def _by_labels(label: dict[str, Any]) -> Judge:
    """Each subject has a box on one frame. Other things of the `also` classes may be subjects."""

    def judge(tracklet: Tracklet) -> float:
        truth = np.array([subject["box"] for subject in label["subjects"]]) / 100
        box = tracklet.box_at(label["subjects"][0]["frame"])[None]
        if np.max(ops.box_iou(box, truth)) > 0.4:
            return 1.0
        names = {*label["also"], *(name for s in label["subjects"] for name in s["names"])}
        is_listed = (tracklet.belief.name if tracklet.belief else tracklet.label) in names
        return np.nan if is_listed else 0.0

    return judge


def _by_class(tracklet: Tracklet) -> float:
    return float(tracklet.branch == kinds.PERSON)
