"""Read CSV and TSV, as programs and spreadsheets write them."""

import csv
import itertools
import re
import warnings

from reference.errors import InputError, TooLargeError
from reference.io import files, limits
from reference.io.dataset import Dataset, Request
from reference.io.names import as_list, folded, listed, shown
from reference.io.tables import cells, layout
from reference.io.tables.columns import ROLES
from reference.io.tables.text_table import USUAL_NAMES, TextTable, to_dataset

_TOTAL = re.compile(r"(grand |sub ?)?totals?:?|sum:?|average:?|mean:?|summe|gesamt|合計|平均")


def read(request: Request) -> Dataset:
    """Read a table with a header."""
    text = files.read_text(request.path, request.encoding)
    named = {folded(name) for role in ROLES for name in as_list(getattr(request, role))}
    named |= set(map(folded, request.feature_names or ()))
    previous = csv.field_size_limit(limits.LIMITS["characters in a line"])
    try:
        suffix = files.plain_name(request.path).suffix.lower()
        marks = "\t|;," if suffix in (".tsv", ".tab") else ",|;\t"
        delimiter, start = layout.find(text, marks, named or set(USUAL_NAMES.values()))
        table = _tabbed(text, start) if delimiter == "\t" else _table(text, delimiter, start)
    finally:
        csv.field_size_limit(previous)
    numeric = all(cells.number(name.replace(",", "."), ".") is not None for name in table.names)
    counting = len(table.names) > 2 and table.names == list(map(str, range(len(table.names))))
    if numeric and not counting and not named.intersection(map(folded, table.names)):
        raise InputError(f"line {start} holds numbers; add a header that names the columns")
    _refuse_totals(table)
    return to_dataset(table, request)


def _refuse_totals(table: TextTable) -> None:
    """Refuse a spreadsheet's row of sums, which would pass for a sample with a task of its own."""
    last = [column[-1] for column in table.cells if column]
    for cell, column in zip(last, table.cells, strict=False):
        if _TOTAL.fullmatch(folded(cell)) and column.count(cell) == 1 and _has_number(last):
            raise InputError(
                f"line {table.lines[-1]} has {shown(cell)}, so it looks like a row of totals; "
                "remove it or, if it is a sample, move it up"
            )


def _has_number(row: list[str]) -> bool:
    return any(re.fullmatch(r"[-+]?[\d.,]+", cell.strip()) for cell in row)


def _tabbed(text: str, start: int) -> TextTable:
    """Read TSV, in which a quote may be CSV's quoting or a character like any other."""
    if not re.search(r'(?:^|[\t\r\n]) *"', text):
        return _table(text, "\t", start)
    try:
        quoted = _table(text, "\t", start)
    except TooLargeError:
        raise
    except InputError:
        return _table(text, "\t", start, quoted=False)
    try:
        plain = _table(text, "\t", start, quoted=False)
    except InputError:
        return quoted
    swallowed = set(plain.lines) - set(quoted.lines)
    joined = [line for line in quoted.lines if line < min(swallowed, default=0)]
    if not joined:
        return quoted
    warnings.warn(
        f"line {joined[-1]} opens a quote that a later line closes; each line is read as a row of "
        "its own, without quoting. If they are one row, save the file as CSV",
        stacklevel=2,
    )
    return plain


def _table(text: str, delimiter: str, start: int, *, quoted: bool = True) -> TextTable:
    count = 0
    for n, record in enumerate(layout.records(text, delimiter, start, quoted=quoted)):
        limits.require(n, "rows")  # Measure first, keeping nothing.
        limits.require(count := count + len(record.fields), "cells")
    records = layout.records(text, delimiter, start, quoted=quoted)
    header = next(records).fields
    limits.require(len(header), "features")
    rows = [row for row in records if row.fields != header]  # Joined files repeat the header.
    names = [name.strip() for name in header]
    while not names[-1]:
        names.pop()
    _require_even(rows, len(header), len(names), start)
    columns = list(zip(*(row.fields for row in rows), strict=True)) or [()] * len(names)
    lines = [row.line for row in rows]
    kept = []
    for j, (name, column) in enumerate(itertools.zip_longest(names, columns, fillvalue="")):
        if j == 0 and name in layout.ROW_NUMBERS and len(set(column)) == len(column):
            continue
        if name:
            kept.append(j)
        elif used := [line for line, cell in zip(lines, column, strict=True) if cell.strip()]:
            raise InputError(
                f"line {used[0]} has a value in field {j + 1}, which has no name in the header "
                f"({listed(names)}, line {start}); name the column, or put text that holds "
                f"{delimiter!r} in quotes"
            )
    # Where semicolons separate fields, 1.234 often means 1234.
    decimal = None if delimiter == ";" else "."
    return TextTable([names[j] for j in kept], [columns[j] for j in kept], lines, decimal)


def _require_even(rows: list[layout.Record], width: int, named_width: int, start: int) -> None:
    """Require the header's width of each row, unless they all differ from it by empty fields."""
    widths = {len(row.fields) for row in rows}
    if len(widths) == 1 and min(widths) >= named_width:
        return
    for line, fields in rows:
        if len(fields) != width:
            remedy = (
                "put a field that holds the delimiter in quotes"
                if len(fields) > width
                else "give every field, even if empty, and remove notes below the table"
            )
            raise InputError(
                f"line {line} has {len(fields)} fields where the header (line {start}) has "
                f"{width}; {remedy}"
            )
