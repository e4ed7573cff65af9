"""Copy a problem into the form of docs/proof-files.md, with its data as the user gave it."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from reference.errors import InputError
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    WeightedMultiTaskProblem,
)
from reference.problems.categories import Labels
from reference.problems.checks import Matrix
from reference.problems.rationals import spelled
from reference.problems.stack import Stack
from reference.problems.terms import PARAMETERS

Json: TypeAlias = dict[str, Any]

MODELS: dict[type, str] = {
    LabelingProblem: "labeling",
    FSpaceRidgeProblem: "fridge",
    MultiTaskProblem: "multitask",
    WeightedMultiTaskProblem: "weighted",
}
STAGE_2 = ("normalizer", "refine")  # The convex stage of wMTL does not depend on these.
APART = ("parents", "task_order", "class_order", "edges", "bounds")  # These are stated below.
ALWAYS = ("trace_squared", "trace", "ridge")  # The format has these keys even where they are 0.


def stated(problem: Any, *, exactly: bool = False) -> Json:
    """Return the `problem` of a proof file: every argument, so that none can be passed over.

    Its numbers are the problem's floats, or `exactly` those that it was given.
    """
    names = [f.name for f in dataclasses.fields(problem) if f.init]
    given = {name: getattr(problem, name) for name in reversed(names) if name != "X"}
    left_out = {*STAGE_2, *APART, *(name for name in given if given[name] is None)}
    if isinstance(problem, MultiTaskProblem):
        left_out |= set(PARAMETERS) - {*ALWAYS, *problem.penalties, *problem.loss_parameters}
    if given.get("class_order") is not None:
        position = {label: k for k, label in enumerate(_builtin(problem.classes))}
        given["y"] = np.array([position[label] for label in _builtin(problem.y)])
    arguments = {name: _plain(name, given[name]) for name in given if name not in left_out}
    if given.get("parents") or given.get("task_order") is not None:
        arguments |= _tasks(problem, given.get("parents") or {}, given.get("task_order") is None)
    if given.get("edges"):
        links = (a.tolist() for a in problem.links)
        arguments["edges"] = [list(edge) for edge in zip(*links, strict=True)]
    if given.get("bounds"):
        sides = (np.where(np.isinf(side), np.array(None), side) for side in problem.bounds)
        arguments["bounds"] = [side.T.tolist() for side in sides]
    X = problem.features
    if isinstance(X, Stack):
        X, arguments["rows"] = X.table, X.rows.tolist()
    arguments |= {"n_features": X.shape[1], "X": rows(X)}
    exact = _rationals(problem) if exactly and problem.rationals else {}
    return {"model": MODELS[type(problem)], **arguments} | exact


def _rationals(problem: Any) -> Json:
    """Return the arguments that floats do not hold, with text for such numbers."""

    def number(x: Any) -> Any:
        return spelled(x) if x != float(x) else float(x) if abs(x) < math.inf else None

    given = problem.rationals.values.items()
    exact = {name: np.asarray(np.frompyfunc(number, 1, 1)(a), object) for name, a in given}
    written = {name: a.tolist() for name, a in exact.items()}
    if "X" in exact:
        written["X"] = [[np.flatnonzero(x).tolist(), x[x != 0].tolist()] for x in exact["X"]]
    if "edges" in exact:
        place = problem.task_labels.tolist().index
        edges = zip(problem.edges, written["edges"], strict=True)
        written["edges"] = [[place(s), place(t), weight] for (s, t, _), weight in edges if weight]
    if "bounds" in exact:
        sides = zip(
            np.split(exact["bounds"], [problem.bounds[0].size]), problem.bounds, strict=True
        )
        written["bounds"] = [side.reshape(own.shape).T.tolist() for side, own in sides]
    return written


def rows(matrix: Matrix) -> list[Any]:
    """Return a matrix as rows of [columns, entries]."""
    A = sp.csr_array(matrix)
    columns, entries, starts = A.indices.tolist(), A.data.tolist(), A.indptr.tolist()
    return [[columns[part], entries[part]] for part in map(slice, starts, starts[1:])]


def _plain(name: str, value: Any) -> Any:
    """Return an argument as JSON that means the same."""
    if isinstance(value, bool | float | str):
        return value
    if isinstance(value, np.ndarray) and value.ndim == 1:
        return _labels(value) if name in ("y", "tasks") else value.tolist()
    if name in ("Y", "tasks") and np.isin(value, (0, 1)).all():
        return value.astype(int).tolist()
    raise InputError(f"a proof file cannot state {name}={value!r}; use the ordinary certificate")


def _labels(array: Labels) -> list[Any]:
    """Return strings or numbers as they are. JSON has no other kind: those become their ranks."""
    labels = _builtin(array.tolist())
    if _fit_json(labels):
        return labels
    rank = {label: k for k, label in enumerate(sorted(set(labels)))}
    return [rank[label] for label in labels]


def _tasks(problem: Any, parents: dict[Any, Any], is_sorted: bool) -> Json:
    """Return `parents` as pairs, and `tasks`. Labels become numbers if that keeps their order."""
    tasks = problem.tasks
    given = _builtin(tasks.tolist() if tasks.ndim == 1 else range(tasks.shape[1]))
    pairs = list(zip(_builtin(parents), _builtin(parents.values()), strict=True))
    inner = sorted({parent for _, parent in pairs})
    names = {label: label for label in [*given, *inner]}
    if not (is_sorted and _fit_json(given) and _fit_json(inner)):
        names = {label: k for k, label in enumerate(_builtin(problem.task_labels))}
        names |= {label: len(set(given)) + k for k, label in enumerate(inner)}
    if tasks.ndim == 2:  # Its columns keep their numbers.
        names |= {label: label for label in given}
    links = [[names[child], names[parent]] for child, parent in pairs]
    written = {"parents": links} if links else {}
    return written | ({"tasks": [names[label] for label in given]} if tasks.ndim == 1 else {})


def _builtin(labels: Iterable[Any]) -> list[Any]:
    return [a.item() if isinstance(a, np.generic) else a for a in labels]


def _fit_json(labels: list[Any]) -> bool:
    return all(type(a) is str for a in labels) or all(map(_is_number, labels))


def _is_number(a: Any) -> bool:
    return (type(a) is float and math.isfinite(a)) or (type(a) is int and abs(a) < 2**128)
