"""Scores the default recipe on the development data, and prints a table for each folder.

    python -m tools.accuracy --data=$JAXVOS_DATA --left_out=left_out.json

With the file that `tools.fit_prominence` writes, each clip is segmented with a model of prominence
that was fitted without it. `configs/accuracy.py` has the settings.
"""

import json
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import motmetrics
import numpy as np
from absl import app, flags

import jaxvos
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.evaluation import evaluate, jaccard
from jaxvos.io import FileVideo, find_videos, read_mask, write_mask
from jaxvos.results import VideoResult
from tools import experiments
from tools.benchmark.measure import markdown

_FOLDERS = flags.DEFINE_list("folders", "davis16-train,several,people,scenes", "Those to score.")
_CONFIG = flags.DEFINE_string("config", "default", "The config or the experiment.")

_PLAN = experiments.load("accuracy")


class SceneScore(NamedTuple):
    """Each true object's J, with its gear or rider, and the objects that are none of these."""

    j: list[float]
    further: int

    def is_right(self, scene: str) -> bool:
        """Returns whether it meets what is asked of the scene."""
        return not self.further and min(self.j) >= _PLAN.small.get(scene, _PLAN.least_j)


def score_scene(result: VideoResult, truth: Path) -> SceneScore:
    """Counts each object with the true one that holds most of it.

    Of those that one true object holds, all but the largest must be mostly in view with it, and
    must have other classes. So a backpack is gear, and a second id for its bearer is further.
    """
    masks = np.asarray(result.masks)
    true = np.stack([read_mask(path) for path in sorted(truth.glob("*.png"))])
    owners = np.zeros(len(result.objects) + 1, int)
    main: dict[int, jaxvos.TrackedObject] = {}
    further = 0
    for item in sorted(result.objects, key=lambda item: -np.count_nonzero(masks == item.id)):
        owners[item.id] = owner = np.bincount(true[masks == item.id]).argmax()
        whole = main.setdefault(int(owner), item)
        is_gear = (
            item.class_name != whole.class_name and np.isin(item.frames, whole.frames).mean() > 0.5
        )
        further += not owner or not (item is whole or is_gear)
    j = [
        float(np.mean([*map(jaccard, owners[masks] == number, true == number)]))
        for number in range(1, true.max() + 1)
    ]
    return SceneScore(j, further)


def idf1(result: VideoResult, truth: Path) -> float:
    """Returns motmetrics' IDF1 by a MOTChallenge file, whose frames and pixels count from 1."""
    rows, events = (
        np.loadtxt(truth, delimiter=",", ndmin=2),
        motmetrics.MOTAccumulator(auto_id=True),
    )
    for frame in range(len(result.masks)):
        true = rows[rows[:, 0] == frame + 1]
        seen = [item for item in result.objects if frame in item.frames]
        boxes = np.reshape([item.boxes[item.frames == frame] for item in seen], (-1, 4))
        found = np.hstack([boxes[:, :2] + 1, boxes[:, 2:] - boxes[:, :2]])
        misfit = 1 - motmetrics.distances.boxiou(true[:, None, 2:6], found[None])
        events.update(
            true[:, 1], [item.id for item in seen], np.where(misfit > 0.5, np.nan, misfit)
        )
    return float(motmetrics.metrics.create().compute(events, metrics=["idf1"]).iloc[0, 0])


def _segment(folder: Path, **options: Any) -> Iterator[tuple[str, VideoResult]]:
    models = (
        json.loads(Path(experiments.LEFT_OUT.value).read_bytes())
        if experiments.LEFT_OUT.value
        else {}
    )
    for video in find_videos([folder / "videos"]):
        assert isinstance(video, FileVideo)
        config = experiments.load(_CONFIG.value)
        config.select.prominence.update(models.get(f"{folder.name}/{video.name}", {}))
        (result,) = jaxvos.segment(video.path, config=config, progress=False, **options).values()
        yield video.name, result


def _rows(folder: Path) -> Mapping[str, Sequence[object]]:
    """Returns each clip's figures, under a heading."""
    if folder.name == "people":
        results = _segment(folder, **_PLAN.people)
        scores = {name: idf1(result, folder / f"truth/{name}.txt") for name, result in results}
        scores["Mean"] = float(np.mean([*scores.values()]))
        return {"people": ["IDF1"]} | {name: [f"{x:.3f}"] for name, x in scores.items()}
    if folder.name == "scenes":
        scenes = {name: score_scene(r, folder / "masks" / name) for name, r in _segment(folder)}
        return {"scenes": ["J", "Further objects", "Right"]} | {
            name: [np.round(s.j, 3).tolist(), s.further, s.is_right(name)]
            for name, s in scenes.items()
        }
    with tempfile.TemporaryDirectory() as out:
        for name, result in _segment(folder):
            for frame, mask in enumerate(result.masks):
                write_mask(Path(out, name, f"{frame:05d}.png"), mask, objects=len(result.objects))
        report = evaluate(out, folder / "masks", _PLAN.protocols[folder.name])
    means = {**report.videos, "Mean": report.overall}
    return {folder.name: ["J", "F"]} | {n: [f"{s.j:.3f}", f"{s.f:.3f}"] for n, s in means.items()}


def main(argv: Sequence[str]) -> None:
    """Prints each table as soon as it is known."""
    if argv[1:] or not experiments.DATA.value:
        raise app.UsageError("give --data, and flags only")
    keep_compiled_programs()
    for name in _FOLDERS.value:
        header, *rows = (
            [key, *cells] for key, cells in _rows(Path(experiments.DATA.value, name)).items()
        )
        print(markdown([*map(str, header)], rows), end="\n\n", flush=True)


if __name__ == "__main__":
    app.run(main)
