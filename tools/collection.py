"""Measures how many more names are right when videos run together, and prints a table.

    python -m tools.collection --data=$JAXVOS_DATA

The middle frame of each clip in `configs/collection.py` is darkened, shrunk or blurred. It is named
alone, and then beside the unspoilt frames of all the other clips, which show other individuals.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np
from absl import app

import jaxvos
from jaxvos import configs
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.io import find_videos
from jaxvos.recipes.default import Default, Tracklet
from jaxvos.recipes.default.kinds import VAGUE
from jaxvos.vision.windows import fit_within
from tools import experiments
from tools.benchmark.measure import markdown

_PLAN = experiments.load("collection")


def _darkened(image: np.ndarray) -> np.ndarray:
    noise = np.random.default_rng(0).normal(0, _PLAN.noise, image.shape)
    return np.clip(_PLAN.gain * image + noise, 0, 255).astype(np.uint8)


def _shrunk(image: np.ndarray) -> np.ndarray:
    size = fit_within((image.shape[1], image.shape[0]), _PLAN.width)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


SPOILERS: Mapping[str, Callable[[np.ndarray], np.ndarray]] = {
    "Darkened": _darkened,
    "Shrunk": _shrunk,
    "Blurred": lambda image: cv2.GaussianBlur(image, (0, 0), _PLAN.blur * image.shape[1]),
}


def table(recipe: Default, photographs: Sequence[tuple[str, np.ndarray]]) -> str:
    """Returns how often a spoilt photograph's class is among its names, and a false class is."""

    def discover(image: np.ndarray) -> list[Tracklet]:
        return recipe.discover(jaxvos.open_clip(image[None]), ())[0]

    def names(*videos: list[Tracklet]) -> set[str]:
        choice = recipe.select(videos, [()] * len(videos), False)[0]
        return {subject.class_name for subject in choice.subjects}

    clear = [discover(image) for _, image in photographs]
    counts = {way: np.zeros(5, int) for way in SPOILERS}
    for index, (name, image) in enumerate(photographs):
        true = {name, *names(clear[index]), *VAGUE}
        for way, spoil in SPOILERS.items():
            spoilt = discover(spoil(image))
            both = names(spoilt), names(spoilt, *clear[:index], *clear[index + 1 :])
            counts[way] += 1, *(name in own for own in both), *(bool(own - true) for own in both)
    counts["All"] = np.sum([*counts.values()], 0)
    rows = [[way, *row] for way, row in counts.items()]
    heads = ["Right alone", "Right together", "False alone", "False together"]
    return markdown(["Spoilt", "Frames", *heads], rows)


def photographs(data: Path) -> list[tuple[str, np.ndarray]]:
    """Returns each clip's class and middle frame."""
    found = []
    for name, paths in _PLAN.clips.items():
        for path in paths.split(","):
            (video,) = find_videos([data / path])
            found.append((name, next(video.read_at([len(video) // 2], video.size))))
    return found


def main(argv: Sequence[str]) -> None:
    """Prints the table."""
    if argv[1:] or not experiments.DATA.value:
        raise app.UsageError("give --data, and nothing else")
    keep_compiled_programs()
    print(table(Default(configs.load()), photographs(Path(experiments.DATA.value))))


if __name__ == "__main__":
    app.run(main)
