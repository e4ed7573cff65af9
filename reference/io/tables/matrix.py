"""Read one matrix from delimited text, as R, MATLAB, NumPy and pandas write it."""

import re
from pathlib import Path

import numpy as np

from reference.errors import InputError
from reference.io import files, limits
from reference.io.tables import cells, layout
from reference.io.tables.table import Column
from reference.io.variables import Ordered, as_labels


def read(path: Path) -> np.ndarray | Ordered:
    """Return the numbers, with any header but no row names. A lone column may hold words."""
    records, decimal = _records(layout.DECLARED.sub("\n", files.read_rows(path), count=1))
    names = [name.strip() for name in records[0].fields]
    has_corner = _has_corner(names, records, decimal)
    # Without names, pandas numbers the columns, and writes each float with a point.
    is_count = len(names) > 1 and names == list(map(str, range(len(names))))
    is_count = is_count and all(re.search("[.e]", x) for row in records[1:] for x in row.fields)
    are_words = all(_is_word(name, decimal) for name in names if name)
    has_header = len(records) > 1 and (has_corner or is_count or are_words)
    rows = records[1:] if has_header else records
    columns = layout.columns(rows, rows[0], 1)
    if not has_corner and len(names) not in (len(columns), len(columns) - 1):
        raise InputError(f"line {records[0].line} is neither a header nor a row; remove it")
    # R's write.table gives the row names no cell in the header.
    if has_header and (has_corner or len(names) < len(columns)):
        del columns[0]
    while len(columns) > 1 and not "".join(columns[-1]).strip():
        columns.pop()
    if len(columns) == 1 and all(_is_word(cell, decimal) for cell in columns[0]):
        return cells.strings([cell.strip() for cell in columns[0]])
    lines = [row.line for row in rows]
    named = (Column(str(j), column, lines) for j, column in enumerate(columns, 1))
    values = np.column_stack([cells.floats(c, decimal, "keep only the matrix") for c in named])
    return Ordered(values, as_labels([*filter(None, names)])) if has_header else values


def _records(text: str) -> tuple[list[layout.Record], str]:
    """Return the rows below any title, and the decimal mark."""
    body = re.sub(r"\A.*?[\r\n]", "", text.strip())  # Names may hold any of the marks.
    delimiter, _ = layout.find(body if re.search(r"\w", body) else text, "\t;, ", set())
    if delimiter == "," and _is_column_with_decimal_commas(text):
        delimiter = ";"
    limits.require(text.count(delimiter), "cells")
    records = list(layout.records(text, delimiter))
    _, start = layout.find(text, delimiter, set())
    top = [row for row in records if row.line <= start]
    if all(_is_word(field, ".") for field in [top[0].fields[0], *top[-1].fields] if field):
        records = records[len(top) - 1 :]
    # Where no number settles the mark, 1,234 is a fraction: programs do not group thousands.
    usual = "," if delimiter == ";" or (delimiter != "," and "," in body) else "."
    return records, cells.decimal_mark([row.fields for row in records]) or usual


def _has_corner(names: list[str], records: list[layout.Record], decimal: str) -> bool:
    """Tell a blank above the row names from a missing number."""
    if len(names) == 1 or names[0] not in layout.ROW_NUMBERS:
        return False
    border = [*names, *(row.fields[0] for row in records)]
    has_fractions = any(re.fullmatch(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?", x.lower()) for x in border)
    return not has_fractions or all(_is_word(name, decimal) for name in names[1:])


def _is_word(cell: str, decimal: str) -> bool:
    return cells.number(cell, decimal) is None and not re.match(r"\s*[-+.]?\d", cell)


def _is_column_with_decimal_commas(text: str) -> bool:
    """Tell 2,5 under one name, from R's write.csv2, from a row name and a whole number."""
    header, *rows = (line.strip() for line in text.strip().splitlines())
    rows = [row for row in rows if row]
    are_numbered = len(rows) > 1 and all(row.startswith(f"{i},") for i, row in enumerate(rows, 1))
    are_numbers = all(cells.number(row, ",") is not None for row in rows)
    return "," not in header and are_numbers and not are_numbered
