"""Keep out the columns that only identify the rows, which can give the answers away."""

import re
import warnings
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.io.dataset import Dataset
from reference.io.names import shown
from reference.io.tables import cells, layout
from reference.io.tables.table import Column
from reference.problems import stack
from reference.problems.checks import Floats

_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(uu|row)?id)|.*[a-z]I[dD]")
# With what R and pandas make of a column that has no name.
_ROW_NAMES = re.compile(
    r"|X(\.\d+)?|V1|\.\.\.\d+|#|番号|(?i:index|level_0|unnamed: [\d.]+|no\.?|row.?(names?|num\w*)?)"
)
_KEEP = "if it is a true feature, list it with the others in features (--features)"
_COUNTS = "counts the rows class by class"
_FEW = 20  # With fewer rows, a measurement can count 1, 2, 3 by chance or by design.


def is_identifier(column: Column) -> bool:
    """Tell, with a warning, whether a column's name and values are those of IDs or row names."""
    name = column.name.strip()
    if _IDENTIFIER.fullmatch(name):
        # An ID may recur in a subject's rows. A word's counts are mostly the same number.
        repeats = max(len(column.lines) // 2, 1)
    elif _ROW_NAMES.fullmatch(name):
        repeats = 1
    else:
        return False
    counts = Counter(column.cells)
    if max(counts.values()) > repeats or any((cells.number(x) or 0) % 1 > 0 for x in counts):
        return False
    if name not in layout.ROW_NUMBERS:
        warnings.warn(
            f"column {shown(name)} identifies rows, so it is left out; {_KEEP}", stacklevel=2
        )
    return True


def without_row_numbers(data: Dataset) -> Dataset:
    """Keep out a column of any name that numbers the rows, class by class.

    m whole measurements in a range of m² / 20 all differ with a chance near e⁻¹⁰, so such a column
    is a count, in whatever order the rows now are. A wider one that the file is sorted by may be a
    count with gaps or a measurement. Nothing in the file tells which, so it is refused.
    """
    X, rows, answers = data.X, data.rows, data.y if data.y is not None else data.Y
    if X is None or rows is None or answers is None or X.shape[1] == 1:
        return data
    _, first = np.unique(rows, return_index=True)  # One sample of each row.
    if (m := len(first)) < _FEW:
        return data
    names = data.feature_names or []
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
        if is_narrow and names:
            counters.append(j)
        elif is_in_order and changes < _changes(np.random.default_rng(0).permutation(answers)) / 2:
            if not names:
                raise InputError(f"feature {j + 1} {_COUNTS}; remove it or, if it is true, shuffle")
            raise InputError(
                f"column {shown(names[j])} is a measurement, or {_COUNTS}; if it only "
                f"counts, leave it out with ignore (--ignore), and {_KEEP}"
            )
    if not counters:
        return data
    for j in counters:
        warnings.warn(
            f"column {shown(names[j])} {_COUNTS}, so it is left out; {_KEEP}", stacklevel=2
        )
    kept = np.delete(np.arange(X.shape[1]), counters)
    return replace(data, X=_columns(X, kept), feature_names=[names[j] for j in kept])


def _columns(X: Any, columns: Any) -> Any:
    return stack.mapped(X, lambda table: table[:, columns])


def _are_whole_and_distinct(columns: Floats) -> Any:
    return (columns % 1 == 0).all(axis=0) & np.diff(np.sort(columns, axis=0), axis=0).all(axis=0)


def _changes(answers: Any) -> float:
    """Return the share of the samples whose answer is not that of the one before."""
    return (answers[1:] != answers[:-1]).reshape(len(answers) - 1, -1).any(axis=1).mean()
