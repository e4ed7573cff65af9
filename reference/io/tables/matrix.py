"""Read one matrix from delimited text, as R, MATLAB, NumPy and pandas write it."""

import re
from pathlib import Path

import numpy as np

from reference.errors import InputError
from reference.io import files, limits
from reference.io.names import shown
from reference.io.tables import cells, layout


def read(path: Path) -> np.ndarray:
    """Return the numbers, without any header or row names. A lone column may hold words."""
    text = files.read_text(path, "utf-8-sig")
    files.require_few_rows(text)
    text = layout.DECLARED.sub("\n", text, count=1)
    body = re.sub(r"\A.*?[\r\n]", "", text.strip())  # Names may hold any of the marks.
    delimiter, _ = layout.find(body if re.search(r"\w", body) else text, "\t;, ", set())
    if delimiter == "," and _is_column_with_decimal_commas(text):
        delimiter = ";"
    limits.require(text.count(delimiter), "cells")
    records = list(layout.records(text, delimiter))
    # Where no number settles the mark, 1,234 is a fraction: programs do not group thousands.
    has_commas = delimiter == ";" or (delimiter != "," and "," in body)
    decimal = layout.decimal_mark([row.fields for row in records]) or ("," if has_commas else ".")

    header = [name.strip() for name in records[0].fields]
    has_fractions = any(re.fullmatch(r"[-+]?\d*[.,]\d+(e[-+]?\d+)?", n.lower()) for n in header)
    has_corner = len(header) > 1 and header[0] in layout.ROW_NUMBERS and not has_fractions
    words = [
        cells.number(name, decimal) is None and not re.match(r"[-+.]?\d", name)
        for name in header
        if name
    ]
    has_header = len(records) > 1 and (has_corner or all(words))
    rows = records[has_header:]
    width = len(rows[0].fields)
    # R's write.table gives the row names no cell in the header.
    skip = int(has_header and (has_corner or len(header) == width - 1))
    if has_header and not has_corner and len(header) not in (width, width - 1):
        raise InputError(f"line {records[0].line} is neither a header nor a row; remove it")
    for line, fields in rows:
        if len(fields) != width:
            raise InputError(
                f"line {line} has {len(fields)} fields where line {rows[0].line} has {width}; "
                "keep only the matrix, with at most a header and row names"
            )
    while width > skip + 1 and not any(row.fields[width - 1].strip() for row in rows):
        width -= 1
    return _numbers([(row.line, row.fields[skip:width]) for row in rows], decimal)


def _is_column_with_decimal_commas(text: str) -> bool:
    """Tell 2,5 under one name, from R's write.csv2, from a row name and a whole number."""
    header, *rows = (line.strip() for line in text.strip().splitlines())
    rows = [row for row in rows if row]
    are_numbered = len(rows) > 1 and all(row.startswith(f"{i},") for i, row in enumerate(rows, 1))
    are_numbers = all(cells.number(row, ",") is not None for row in rows)
    return "," not in header and are_numbers and not are_numbered


def _numbers(rows: list[tuple[int, list[str]]], decimal: str | None) -> np.ndarray:
    values = [[cells.number(cell, decimal) for cell in fields] for _, fields in rows]
    if all(row == [None] for row in values) and not any(
        re.match(r"\s*[-+.]?\d", fields[0]) for _, fields in rows
    ):
        return cells.strings([fields[0].strip() for _, fields in rows])
    for (line, fields), row in zip(rows, values, strict=True):
        if None in row:
            raise InputError(
                f"line {line} has {shown(fields[row.index(None)])}, which is not clearly a number; "
                "keep only the matrix, with one decimal mark and no thousands separator or unit"
            )
    return np.array(values, dtype=np.float64)
