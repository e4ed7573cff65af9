"""Choose the features among a table's columns, keep out those that leak, and build X."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.io import limits
from reference.io.dataset import Dataset, Request
from reference.io.names import find, folded, shown
from reference.io.tables import cells, layout
from reference.io.tables.table import Column
from reference.problems import stack
from reference.problems.checks import Floats, Ints, Matrix

_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(uu|row)?id)|.*[a-z]I[dD]")
# With what R and pandas make of a column that has no name.
_ROW_NAMES = re.compile(
    r"|X(\.\d+)?|V1|\.\.\.\d+|#|番号|(?i:index|level_0|unnamed: [\d.]+|no\.?|row.?(names?|num\w*)?)"
)
_PAIR = re.compile(r"(.*) \(else (.*)\)", re.DOTALL)
_ADVICE = "leave the column out with ignore (--ignore), or name it in text, labels, targets or task"
_KEEP = "if it is a true feature, list it with the others in features (--features)"
_COUNTS = "counts the rows class by class"
_FEW = 20  # With fewer rows, a measurement can count 1, 2, 3 by chance or by design.


class Feature(NamedTuple):
    """A column of X: a table's column as numbers, or whether it holds one value."""

    name: str
    column: Column
    value: str | None = None


def chosen(named: list[Column], free: list[Column], request: Request) -> list[Feature]:
    """Return a model's features, or those of the named columns, or of the free ones that serve."""
    if request.feature_names is not None and free:
        return _matched(request.feature_names, free)
    columns = named or [column for column in free if not _is_left_out(column)]
    features = [feature for column in columns for feature in _declared(column)]
    for name, count in Counter(feature.name for feature in features).items():
        if count > 1:
            raise InputError(f"two columns are named {shown(name)}; rename one of them")
    return features


