"""CSV as programs, PlotJuggler and spreadsheets write it."""

import csv
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas

from skelarm_ros.geometry import Array
from skelarm_ros.recordings.block import BLOCK_ROWS, FIELDS, Block, Progress, choose_topic

_LINES_EXAMINED = 500
_LONGEST_LINE = 2**20
_BLOCK_CELLS = 3_000_000
_TIME_NAMES = ("time", "__time")
_DECIMAL = re.compile(r"[^\w,.]?\d*([,.])\d+(e.?\d+)?\s*", re.IGNORECASE)
_UNIT = re.compile(r"\s*[(\[]([^()\[\]]*)[)\]]$")
_SI_UNIT = re.compile(r"s|sec|seconds|(rad|m)(/s(\^?2|²)?)?|n[ ·.*-]?m?")


class _Dialect(NamedTuple):
    delimiter: str
    decimal: str
    header: list[str]
    header_line: int


def read_csv(
    path: Path, joints: Sequence[str], topic: str | None, progress: Progress
) -> Iterator[Block]:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        lines = list(islice(iter(lambda: file.readline(_LONGEST_LINE), ""), _LINES_EXAMINED))
        dialect = _dialect(lines)
        time_column, columns = _columns(dialect.header, joints, topic)
        file.seek(0)
        for _ in range(dialect.header_line):
            file.readline()
        width, size = len(dialect.header), path.stat().st_size
        try:
            for table in pandas.read_csv(
                file,
                sep=dialect.delimiter,
                decimal=dialect.decimal,
                names=range(width + 1),  # one more, to see rows that are too long
                skipinitialspace=True,
                skip_blank_lines=False,  # keeps the line numbers true
                chunksize=max(1, min(BLOCK_ROWS, _BLOCK_CELLS // width)),
                low_memory=False,
            ):
                if len(too_long := table[width].dropna()):
                    raise _too_long(dialect.header_line + 1 + too_long.index[0])
                series = {key: _numbers(table[place], dialect) for key, place in columns.items()}
                progress(os.lseek(file.fileno(), 0, os.SEEK_CUR) / size)
                yield Block(_numbers(table[time_column], dialect), series)
        except pandas.errors.ParserError as error:
            raise ValueError(f"counting from below the header: {str(error).strip()}") from None


def _too_long(line: int) -> ValueError:
    return ValueError(f"line {line} has more cells than the header; are decimal commas unquoted?")


def _plain(cell: str) -> str:
    """A column's name without its unit, padding or capitals."""
    return _UNIT.sub("", cell.strip(" #'\xa0")).lower()


def _dialect(lines: list[str]) -> _Dialect:
    """The header is the first line with a time column, under whichever delimiter gives one."""
    try:
        for number, line in enumerate(lines, 1):
            for delimiter in ",;\t| ":
                options: Any = {"delimiter": delimiter, "skipinitialspace": True}
                header = next(csv.reader([line.rstrip("\n")], **options), [])
                names = [_plain(cell) for cell in header]
                if set(names) & set(_TIME_NAMES) and any(name.endswith(FIELDS) for name in names):
                    rows = list(csv.reader(lines[number:], **options))
                    return _below_header(delimiter, header, number, rows)
    except csv.Error as error:
        raise ValueError(f"not readable as CSV: {error}") from None
    raise ValueError(
        "no header with a `time` column and `<joint>/position` columns in the first "
        f"{_LINES_EXAMINED} lines; the file must be UTF-8 text"
    )


def _below_header(delimiter: str, header: list[str], line: int, rows: list[list[str]]) -> _Dialect:
    """Take in a row of units, and tell the decimal mark from the numbers."""
    for number, row in enumerate(rows, line + 1):
        if len(row) > len(header) + 1:
            raise _too_long(number)
    if rows and not any(re.match(r"\W*\d", cell) for cell in rows[0]):
        units = [cell.strip(" -()[]") for cell in rows[0]] + [""] * len(header)
        header = [f"{x} [{unit}]" if unit else x for x, unit in zip(header, units, strict=False)]
        line += 1
    marks = Counter(match[1] for row in rows for cell in row if (match := _DECIMAL.fullmatch(cell)))
    return _Dialect(delimiter, "," if marks[","] > marks["."] else ".", header, line)


def _columns(
    header: list[str], joints: Sequence[str], topic: str | None
) -> tuple[int, dict[tuple[str, str], int]]:
    """The place of the time, and of each joint's fields."""
    by_topic: dict[str, dict[tuple[str, str], list[int]]] = defaultdict(lambda: defaultdict(list))
    for place, cell in enumerate(header):
        start, _, field = _plain(cell).rpartition("/")
        named = [j for j in joints if re.search(rf"(^|[/.: ]){re.escape(j.lower())}$", start)]
        if named and field in FIELDS:
            joint = max(named, key=lambda name: (len(name), f"{name}/" in cell))
            by_topic[start[: -len(joint)].rstrip("/.: ")][joint, field].append(place)
    if not by_topic:
        raise ValueError(f"no column is `<joint>/position` for any of {', '.join(joints)}")
    keys = [key for columns in by_topic.values() for key in columns]
    if topic is None and len(set(keys)) == len(keys) and len(by_topic) > 1:
        found = {key: places for columns in by_topic.values() for key, places in columns.items()}
    else:
        found = by_topic[choose_topic(by_topic, topic and topic.lower())]
    times = [place for place, cell in enumerate(header) if _plain(cell) in _TIME_NAMES]
    for first, *others in (times, *found.values()):
        if others:
            raise ValueError(f"the column {header[first]!r} is there twice")
        if (unit := _UNIT.search(header[first].strip())) and not _SI_UNIT.fullmatch(
            unit[1].lower()
        ):
            raise ValueError(f"the column {header[first]!r} is not in seconds, radians or SI units")
    return times[0], {key: places[0] for key, places in found.items()}


def _numbers(column: Any, dialect: _Dialect) -> Array:
    if column.dtype.kind in "fiu":
        return np.asarray(column, dtype=float)
    cells = column.dropna().astype(str).str.strip().str.replace("−", "-")
    cells = cells[(cells != "") & (cells != dialect.header[column.name].strip())]
    # Under decimal commas a point is no part of a number: 1.234 could be a thousand times more.
    standard = cells.str.translate(str.maketrans(",.", ".,")) if dialect.decimal == "," else cells
    numbers = pandas.to_numeric(standard, errors="coerce")
    if len(bad := cells[numbers.isna()]):
        raise ValueError(
            f"line {dialect.header_line + 1 + bad.index[0]}, column "
            f"{dialect.header[column.name]!r}: {bad.iloc[0][:40]!r} is not a plain number with "
            f"{dialect.decimal!r} as its decimal mark"
        )
    return np.asarray(numbers.reindex(column.index), dtype=float)
