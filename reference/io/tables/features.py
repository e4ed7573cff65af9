"""Choose the features among a table's columns, and build X."""

import re
import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.io import limits
from reference.io.dataset import Request
from reference.io.names import find, folded, shown
from reference.io.tables import cells, leaks
from reference.io.tables.table import Column
from reference.problems.checks import Floats, Ints, Matrix

_PAIR = re.compile(r"(.*) \(else (.*)\)", re.DOTALL)
_ADVICE = "leave the column out with ignore (--ignore), or name it in text, labels, targets or task"


class Feature(NamedTuple):
    """A column of X: a table's column as numbers, or whether it holds one value."""

    name: str
    column: Column
    value: str | None = None


def chosen(named: list[Column], free: list[Column], request: Request) -> list[Feature]:
    """Return a model's features, or those of the named columns, or of the free ones that serve."""
    if request.feature_names is not None and free:
        return _matched(request.feature_names, free)
    columns = named or [c for c in free if not (_is_empty(c) or leaks.is_identifier(c))]
    features = [feature for column in columns for feature in _declared(column)]
    for name, count in Counter(feature.name for feature in features).items():
        if count > 1:
            raise InputError(f"two columns are named {shown(name)}; rename one of them")
    return features


def _is_empty(column: Column) -> bool:
    """Tell, with a warning, whether a column has no value at all."""
    if column.is_text:
        is_empty = all(cell.strip().lower() in cells.MISSING for cell in column.cells)
    else:
        is_empty = len(column.values) == len(column.lines) and np.isnan(column.values).all()
    if is_empty:
        warnings.warn(f"column {shown(column.name)} is empty, so it is left out", stacklevel=2)
    return is_empty


def _declared(column: Column) -> list[Feature]:
    """Return a column's features. Their names hold every category, for `_matched` to find."""
    name, levels = column.name, column.levels
    if len(levels) > limits.LIMITS["categories"]:
        if len(set(column.cells)) < len(column.lines):
            limits.require(len(levels), "categories")
        warnings.warn(
            f"attribute {shown(name)} names each row, so its column is set to 0", stacklevel=2
        )
    elif len(levels) > 2:
        return [Feature(f"{name}={value}", column, value) for value in levels]
    elif len(set(filter(np.isfinite, _meanings(levels)))) < len(levels):
        return [Feature(f"{name}={max(levels)} (else {min(levels)})", column, max(levels))]
    return [Feature(name, column)]


def _matched(wanted: Sequence[str], columns: list[Column]) -> list[Feature]:
    """Return a model's features, and refuse a category that it was not trained on."""
    names = [column.name for column in columns]
    present = set(map(folded, names))
    sources = []
    for name in wanted:
        cuts = [m.start() for m in re.finditer("=|$", name) if folded(name[: m.start()]) in present]
        sources.append(name[: max(cuts, default=len(name))])
    features, known, counts = [], dict[Column, set[str]](), Counter(sources)
    found = dict(zip(counts, find(list(counts), names, "the model"), strict=True))
    for name, source in zip(wanted, sources, strict=True):
        column, value = columns[found[source]], name[len(source) + 1 :]
        if name == source:
            features.append(Feature(name, column))
            continue
        values = pair.groups() if (pair := _PAIR.fullmatch(value)) else [value]
        features.append(Feature(name, column, values[0]))
        known.setdefault(column, set()).update(values)
        if not pair and counts[source] == 1:  # Saved models may name only the later of two.
            earlier = [level for level in column.levels if level < value]
            known[column].update(earlier if len(earlier) == 1 else ())
    for column, seen in known.items():
        for row, cell in enumerate(column.cells):
            if cell not in seen:
                column.refuse(row, ", which the model was not trained on; correct or drop the row")
    return features


def matrix(features: list[Feature], decimal: str, *, sparse: bool) -> Matrix:
    """Return X."""
    n = len(features[0].column.lines)
    limits.require_shape(n, len(features), "features", dense=not sparse)
    entries = (_entries(feature, decimal) for feature in features)
    if not sparse:
        X = np.zeros((n, len(features)))
        for j, (rows, values) in enumerate(entries):
            X[slice(None) if rows is None else rows, j] = values
        return X
    where, what, starts = [], [], [0]
    for rows, values in entries:
        where.append((np.arange(n, dtype=np.int32) if rows is None else rows)[values != 0])
        what.append(values[values != 0])
        starts.append(starts[-1] + len(what[-1]))
        limits.require(starts[-1], "values")
    parts = np.concatenate(what), np.concatenate(where), np.array(starts, np.int32)
    return sp.csc_array(parts, shape=(n, len(features))).tocsr()


def _entries(feature: Feature, decimal: str) -> tuple[Ints | None, Floats]:
    """Return the rows in which a feature may not be 0, or None for all, and its values there."""
    column, value = feature.column, feature.value
    if not column.levels:
        if value is not None:
            return None, np.array([cell == value for cell in column.cells], np.float64)
        if not column.is_text and np.isfinite(column.values).all():
            return column.stored, column.values
        return None, cells.numbers(column, decimal, _ADVICE)
    if value is not None:
        meanings = [float(level == value) for level in column.levels]
    elif len(column.levels) > limits.LIMITS["categories"]:
        meanings = [0.0] * len(column.levels)
    else:
        meanings = _meanings(column.levels)
    # What a sparse row leaves out is the first category, which need not mean 0.
    rows, codes = (None, column.dense()) if meanings[0] else (column.stored, column.values)
    values = np.array([*meanings, np.nan])[np.where(codes == codes, codes, -1).astype(np.intp)]
    if not (valid := np.isfinite(values)).all():
        row = valid.argmin() if rows is None else rows[valid.argmin()]
        column.refuse(int(row), "; give a value that training had, or drop the row")
    return rows, values


def _meanings(levels: Sequence[str]) -> list[float]:
    """Return the number that each category stands for, or NaN."""
    numbers = (cells.TRUTH.get(level.lower(), cells.number(level, ".")) for level in levels)
    return [np.nan if x is None else x for x in numbers]
