"""Read a data set from the named arrays of a MATLAB or .npz file."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from reference.errors import InputError
from reference.io import files, limits, matlab, npz
from reference.io.dataset import Dataset, Request, take
from reference.io.names import as_list, find, folded, listed, shown
from reference.io.tables import cells
from reference.problems.checks import Matrix

_FEATURES = ("x", "data", "features", "feature")
ANSWERS = ("y", "labels", "label", "targets", "target")


def read(request: Request) -> Dataset:
    """Read features, labels or targets, and tasks, by their usual or given names."""
    variables = _open(request.path, "X")
    if request.label_file:
        with files.naming(f"label file {request.label_file}"):
            variables |= _open(request.label_file, "Y")
    parts = [part for part in ("", "train", "test") if _usual(variables, _FEATURES, part)]
    if not parts:
        raise InputError(
            f"it has no features, only {listed(list(variables)) or 'nothing'}; "
            f"save them under one of the names {listed(('X', *_FEATURES[1:]))}"
        )
    if parts[0] == "":
        parts = [""]
    data = _joined([_part(variables, part, request) for part in parts])
    if data.Y is None:
        return data
    return replace(data, label_names=_label_names(variables, data.Y.shape[1]))


def _open(path: Path, sparse_name: str) -> dict[str, Any]:
    if files.plain_name(path).suffix.lower() == ".mat":
        return matlab.variables(path)
    return npz.variables(path, sparse_name)


def _usual(variables: dict[str, Any], stems: Sequence[str], part: str) -> list[str]:
    """Return the variables with one of these names; for a part, as in train_data or Xtrain."""
    forms = {form for stem in stems for form in (part + stem, stem + part)}
    return [name for name in variables if folded(name).replace(" ", "") in forms]


def _given(variables: dict[str, Any], request: Request, role: str, part: str) -> list[str]:
    names, wanted = list(variables), as_list(getattr(request, role))
    if part:
        return [name for stem in wanted for name in _usual(variables, [folded(stem)], part)] or [
            names[j] for j in find([f"{part}_{stem}" for stem in wanted], names, role)
        ]
    return [names[j] for j in find(wanted, names, role)]


def _one(names: list[str], what: str) -> str | None:
    if len(names) > 1:
        raise InputError(f"{listed(names)} could each be the {what}; keep or name just one")
    return names[0] if names else None


def _part(variables: dict[str, Any], part: str, request: Request) -> Dataset:
    x_name = _one(_usual(variables, _FEATURES, part), "features") or ""
    labels, targets, task, weights, group = (
        _given(variables, request, role, part)
        for role in ("labels", "targets", "task", "weights", "group")
    )
    answers = labels + targets or _usual(variables, ANSWERS, part)
    if is_split(variables[x_name]):
        if weights or group:
            raise InputError("weights and group do not apply to a cell for each task; stack them")
        y_name = _one(answers, "targets")
        return task_cells(variables[x_name], x_name, variables.get(y_name or ""), y_name)
    X = numbers(variables[x_name], x_name)
    values = {name: numbers(variables[name], name, words=True) for name in answers}
    X = samples_in_rows(X, x_name, next(iter(values.values()), None))
    fields: dict[str, Any] = {"X": X}
    for name, value in values.items():
        # Zhang and Zhou's train_target and test_target have a column for each sample.
        value = aligned(value, name, X.shape[0], by_column=folded(name) == f"{part} target")
        vector = value.shape[1] == 1
        key = "Y" if name in labels or not (vector or name in targets) else "y"
        if key in fields:
            _one(answers, "labels or targets")
        fields[key] = label_matrix(value, name) if key == "Y" else value
    if column := _one(task or _usual(variables, ("tasks", "task"), part), "tasks"):
        tasks = aligned(numbers(variables[column], column, words=True), column, X.shape[0])
        fields["tasks"] = task_labels(tasks, column)
    elif starts := _one(_usual(variables, ("taskindexes",), part), "tasks"):
        fields["tasks"] = tasks_from_starts(variables[starts], starts, X.shape[0])
    for key, names in {"weights": weights, "groups": group}.items():
        if name := _one(names, key) or "":
            value = aligned(numbers(variables[name], name, words=key == "groups"), name, X.shape[0])
            if value.shape[1] > 1:
                raise InputError(f"{shown(name)} has shape {value.shape}; give a vector of {key}")
            fields[key] = task_labels(value, name) if key == "groups" else _weights(value, name)
    return Dataset(**fields)


def _weights(column: NDArray[Any], name: str) -> NDArray[Any]:
    if not (valid := np.isfinite(column) & (column >= 0)).all():
        i = valid.argmin()
        raise InputError(f"row {i + 1} of {shown(name)} is {column[i, 0]}; give 0 or more")
    return column[:, 0]


def numbers(value: Any, name: str, *, words: bool = False) -> Matrix:
    """Return a float64 matrix: MATLAB stores small doubles as bytes, whose products overflow."""
    _require_array(value, name)
    if words and value.dtype.kind in "UO":
        return _strings(value, name)[:, None]
    if value.dtype.kind not in "biuf" or value.ndim not in (1, 2):
        raise InputError(
            f"{shown(name)} has type {value.dtype} and shape {value.shape}; "
            "save a matrix of real numbers"
        )
    limits.require(max(value.shape), "features")
    if not sp.issparse(value):
        return (value[:, None] if value.ndim == 1 else value).astype(np.float64, copy=False)
    try:
        if value.format in ("csr", "csc", "bsr"):
            value.check_format()
    except ValueError as error:
        raise InputError(f"{shown(name)} is damaged ({error}); save it again") from error
    return sp.csr_array(value, dtype=np.float64)


def _require_array(value: Any, name: str) -> None:
    if not hasattr(value, "dtype"):
        raise InputError(f"{shown(name)} is a struct or a list; save a matrix of real numbers")


def _dense(value: Matrix) -> NDArray[Any]:
    if not sp.issparse(value):
        return value
    limits.require(math.prod(value.shape), "values")
    return value.toarray()


def _strings(value: NDArray[Any], name: str) -> NDArray[np.str_]:
    """Return an array or a MATLAB cell array of strings as a vector."""
    _require_array(value, name)
    items = [np.ravel(item) for item in np.ravel(_dense(value))]
    if any(item.dtype.kind != "U" or item.size != 1 for item in items):
        raise InputError(f"{shown(name)} holds cells that are not strings; save a plain matrix")
    return cells.strings([str(item[0]).strip() for item in items])


def samples_in_rows(X: Matrix, name: str, answer: Matrix | None) -> Matrix:
    """Return X, transposed if only its columns match the labels or targets."""
    if answer is not None:
        counts = {max(answer.shape)} if 1 in answer.shape and X.shape[0] > 1 else set(answer.shape)
        if X.shape[0] not in counts and X.shape[1] in counts:
            X = X.T
    limits.require_shape(X.shape[0], X.shape[1], "features", dense=not sp.issparse(X))
    if not np.isfinite(X.data if sp.issparse(X) else X).all():
        raise InputError(f"{shown(name)} holds NaN or infinity; fill them in, or drop their rows")
    return X.tocsr() if sp.issparse(X) else np.ascontiguousarray(X)


def aligned(value: Matrix, name: str, n: int, *, by_column: bool = False) -> NDArray[Any]:
    """Return a dense matrix with a row for each of n samples."""
    for option in (value.T, value) if by_column else (value, value.T):
        if option.shape[0] == n and min(option.shape) > 0:
            limits.require_shape(n, option.shape[1], "labels", dense=True)
            return _dense(option)
    raise InputError(
        f"{shown(name)} has shape {value.shape}, but there are {n} samples; give a row for each"
    )


def label_matrix(value: NDArray[Any], name: str) -> NDArray[np.int64]:
    """Return labels that are coded as 0/1 or -1/+1, as 0/1."""
    distinct = set(np.unique(value).tolist())
    if not (distinct <= {0, 1} or distinct <= {-1, 1}):
        raise InputError(
            f"{shown(name)} holds {listed(sorted(map(str, distinct)))}; code labels as 0/1 or "
            "-1/+1, or name it in targets if it has a column of targets for each task"
        )
    return np.ascontiguousarray(value == 1, dtype=np.int64)


def _label_names(variables: dict[str, Any], L: int) -> list[str]:
    name = _one(_usual(variables, ("labelnames",), ""), "label names")
    names = _strings(variables[name], name).tolist() if name else list(map(str, range(L)))
    if not len(names) == len(set(names)) == L:
        raise InputError(f"{name} does not hold {L} different names; give one for each label")
    return names


def task_labels(tasks: NDArray[Any], name: str) -> NDArray[Any]:
    """Return a column of tasks as a vector, or several columns as 0/1."""
    if tasks.shape[1] > 1:
        return label_matrix(tasks, name)
    if tasks.dtype.kind == "U":
        return tasks[:, 0]
    if not ((np.abs(tasks) < 2**53) & (tasks == np.round(tasks))).all():
        raise InputError(f"{shown(name)} is not all whole numbers; give every row one, or a name")
    return tasks[:, 0].astype(np.int64)


def tasks_from_starts(value: Any, name: str, n: int) -> NDArray[np.int64]:
    """Return each row's task from each task's first row, counted from 1 as Argyriou's code does."""
    starts = np.ravel(_dense(numbers(value, name)))
    sizes = np.diff(starts, append=n + 1)
    if starts[:1].tolist() != [1] or not ((sizes > 0) & (sizes == np.round(sizes))).all():
        raise InputError(
            f"{shown(name)} must rise from 1 to at most {n}; give each task's first row"
        )
    return np.repeat(np.arange(len(sizes)), sizes.astype(np.int64))


