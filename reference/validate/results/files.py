"""Open another program's saved variables: from one file, or a folder of CSV files."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.io import files, limits
from reference.io.binary import matlab, npz, r
from reference.io.names import listed, shown
from reference.io.tables import matrix
from reference.io.tables.json_lines import json_object
from reference.io.variables import readable

TABLES = (".csv", ".tsv", ".txt")
_DEPTH = 3  # Structs are searched to this depth.
_NOT_NUMBERS = {"NA": "nan", "NaN": "nan", "Inf": "inf", "-Inf": "-inf"}  # As R writes JSON.


class Result:
    """Variables by name. A struct's field is `model.W`, and is found as `W` too.

    A variable is looked at only when it is asked for, and functions are passed over.
    """

    def __init__(self, path: Path) -> None:
        self.everything = dict(_flattened(_open(path)))
        self.stored = {k: v for k, v in self.everything.items() if not isinstance(v, dict)}

    def find(
        self, names: list[str], *, outermost: bool = False, split: bool = False
    ) -> tuple[str, Any] | None:
        """Return the first of these variables that there is, with its full name.

        X1, X2, ... stand for the cells of X. If `outermost`, a full name hides the fields that
        share it. If `split`, a struct is a dict of arrays, one for each task, and its fields are
        no longer found by their own names.
        """
        usable = self.everything if split else self.stored
        for name in [name for name in names if outermost and name in usable] or names:
            keys = [key for key in usable if f".{key}".endswith(f".{name}")]
            if keys := [name] if outermost and name in keys else keys:
                values = [self._value(key) for key in keys]
                if not all(_same(values[0], value) for value in values[1:]):
                    raise InputError(
                        f"{listed(keys)} differ, and each could be {name}; keep one, or choose "
                        "with --set"
                    )
                return keys[0], values[0]
            if numbered := self._numbered(name):
                return name, as_cells([self._value(key) for key in numbered])
        return None

    def _numbered(self, name: str) -> list[str]:
        matches = (re.fullmatch(rf"{re.escape(name)}[_.]?(\d{{1,9}})", key) for key in self.stored)
        numbered = sorted((int(match[1]), match[0]) for match in matches if match)
        if [number for number, _ in numbered] == [0]:  # W0 is a starting point, not a cell.
            return []
        for expected, (number, key) in enumerate(numbered, min([1, *dict(numbered)])):
            if number != expected:
                raise InputError(
                    f"it has {shown(key)} where {name}{expected} should be next; number the tasks "
                    "without gaps or repeats"
                )
        return [key for _, key in numbered]

    def _value(self, key: str) -> Any:
        value = self.everything[key]
        if isinstance(value, dict):
            for field in value:
                self.stored.pop(f"{key}.{field}", None)
                self.everything.pop(f"{key}.{field}", None)
            return {field: _array(item, f"{key}.{field}") for field, item in value.items()}
        if isinstance(value, Path):
            with files.naming(value.name):
                value = self.everything[key] = matrix.read(value)
        return _array(value, key)


def as_cells(items: Any) -> np.ndarray:
    """Return arrays of any shapes as a vector of objects, which is how MATLAB's cells load."""
    return np.fromiter(items, dtype=object, count=len(items))


def _open(path: Path) -> dict[str, Any]:
    if path.is_dir():
        return _folder(path)
    suffix = files.plain_name(path).suffix.lower()
    if suffix in READERS:
        return READERS[suffix](path)
    if not path.exists():
        raise InputError("there is no such file or folder; check the path")
    raise InputError(
        "it is not a result that can be read; give a .mat, .npz, .json, .RData or .rds file, or a "
        "folder with a CSV file for each variable"
    )


def _folder(path: Path) -> dict[str, Path]:
    """Return the tables by name. Only those that are needed are ever read."""
    found: dict[str, Path] = {}
    for file in sorted(path.iterdir()):
        name = files.plain_name(file)
        is_table = name.suffix.lower() in TABLES and not name.name.startswith(".")
        if is_table and found.setdefault(name.stem, file) != file:
            raise InputError(f"it has both {found[name.stem].name} and {file.name}; keep one")
    if not found:
        raise InputError("the folder has no CSV files; if the result is one file, give its path")
    return found


def _json(path: Path) -> dict[str, Any]:
    text = files.read_text(path, "utf-8-sig")
    limits.require(text.count(","), "cells")
    return json_object(text, "it", "save one object, with a key for each variable")


READERS: dict[str, Callable[[Path], dict[str, Any]]] = {
    ".mat": matlab.variables,
    ".npz": npz.variables,
    ".json": _json,
    **dict.fromkeys((".rdata", ".rda", ".rds"), r.variables),
}


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if value is not None:
            yield prefix + name, value
        if isinstance(value, dict) and prefix.count(".") < _DEPTH:
            yield from _flattened(value, f"{prefix}{name}.")


def _array(value: Any, name: str, depth: int = 0) -> Any:
    """Return a value as an array of numbers or of words, or as cells if it is ragged."""
    if isinstance(readable(value, name), np.ndarray) or sp.issparse(value):
        return value
    try:
        array = np.array(value)
        if array.dtype.kind == "U":
            words = [_NOT_NUMBERS.get(word, word) for word in array.ravel().tolist()]
            has_gaps = words != array.ravel().tolist()
            return np.array(words, float).reshape(array.shape) if has_gaps else array
        return array.astype(float) if array.dtype == object else array  # null is NaN.
    except (ValueError, TypeError, OverflowError):
        if isinstance(value, list) and depth < _DEPTH:
            return as_cells([_array(item, name, depth + 1) for item in value])
        return np.array("")  # Whatever needs numbers refuses this, by name.


def _same(a: Any, b: Any) -> bool:
    if not (hasattr(a, "dtype") and hasattr(b, "dtype")):  # A struct.
        return a is b
    if sp.issparse(a) or sp.issparse(b):
        return sp.issparse(a) and sp.issparse(b) and a.shape == b.shape and not (a != b).nnz
    if a.dtype == object or b.dtype == object:
        return a.dtype == b.dtype and a.size == b.size and all(map(_same, a.flat, b.flat))
    return np.array_equal(a, b, equal_nan=a.dtype.kind == b.dtype.kind == "f")
