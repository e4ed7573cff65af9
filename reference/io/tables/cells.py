"""Read one column as numbers, flags, targets or tasks."""

import math
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reference.io import limits
from reference.io.names import shown
from reference.io.tables.table import Column
from reference.problems.checks import Floats

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?"})
TRUTH = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}
_FLAGS = TRUTH | {"x": 1, "": 0}
# The minus sign, and the full-width forms of a Japanese keyboard.
_PLAIN = {0x2212: ord("-")} | {0xFEE0 + code: code for code in range(0x21, 0x7F)}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_LOOKS_NUMERIC = re.compile(r"[-+\u2212($€£¥\s]*+[.,]?\d[\d.,'’\s]*+[%$€£¥)-]?\s*")


def number(cell: str, marks: str = ".,") -> float | None:
    """Return a cell's number, NaN if it is missing, or None if it is not plainly a number.

    Its decimal mark must be one of `marks`.
    """
    cell = cell.strip().lower()
    if not cell.isascii():
        cell = cell.translate(_PLAIN)
    if cell in MISSING:
        return math.nan
    if cell in ("true", "false"):
        return TRUTH[cell]
    if "_" in cell:  # Python reads 1_2 as 12.
        return None
    if ("," in cell and "," not in marks) or ("." in cell and "." not in marks):
        return None
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def decimal_mark(columns: Sequence[Sequence[str]]) -> str:
    """Return the mark that some number shows to be decimal, if any: 0,5 does, and 1,234 not."""
    for mark in ".,":
        decimal = re.compile(
            rf"^ *[-+\u2212]?(?![1-9]\d?\d?[{mark}]\d\d\d *$)\d*[{mark}]\d+([eE][-+]?\d+)? *$", re.M
        )
        if any(decimal.search("\n".join(column)) for column in columns):
            return mark
    return ""


def floats(column: Column, decimal: str, advice: str) -> Floats:
    """Return a column of numbers, with NaN for missing ones."""
    if not (column.is_text or column.levels):
        return column.dense()
    values = [number(cell, decimal) for cell in column.cells]
    if None in values:
        row = values.index(None)
        if _LOOKS_NUMERIC.fullmatch(column.cells[row]):
            advice = (
                "use one decimal mark throughout, and no thousands separator or unit "
                "(where 1.234 could be either, write 1.2340 or 1234)"
            )
        column.refuse(row, f", which is not clearly a number; correct it, or {advice}")
    return np.array(values, dtype=np.float64)


def numbers(column: Column, decimal: str, advice: str, *, missing: bool = False) -> Floats:
    """Return a column of finite numbers, with NaN for missing ones if they are allowed."""
    array = floats(column, decimal, advice)
    wrong = np.isinf(array) if missing else ~np.isfinite(array)
    if wrong.any():
        column.refuse(int(wrong.argmax()), "; give a finite number, or drop the row")
    return array


def flag(cell: str) -> int | None:
    """Return 1 or 0 for a cell that marks a label as present or absent, and otherwise None."""
    value = _FLAGS.get(cell.strip().lower(), number(cell))
    return int(value == 1) if value in (-1, 0, 1) else None


def flags(column: Column) -> NDArray[np.int64]:
    """Return a label column as 0 and 1. Blank text means 0 only if nothing else does."""
    if not column.is_text:
        column.forbid(lambda cell: not cell, "; fill in a value, or drop the row")
    values = {cell: flag(cell) for cell in dict.fromkeys(column.cells)}
    column.forbid(lambda cell: values[cell] is None, ", which is a label; give 0 or 1")
    absent = next((cell for cell in values if values[cell] == 0), "")
    column.forbid(
        lambda cell: values[cell] == 0 and _absence(cell) != _absence(absent),
        f", where other rows have {shown(absent)}, so one of the two may mean 'unknown'; "
        "give 0 or 1 in every row",
    )
    return np.array([values[cell] for cell in column.cells], dtype=np.int64)


def _absence(cell: str) -> str:
    if not cell.strip():
        return "blank"
    return "minus" if number(cell) == -1 else "zero"


def targets(column: Column, decimal: str) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return a column of numbers or of class names, and which rows have one."""
    words = [cell.strip() for cell in column.cells] if column.is_text or column.levels else []
    present = [word for word in set(words) if word.lower() not in MISSING]
    if not present or any(_LOOKS_NUMERIC.fullmatch(w) or number(w) is not None for w in present):
        y = numbers(column, decimal, "give only numbers or only class names", missing=True)
        return y, ~np.isnan(y)
    return strings(words), np.array([word.lower() not in MISSING for word in words])


def categories(column: Column, role: str) -> NDArray[Any]:
    """Return tasks or groups: integers if all are written as such, and otherwise strings."""
    column.forbid(lambda cell: not cell.strip(), f"; give every row a {role}")
    require_clear(column)
    words = [cell.strip() for cell in column.cells]
    whole = [word.removesuffix(".0") for word in words]
    if all(_INTEGER.fullmatch(word) for word in set(whole)):
        return np.array(list(map(int, whole)), dtype=np.int64)
    return strings(words)


def require_clear(column: Column, names: Collection[str] = ()) -> None:
    """Refuse a cell such as NA that may be a name or a gap, unless it is among `names`."""
    column.forbid(
        lambda cell: cell.strip() in column.unclear and cell.strip() not in names,
        ', which may mean "missing"; if it is a name, put it in double quotes, and otherwise '
        "fill it in or drop the row",
    )


def strings(words: Sequence[str]) -> NDArray[np.str_]:
    """Return an array of names, with accents composed. Each takes the memory of the longest."""
    limits.require(len(words) * max(map(len, words), default=0), "values")
    return np.array([unicodedata.normalize("NFC", word) for word in words], dtype=np.str_)
