"""Runs the experiments of both papers, and prints our figures beside theirs.

    python -m tools.reproduce_tables --out=DIR --youtube_objects=DIR --movics=DIR --safari=DIR

Each data set that is named gives its tables. docs/evaluation.md describes the folders. Work that is
already in --out is not repeated.
"""

import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from absl import app, flags
from ml_collections import ConfigDict

import jaxvos
from jaxvos.cli.cache import keep_compiled_programs
from jaxvos.errors import JaxvosError, UsageError, VideoError
from jaxvos.evaluation import Report, evaluate
from jaxvos.io import Video, find_videos, write_json
from jaxvos.io.datasets import YOUTUBE_OBJECTS_CLASSES, youtube_objects
from jaxvos.io.names import entries
from tools import experiments

MEAN, CLASS_AP = "mean", "class AP"
MOVICS_SETS = ("chicken_turtle", "zebra_lion", "giraffe_elephant", "tiger")
SAFARI_CLASSES = ("buffalo", "elephant", "giraffe", "lion", "sheep")  # Its truth's ids 1 to 5.

Figures = dict[str, float]
"""A column's percentages, by row."""


class Method(NamedTuple):
    """A built-in config or an experiment in `configs/`, and whether it is given the tags."""

    config: str
    tagged: bool = False


METHODS = {
    "fst": Method("fst"),
    "tsai-tagged": Method("tsai2016", tagged=True),
    "tsai-untagged": Method("tsai2016"),
    "tsai-no-tracking": Method("tsai2016_no_tracking"),
    "tsai-class-free": Method("tsai2016_class_free"),
    "wang-pooling": Method("wang2017_pooling", tagged=True),
    "wang-mining": Method("wang2017_mining", tagged=True),
    "wang": Method("wang2017", tagged=True),
}


class Table(NamedTuple):
    """A paper's table: its data set, and the figures that it gives for each method."""

    title: str
    dataset: str
    paper: dict[str, Figures]


def _columns(rows: Sequence[str], columns: Mapping[str, Sequence[float]]) -> dict[str, Figures]:
    """Names each column's figures: one for each row, the mean, and perhaps the class AP."""
    names = (*rows, MEAN, CLASS_AP)
    return {method: dict(zip(names, column, strict=False)) for method, column in columns.items()}


# fmt: off
TABLES = {
    "tsai1": Table("Tsai et al., Table 1", "youtube_objects", _columns(YOUTUBE_OBJECTS_CLASSES, {
        "tsai-tagged":      (69.3, 76.1, 57.2, 70.4, 67.7, 59.7, 64.2, 57.1, 44.1, 57.9, 62.3),
        "fst":              (70.9, 70.6, 42.5, 65.2, 52.1, 44.5, 65.3, 53.5, 44.2, 29.6, 53.8),
        "tsai-no-tracking": (60.8, 69.7, 44.7, 60.3, 53.9, 52.8, 52.8, 42.4, 47.3, 54.7, 53.9),
        "tsai-untagged":    (69.3, 76.0, 53.5, 70.4, 66.8, 49.0, 47.5, 55.7, 39.5, 53.4, 58.1,
                             85.3),
    })),
    "tsai2": Table("Tsai et al., Table 2", "movics", _columns(MOVICS_SETS, {
        "fst":             (73.6, 45.9, 36.5, 44.1, 50.0),
        "tsai-class-free": (87.7, 71.3, 59.0, 70.9, 72.2),
    })),
    "tsai3": Table("Tsai et al., Table 3", "safari", _columns(SAFARI_CLASSES, {
        "fst":             (90.0, 73.8, 9.8, 19.0, 32.3, 45.0),
        "tsai-class-free": (91.3, 74.9, 15.8, 21.9, 65.8, 54.0),
    })),
    "wang1": Table("Wang, Table 1", "youtube_objects", _columns(YOUTUBE_OBJECTS_CLASSES, {
        "fst":  (67.4, 62.5, 37.8, 67.0, 43.5, 32.7, 48.9, 31.3, 33.1, 43.4, 46.8),
        "wang": (70.3, 63.1, 65.9, 62.5, 49.7, 70.1, 53.2, 52.4, 55.4, 41.1, 58.4),
    })),
    "wang_ablation": Table("Wang, ablation", "youtube_objects", _columns((), {
        "wang-pooling": (52.7,), "wang-mining": (56.1,), "wang": (58.4,),
    })),
}
# fmt: on


class Run(NamedTuple):
    """One method's settings, and the folder for its output on one data set."""

    config: ConfigDict
    tagged: bool
    out: Path

    def score(
        self, videos: Sequence[Video], tags: Mapping[str, str], truth: Path, protocol: str
    ) -> Report:
        """Segments the videos, as far as that is not done, and scores the masks."""
        given = tags if self.tagged else None
        results = jaxvos.segment(
            videos, config=self.config, tags=given, out=self.out, overlays=False
        )
        for name, reason in results.failures.items():
            raise VideoError(f"{name} failed, and a mean without it would mislead: {reason}")
        report = evaluate(self.out / "masks", truth, protocol)
        if report.not_found:
            raise UsageError(f"{truth / report.not_found[0]} has no video of its name")
        return report


