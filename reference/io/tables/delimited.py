"""Read CSV and TSV, as programs and spreadsheets write them."""

import csv
import itertools
import math
import re
import warnings
from collections.abc import Sequence
from dataclasses import replace

from reference.errors import InputError, TooLargeError
from reference.io import files, limits
from reference.io.dataset import Dataset, Request
from reference.io.names import as_list, folded, listed
from reference.io.sparse_rows import finite_numbers
from reference.io.tables import cells, layout
from reference.io.tables.columns import ROLES
from reference.io.tables.text_table import USUAL_NAMES, TextTable, to_dataset

_TOTAL = re.compile(r"\b(grand |sub ?)?(totals?|sum|average|mean|summe|gesamt|合計|平均):?$")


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
    _refuse_totals(table, request)
    if table.names[0] in layout.ROW_NUMBERS and len(set(table.cells[0])) == len(table.lines):
        table = replace(table, names=table.names[1:], cells=table.cells[1:])
    numeric = [cells.number(name.replace(",", "."), ".") is not None for name in table.names]
    counting = len(table.names) > 2 and table.names == list(map(str, range(len(table.names))))
    unnamed = not counting and not named.intersection(map(folded, table.names))
    if unnamed and all(numeric):
        raise InputError(f"line {start} holds numbers; add a header that names the columns")
    try:
        return to_dataset(table, request)
    except InputError as error:
        recurs = any(name in column for name, column in zip(table.names, table.cells, strict=True))
        usual = set(USUAL_NAMES.values()).intersection(map(folded, table.names))
        if isinstance(error, TooLargeError) or usual or not (unnamed and (any(numeric) or recurs)):
            raise
        raise InputError(
            f"the header seems to be missing, as line {start} has {listed(table.names)}; add a "
            f"header that names the columns. If it is one: {error}"
        ) from error


def _refuse_totals(table: TextTable, request: Request) -> None:
    """Refuse a spreadsheet's row of totals, or warn if only its name or its numbers suggest one."""
    if len(table.lines) < 2:
        return
    answers = set(map(folded, [*as_list(request.labels), *as_list(request.targets)]))
    found = f"line {table.lines[-1]} looks like a row of totals"
    for name, column in zip(table.names, table.cells, strict=True):
        if _TOTAL.match(folded(column[-1])) and column.count(column[-1]) == 1:
            rows = [i for i, cell in enumerate(column) if not _TOTAL.search(folded(cell))]
            votes = [v for c in table.cells if (v := _is_total(c, rows, mean=True)) is not None]
            if 2 * sum(votes) > len(votes):
                raise InputError(f"{found}; remove it or, if it is a sample, move it up")
            doubt = bool(votes) and folded(name) not in (answers or {"labels", "target"})
            break
    else:
        above = range(len(table.lines) - 1)
        sums = (vote for c in table.cells if (vote := _is_total(c, above)) is not None)
        doubt = len(above) > 2 and next(sums, False) and next(sums, False) and all(sums)
    if doubt:
        warnings.warn(f"{found}, and is read as a sample; remove it if it is none", stacklevel=2)


def _is_total(column: Sequence[str], rows: Sequence[int], *, mean: bool = False) -> bool | None:
    """Tell whether the last cell is the sum or the mean of some rows; None if it cannot show."""

    def finite(i: int) -> list[float]:
        return finite_numbers([column[i].replace(",", ".")]) or []

    above = [value for i in rows for value in finite(i)] if (last := finite(-1)) else []
    if not above or (len(above) > 1 and set(above) == set(last)):
        return None
    totals = [sum(above), sum(above) / len(above)] if mean else [sum(above)]
    return any(math.isclose(last[0], total, rel_tol=0.01) for total in totals)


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
    rows = [row for row in records if row.fields != header]  # Joined files repeat the header.
    names = [name.strip() for name in header]
    while not names[-1]:
        names.pop()
    _require_even(rows, len(header), len(names), start)
    columns = list(zip(*(row.fields for row in rows), strict=True)) or [()] * len(names)
    lines = [row.line for row in rows]
    kept = []
    for j, (name, column) in enumerate(itertools.zip_longest(names, columns, fillvalue="")):
        if name or (j == 0 and len(set(column)) == len(column)):  # Row names.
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
