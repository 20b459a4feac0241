"""The tables for spreadsheets: `summary.csv` and `objects.csv`."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from jaxvos.io import atomic_path
from jaxvos.results import Results, VideoResult

_Row = dict[str, object]

_SUMMARY_COLUMNS = (
    *("video", "class", "status", "count", "first_second", "last_second", "score", "cause"),
    *("damage", "edited"),
)
_VISIT_COLUMNS = (
    *("video", "id", "class", "kind", "score", "start", "end", "start_frame", "end_frame"),
    *("start_clock", "end_clock"),
)
_FORMULA = ("=", "+", "-", "@")


def write_table(path: Path, results: Results, tags: Mapping[str, Sequence[str]]) -> None:
    """Writes the summary's rows, in the order of `tags`. A tag with no object gets one too."""

    def rows() -> Iterator[_Row]:
        edited = set(results.edited)
        for name in dict.fromkeys([*tags, *results, *results.failures]):
            if name in results.failures:
                yield {"video": name, "status": "failed", "cause": results.failures[name]}
                continue
            notes = {"damage": results[name].damage, "edited": "yes" * (name in edited)}
            for row in _classes(results[name], tags.get(name, ())):
                yield {"video": name, **row, **notes}

    _write(path, _SUMMARY_COLUMNS, rows())


def write_visits(path: Path, results: Results) -> None:
    """Writes a row for each visit of each object, by video, id and time."""
    rows = ({"video": name, **row} for name in sorted(results) for row in _visits(results[name]))
    _write(path, _VISIT_COLUMNS, rows)


def _classes(result: VideoResult, tags: Sequence[str]) -> Iterator[_Row]:
    for name in sorted({*tags, *(item.class_name for item in result.objects)}) or [""]:
        objects = [item for item in result.objects if item.class_name == name]
        status = "found" if objects else "empty"
        row: _Row = {"class": name, "status": status, "count": len(objects)}
        if objects:
            row["score"] = round(max(item.score for item in objects), 4)
        if spans := [result.times[item.frames[[0, -1]]] for item in objects if len(item.frames)]:
            row["first_second"] = round(float(min(first for first, _ in spans)), 3)
            row["last_second"] = round(float(max(last for _, last in spans)), 3)
        yield row


def _visits(result: VideoResult) -> Iterator[_Row]:
    for item in result.objects:
        for frames in result.visits(item):
            row: _Row = {"id": item.id, "class": item.class_name, "kind": item.kind}
            row["score"] = round(item.score, 4)
            for edge, frame in ("start", frames[0]), ("end", frames[-1]):
                row[edge] = round(float(result.times[frame]), 3)
                row[f"{edge}_frame"] = int(result.numbers[frame])
                row[f"{edge}_clock"] = result.clock and result.clock[frame]
            yield row


def _write(path: Path, columns: Sequence[str], rows: Iterable[_Row]) -> None:
    with (
        atomic_path(path) as temporary,
        temporary.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.DictWriter(file, columns, quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        writer.writerows({key: _inert(cell) for key, cell in row.items()} for row in rows)


def _inert(cell: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA) else cell