def _youtube_objects(root: Path, run: Run) -> Figures:
    report = run.score(*youtube_objects(root), root, "youtube_objects")
    figures = _with_mean({name: scores.j for name, scores in report.classes.items()})
    return figures | {CLASS_AP: 100 * statistics.fmean(report.class_ap.values())}


def _movics(root: Path, run: Run) -> Figures:
    sets = [folder for folder in entries(root) if folder.is_dir()]
    if not sets:
        raise UsageError(f"{root}: expected <set>/frames and <set>/truth")
    return _with_mean(
        {s.name: _coseg(s, run._replace(out=run.out / s.name)).overall.j for s in sets}
    )


def _safari(root: Path, run: Run) -> Figures:
    names = {str(i): name for i, name in enumerate(SAFARI_CLASSES, 1)}
    return _with_mean({names.get(c, c): s.j for c, s in _coseg(root, run).classes.items()})


def _coseg(root: Path, run: Run) -> Report:
    return run.score(find_videos([root / "frames"]), {}, root / "truth", "coseg")


def _with_mean(ious: Mapping[str, float]) -> Figures:
    return {row: 100 * j for row, j in {**ious, MEAN: statistics.fmean(ious.values())}.items()}


DATASETS: dict[str, Callable[[Path, Run], Figures]] = {
    "youtube_objects": _youtube_objects,
    "movics": _movics,
    "safari": _safari,
}


def settings(method: Method, changes: Sequence[str]) -> ConfigDict:
    """Loads a method's config, with those of the `CONFIG.FIELD=VALUE` changes that name it."""
    overrides, recipe = {}, experiments.load(method.config).recipe
    for change in changes:
        target, equals, value = change.partition("=")
        config, _, field = target.partition(".")
        if not equals or config not in {m.config for m in METHODS.values()}:
            raise UsageError(f"--set={change}: expected a form like tsai2016.segments.fcn=PATH")
        if config == recipe:
            overrides[field] = value
    return experiments.load(method.config, overrides)


def render(table: Table, ours: Mapping[str, Figures]) -> str:
    """Formats a table as Markdown, with "ours (paper)" in each cell and "–" for no figure."""
    named = [row for column in (*table.paper.values(), *ours.values()) for row in column]
    rows = [*dict.fromkeys(row for row in named if row not in (MEAN, CLASS_AP)), MEAN]
    rows += [CLASS_AP] * any(CLASS_AP in column for column in table.paper.values())

    def cell(method: str, row: str) -> str:
        if row == CLASS_AP and row not in table.paper[method]:
            return ""
        figures = (columns[method].get(row) for columns in (ours, table.paper))
        return "{} ({})".format(*("–" if x is None else f"{x:.1f}" for x in figures))

    lines = [["", *table.paper], *([row, *(cell(m, row) for m in table.paper)] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    body = ("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)
    return "\n".join([f"{table.title}, {table.dataset}: ours (the paper's), in %", "", *body, ""])


def reproduce(
    roots: Mapping[str, Path], out: Path, tables: Sequence[str] = (), changes: Sequence[str] = ()
) -> None:
    """Prints each table once it is done, and keeps the figures in `out/tables.json`.

    Args:
        roots: The folder of each data set at hand, by its key in `DATASETS`.
        out: Gets a `segment` run for each data set and method.
        tables: Keys of `TABLES`. The default is all whose data set is at hand.
        changes: `CONFIG.FIELD=VALUE` for each setting to change.
    """
    tables = tables or [name for name, table in TABLES.items() if table.dataset in roots]
    if not tables:
        raise UsageError(f"name a data set: {', '.join(f'--{name}' for name in DATASETS)}")
    for name in tables:
        if name not in TABLES:
            raise UsageError(f"unknown table {name!r}; choose from {', '.join(TABLES)}")
        if (dataset := TABLES[name].dataset) not in roots or not roots[dataset].is_dir():
            raise UsageError(f"the table {name} needs a folder in --{dataset}")
    loaded = {m: settings(METHODS[m], changes) for name in tables for m in TABLES[name].paper}

    results = {}
    for name in tables:
        _, dataset, paper = table = TABLES[name]
        runs = {m: Run(loaded[m], METHODS[m].tagged, out / dataset / m) for m in paper}
        ours = {m: DATASETS[dataset](roots[dataset], run) for m, run in runs.items()}
        print(render(table, ours), flush=True)
        results[name] = {"ours": ours, "paper": paper}
        write_json(out / "tables.json", results)


def main(_: Sequence[str]) -> int:
    """Reproduces the tables that the flags ask for."""
    options = flags.FLAGS
    roots = {name: Path(folder) for name in DATASETS if (folder := options[name].value)}
    keep_compiled_programs()
    try:
        reproduce(roots, Path(options.out), options.tables, options.set)
    except JaxvosError as error:
        print(error, file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    return 0


if __name__ == "__main__":
    flags.DEFINE_string("youtube_objects", None, "A folder with its frames and truth.")
    flags.DEFINE_string("movics", None, "A folder of <set>/frames and <set>/truth.")
    flags.DEFINE_string("safari", None, "A folder with frames and truth.")
    flags.DEFINE_string("out", None, "A folder for the runs and the figures.", required=True)
    flags.DEFINE_list("tables", [], f"Some of {', '.join(TABLES)}; by default, all that have data.")
    flags.DEFINE_multi_string("set", [], "Changes a setting, as in tsai2016.segments.fcn=PATH.")
    app.run(main)
