"""Check a saved result: build the problem and the candidate that a preset says it holds."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from reference.errors import InputError
from reference.io import arrays as io
from reference.io import files, limits
from reference.io.names import listed, shown
from reference.io.variables import as_labels
from reference.problems import MultiTaskProblem, checks
from reference.problems.checks import Floats
from reference.validate import arrays
from reference.validate.checking import examine
from reference.validate.results.known import Failure
from reference.validate.results.parameters import Parameters
from reference.validate.results.presets import PRESETS, TOOLS, Preset, usual_name
from reference.validate.results.workspace import Variable, Workspace, as_cells, load
from reference.validate.verdict import Finding, Verdict, explained

Found = dict[str, Variable]  # By role.
BY_TASK = {"X", "y", "sample_weight", "parents"}  # These may be structs, with a field for each.
DATA = BY_TASK | {"Y", "tasks", "starts"}
ONE_TASK = "Nothing in the file divides the rows into tasks, so they were read as one task"


def check_file(
    path: Path, name: str, settings: Mapping[str, str], tol: float, time_limit: float | None
) -> Verdict:
    """Judge the result at `path` as the preset `name`. `settings` override the file.

    Under a tool's preset, W and its intercepts alone decide. Tools log their objective, and smooth
    their D, a step away from the W that they return.
    """
    name = usual_name(name)
    preset, is_tool = PRESETS[name], name in TOOLS
    with files.naming(path):
        workspace = Workspace(load(path))
        found = _variables(preset, workspace, settings, is_tool)
        data = _data(preset, found)
        given = Parameters(preset, workspace, settings, _task_labels(data))
        problem = preset.problem(**data, **preset.arguments(given))
        _require_used(settings, [*given, *(v.split()[0] for v in preset.variables.values())])
        history = _history(found)
        parts = _parts(found, history)
        is_undivided = "y" in data and "tasks" not in data and problem.n_tasks == 1
        try:
            verdict, faults = examine(problem, parts, tol, time_limit)
        except InputError as error:
            if is_undivided:
                raise type(error)(f"{error}. {ONE_TASK}") from error
            raise
    verdict = explained(verdict, faults, "fail" if faults and not is_tool else None)
    if is_undivided and not verdict and "W" not in parts:  # W's shape would tell.
        verdict = explained(verdict, [Finding("one_task", f"{ONE_TASK}.")])
    if verdict.status == "fail" and math.isfinite(verdict.objective):
        for cause in preset.causes:
            verdict = cause(verdict, Failure(problem, parts, given.assumed, history, time_limit))
    return verdict


def _require_used(settings: Mapping[str, str], used: list[str]) -> None:
    """Refuse a setting that has had no effect, such as a misspelt one."""
    for name in settings:
        if name not in used:
            raise InputError(
                f"--set names {shown(name)}, which this preset does not read here; it reads "
                f"{', '.join(used)}"
            )


def _variables(
    preset: Preset, workspace: Workspace, settings: Mapping[str, str], is_tool: bool
) -> Found:
    found, needed = {}, {"X", "y", "Y", "starts", *(("W", "intercept") if is_tool else ())}
    # The data come first, since their structs may have fields of any name.
    for role in sorted(preset.variables, key=lambda role: role not in DATA):
        names = preset.variables[role].split()
        is_set = names[0] in settings
        wanted = [settings[names[0]]] if is_set else names
        outermost = is_set or role in DATA  # A fitted model keeps its own copy of y.
        if variable := workspace.find(wanted, outermost=outermost, split=role in BY_TASK):
            found[role] = variable
        elif is_set or role in needed:
            raise _missing(wanted[0], names[0], workspace)
    answer = found.keys() - DATA - {"rows", "label_sets"}
    if answer != {"objective"} and not answer & {"W", "alpha", "predictions", "probabilities"}:
        raise _missing("W", "W", workspace)
    return found


def _missing(name: str, usual: str, workspace: Workspace) -> InputError:
    present = listed(sorted(workspace.variables, key=lambda key: key.count("."))) or "nothing"
    return InputError(
        f"the variable {name} is missing (it has {present}); save it, or name the one that stands "
        f"for it with --set {usual}=NAME"
    )


def _data(preset: Preset, found: Found) -> dict[str, Any]:
    """Return the problem's arguments that are data."""
    if preset.is_labeling:
        X, (name, Y, _) = io.numbers(found["X"].value, found["X"].name), found["Y"]
        Y = io.aligned(io.numbers(Y, name), name, X.shape[0])
        data = {"X": X, "Y": io.label_matrix(Y, name)}
    else:
        has_a_column_each = preset.problem is MultiTaskProblem and "W" in found
        data = _rows(found, found["W"].order if has_a_column_each else None)
        data["class_order"] = _levels(found["y"])
    if "sample_weight" in found:
        data["sample_weight"] = _row_weights(found["sample_weight"])
    if "parents" in found:
        data["parents"] = _parents(found["parents"], data.get("tasks"))
    return data


