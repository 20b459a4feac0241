"""Reading the CSV file that says which classes each video shows."""

import collections
import csv
import io
import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from jaxvos.errors import UsageError
from jaxvos.io.names import VIDEO_SUFFIXES, folded

_DELIMITERS = ",;\t|"
# The headings of each column, best first.
_VIDEO_HEADINGS = ("video", "videoname", "filename", "file", "clip", "path", "name")
_TAG_HEADINGS = ("tag", "class", "label", "category")


class Tags(NamedTuple):
    """The content of a tags file.

    Attributes:
        by_video: The tags of each video that has any, as typed, without repeats.
        unmatched: The names in the file that match no video, as typed, without repeats.
    """

    by_video: dict[str, tuple[str, ...]]
    unmatched: tuple[str, ...]


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class _Table(NamedTuple):
    rows: list[_Row]
    video_column: int
    tag_column: int


class _Names:
    """Finds the videos that a typed name may mean."""

    def __init__(self, names: Iterable[str]) -> None:
        self._by_name = collections.defaultdict(list)
        self._by_stem = collections.defaultdict(list)
        for name in names:
            self._by_name[folded(name)].append(name)
            self._by_stem[_without_extension(folded(name))].append(name)

    def match(self, typed: str) -> list[str]:
        key = posixpath.normpath(folded(typed).replace("\\", "/"))
        return (
            self._by_name.get(folded(typed))
            or self._by_name.get(key)
            or self._by_name.get(_without_extension(key))
            or self._by_stem.get(key, [])
        )


def read_tags(path: str | os.PathLike[str], video_names: Iterable[str]) -> Tags:
    """Returns the tags in a `video,tag` file, which has one row for each tag.

    Args:
        path: A UTF-8 file, separated by commas, semicolons, tabs or bars. It may have a title, a
            header, and further columns if it has a header.
        video_names: The collection's videos. A row may give a name in any letter case, with an
            extension, and with backslashes.

    Raises:
        UsageError: The file is unreadable or ambiguous, or none of its rows matches a video.
    """
    video_names = list(video_names)
    names = _Names(video_names)
    try:
        text = Path(path).read_text(encoding="utf-8-sig")
        readings = [_rows(text, delimiter) for delimiter in _DELIMITERS]
        headed = next(filter(None, map(_table_with_header, readings)), None)
        table = headed or _table_without_header(readings, names)
        tags = _collect(table, names)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise UsageError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from error
    except (csv.Error, UsageError) as error:
        raise UsageError(f"{path}: {error}") from error
    if not table.rows:
        raise UsageError(f"{path}: the file has no rows with both a video and a tag")
    if not any(names.match(row.cell(table.video_column)) for row in table.rows):
        example = f", such as {video_names[0]!r}" if video_names else ""
        raise UsageError(f"{path}: no `video,tag` row names one of the videos{example}")
    return tags


def _without_extension(name: str) -> str:
    stem, dot, extension = name.rpartition(".")
    return stem if dot + extension in VIDEO_SUFFIXES else name


def _rows(text: str, delimiter: str) -> list[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    rows = (_Row(reader.line_num, [cell.strip() for cell in cells]) for cells in reader)
    return [row for row in rows if any(row.cells)]


def _columns_headed(row: _Row, headings: tuple[str, ...]) -> list[int]:
    keys = [re.sub(r"[\W\d_]", "", cell.casefold()).removesuffix("s") for cell in row.cells]
    for heading in headings:
        if columns := [i for i, key in enumerate(keys) if key == heading.removesuffix("s")]:
            return columns
    return []


def _table_with_header(rows: list[_Row]) -> _Table | None:
    for i, header in enumerate(rows):
        videos, tags = (_columns_headed(header, h) for h in (_VIDEO_HEADINGS, _TAG_HEADINGS))
        if not videos or not tags:
            continue
        if len(videos) > 1 or len(tags) > 1:
            raise UsageError(
                f"line {header.line} has several video or tag columns; give each tag its own row"
            )
        body = [row for row in rows[i + 1 :] if row.cells != header.cells]
        for row in body:
            if any(cell and not header.cell(j) for j, cell in enumerate(row.cells) if j > tags[0]):
                raise UsageError(
                    f"line {row.line} has more cells than the header; give each tag its own row, "
                    "and put a name in quotes if it holds the separator"
                )
        return _Table(body, videos[0], tags[0])
    return None


def _table_without_header(readings: list[list[_Row]], names: _Names) -> _Table:
    """Returns the table whose separator and column match the most videos; on a tie, the first."""
    candidates = []
    for reading in readings:
        rows = [row for row in reading if sum(map(bool, row.cells)) > 1]
        columns = sorted({i for row in rows for i, cell in enumerate(row.cells) if cell})
        for column in columns:
            matches = sum(bool(names.match(row.cell(column))) for row in rows)
            candidates.append((matches, rows, column, [i for i in columns if i != column]))
    if not candidates:
        return _Table([], 0, 1)
    _, rows, video_column, others = max(candidates, key=lambda candidate: candidate[0])
    if len(others) > 1:
        raise UsageError("cannot tell which column holds the tags; head two of them `video,tag`")
    return _Table(rows, video_column, others[0])


def _collect(table: _Table, names: _Names) -> Tags:
    by_video: dict[str, dict[str, None]] = collections.defaultdict(dict)
    unmatched: dict[str, None] = {}
    for row in table.rows:
        typed, tag = row.cell(table.video_column), row.cell(table.tag_column)
        if "\n" in typed + tag:
            raise UsageError(f"a quote is left open at or above line {row.line}")
        if not typed:
            if tag:
                raise UsageError(f"line {row.line} has the tag {tag!r} but no video")
            continue
        videos = names.match(typed)
        if len(videos) > 1:
            raise UsageError(
                f"line {row.line}: {typed!r} may be {' or '.join(map(repr, videos))}; write which"
            )
        if not videos:
            unmatched[typed] = None
        elif tag:
            by_video[videos[0]][tag] = None
    return Tags({name: tuple(tags) for name, tags in by_video.items()}, tuple(unmatched))
