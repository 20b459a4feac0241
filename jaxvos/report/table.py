"""`summary.csv`: a row for each video and class."""

import csv
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from jaxvos.io import atomic_path
from jaxvos.results import Results, VideoResult

_COLUMNS = (
    *("video", "class", "status", "count", "first_second", "last_second", "score", "cause"),
    *("damage", "edited"),
)
_FORMULA = ("=", "+", "-", "@")


def write_table(path: Path, results: Results, tags: Mapping[str, Sequence[str]]) -> None:
    """Writes the videos' rows, in the order of `tags`. A tag with no object gets one too."""
    with (
        atomic_path(path) as temporary,
        temporary.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        writer = csv.DictWriter(file, _COLUMNS, quoting=csv.QUOTE_NONNUMERIC)
        writer.writeheader()
        edited = set(results.edited)
        for name in dict.fromkeys([*tags, *results, *results.failures]):
            rows: list[dict[str, object]]
            if name in results.failures:
                rows = [{"status": "failed", "cause": results.failures[name]}]
            else:
                notes = {"damage": results[name].damage or "", "edited": "yes" * (name in edited)}
                rows = [row | notes for row in _rows(results[name], tags.get(name, ()))]
            for row in rows:
                writer.writerow({key: _inert(cell) for key, cell in {"video": name, **row}.items()})


def _rows(result: VideoResult, tags: Sequence[str]) -> Iterator[dict[str, object]]:
    for name in sorted({*tags, *(item.class_name for item in result.objects)}) or [""]:
        objects = [item for item in result.objects if item.class_name == name]
        status = "found" if objects else "empty"
        row: dict[str, object] = {"class": name, "status": status, "count": len(objects)}
        if objects:
            row["score"] = round(max(item.score for item in objects), 4)
        if spans := [result.times[item.frames[[0, -1]]] for item in objects if len(item.frames)]:
            row["first_second"] = round(float(min(first for first, _ in spans)), 3)
            row["last_second"] = round(float(max(last for _, last in spans)), 3)
        yield row


def _inert(cell: object) -> object:
    """Puts an apostrophe before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(_FORMULA) else cell