def _is_left_out(column: Column) -> bool:
    """Tell, with a warning, whether a column is empty or only identifies the rows."""
    name, n = column.name.strip(), len(column.lines)
    if column.kind == "text":
        is_empty = all(cell.strip().lower() in cells.MISSING for cell in column.cells)
    else:
        is_empty = len(column.values) == n and np.isnan(column.values).all()
    if is_empty:
        warnings.warn(f"column {shown(name)} is empty, so it is left out", stacklevel=2)
        return True
    # An ID may recur in a subject's rows. A word's counts are mostly the same number.
    repeats = max(n // 2, 1) if _IDENTIFIER.fullmatch(name) else bool(_ROW_NAMES.fullmatch(name))
    if not repeats or max((counts := Counter(column.cells)).values()) > repeats:
        return False
    if any((cells.number(cell.replace(",", "."), ".") or 0) % 1 > 0 for cell in counts):
        return False
    if name not in layout.ROW_NUMBERS:
        warnings.warn(
            f"column {shown(name)} identifies rows, so it is left out; {_KEEP}", stacklevel=2
        )
    return True


def _declared(column: Column) -> Iterator[Feature]:
    """Yield a column's features. Their names hold every category, for `_matched` to find."""
    name, levels = column.name, column.levels
    if len(levels) > limits.LIMITS["categories"]:
        if len(set(column.cells)) < len(column.lines):
            limits.require(len(levels), "categories")
        warnings.warn(
            f"attribute {shown(name)} names each row, so its column is set to 0", stacklevel=2
        )
    if not 0 < len(levels) <= limits.LIMITS["categories"]:
        yield Feature(name, column)
    elif len(levels) > 2:
        yield from (Feature(f"{name}={value}", column, value) for value in levels)
    elif len(set(filter(np.isfinite, _meanings(levels)))) == len(levels):
        yield Feature(name, column)
    else:
        yield Feature(f"{name}={max(levels)} (else {min(levels)})", column, max(levels))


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


def matrix(features: list[Feature], *, sparse: bool) -> Matrix:
    """Return X."""
    n = len(features[0].column.lines)
    limits.require_shape(n, len(features), "features", dense=not sparse)
    if not sparse:
        X = np.zeros((n, len(features)))
        for j, (rows, values) in enumerate(map(_entries, features)):
            X[slice(None) if rows is None else rows, j] = values
        return X
    where, what, starts = [], [], [0]
    for rows, values in map(_entries, features):
        where.append((np.arange(n, dtype=np.int32) if rows is None else rows)[values != 0])
        what.append(values[values != 0])
        starts.append(starts[-1] + len(what[-1]))
        limits.require(starts[-1], "values")
    parts = np.concatenate(what), np.concatenate(where), np.array(starts, np.int32)
    return sp.csc_array(parts, shape=(n, len(features))).tocsr()


def _entries(feature: Feature) -> tuple[Ints | None, Floats]:
    """Return the rows in which a feature may not be 0, or None for all, and its values there."""
    column, value = feature.column, feature.value
    if column.kind != "categories":
        if value is not None:
            return None, np.array([cell == value for cell in column.cells], np.float64)
        if column.kind == "numbers" and np.isfinite(column.values).all():
            return column.stored, column.values
        return None, cells.numbers(column, _ADVICE)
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


def _columns(X: Any, columns: Any) -> Any:
    return stack.mapped(X, lambda table: table[:, columns])


def without_row_numbers(data: Dataset) -> Dataset:
    """Keep out a column of any name that numbers the rows, class by class.

    m whole measurements in a range of m² / 20 all differ with a chance near e⁻¹⁰, so such a column
    is a count, in whatever order the rows now are. A wider one that the file is sorted by may be a
    count with gaps or a measurement. Nothing in the file tells which, so it is refused.
    """
    X, rows, answers = data.X, data.rows, data.y if data.y is not None else data.Y
    if X is None or rows is None or answers is None or X.shape[1] == 1:
        return data
    if (m := len(first := np.unique(rows, return_index=True)[1])) < _FEW:
        return data
    head = sp.csc_array(X[first[:_FEW]])  # These rows rule out most columns.
    columns = np.flatnonzero(np.diff(head.indptr) >= _FEW - 1)
    passes, counters = np.cumsum(np.r_[0, np.diff(rows) <= 0]), []  # Each task goes down the rows.
    for j in columns[_are_whole_and_distinct(head[:, columns].toarray())]:
        values = sp.csr_array(_columns(X, [j])[:]).toarray().ravel()
        if not _are_whole_and_distinct(values[first]):
            continue
        is_narrow = np.ptp(values) <= max(np.ptp(rows), m**2 / 20)
        is_in_order = np.ptp(np.sign(np.diff(values[first]))) == 0
        changes = _changes(answers[np.lexsort((values, passes))])
        if changes >= 1 / 5 or not changes:
            continue
        if is_narrow and data.feature_names:
            counters.append(j)
        elif is_in_order and changes < _changes(np.random.default_rng(0).permutation(answers)) / 2:
            if data.feature_names is None:
                raise InputError(f"feature {j + 1} {_COUNTS}; remove it or, if it is true, shuffle")
            raise InputError(
                f"column {shown(data.feature_names[j])} is a measurement, or {_COUNTS}; if it only "
                f"counts, leave it out with ignore (--ignore), and {_KEEP}"
            )
    if not (counters and (names := data.feature_names)):
        return data
    for j in counters:
        warnings.warn(
            f"column {shown(names[j])} {_COUNTS}, so it is left out; {_KEEP}", stacklevel=2
        )
    kept = np.delete(np.arange(X.shape[1]), counters)
    return replace(data, X=_columns(X, kept), feature_names=[names[j] for j in kept])


def _are_whole_and_distinct(columns: Floats) -> Any:
    return (columns % 1 == 0).all(axis=0) & np.diff(np.sort(columns, axis=0), axis=0).all(axis=0)


def _changes(answers: Any) -> float:
    """Return the share of the samples whose answer is not that of the one before."""
    return (answers[1:] != answers[:-1]).reshape(len(answers) - 1, -1).any(axis=1).mean()
