"""Split delimited text into rows, and find its delimiter and its header."""

import csv
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from reference.errors import InputError
from reference.io import files, limits
from reference.io.names import folded

ROW_NUMBERS = ("", "Unnamed: 0")  # What pandas and R call a first column that numbers the rows.
DECLARED = re.compile(r'\A"?sep=([^\r\n"])"?[\r\n]')  # Excel's own first line.
_HEAD = 30  # The header is among this many first rows.


class Record(NamedTuple):
    line: int
    fields: list[str]


def records(
    text: str, delimiter: str, start: int = 1, *, quoted: bool = True, strict: bool = True
) -> Iterator[Record]:
    """Yield the rows from line `start` on, except the empty ones, within the limits."""
    filler, line = f" \t{delimiter}", 0  # The line on which the row began, or 0 between rows.

    def source() -> Iterator[str]:
        nonlocal line
        for number, content in files.lines(text, filler):
            if line or (number >= start and content.strip(f"{filler}\r\n")):
                line = line or number
                yield content

    reader = csv.reader(
        source(),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=strict,
    )
    rows = cells = 0
    try:
        for fields in reader:
            if any(map(str.strip, fields)):
                limits.require_shape(rows, len(fields), "features", dense=False)
                rows, cells = rows + 1, cells + len(fields)
                limits.require(cells, "cells")
                yield Record(line, fields)
            line = 0
    except csv.Error as error:
        raise InputError(
            f"line {line} has a quote that is not closed at the end of its field ({error}); "
            'put the whole field in quotes, and write a quote inside it as ""'
        ) from error


def find(text: str, marks: str, named: set[str]) -> tuple[str, int]:
    """Return the delimiter and the header's line: those that best fit the names and the rows.

    Of `marks` that fit equally well, the first is taken.
    """
    declared, layouts = DECLARED.match(text), []
    for delimiter in declared[1] if declared else marks:
        rows = records(text, delimiter, 2 if declared else 1, strict=False)
        if head := list(itertools.islice(rows, _HEAD)):
            header, found = _header(head, named)
            width = len(header.fields)
            even = sum(len(record.fields) == width for record in head) if width > 1 else 0
            layouts.append(((found, even), delimiter, header.line))
    if not layouts:
        raise InputError("it is empty; give at least one row, and a header if it is a data set")
    return max(layouts, key=lambda layout: layout[0])[1:]


def _header(head: list[Record], named: set[str]) -> tuple[Record, int]:
    """Return the header and how many of the names it has. What is above it is a title."""
    candidates, widest = [], 0
    for record in head:
        found = len(named.intersection(map(folded, record.fields)))
        filled = sum(bool(field.strip()) for field in record.fields)
        if filled > widest or 0 < found == len(named):
            candidates.append((record, found, filled > 1))
        widest = max(widest, filled)
    return max(candidates, key=lambda candidate: candidate[1:])[:2]


def columns(rows: list[Record], header: Record, least: int) -> list[tuple[str, ...]]:
    """Return the rows' columns. Rows are as wide as the header, or all alike and `least` wide."""
    widths, width = {len(row.fields) for row in rows}, len(header.fields)
    if len(widths) > 1 or min(widths, default=least) < least:
        line, fields = next(row for row in rows if len(row.fields) != width)
        raise InputError(
            f"line {line} has {len(fields)} fields where line {header.line} has {width}; give "
            "every field, put one that holds the delimiter in quotes, and remove notes"
        )
    return list(zip(*(row.fields for row in rows), strict=True)) or [()] * least
