"""Read one column of text cells as numbers, flags, targets or tasks."""

import math
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from reference.errors import InputError
from reference.io import limits
from reference.io.names import likeness, shown
from reference.problems.checks import Floats

MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "?"})
TRUTH = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}
_FLAGS = TRUTH | {"x": 1, "": 0}
# The minus sign, and the full-width forms of a Japanese keyboard.
_PLAIN = {0x2212: ord("-")} | {0xFEE0 + code: code for code in range(0x21, 0x7F)}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Column:
    """A column's cells, with the line that each is on, for messages."""

    name: str
    cells: Sequence[str]
    lines: Sequence[int]
    decimal: str | None = "."  # The decimal mark, or None if the file does not settle it.

    def refuse(self, row: int, problem: str) -> NoReturn:
        """Raise an error about one cell."""
        cell = self.cells[row]
        raise InputError(
            f"line {self.lines[row]} has {shown(cell) if cell.strip() else 'no value'} in column "
            f"{shown(self.name)}{problem}"
        )


def flag(cell: str) -> int | None:
    """Return 1 or 0 for a cell that marks a label as present or absent, and otherwise None."""
    word = cell.strip().lower()
    if word in _FLAGS:
        return _FLAGS[word]
    value = number(word.replace(",", "."), ".")
    return int(value == 1) if value in (-1, 0, 1) else None


def flags(column: Column) -> NDArray[np.int64]:
    """Return a label column as 0 and 1. Blanks mean 0 only if nothing else does."""
    values = {cell: flag(cell) for cell in dict.fromkeys(column.cells)}
    absent = None
    for cell, value in values.items():
        if value is None:
            column.refuse(column.cells.index(cell), ", which is a label; give 0 or 1")
        if value == 0:
            kind = (
                "blank"
                if not cell.strip()
                else "minus"
                if re.match(r"\s*[-\u2212]", cell)
                else "zero"
            )
            if absent and absent[0] != kind:
                column.refuse(
                    column.cells.index(cell),
                    f", where other rows have {shown(absent[1])}, so one of the two may mean "
                    "'unknown'; give 0 or 1 in every row",
                )
            absent = kind, cell
    return np.array([values[cell] for cell in column.cells], dtype=np.int64)


def number(cell: str, decimal: str | None) -> float | None:
    """Return a cell's number, NaN if it is missing, or None if it is not plainly a number."""
    cell = cell.strip().lower()
    if not cell.isascii():
        cell = cell.translate(_PLAIN)
    if cell in MISSING:
        return math.nan
    if cell in ("true", "false"):
        return TRUTH[cell]
    if "_" in cell:  # Python reads 1_2 as 12.
        return None
    if ("," in cell and decimal != ",") or ("." in cell and decimal != "."):
        return None
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def numbers(column: Column, advice: str, *, missing: bool = False) -> Floats:
    """Return a column of finite numbers, with NaN for missing ones if they are allowed."""
    values = [number(cell, column.decimal) for cell in column.cells]
    if None in values:
        row = values.index(None)
        if _looks_numeric(column.cells[row]):
            advice = (
                "use one decimal mark throughout, and no thousands separator or unit "
                "(where 1.234 could be either, write 1.2340 or 1234)"
            )
        elif any(value is not None and math.isfinite(value) for value in values):
            advice = "correct it, or drop the row"
        column.refuse(row, f", which is not clearly a number; {advice}")
    array = np.array(values, dtype=np.float64)
    wrong = np.isinf(array) if missing else ~np.isfinite(array)
    if wrong.any():
        column.refuse(int(wrong.argmax()), "; give a finite number, or drop the row")
    return array


def targets(column: Column) -> tuple[NDArray[Any], NDArray[np.bool_]]:
    """Return a column of numbers or of class names, and which rows have one."""
    present = [cell for cell in set(column.cells) if cell.strip().lower() not in MISSING]
    if not present or any(
        _looks_numeric(cell) or number(cell, column.decimal) is not None for cell in present
    ):
        y = numbers(column, "give only numbers or only class names", missing=True)
        return y, ~np.isnan(y)
    words = [cell.strip() for cell in column.cells]
    warn_of_lookalikes(words, column)
    return strings(words), np.array([word.lower() not in MISSING for word in words])


def categories(column: Column, role: str) -> NDArray[Any]:
    """Return tasks or groups: integers if all are written as such, and otherwise strings."""
    words = [cell.strip() for cell in column.cells]
    if "" in words:
        column.refuse(words.index(""), f"; give every row a {role}")
    whole = [word.removesuffix(".0") for word in words]
    if all(_INTEGER.fullmatch(word) for word in set(whole)):
        return np.array(list(map(int, whole)), dtype=np.int64)
    warn_of_lookalikes(words, column)
    return strings(words)


def warn_of_lookalikes(words: Iterable[str], column: Column) -> None:
    """Warn of two names that may be one, typed in two ways."""
    seen: dict[str, str] = {}
    for word in dict.fromkeys(words):
        first = seen.setdefault(likeness(word), word)
        if first != word:
            warnings.warn(
                f"column {shown(column.name)} has both {shown(first)} and {shown(word)}, which "
                "are kept apart; spell them alike if they mean the same",
                stacklevel=2,
            )
            return


def strings(words: Sequence[str]) -> NDArray[np.str_]:
    """Return an array of strings, in which every entry takes the room of the longest."""
    limits.require(len(words) * max(map(len, words), default=0), "values")
    return np.array(words, dtype=np.str_)


def _looks_numeric(cell: str) -> bool:
    return bool(re.fullmatch(r"[-+\u2212($€£¥\s]*+[.,]?\d[\d.,'’\s]*+[%$€£¥)-]?\s*", cell))
