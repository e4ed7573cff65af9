"""Read a data set from the named arrays of a MATLAB or .npz file."""

import math
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from reference.errors import InputError
from reference.io import files, limits
from reference.io.binary import workspaces
from reference.io.dataset import Dataset, Request
from reference.io.names import find, folded, listed, shown
from reference.io.tables import cells
from reference.io.tables.table import Column, Table
from reference.io.variables import Unreadable, Variables, readable
from reference.problems.checks import Matrix

_FEATURES = ("x", "data", "features", "feature")
ANSWERS = ("y", "labels", "label", "targets", "target")
_ROLES = ("labels", "targets", "task", "weights", "group")


def read(request: Request) -> Table:
    """Read features, labels or targets, and tasks, by their usual or given names."""
    variables = workspaces.read(request.path, "X")
    if request.label_file:
        with files.naming(f"label file {request.label_file}"):
            variables |= workspaces.read(request.label_file, "Y")
    parts = [variables] if _usual(variables, _FEATURES, "features") else list(_parts(variables))
    if not parts:
        raise InputError(
            f"it has no features, only {listed(list(variables)) or 'nothing'}; "
            f"save them under one of the names {listed(('X', *_FEATURES[1:]))}"
        )
    arrays = _joined([_arrays(part, request) for part in parts])
    X, Y, tasks = arrays.pop("X"), arrays.pop("labels", None), None
    if "task" in arrays and arrays["task"].shape[1] > 1:
        tasks = label_matrix(arrays.pop("task"), "tasks")
    roles: dict[str, list[Column]] = {role: [] for role in _ROLES}
    for role, value in arrays.items():
        name, is_text = ", ".join(request.names(role)) or role, value.dtype.kind == "U"
        if value.shape[1] > 1 and (role != "targets" or is_text):
            raise InputError(f"{shown(name)} has shape {value.shape}; give numbers, one a row")
        for values in value.T.tolist() if is_text else value.T:
            roles[role].append(Column(name, values, range(1, len(value) + 1), place="row"))
    names = None if Y is None else _label_names(variables, Y.shape[1])
    return Table(roles=roles, matrices=Dataset(X=X, Y=Y, label_names=names, tasks=tasks))


def _parts(variables: Variables) -> Iterator[Variables]:
    """Yield the training part and the test part, in which train_data or Xtrain is data or X."""
    for side in "train", "test":
        part: Variables = {}
        for name, value in variables.items():
            stem = re.sub(rf"(?i)^{side}[ _-]*|[ _-]*{side}$", "", name)
            # Zhang and Zhou's train_target and test_target have a column for each sample.
            if folded(name) == f"{side} target" and np.ndim(value) == 2:
                value = value.T
            if stem != name:
                part[stem] = Unreadable(f"in the {side} part twice") if stem in part else value
        if _usual(part, _FEATURES, "features"):
            yield part


def _usual(variables: Variables, stems: Sequence[str], what: str) -> str:
    """Return the name of the variable that is called one of these, or else a blank."""
    return _one([name for name in variables if folded(name).replace(" ", "") in stems], what)


def _one(names: list[str], what: str) -> str:
    if len(names) > 1:
        raise InputError(f"{listed(names)} could each be the {what}; keep or name just one")
    return names[0] if names else ""


def _arrays(variables: Variables, request: Request) -> dict[str, Any]:
    """Return X, and the matrix in each role, with a row for each sample."""
    names, x_name = list(variables), _usual(variables, _FEATURES, "features")
    given = {r: _one([names[j] for j in find(request.names(r), names, r)], r) for r in _ROLES}
    answer = given["labels"] or given["targets"] or _usual(variables, ANSWERS, "answers")
    if is_split(variables[x_name]):
        if given["weights"] or given["group"] or (given["labels"] and given["targets"]):
            raise InputError(
                "a cell for each task has only targets, no weights or group; stack them"
            )
        return task_cells(variables[x_name], x_name, variables.get(answer), answer)
    y = numbers(variables[answer], answer, words=True) if answer else None
    X = samples_in_rows(numbers(variables[x_name], x_name), x_name, y)
    n, arrays = X.shape[0], {"X": X}
    if y is not None and answer not in (given["labels"], given["targets"]):
        given["labels" if aligned(y, answer, n).shape[1] > 1 else "targets"] = answer
    given["task"] = given["task"] or _usual(variables, ("tasks", "task"), "tasks")
    for role, name in given.items():
        if name:
            value = aligned(numbers(variables[name], name, words=True), name, n)
            arrays[role] = label_matrix(value, name) if role == "labels" else value
    if not given["task"] and (starts := _usual(variables, ("taskindexes",), "tasks")):
        arrays["task"] = tasks_from_starts(variables[starts], starts, n)[:, None]
    return arrays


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
    if not hasattr(readable(value, name), "dtype"):
        raise InputError(f"{shown(name)} is a struct or a function; save a matrix of real numbers")