def _with_targets(data: Dataset) -> Dataset:
    """Make y a vector. A matrix has a column for each task, with NaN where it is unobserved."""
    if (y := data.y) is None or y.ndim == 1:
        return data
    if y.shape[1] == 1:
        y = y[:, 0]
    elif data.Y is not None or data.tasks is not None or y.dtype.kind != "f":
        raise InputError(
            "the targets have a column for each task; give numbers, and leave out tasks and labels"
        )
    else:
        tasks, rows = np.nonzero(~np.isnan(y.T))
        data, y = replace(take(replace(data, y=None), rows), tasks=tasks), y[rows, tasks]
    if y.dtype.kind == "f" and not np.isfinite(y).all():
        raise InputError("the targets hold NaN or infinity; fill them in, or drop their rows")
    return replace(data, y=y)


def is_split(value: Any) -> bool:
    """Tell whether a variable has a part for each task: cells, a struct, or R's named list."""
    return isinstance(value, dict) or value.dtype == object


def _cells(value: Any, name: str) -> list[Any]:
    if not isinstance(value, dict):
        return list(value.ravel(order="F"))
    if not value:
        raise InputError(
            f"{shown(name)} is an empty struct, which is what R.matlab writes for a list with no "
            "names, so its data is not in the file; name the list's elements, and save it again"
        )
    return list(value.values())


