"""Read JSON Lines: an object on each line, whose keys are the columns."""

import json
from typing import Any

from reference.errors import InputError
from reference.io import files, limits
from reference.io.dataset import Request
from reference.io.names import folded, shown
from reference.io.tables.table import Column, Table


def read(request: Request) -> Table:
    """Read the objects as a table. A null, or a key left out, is an empty cell."""
    text = files.read_rows(request.path, request.encoding)
    columns: dict[str, list[str]] = {}
    spellings: dict[str, str] = {}
    lines: list[int] = []
    for number, line in files.lines(text):
        if not line.strip():
            continue
        # Numbers stay as they are written, since 1.10 can be the name of a label.
        record = json_object(line, f"line {number}", "write JSON Lines: one object a line", str)
        limits.require(len(record), "features")
        for key in [key for key in record if key not in columns]:
            first = spellings.setdefault(folded(key), key)
            if first not in record:
                record[first] = record.pop(key)
            else:
                limits.require((len(columns) + 1) * len(lines), "cells")
                columns[key] = [""] * len(lines)
        lines.append(number)
        limits.require(len(lines), "rows")
        limits.require(len(columns) * len(lines), "cells")
        for key, column in columns.items():
            column.append(_cell(record.get(key)))
    if len(lines) == 1 and all(isinstance(value, list | dict) for value in record.values()):
        raise InputError("it is one object of columns; write JSON Lines, with a row on each line")
    return Table([Column(name, column, lines) for name, column in columns.items()])


def json_object(text: str, place: str, remedy: str, number: type | None = None) -> dict[str, Any]:
    """Parse one object, in which no key may occur twice. `number` is the type for its numbers."""
    try:
        record = json.loads(text, parse_int=number, parse_float=number, object_pairs_hook=_unique)
    except (ValueError, RecursionError) as error:
        cause = getattr(error, "msg", error) if len(text.splitlines()) == 1 else error
        raise InputError(f"{place} is not valid JSON ({cause}); {remedy}") from error
    if not isinstance(record, dict):
        raise InputError(f"{place} is not a JSON object; {remedy}")
    return record


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = {}
    for key, value in pairs:
        if key in record:
            raise ValueError(f"it has the key {shown(key)} twice")
        record[key] = value
    return record


def _cell(value: Any) -> str:
    if value is None or value != value:  # Python writes a missing value as NaN.
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