def _rows(found: Found, columns: np.ndarray | None) -> dict[str, Any]:
    """Return X, y and any tasks, from a part for each task or from one matrix of all the rows.

    `columns` are the names of W's columns, if those may be the tasks.
    """
    (x_name, X, _), (y_name, y, _) = found["X"], found["y"]
    if io.is_split(X) or X.ndim == 3:
        stacked = io.task_cells(_cells(X, x_name), x_name, _cells(y, y_name), y_name)
        return {"X": stacked["X"], "y": stacked["targets"][:, 0], "tasks": stacked["task"][:, 0]}
    X, y = io.numbers(X, x_name), io.numbers(y, y_name, words=True)
    X = io.samples_in_rows(X.T if "starts" in found else X, x_name, y)
    n = X.shape[0]
    data = {"X": X, "y": io.aligned(y, y_name, n)}
    if "starts" in found:
        data["tasks"] = io.tasks_from_starts(found["starts"].value, found["starts"].name, n)
    elif "tasks" in found:
        name, tasks, _ = found["tasks"]
        tasks = io.aligned(io.numbers(tasks, name, words=True), name, n)
        if tasks.shape[1] > 1:
            return data | {"tasks": io.label_matrix(tasks, name)}
        data["tasks"] = tasks[:, 0]
        data["task_order"] = _task_order(tasks, columns, _levels(found["tasks"]))
    else:
        limits.require(X.size * data["y"].shape[1], "values")  # A diagnosis stacks the tasks.
    return data


def _cells(value: Any, name: str) -> Any:
    if io.is_split(value):
        return value
    if not isinstance(value, np.ndarray) or value.ndim < 2:
        raise InputError(f"{name} is not split by task; give a cell for each task")
    return as_cells(value)


def _task_labels(data: dict[str, Any]) -> list[Any]:
    if "tasks" in data:
        return np.unique(data["tasks"]).tolist()
    return list(range(data["y"].shape[1])) if "y" in data else []


def _levels(variable: Variable) -> np.ndarray | None:
    return variable.order if np.ndim(variable.value) == 1 else None


def _task_order(tasks: np.ndarray, columns: Any, levels: Any) -> np.ndarray | None:
    """Return the names of W's columns if they are the tasks, or else a factor's levels."""
    labels = np.unique(tasks)
    if columns is not None and sorted(columns.tolist()) == labels.tolist():
        return columns
    is_text = levels is None and labels.dtype.kind == "U"
    if is_text and (np.diff(as_labels(labels.tolist()).argsort()) < 0).any():
        raise InputError(
            "the tasks are numbers saved as text, which sort 10 before 2, so the order of W's "
            "columns is unclear; save them as numbers that rise in that order"
        )
    return levels


def _row_weights(variable: Variable) -> Floats:
    name, value, _ = variable
    if isinstance(value, dict):
        raise InputError(f"{name} is a struct; give a vector, or a cell for each task")
    parts = value.flat if io.is_split(value) else [value]
    weights = [arrays.shaped(c, name, (np.size(c),), "a weight for each row") for c in parts]
    return np.concatenate([np.empty(0), *weights])


def _parents(variable: Variable, tasks: Any) -> dict[Any, Any]:
    """Read a table of tasks and their parents, or a struct with a field for each task."""
    name, value, _ = variable
    try:
        if isinstance(value, dict):
            value = [(task, parent.item()) for task, parent in value.items()]
        table = np.array(value, str if np.asarray(tasks).dtype.kind == "U" else float, ndmin=2)
        parents = dict(table.tolist() if table.size else ())
    except (TypeError, ValueError, AttributeError) as error:
        raise InputError(
            f"{name} is not a table of two columns; give a row for each task that has a parent, "
            "with that task and then its parent, named as in tasks"
        ) from error
    if table.size and len(parents) < len(table):
        raise InputError(f"{name} has two rows for one task; give each task one parent")
    return parents


def _history(found: Found) -> Floats:
    """Return the logged objectives. Of several runs in cells, a tool keeps the best."""
    runs = []
    for role in found.keys() & {"history", "costs"}:
        name, value, _ = found[role]
        for run in value.flat if value.dtype == object else [value]:
            log = checks.floats(run, name)
            is_table = role == "costs" and log.ndim > 1 and log.shape[1] > 1
            runs.append(np.ravel(log[:, 1] if is_table else log))
    return min(filter(len, runs), key=lambda log: log[-1], default=np.empty(0))


def _parts(found: Found, history: Floats) -> dict[str, Any]:
    """Return the arguments of `check`."""
    roles = [role for role in found if role not in {*DATA, "rows", "history", "costs"}]
    parts = {role: io.dense(found[role].value) for role in roles}
    has_outputs = parts.keys() & {"predictions", "probabilities"}
    if not parts.keys() & {"W", "alpha"}:
        if not has_outputs:
            return {"objective": parts["objective"]}
        parts.pop("objective", None)  # There is nothing to compare it with.
    if has_outputs and "rows" in found:
        parts["X"] = found["rows"].value
    if len(history):
        parts["objective"] = history[-1]
    return {k: part for k, part in parts.items() if k not in ("D", "Omega") or part.size}
