"""Copy a problem into the form of docs/proof-files.md, with its data as the user gave it."""

import dataclasses
import math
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


def stated(problem: Problem) -> Json:
    """Return the `problem` of a proof file: every argument, so that none can be passed over."""
    names = [
        f.name for f in dataclasses.fields(problem) if f.init and f.name not in ("X", *STAGE_2)
    ]
    arguments = {name: _plain(getattr(problem, name)) for name in reversed(names)}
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
    labels = [a.item() if isinstance(a, np.generic) else a for a in array.tolist()]
    if all(type(a) is str for a in labels) or all(map(_is_number, labels)):
        return labels
    rank = {label: k for k, label in enumerate(sorted(set(labels)))}
    return [rank[label] for label in labels]


def _is_number(a: Any) -> bool:
    return (type(a) is float and math.isfinite(a)) or (type(a) is int and abs(a) < 2**128)
