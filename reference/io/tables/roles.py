"""Give each column its role: text, label, target, task, weight, group or feature."""

import warnings
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from reference.errors import InputError
from reference.io import limits
from reference.io.dataset import ROLES, Dataset, Request, take
from reference.io.names import find, folded, likeness, shown
from reference.io.tables import cells, features
from reference.io.tables.label_lists import label_lists
from reference.io.tables.table import Column, Table

USUAL_NAMES = {"text": "text", "labels": "labels", "targets": "target", "task": "task"}
Roles = dict[str, list[Column]]


def assemble(table: Table, request: Request) -> Dataset:
    """Return the data set that `request` describes."""
    roles, free = _roles(table, request)
    wanted = [] if roles["text"] else features.chosen(roles["features"], free, request)
    numeric = [*(feature.column for feature in wanted), *roles["targets"], *roles["weights"]]
    decimal = cells.decimal_mark([c.cells for c in numeric if c.is_text]) or table.decimal

    fields: dict[str, Any] = {}
    if roles["text"]:
        rows = zip(*(column.cells for column in roles["text"]), strict=True)
        fields["texts"] = list(map("\n".join, rows))
    if wanted:
        fields["X"] = features.matrix(wanted, decimal, sparse=table.sparse)
        fields["feature_names"] = [feature.name for feature in wanted]
    if labels := roles["labels"]:
        if len(labels) == 1 and "labels" not in table.roles and _holds_lists(labels[0], request):
            fields["Y"], fields["label_names"] = label_lists(labels[0], request.label_separator)
        else:
            limits.require_shape(table.n_rows, len(labels), "labels", dense=True)
            fields["Y"] = np.column_stack([cells.flags(column) for column in labels])
            fields["label_names"] = [column.name for column in labels]
    if roles["task"]:
        fields["tasks"], fields["parents"] = _tasks(*roles["task"])
    for column in roles["group"]:
        fields["groups"] = _groups(column)
    for column in roles["weights"]:
        fields["weights"] = cells.numbers(column, decimal, "give a weight of 0 or more")
        if (negative := fields["weights"] < 0).any():
            column.refuse(int(negative.argmax()), "; give a weight of 0 or more")
    data, targets = replace(table.matrices, **fields), roles["targets"]
    if len(targets) > 1:
        return _by_task(data, targets, decimal, are_named="targets" not in table.roles)
    return replace(data, y=_target(targets[0], decimal)) if targets else data


def _roles(table: Table, request: Request) -> tuple[Roles, list[Column]]:
    """Return the columns in each role, and those that have none."""
    roles = {role: list(table.roles.get(role, ())) for role in ROLES}
    taken = {column: role for role, columns in roles.items() for column in columns}
    names = [column.name for column in table.columns]
    for role in ROLES:
        wanted = [] if role in table.roles else request.names(role)
        if wanted and not names:
            raise InputError(f"{role} does not apply to a file of this format; leave it out")
        for name, j in zip(wanted, find(wanted, names, role), strict=True):
            column = table.columns[j]
            # Rows may be grouped by any column, which can have a role of its own too.
            if column in taken and "group" not in (role, taken[column]):
                raise InputError(
                    f"column {shown(column.name)} is named in {taken[column]} and again in "
                    f"{role}; name it once"
                )
            taken.setdefault(column, role)
            # The caller's spelling is kept, so that labels and tasks agree from file to file.
            roles[role].append(replace(column, name=name))
    by_name = defaultdict(list)
    for column in table.columns:
        if taken.get(column, "group") == "group":
            by_name[folded(column.name)].append(column)
    for role in _open_roles(roles, request, bool(by_name.keys() - USUAL_NAMES.values())):
        name = USUAL_NAMES[role]
        if usual := [c for c in by_name[name] if not _counts_a_word(c, role, table)]:
            (j,) = find([name], [column.name for column in usual], role)
            roles[role], taken[usual[j]] = [usual[j]], role
    return roles, [column for column in table.columns if column not in taken]