def dense(value: Matrix) -> NDArray[Any]:
    """Return a sparse matrix as an array, if that is within the limit."""
    if not sp.issparse(value):
        return value
    limits.require(math.prod(value.shape), "values")
    return value.toarray()


def _strings(value: NDArray[Any], name: str) -> NDArray[np.str_]:
    """Return an array or a MATLAB cell array of strings as a vector."""
    _require_array(value, name)
    items = [np.ravel(item) for item in np.ravel(dense(value))]
    if any(item.dtype.kind != "U" or item.size != 1 for item in items):
        raise InputError(f"{shown(name)} holds cells that are not strings; save a plain matrix")
    words = [str(item[0]).strip() for item in items]
    if "" in words:
        raise InputError(f"row {words.index('') + 1} of {shown(name)} is missing; fill it in")
    return cells.strings(words)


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


def aligned(value: Matrix, name: str, n: int) -> NDArray[Any]:
    """Return a dense matrix with a row for each of n samples."""
    for option in value, value.T:
        if option.shape[0] == n and min(option.shape) > 0:
            limits.require_shape(n, option.shape[1], "labels", dense=True)
            return dense(option)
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
    name = _usual(variables, ("labelnames",), "label names")
    names = _strings(variables[name], name).tolist() if name else list(map(str, range(L)))
    if not len(names) == len(set(names)) == L:
        raise InputError(f"{name} does not hold {L} different names; give one for each label")
    return names


def tasks_from_starts(value: Any, name: str, n: int) -> NDArray[np.int64]:
    """Return each row's task from each task's first row, counted from 1 as Argyriou's code does."""
    starts = np.ravel(dense(numbers(value, name)))
    sizes = np.diff(starts, append=n + 1)
    if starts[:1].tolist() != [1] or not ((sizes > 0) & (sizes == np.round(sizes))).all():
        raise InputError(
            f"{shown(name)} must rise from 1 to at most {n}; give each task's first row"
        )
    return np.repeat(np.arange(len(sizes)), sizes.astype(np.int64))


def is_split(value: Any) -> bool:
    """Tell whether a variable has a part for each task: cells, a struct, or R's named list."""
    return isinstance(value, dict) or getattr(value, "dtype", float) == np.object_


def _cells(value: Any, name: str) -> list[Any]:
    if not isinstance(value, dict):
        return list(value.ravel(order="F"))
    if not value:
        raise InputError(
            f"{shown(name)} is an empty struct, which is what R.matlab writes for a list with no "
            "names, so its data is not in the file; name the list's elements, and save it again"
        )
    return list(value.values())


def task_cells(X: Any, x_name: str, y: Any, y_name: str | None) -> dict[str, Any]:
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
            targets = {} if y is None else {"targets": aligned(y, y_cell, X.shape[0])}
            parts.append({"X": X, "task": np.full((X.shape[0], 1), t), **targets})
    if not parts:
        raise InputError(f"the cells of {shown(x_name)} are empty; give at least one sample")
    return _joined(parts)


def _joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """Return the parts' matrices, one below another."""
    if len(parts) == 1:
        return parts[0]
    joined = {}
    for role in dict.fromkeys(role for part in parts for role in part):
        blocks = [part[role] for part in parts if role in part]
        if len(blocks) < len(parts) or len({block.shape[1] for block in blocks}) > 1:
            raise InputError(f"its parts differ in the columns of {role}; give each the same ones")
        limits.require(sum(block.shape[0] for block in blocks), "rows")
        limits.require(sum(block.size for block in blocks), "values")
        if any(map(sp.issparse, blocks)):
            joined[role] = sp.vstack(list(map(sp.csr_array, blocks)), format="csr")
        else:
            joined[role] = np.concatenate(blocks)
    return joined
