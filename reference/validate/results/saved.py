"""Check a saved result: build the problem and the candidate that a preset says it holds."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io import arrays as io
from reference.io import files
from reference.validate import arrays
from reference.validate.checking import examine
from reference.validate.results import parameters
from reference.validate.results.files import Result, as_cells
from reference.validate.results.presets import PRESETS, Preset, usual_name
from reference.validate.verdict import Finding, Verdict, explained

Found = dict[str, tuple[str, Any]]  # For each role, the variable's name and its value.


def check_file(
    path: Path, name: str, settings: Mapping[str, str], tol: float, time_limit: float | None
) -> Verdict:
    """Judge the result at `path` as the preset `name`. `settings` override the file."""
    spellings = {key.casefold(): key for key in PRESETS}
    preset = PRESETS[usual_name(spellings.get(name.casefold(), name))]
    parameters.require_known(preset, settings)
    with files.naming(path):
        result = Result(path)
        found = _variables(preset, result, settings)
        arguments = preset.arguments(**parameters.read(preset, result, settings))
        data = _labeled(found) if "Y" in found else _tasks(found, preset)
        problem = preset.problem(*data, **arguments)
        verdict, faults = examine(problem, _parts(found, preset, problem), tol, time_limit)
    if preset.lenient:
        return explained(_with_labels_noted(verdict, problem), faults)
    return explained(verdict, faults, "fail" if faults else None)


def _variables(preset: Preset, result: Result, settings: Mapping[str, str]) -> Found:
    found = {}
    for role, spellings in {**preset.variables, **preset.optional}.items():
        usual = spellings.split()[0]
        names = [settings[usual]] if usual in settings else spellings.split()
        if variable := result.find(names):
            found[role] = variable
        elif role in preset.variables or usual in settings:
            raise InputError(
                f"the variable {names[0]} is missing (it has {result.contents()}); save it, or "
                f"name the one that stands for it with --set {usual}=NAME"
            )
    return found


def _labeled(found: Found) -> tuple[Any, Any]:
    (x_name, X), (y_name, Y) = found.pop("X"), found.pop("Y")
    X = io.numbers(X, x_name)
    return X, io.label_matrix(io.aligned(io.numbers(Y, y_name), y_name, X.shape[0]), y_name)


def _tasks(found: Found, preset: Preset) -> tuple[Any, Any, Any]:
    """Return X, y and tasks, from a cell for each task or from one matrix of all the rows."""
    (x_name, X), (y_name, y) = found.pop("X"), found.pop("y")
    tasks, starts = found.pop("tasks", None), found.pop("starts", None)
    if X.dtype == object or X.ndim == 3:
        data = io.task_cells({x_name: _cells(X, x_name), y_name: _cells(y, y_name)}, x_name, y_name)
        return data.X, data.y, data.tasks
    X, y = io.numbers(X, x_name), io.numbers(y, y_name, words=True)
    if 1 not in y.shape:
        raise InputError(
            f"{y_name} has shape {y.shape}; give a vector, with a value for each sample"
        )
    X = io.samples_in_rows(X.T if preset.samples_in_columns else X, x_name, y)
    n = X.shape[0]
    y = io.aligned(y, y_name, n)[:, 0]
    if starts:
        return X, y, io.tasks_from_starts(starts[1], starts[0], n)
    if tasks:
        name, value = tasks
        return (
            X,
            y,
            io.task_labels(io.aligned(io.numbers(value, name, words=True), name, n), name),
        )
    if "tasks" in preset.optional:
        raise InputError("the variable tasks is missing; save each row's task under that name")
    raise InputError(
        f"{x_name} is one matrix; give a cell for each task, or {x_name}1, {x_name}2, ..."
    )


def _cells(value: Any, name: str) -> Any:
    if value.dtype == object:
        return value
    if not isinstance(value, np.ndarray) or value.ndim < 2:
        raise InputError(f"{name} is not split by task; give a cell for each task")
    return as_cells(value)


def _parts(found: Found, preset: Preset, problem: Any) -> dict[str, Any]:
    """Return the arguments of `check`."""
    parts = {role: value for role, (_, value) in found.items()}
    if "rows" in parts:
        rows = parts.pop("rows")
        parts["X"] = rows if parts.keys() & {"predictions", "probabilities"} else None
    if "alpha" in parts:
        parts["alpha"] = alpha_from_table(parts["alpha"], problem.Y.shape[1])
    elif "W" not in parts:
        parts.pop("objective", None)  # There is nothing to compare it with.
    if "history" in parts:
        history = np.atleast_1d(arrays.numbers(parts.pop("history"), found["history"][0]))
        is_table = history.ndim > 1 and history.shape[1] > preset.history_column > 0
        values = history[:, preset.history_column] if is_table else history
        parts["objective"] = values.flat[-1] if values.size else None
    for role in ("D", "Omega"):
        if role in parts and parts[role].size == 0:
            del parts[role]
    if "intercept" in parts:  # Here, so that a wrong shape is told under the tool's own name.
        shape, name = (problem.n_tasks * problem.n_outputs,), found["intercept"][0]
        parts["intercept"] = arrays.shaped(parts["intercept"], name, shape, "an intercept a task")
    return parts


def alpha_from_table(value: Any, L: int) -> dict[tuple[Any, tuple[int, ...]], float]:
    """Read a table with a row for each multiplier: its sample, its label set as 0/1, its value."""
    table = np.atleast_2d(arrays.numbers(value, "alpha"))
    if not table.size:
        return {}
    if table.ndim != 2 or table.shape[1] != L + 2 or not np.isin(table[:, 1:-1], (0, 1)).all():
        raise InputError(
            f"alpha has shape {table.shape}; give {L + 2} columns: the sample, counted from 0, the "
            f"{L} labels of the rival as 0/1, and the multiplier"
        )
    alpha = {(row[0].item(), tuple(np.flatnonzero(row[1:-1]).tolist())): row[-1] for row in table}
    if len(alpha) < len(table):
        raise InputError("alpha has two rows for the same sample and label set; keep one")
    return alpha


def _with_labels_noted(verdict: Verdict, problem: Any) -> Verdict:
    """These tools multiply by y as it stands, so any labels but -1 and +1 explain a failure."""
    classes = problem.classes
    if verdict.status != "fail" or classes is None or classes.tolist() != [0, 1]:
        return verdict
    first = Finding("zero_one_labels", "The labels are 0 and 1, but this tool needs -1 and +1.")
    rest = map(Finding, verdict.causes, verdict.diagnosis)
    findings = [first, *(f for f in rest if f.cause not in (first.cause, "unconverged"))]
    return explained(replace(verdict, diagnosis=(), causes=()), findings)
