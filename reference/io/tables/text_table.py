"""A table whose cells are all text, as CSV, TSV and JSON Lines give it."""

import re
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from reference.errors import InputError
from reference.io import limits
from reference.io.dataset import Dataset, Request
from reference.io.names import as_list, find, folded, shown
from reference.io.tables import cells, layout
from reference.io.tables.cells import Column
from reference.io.tables.columns import assemble
from reference.problems.checks import Floats

USUAL_NAMES = {"text": "text", "labels": "labels", "targets": "target", "task": "task"}
_IDENTIFIER = re.compile(r"(.* )?id|index|unnamed: [\d.]+|row|no\.?|#|番号")
_ROW_NAMES = re.compile(r"|X(\.\d+)?|V1|\.\.\.\d+")  # What R makes of a column with no name.
_ADVICE = "name the column in text, labels, targets or task, or remove it"


@dataclass(frozen=True)
class TextTable:
    """Named columns of cells, and the line on which each row starts."""

    names: list[str]
    cells: Sequence[Sequence[str]]
    lines: Sequence[int]
    decimal: str | None = "."

    def column(self, j: int) -> Column:
        return Column(self.names[j], self.cells[j], self.lines, self.decimal)

    def features(self, free: list[int], wanted: Sequence[str] | None) -> tuple[Floats, list[str]]:
        names = [self.names[j] for j in free]
        if wanted is not None:
            free, names = [free[k] for k in find(wanted, names, "the model")], list(wanted)
        limits.require_shape(len(self.lines), len(free), "features", dense=True)
        X = np.empty((len(self.lines), len(free)))
        for k, j in enumerate(free):
            X[:, k] = cells.numbers(self.column(j), _ADVICE)
        return X, names


def to_dataset(table: TextTable, request: Request) -> Dataset:
    """Settle the columns' roles and the decimal mark, and read the table."""
    if not table.lines:
        raise InputError("it has no rows of data; give at least one sample")
    if not any(getattr(request, role) for role in USUAL_NAMES):
        present = set(map(folded, table.names)) - set(map(folded, request.feature_names or ()))
        if not request.answers:
            present -= {"labels", "target"}
        if request.n_features is not None:
            present -= {"text"}
        usual = {role: name for role, name in USUAL_NAMES.items() if name in present}
        request = replace(request, **usual)  # type: ignore[arg-type]
    data = assemble(replace(table, decimal=_decimal_mark(table, request)), request)
    seen = set()
    for name in data.feature_names or ():
        if name in seen:
            raise InputError(f"two columns are named {shown(name)}; rename one of them")
        seen.add(name)
    if request.n_features is None:
        _warn_of_false_features(data)
    return data


def _warn_of_false_features(data: Dataset) -> None:
    """Warn of numbered tasks and identifiers, which pass for features as they are numbers."""
    for j, name in enumerate(data.feature_names or ()):
        if folded(name) == "task" and data.tasks is None:
            advice = "if it gives each row's task, name it in task (--task)"
        elif _identifies(name, np.asarray(data.X)[:, j]):
            advice = "if it only identifies the rows, remove it"
        else:
            continue
        warnings.warn(f"column {shown(name)} is read as a feature; {advice}", stacklevel=2)


def _identifies(name: str, values: Floats) -> bool:
    """Whether both a column's name and its numbers suggest that it only tells the rows apart."""
    if _ROW_NAMES.fullmatch(name):
        repeats = 1
    elif _IDENTIFIER.fullmatch(folded(name)):
        repeats = len(values) // 2  # A word's counts are mostly the same number.
    else:
        return False
    counts = np.unique(values, return_counts=True)[1]
    return bool((values == values.round()).all() and counts.max() <= repeats)


def _decimal_mark(table: TextTable, request: Request) -> str | None:
    """Return the mark that the numeric columns show to be decimal."""

    def named(*arguments: str | Sequence[str] | None) -> set[str]:
        return {folded(name) for argument in arguments for name in as_list(argument)}

    if request.text or request.feature_names is not None:
        numeric = named(request.targets, request.weights, request.feature_names)
    else:
        numeric = named(table.names) - named(request.labels, request.task, request.group)
    columns = [
        c for name, c in zip(table.names, table.cells, strict=True) if folded(name) in numeric
    ]
    return layout.decimal_mark(columns) or table.decimal
