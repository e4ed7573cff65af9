"""Give each column of a table its role: text, label, target, task, weight, group or feature."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from reference.errors import InputError
from reference.io import limits
from reference.io.dataset import Dataset, Request, take
from reference.io.names import as_list, find, shown
from reference.io.tables import cells
from reference.io.tables.cells import Column
from reference.io.tables.label_lists import label_lists
from reference.problems.checks import Matrix

ROLES = ("text", "labels", "targets", "task", "weights", "group")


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
            if j in taken and role != "group":  # Rows may be grouped by their task, say.
                raise InputError(
                    f"column {shown(table.names[j])} is named in {taken[j]} and again in {role}; "
                    "name it once"
                )
            taken[j] = role
    # Labels and tasks keep the caller's spelling, so that they agree from file to file.
    text, labels, targets, task, weights, group = (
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
    if len(task) == 1:
        fields["tasks"] = cells.categories(task[0], "task")
    elif task:
        fields["tasks"], fields["parents"] = _hierarchy(task)
    if group:
        fields["groups"] = cells.categories(group[0], "group")
    if weights:
        fields["weights"] = cells.numbers(weights[0], "give a weight of 0 or more")
        if (negative := fields["weights"] < 0).any():
            weights[0].refuse(int(negative.argmax()), "; give a weight of 0 or more")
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
        return replace(take(Dataset(**fields), rows), y=y, tasks=tasks, rows=rows)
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


def _hierarchy(levels: list[Column]) -> tuple[NDArray[np.str_], dict[str, str] | None]:
    """Return each row's task, named by its path from the root, and each task's parent."""
    tasks = list(map(str, cells.categories(levels[0], "task").tolist()))
    parents = dict.fromkeys(tasks, "")
    known = set(range(len(tasks)))
    for level in levels[1:]:
        rows = [
            i for i, cell in enumerate(level.cells) if cell.strip().lower() not in cells.MISSING
        ]
        names = cells.categories(replace(level, cells=[level.cells[i] for i in rows]), "task")
        for i, name in zip(rows, names.tolist(), strict=True):
            if i not in known:
                level.refuse(i, ", but no value at the level above; list the coarsest level first")
            parent, tasks[i] = tasks[i], f"{tasks[i]}/{name}"
            if parents.setdefault(tasks[i], parent) != parent:
                level.refuse(i, f", so two tasks are called {shown(tasks[i])}; rename one")
        known = set(rows)
    return cells.strings(tasks), {task: up for task, up in parents.items() if up} or None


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
