"""Read label sets that are written as a list in each cell."""

import ast
import json
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reference.io import limits
from reference.io.tables.cells import Column, warn_of_lookalikes

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(rf"(?:np\.\w+\()?({_QUOTED}|-?\d+(?:\.\d+)?)\)?(?:\s*,\s*|\s+|$)")
_PRINTED = re.compile(r"""\[.*\]|\{.*\}|\(\s*(?:['"].*|\d+,[\d, ]*)?\)|set\(\)""", re.DOTALL)
_SEPARATORS = ";|,\n、，；"


def indicator_matrix(sets: Sequence[Collection[Any]], labels: Sequence[Any]) -> NDArray[np.int64]:
    """Return a row of 0/1 for each set, with a column for each of `labels`."""
    limits.require_shape(len(sets), len(labels), "labels", dense=True)
    position = {label: l for l, label in enumerate(labels)}
    Y = np.zeros((len(sets), len(labels)), dtype=np.int64)
    for i, members in enumerate(sets):
        for label in members:
            Y[i, position[label]] = 1
    return Y


def label_lists(column: Column, separator: str | None) -> tuple[NDArray[np.int64], list[str]]:
    """Return Y and its sorted label names."""
    distinct = dict.fromkeys(column.cells)
    plain = [cell for cell in distinct if not _PRINTED.fullmatch(cell.strip())]
    separator = separator or _separator(column, plain)
    parsed = {cell: cell.split(separator) if separator else [cell] for cell in plain}
    lists = {}
    for cell in distinct:
        items = parsed.get(cell) or _printed(cell.strip()[1:-1].strip(), separator)
        if cell.strip() == "set()":
            items = []
        if items is None or (cell in parsed and re.match(r"""\s*\[\s*['"]""", cell)):
            column.refuse(
                column.cells.index(cell), ", which is not a whole list; write it as ['a', 'b']"
            )
        lists[cell] = [unicodedata.normalize("NFC", item.strip()) for item in items]
    names = sorted(set().union(*lists.values()) - {""})
    lengths = {len(items) for items in lists.values()}
    if set(names) <= {"0", "1", "0.0", "1.0"} and len(lengths) == 1 and (L := lengths.pop()) > 1:
        # Every cell is a row of Y, such as [0, 1, 0].
        sets = {c: [l for l in range(L) if items[l][:1] == "1"] for c, items in lists.items()}
        return indicator_matrix([sets[c] for c in column.cells], range(L)), list(map(str, range(L)))
    warn_of_lookalikes(names, column)
    members = {cell: set(items) - {""} for cell, items in lists.items()}
    return indicator_matrix([members[cell] for cell in column.cells], names), names


def _separator(column: Column, cells: list[str]) -> str | None:
    """Return the mark between labels, or None if no cell has several."""
    alone = dict.fromkeys(cell.strip() for cell in cells if cell.strip())
    marks = [mark for mark in _SEPARATORS if any(mark in cell for cell in alone)]
    if marks:
        doubtful = [cell for cell in alone if marks[0] in cell]
        # A comma can be part of a name, so some piece must also be a label on its own.
        pieces = (piece.strip() for cell in doubtful for piece in cell.split(marks[0]))
        if len(marks) == 1 and (marks[0] in ";|" or any(piece in alone for piece in pieces)):
            return marks[0]
    else:
        # These usually belong to a name, but hardly if every piece is a label or a number.
        for mark in " /":
            split = ((cell, cell.split(mark)) for cell in alone if mark in cell)
            doubtful = [c for c, parts in split if all(p in alone or p.isdigit() for p in parts)]
            if doubtful:
                marks = [mark]
                break
        else:
            return None
    column.refuse(
        [cell.strip() for cell in column.cells].index(doubtful[0]),
        f", and it is unclear whether {' or '.join(map(repr, marks))} separates labels; "
        "name the mark that does with label_separator (--label-separator)",
    )


def _printed(inside: str, separator: str | None) -> list[str] | None:
    """Return the items between the brackets of a list as JSON, Python or NumPy prints it."""
    items, position = [], 0
    while match := _ITEM.match(inside, position):
        item, position = match[1], match.end()
        try:
            if item[0] in "'\"":
                item = json.loads(item) if item[0] == '"' else ast.literal_eval(item)
        except (ValueError, SyntaxError):
            return None
        items.append(item)
    if position == len(inside):
        return items
    if re.search(r"""[\[\]{}"“”‘]|(?:^|,)\s*'""", inside):
        return None
    return inside.split(separator if separator and separator in inside else ",")
