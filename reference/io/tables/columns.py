"""Give each column of a table its role: text, label, target, task or feature."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from reference.errors import InputError
from reference.io import limits
from reference.io.dataset import Dataset, Request
from reference.io.names import as_list, find, shown
from reference.io.tables import cells
from reference.io.tables.cells import Column
from reference.io.tables.label_lists import label_lists
from reference.problems.checks import Matrix

ROLES = ("text", "labels", "targets", "task")


class Table(Protocol):
    """Named columns, from any format that has them."""

    @property
    def names(self) -> list[str]: ...

    def column(self, j: int) -> Column: ...

    def features(self, free: list[int], wanted: Sequence[str] | None) -> tuple[Matrix, list[str]]:
        """Return X and its names: the wanted features, or else all in the free columns."""


def assemble(table: Table, request: Request) -> Dataset:
    """Return the data set that `request` describes."""
    roles = {role: find(as_list(getattr(request, role)), table.names, role) for role in ROLES}
    taken: dict[int, str] = {}
    for role, positions in roles.items():
        for j in positions:
            if j in taken:
                raise InputError(
                    f"column {shown(table.names[j])} is named in {taken[j]} and again in {role}; "
                    "name it once"
                )
            taken[j] = role
    # Labels and tasks keep the caller's spelling, so that they agree from file to file.
    text, labels, targets, task = (
        [
            replace(table.column(j), name=name)
            for j, name in zip(roles[role], as_list(getattr(request, role)), strict=True)
        ]
        for role in ROLES
    )

    fields: dict[str, Any] = {}
    if text:
        fields["texts"] = ["\n".join(row) for row in zip(*(c.cells for c in text), strict=True)]
    else:
        free = [j for j in range(len(table.names)) if j not in taken]
        fields["X"], fields["feature_names"] = table.features(free, request.feature_names)
    if labels:
        fields["Y"], fields["label_names"] = _labels(labels, request)
    if task:
        fields["tasks"] = cells.tasks(task[0])
    if len(targets) == 1:
        fields["y"], observed = cells.targets(targets[0])
        if not observed.all():
            row = int(observed.argmin())
            cause = ", which means 'missing'" if targets[0].cells[row].strip() else ""
            targets[0].refuse(row, f"{cause}; give a target, or drop the row")
    elif targets:
        if task:
            raise InputError("targets names a column for each task; leave out task")
        rows, y, tasks = _stacked(targets)
        fields |= {k: take_rows(fields[k], rows) for k in ("X", "texts", "Y") if k in fields}
        fields |= {"y": y, "tasks": tasks}
    return Dataset(**fields)


def _labels(columns: list[Column], request: Request) -> tuple[NDArray[np.int64], list[str]]:
    if len(columns) == 1 and (
        isinstance(request.labels, str)
        or request.label_separator
        or any(cells.flag(cell) is None for cell in set(columns[0].cells))
    ):
        return label_lists(columns[0], request.label_separator)
    limits.require_shape(len(columns[0].cells), len(columns), "labels", dense=True)
    return np.column_stack([cells.flags(c) for c in columns]), [c.name for c in columns]


def _stacked(columns: list[Column]) -> tuple[NDArray[np.intp], NDArray[Any], NDArray[np.str_]]:
    """Return the row, the target and the task of each observed cell, task by task."""
    rows, ys, tasks = [], [], []
    for column in columns:
        y, observed = cells.targets(column)
        if observed.any():
            rows.append(np.flatnonzero(observed))
            ys.append(y[observed])
            tasks += [column.name] * len(rows[-1])
        else:
            warnings.warn(
                f"column {shown(column.name)} has no targets, so its task is left out", stacklevel=2
            )
        limits.require(len(tasks), "rows")
    if len({y.dtype.kind for y in ys}) != 1:
        raise InputError(
            "the target columns are empty, or mix numbers with class names; give one kind"
        )
    return np.concatenate(rows), np.concatenate(ys), cells.strings(tasks)


def take_rows(values: Any, rows: NDArray[np.intp]) -> Any:
    """Return rows of a list or a matrix. They may repeat, so the limits are checked again."""
    limits.require(len(rows), "rows")
    if isinstance(values, list):
        return [values[i] for i in rows]
    stored = (
        np.diff(values.indptr)[rows].sum() if sp.issparse(values) else len(rows) * values[0].size
    )
    limits.require(int(stored), "values")
    return values[rows]
