"""Measures what each idea in the default recipe pays, and prints tables.

    python -m tools.ablate --videos=DAVIS/videos --truth=DAVIS/masks

`configs/ablate.py` has the settings. Choices of tracklets are scored quickly: on some sampled
frames, the chosen boxes prompt SAM 2. An object is false if under half of its mask lies in the
truth. Painting is scored in full.
"""

import collections
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from absl import app, flags

from jaxvos import configs
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.evaluation import jaccard
from jaxvos.io import Video, find_videos, read_mask
from jaxvos.models.tracker import Sam2Tracker
from jaxvos.recipes.base import Choice
from jaxvos.recipes.default import Default, Detections, MaskTracker, Prompt, Tracklet, kinds
from jaxvos.recipes.default.prominence import prominence
from jaxvos.recipes.default.relations import relate
from jaxvos.recipes.default.timeline import Timeline
from jaxvos.runner.frames import Frames
from jaxvos.runner.store import WorkStore
from jaxvos.vision import windows
from tools import experiments
from tools.benchmark.measure import markdown

_VIDEOS = flags.DEFINE_string("videos", None, "A folder of videos.", required=True)
_TRUTH = flags.DEFINE_string("truth", None, "Their true masks.", required=True)

_PLAN = experiments.load("ablate")


class Found(NamedTuple):
    """A video and its discovery."""

    video: Video
    tracklets: list[Tracklet]
    timeline: Timeline


class Judge:
    """Scores choices of tracklets against the truth. It encodes each frame once."""

    def __init__(self, tracker: MaskTracker, truth: Path) -> None:
        self._tracker, self._truth = tracker, truth
        self._features: dict[tuple[str, int], Any] = {}

    def truth(self, video: Video, frame: int) -> np.ndarray:
        """A frame's true mask."""
        return read_mask(self._truth / video.name / f"{video.stems[frame]}.png") > 0

    def row(self, found: Sequence[Found], plans: Sequence[Sequence[Tracklet]]) -> list[object]:
        """J, the objects, and the false ones."""
        scores = np.array([self._score(*pair) for pair in zip(found, plans, strict=True)])
        return [f"{scores[:, 0].mean():.3f}", sum(map(len, plans)), int(scores[:, 1].sum())]

    def _score(self, found: Found, plan: Sequence[Tracklet]) -> tuple[float, int]:
        overlaps, shares = [], collections.defaultdict(list)
        samples = np.concatenate(found.timeline.shots)
        for frame in samples[min(1, len(samples) - 1) :: _PLAN.stride].tolist():
            truth = self.truth(found.video, frame)
            union = np.zeros_like(truth)
            for index, tracklet in enumerate(plan):
                if tracklet.frames[0] <= frame <= tracklet.frames[-1]:
                    mask = self._mask(found.video, frame, tracklet.box_at(frame))
                    shares[index].append((mask & truth).sum() / max(mask.sum(), 1))
                    union |= mask
            overlaps.append(jaccard(union, truth))
        return float(np.mean(overlaps)), sum(int(np.mean(s) < 0.5) for s in shares.values())

    def _mask(self, video: Video, frame: int, box: np.ndarray) -> np.ndarray:
        if (key := (video.name, int(video.numbers[frame]))) not in self._features:
            (image,) = video.read_at([frame], video.size)
            canvas = windows.crop(image, windows.whole(image), _PLAN.side)
            (self._features[key],) = self._tracker.encode([canvas])
        (mask,) = self._tracker.prompt(self._features[key], [Prompt(box * _PLAN.side)])
        return cv2.resize(mask.logits, video.size) > 0


def _discover(recipe: Default, videos: Sequence[Video]) -> list[Found]:
    return [Found(video, *recipe.discover(Frames(video), ())) for video in videos]


def _select(recipe: Default, found: Sequence[Found]) -> list[Choice]:
    return recipe.select([each.tracklets for each in found], [()] * len(found), False)


def selection_table(found: Sequence[Found], choices: Sequence[Choice], judge: Judge) -> str:
    """Facility location against thresholds on the same prominence, and against no detector."""
    rows = [["Facility location", *judge.row(found, [c.plan for c in choices])]]
    config, rated = configs.load().select, []
    for each in found:
        real = [t for t in each.tracklets if t.branch != kinds.BACKGROUND]
        rated.append(
            [*zip(real, prominence(real, relate(real), False, config) if real else (), strict=True)]
        )
    for least in config.opening_cost, *_PLAN.thresholds:
        plans = [[t for t, chance in own if chance >= least] for own in rated]
        rows.append([f"Prominence of {least} or more", *judge.row(found, plans)])
    blind = Default(configs.load(), detect=lambda image: Detections.of(image, [], [], []))
    moving = _discover(blind, [each.video for each in found])
    rows.append(["No detector", *judge.row(moving, [c.plan for c in _select(blind, moving)])])
    return markdown(["Choice", "J", "Objects", "False"], rows)


def painting_table(found: Sequence[Found], choices: Sequence[Choice], judge: Judge) -> str:
    """J with each part of painting left out, from the same keyframes."""
    scores = collections.defaultdict(list)
    for (video, _, timeline), choice in zip(found, choices, strict=True):
        with tempfile.TemporaryDirectory() as work:  # So that tracking is done once.
            clip = Frames(video, steps=WorkStore(Path(work)))
            for name in _PLAN.paintings.split(","):
                masks = Default(experiments.load(name)).segment(clip, timeline, choice.plan).masks
                ious = [jaccard(mask > 0, judge.truth(video, t)) for t, mask in enumerate(masks)]
                scores[name].append(np.mean(ious[1:-1]))
    rows = ([name, f"{np.mean(values):.4f}"] for name, values in scores.items())
    return markdown([f"Painting, {len(found)} clips", "J"], rows)


def main(argv: Sequence[str]) -> None:
    """Prints the two tables."""
    if argv[1:]:
        raise app.UsageError("give flags only")
    keep_compiled_programs()
    videos, recipe = find_videos([_VIDEOS.value]), Default(configs.load())
    judge = Judge(Sam2Tracker(), Path(_TRUTH.value))
    found = _discover(recipe, videos)
    choices = _select(recipe, found)
    print(selection_table(found, choices, judge), end="\n\n", flush=True)

    print(painting_table(found[2::3], choices[2::3], judge))


if __name__ == "__main__":
    app.run(main)
