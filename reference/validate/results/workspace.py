"""Another program's saved variables, from one file or a folder of CSV files, found by name."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.io import files, limits
from reference.io.binary import workspaces
from reference.io.names import listed, shown
from reference.io.tables import matrix
from reference.io.tables.json_lines import json_object
from reference.io.variables import Ordered, readable

TABLES = (".csv", ".tsv", ".txt")
DEPTH = 3  # Of the structs that are searched.
NOT_NUMBERS = {"NA": "nan", "NaN": "nan", "Inf": "inf", "-Inf": "-inf"}  # As R writes JSON.


class Variable(NamedTuple):
    """A value under its full name. `order` is a factor's levels, or a matrix's column names."""

    name: str
    value: Any
    order: np.ndarray | None = None


class Workspace:
    """Variables by name. A struct's field is `model.W`, and is found as `W` too.

    A variable is looked at only when it is asked for, and functions are passed over.
    """

    def __init__(self, variables: dict[str, Any]) -> None:
        self.variables = dict(_flattened(variables))

    def find(
        self, names: list[str], *, outermost: bool = False, split: bool = False
    ) -> Variable | None:
        """Return the first of these variables that there is.

        X1, X2, ... stand for the cells of X. If `outermost`, a full name hides the fields that
        share it. If `split`, a struct is a dict of arrays, one for each task, and its fields are
        no longer found by their own names.
        """
        keys = [k for k, value in self.variables.items() if split or not isinstance(value, dict)]
        for name in names:
            if outermost and name in keys:
                return self._read(name)
        for name in names:
            matches = [key for key in keys if f".{key}".endswith(f".{name}")]
            if matches:
                first, *others = map(self._read, matches)
                if all(_same(first.value, other.value) for other in others):
                    return first
                raise InputError(
                    f"{listed(matches)} differ, and each could be {name}; keep one, or choose "
                    "with --set"
                )
            if numbered := _numbered(name, keys):
                return Variable(name, as_cells([self._read(key).value for key in numbered]))
        return None

    def _read(self, key: str) -> Variable:
        value = self.variables[key]
        if isinstance(value, dict):
            for field in value:
                self.variables.pop(f"{key}.{field}", None)
            return Variable(key, {k: _array(item, f"{key}.{k}") for k, item in value.items()})
        if isinstance(value, Path):
            with files.naming(value.name):
                value = matrix.read(value)
        return Variable(
            key, _array(value, key), value.order if isinstance(value, Ordered) else None
        )


def load(path: Path) -> dict[str, Any]:
    """Return the variables in a file, or the paths of a folder's tables."""
    if not path.exists():
        raise InputError("there is no such file or folder; check the path")
    if path.is_dir():
        return _tables(path)
    readers = {".json": _json} | dict.fromkeys(workspaces.SUFFIXES, workspaces.read)
    suffix = files.suffix(path)
    if suffix not in readers:
        raise InputError(
            "it is not a result that can be read; give a .mat, .npz, .json, .RData or .rds file, "
            "or a folder with a CSV file for each variable"
        )
    return readers[suffix](path)


def as_cells(items: Any) -> np.ndarray:
    """Return arrays of any shapes as a vector of objects, which is how MATLAB's cells load."""
    return np.fromiter(items, dtype=object, count=len(items))


def _tables(folder: Path) -> dict[str, Path]:
    found: dict[str, Path] = {}
    for file in sorted(folder.iterdir()):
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


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if value is not None:
            yield prefix + name, value
        if isinstance(value, dict) and prefix.count(".") < DEPTH:
            yield from _flattened(value, f"{prefix}{name}.")


def _numbered(name: str, keys: list[str]) -> list[str]:
    """Return the keys X1, X2, ... in order. They may count from 0."""
    matches = (re.fullmatch(rf"{re.escape(name)}[_.]?(\d{{1,9}})", key) for key in keys)
    numbered = sorted((int(match[1]), match[0]) for match in matches if match)
    if not numbered or numbered[-1][0] == 0:  # W0 alone is a starting point, not a cell.
        return []
    for expected, (number, key) in enumerate(numbered, min(1, numbered[0][0])):
        if number != expected:
            raise InputError(
                f"it has {shown(key)} where {name}{expected} should be next; number the tasks "
                "without gaps or repeats"
            )
    return [key for _, key in numbered]


def _array(value: Any, name: str, depth: int = 0) -> Any:
    """Return a value as an array of numbers or of words, or as cells if it is ragged."""
    if isinstance(readable(value, name), np.ndarray) or sp.issparse(value):
        return value
    try:
        array = np.array(value)
        if array.dtype.kind == "U" and np.isin(array, list(NOT_NUMBERS)).any():
            words = [NOT_NUMBERS.get(word, word) for word in array.flat]
            return np.array(words, float).reshape(array.shape)
        return array.astype(float) if array.dtype == object else array  # null is NaN.
    except (ValueError, TypeError, OverflowError):
        if isinstance(value, list) and depth < DEPTH:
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
