"""Measures how well `score` tells right names from wrong ones, and prints a table.

    python -m tools.scores --data=$JAXVOS_DATA

Each folder of the development data is one collection, with no tags. A chosen tracklet is right if
its clip shows its class, by `configs/scores.py` or by the field clips' own labels.
"""

import collections
import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from absl import app

from jaxvos import configs
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.io import find_videos
from jaxvos.recipes.base import Subject
from jaxvos.recipes.default import Default
from jaxvos.recipes.default.kinds import VAGUE
from jaxvos.runner.frames import Frames
from tools import experiments
from tools.benchmark.measure import markdown

_PLAN = experiments.load("scores")
_VERDICTS = "Right", "Vague", "Wrong"


def table(named: Iterable[tuple[Subject, Sequence[str]]]) -> str:
    """Returns the verdicts by score, for subjects that come with their clips' true classes."""
    counts = collections.Counter[tuple[float, str]]()
    for subject, shown in named:
        name = subject.class_name
        verdict = "Right" if name in shown else "Vague" if name in VAGUE else "Wrong"
        counts[next(least for least in _PLAN.bins if subject.score >= least), verdict] += 1
    rows = ([least, *(counts[least, verdict] for verdict in _VERDICTS)] for least in _PLAN.bins)
    return markdown(["Score from", *_VERDICTS], rows)


def _labelled(data: Path) -> Iterator[tuple[Path, Mapping[str, Sequence[str]]]]:
    """Yields each folder of videos, with the classes that each of its clips shows."""
    for folder, groups in _PLAN.shown.items():
        yield data / folder, {c: s.split(",") for cs, s in groups.items() for c in cs.split()}
    field = json.loads((data / "field/labels.json").read_text("utf-8"))
    shown = {
        clip: label["also"] + [name for subject in label["subjects"] for name in subject["names"]]
        for clip, label in field.items()
    }
    yield data / "field/videos", shown


def _named(recipe: Default, data: Path) -> Iterator[tuple[Subject, Sequence[str]]]:
    for folder, shown in _labelled(data):
        videos = find_videos([folder])
        found = [recipe.discover(Frames(video), ())[0] for video in videos]
        for video, choice in zip(
            videos, recipe.select(found, [()] * len(found), False), strict=True
        ):
            for subject in choice.subjects:
                if subject.class_name not in shown[video.name]:
                    print(f"{video.name}: {subject.class_name} {subject.score:.2f}")
                yield subject, shown[video.name]


def main(argv: Sequence[str]) -> None:
    """Prints each name that is not right, and then the table."""
    if argv[1:] or not experiments.DATA.value:
        raise app.UsageError("give --data, and nothing else")
    keep_compiled_programs()
    print(table(_named(Default(configs.load()), Path(experiments.DATA.value))))


if __name__ == "__main__":
    app.run(main)
