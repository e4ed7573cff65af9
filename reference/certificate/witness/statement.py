"""Copy a problem into the form of docs/proof-files.md, with its data as the user gave it."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp

from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    Problem,
    WeightedMultiTaskProblem,
)
from reference.problems.categories import Labels
from reference.problems.checks import Matrix

Json: TypeAlias = dict[str, Any]

MODELS: dict[type, str] = {
    LabelingProblem: "labeling",
    FSpaceRidgeProblem: "fridge",
    MultiTaskProblem: "multitask",
    WeightedMultiTaskProblem: "weighted",
}
STAGE_2 = ("normalizer", "refine")  # The convex stage of wMTL does not depend on these.
OPTIONAL = ("l21", "l1", "shared", "sample_weight", "parents")  # Left out where None or 0.


def stated(problem: Problem) -> Json:
    """Return the `problem` of a proof file: every argument, so that none can be passed over."""
    names = [
        f.name for f in dataclasses.fields(problem) if f.init and f.name not in ("X", *STAGE_2)
    ]
    arguments = {name: _plain(getattr(problem, name)) for name in reversed(names)}
    arguments = {name: a for name, a in arguments.items() if a or name not in OPTIONAL}
    if isinstance(problem, WeightedMultiTaskProblem) and problem.parents:
        arguments |= _tree(problem.tasks, problem.parents)
    X = {"n_features": problem.X.shape[1], "X": rows(problem.X)}
    return {"model": MODELS[type(problem)], **arguments, **X}


def rows(matrix: Matrix) -> list[Any]:
    """Return a matrix as rows of [columns, entries]."""
    A = sp.csr_array(matrix)
    columns, entries, starts = A.indices.tolist(), A.data.tolist(), A.indptr.tolist()
    return [[columns[part], entries[part]] for part in map(slice, starts, starts[1:])]


def _plain(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    return value.astype(int).tolist() if value.ndim == 2 else _labels(value)


def _labels(array: Labels) -> list[Any]:
    """Return strings or numbers as they are. JSON has no other kind: those become their ranks."""
    labels = _builtin(array.tolist())
    if _fit_json(labels):
        return labels
    rank = {label: k for k, label in enumerate(sorted(set(labels)))}
    return [rank[label] for label in labels]


def _tree(tasks: Labels, parents: dict[Any, Any]) -> Json:
    """Return `parents` as pairs, and `tasks` too if its labels must become numbers with them."""
    given = _builtin(tasks.tolist() if tasks.ndim == 1 else range(tasks.shape[1]))
    pairs = list(zip(_builtin(parents), _builtin(parents.values()), strict=True))
    inner = sorted({parent for _, parent in pairs})
    names = {label: label for label in [*given, *inner]}
    if not (_fit_json(given) and _fit_json(inner)):
        leaves = sorted(set(given) - set(inner))
        names = {label: k for k, label in enumerate(leaves)}
        names |= {label: len(set(given)) + k for k, label in enumerate(inner)}
    if tasks.ndim == 2:  # Its columns keep their numbers.
        names |= {label: label for label in given}
    written = {"parents": [[names[child], names[parent]] for child, parent in pairs]}
    return written | ({"tasks": [names[label] for label in given]} if tasks.ndim == 1 else {})


def _builtin(labels: Iterable[Any]) -> list[Any]:
    return [a.item() if isinstance(a, np.generic) else a for a in labels]


def _fit_json(labels: list[Any]) -> bool:
    return all(type(a) is str for a in labels) or all(map(_is_number, labels))


def _is_number(a: Any) -> bool:
    return (type(a) is float and math.isfinite(a)) or (type(a) is int and abs(a) < 2**128)