def _open_roles(roles: Roles, request: Request, has_others: bool) -> list[str]:
    """Return the roles that a column may take by its name alone."""
    answered = bool(roles["labels"] or roles["targets"]) or not request.answers
    # Text would hide the other columns, which a caller who names roles may mean as features.
    has_features = has_others and any(roles[role] for role in USUAL_NAMES)
    closed = {
        "text": has_features or bool(roles["features"]) or request.n_features is not None,
        "labels": answered,
        "targets": answered,
        "task": len(roles["targets"]) > 1,
    }
    used = set(map(folded, request.feature_names or ()))
    return [r for r, name in USUAL_NAMES.items() if not (roles[r] or closed[r] or name in used)]


def _counts_a_word(column: Column, role: str, table: Table) -> bool:
    """Tell whether a column with a role's usual name is rather one term of a bag of words."""
    if role == "text" and len(table.columns) > 2:
        return all(cells.number(cell, ".") is not None for cell in column.cells)
    is_bag = table.sparse or "labels" in table.roles
    return is_bag and not column.is_text and 2 * len(column.values) < len(column.lines)


def _holds_lists(column: Column, request: Request) -> bool:
    """Tell whether the one column of labels lists them, or else is one label's 0 and 1."""
    if request.label_separator or not isinstance(request.labels, list):
        return True
    return any(cells.flag(cell) is None for cell in set(column.cells))


def _tasks(top: Column, *levels: Column) -> tuple[NDArray[Any], dict[str, str] | None]:
    """Return each row's task, and each task's parent. Below the top, a task's name is its path."""
    roots = cells.categories(top, "task")
    if not levels:
        return roots, None
    tasks = list(map(str, roots.tolist()))
    parents, above = dict.fromkeys(tasks, ""), set(range(len(tasks)))
    for level in levels:
        gaps = {"", *level.unclear}
        rows = [i for i, cell in enumerate(level.cells) if cell.strip() not in gaps]
        names = cells.categories(Column(level.name, [level.cells[i] for i in rows], rows), "task")
        for i, name in zip(rows, names.tolist(), strict=True):
            if i not in above:
                level.refuse(i, ", but no value at the level above; list the coarsest level first")
            parent, tasks[i] = tasks[i], f"{tasks[i]}/{name}"
            if parents.setdefault(tasks[i], parent) != parent:
                level.refuse(i, f", so two tasks are called {shown(tasks[i])}; rename one")
        above = set(rows)
    return cells.strings(tasks), {task: up for task, up in parents.items() if up} or None


def _groups(column: Column) -> NDArray[Any]:
    """Return groups. Two spellings of a name are one group, which can only keep more together."""
    names, first = cells.categories(column, "group"), dict[str, str]()
    if names.dtype.kind != "U":
        return names
    return cells.strings([first.setdefault(likeness(name), name) for name in names.tolist()])


def _target(column: Column, decimal: str) -> NDArray[Any]:
    y, observed = cells.targets(column, decimal)
    if not observed.all():
        column.refuse(
            int(observed.argmin()), ", so its target is missing; give one, or drop the row"
        )
    return y


def _by_task(data: Dataset, columns: list[Column], decimal: str, *, are_named: bool) -> Dataset:
    """Return a sample for each observed cell of several columns of targets, task by task."""
    if data.tasks is not None:
        raise InputError("targets names a column for each task; leave out task")
    rows, ys = [], []
    for column in columns:
        y, observed = cells.targets(column, decimal)
        rows.append(np.flatnonzero(observed))
        limits.require(sum(map(len, rows)), "rows")
        if observed.any():
            ys.append(y[observed])
        else:
            warnings.warn(
                f"column {shown(column.name)} has no targets, so its task is left out", stacklevel=2
            )
    if len({y.dtype.kind for y in ys}) != 1:
        raise InputError("its targets are empty, or mix numbers with class names; give one kind")
    names = cells.strings([c.name for c in columns]) if are_named else np.arange(len(columns))
    tasks, positions = np.repeat(names, list(map(len, rows))), np.concatenate(rows)
    return replace(take(data, positions), y=np.concatenate(ys), tasks=tasks, rows=positions)