def task_cells(X: Any, x_name: str, y: Any, y_name: str | None) -> Dataset:
    """Read MALSAR's and RMTL's layout: a matrix and a vector for each task, in order."""
    Xs = [numbers(cell, f"{x_name}{{{t + 1}}}") for t, cell in enumerate(_cells(X, x_name))]
    ys = _cells(y, y_name) if y_name and is_split(y) else []
    if isinstance(X, dict) and isinstance(y, dict) and X.keys() == y.keys() and [*X] != [*y]:
        raise InputError(
            f"{x_name} has the tasks {listed([*X])}, but {y_name} has them in the order "
            f"{listed([*y])}; give both in the order that the solver saw"
        )
    if not len(Xs) or (y_name and len(ys) != len(Xs)):
        raise InputError(f"{shown(x_name)} has {len(Xs)} cells; give the targets a cell for each")
    # One layout holds for all the cells, which settles those that are square.
    if any(X.shape[0] != np.size(y) == X.shape[-1] > 0 for X, y in zip(Xs, ys, strict=False)):
        Xs = [X.T for X in Xs]
    parts = []
    for t, X in enumerate(Xs):
        x_cell, y_cell = f"{x_name}{{{t + 1}}}", f"{y_name}{{{t + 1}}}"
        y = numbers(ys[t], y_cell) if y_name else None
        if y is not None and min(y.shape) > 1:
            raise InputError(f"{shown(y_cell)} has shape {y.shape}; give a vector of targets")
        X = samples_in_rows(X, x_cell, None)
        if X.shape[0] or (y is not None and min(y.shape)):
            y = None if y is None else aligned(y, y_cell, X.shape[0])
            parts.append(Dataset(X=X, y=y, tasks=np.full(X.shape[0], t)))
    return _joined(parts)


def _joined(parts: list[Dataset]) -> Dataset:
    """Return the parts one below another, with their rows numbered and their targets a vector."""
    parts, start = parts.copy(), 0
    for k, part in enumerate(parts):
        n = np.shape(part.X)[0]  # type: ignore[arg-type]
        parts[k], start = _with_targets(replace(part, rows=np.arange(start, start + n))), start + n
    if len(parts) == 1:
        return parts[0]
    fields: dict[str, Any] = {}
    for key in ("X", "Y", "y", "tasks", "weights", "groups", "rows"):
        blocks = [getattr(part, key) for part in parts]
        shapes = {None if block is None else block.shape[1:] for block in blocks}
        if len(shapes) > 1:
            raise InputError(f"its parts differ in the columns of {key}; give each the same ones")
        if shapes - {None}:
            limits.require(sum(block.shape[0] for block in blocks), "rows")
            limits.require(sum(block.size for block in blocks), "values")
            if any(map(sp.issparse, blocks)):
                fields[key] = sp.vstack(list(map(sp.csr_array, blocks)), format="csr")
            else:
                fields[key] = np.concatenate(blocks)
    return Dataset(**fields)
