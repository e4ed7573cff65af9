"""The records of problems and solutions."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from reference import problems, solutions
from reference.problems.stack import Stack
from reference.saving import fields
from reference.saving.archive import Writer
from reference.saving.fields import (
    FLAG,
    INDICES,
    LABELS,
    MATRIX,
    NUMBER,
    SETS,
    TEXT,
    VECTOR,
    Field,
    Record,
    added,
    optional,
    within,
)
from reference.solutions.exact import Space


class _SharingRows(Record):
    """A problem's record, in which `rows`, if it is there, has the row of X for each target."""

    def made(self, **parts: Any) -> Any:
        if (rows := parts.pop("rows")) is not None:
            fields.require(within(rows, 0, parts["X"].shape[0]), "rows: an index is outside X")
            parts["X"] = Stack(parts["X"], rows)
        return super().made(**parts)

    def write(self, obj: Any, writer: Writer) -> dict[str, Any]:
        X = obj.features
        shared = {"X": X.table, "rows": X.rows} if isinstance(X, Stack) else {}
        held = {name: getattr(obj, name, None) for name in self.fields.keys() - shared}
        return super().write(SimpleNamespace(**held, **shared), writer)


def _multipliers_fit(solution: Any) -> bool:
    (n, L), alpha = solution.problem.Y.shape, solution.multipliers
    P = len(alpha.values)
    return alpha.rows.shape == (P,) and alpha.rivals.shape == (P, L) and within(alpha.rows, 0, n)


def _saturated_fits(solution: Any) -> bool:
    shape = min(solution.problem.X.shape), 1 + solution.problem.Y.shape[1] ** 2
    return _multipliers_fit(solution) and solution.coefficients.shape == shape


def _embedding_fits(solution: Any) -> bool:
    d, L, r = solution.problem.X.shape[1], solution.problem.Y.shape[1], len(solution.W)
    sets = solution.label_sets
    whole = sets.shape == (2**L, L) and len(np.unique(sets, axis=0)) == 2**L
    return whole and solution.W.shape == (r, d) and solution.embedding.shape == (2**L, r)


def _explicit_ridge_fits(solution: Any) -> bool:
    shape = len(solution.problem.Y), len(solution.W)
    return _embedding_fits(solution) and (solution.dual is None or solution.dual.shape == shape)


def _coefficients_fit(solution: Any) -> bool:
    (n, d), L = solution.problem.X.shape, solution.problem.Y.shape[1]
    sizes, features = solution.sizes, solution.features
    inside = within(sizes, 1, L + 1) and (features is None or within(features, 0, d))
    shape = n if features is None else len(features), 1 + len(sizes) * L
    return inside and solution.coefficients.shape == shape


_ROWS = {"X": fields.FEATURES, "sample_weight": added(VECTOR), "rationals": added(fields.RATIONALS)}
_TARGETS = _ROWS | {"y": fields.TARGETS, "task_order": added(LABELS), "class_order": added(LABELS)}
STRUCTURE = {"edges": added(fields.EDGES), "bounds": added(fields.BOUNDS)}
MML_PROBLEM = Record(
    "mml-problem",
    problems.LabelingProblem,
    _ROWS | {"Y": SETS, "C": NUMBER, "similarity": TEXT, "rivals": TEXT},
)
RIDGE_PROBLEM = Record(
    "ridge-problem", problems.FSpaceRidgeProblem, _ROWS | {"Y": SETS, "ridge": NUMBER}
)
MULTITASK_PROBLEM = _SharingRows(
    "multitask-problem",
    problems.MultiTaskProblem,
    {**_TARGETS, "tasks": LABELS, "loss": TEXT, "task_mean": FLAG, "intercept": FLAG}
    | dict.fromkeys(("trace_squared", "trace", "ridge", "loss_scale"), NUMBER)
    | {**STRUCTURE, "rows": added(INDICES)},
)
WEIGHTED_PROBLEM = Record(
    "weighted-problem",
    problems.WeightedMultiTaskProblem,
    {**_TARGETS, "tasks": fields.TASKS, "lam": NUMBER, "penalty": TEXT, "normalizer": TEXT}
    | {"refine": FLAG, "parents": added(fields.TABLE)},
)

_BOUNDS = "lower", "upper", "gap", "constant", "net_lower", "net_upper"
_CONSEQUENCES = fields.tuples(
    intercept_radii=NUMBER, possible_features=fields.INTEGER, ranks=fields.INTEGER
)
CERTIFICATE = Record(
    "certificate",
    solutions.Certificate,
    dict.fromkeys(_BOUNDS, NUMBER)
    | {"truncated": FLAG, "radius": added(NUMBER), "consequences": added(_CONSEQUENCES)},
)
MULTIPLIERS = Record(
    "multipliers", solutions.Multipliers, {"rows": INDICES, "rivals": SETS, "values": VECTOR}
)

SPACE = Record("space", Space, {"similarity": TEXT, "n_labels": fields.INTEGER})
EXACT = Record(
    "exact",
    solutions.Exact,
    {"proof": fields.LONG_TEXT, "space": optional(SPACE)},
    lambda exact: exact.lower <= exact.upper,
)

_Fields = dict[str, Field | Record]
_CERTIFIED: _Fields = {"certificate": optional(CERTIFICATE), "exact": added(EXACT)}
_EXPLICIT: _Fields = {"W": MATRIX, "label_sets": SETS, "embedding": MATRIX}
_DUAL: _Fields = {"dual": optional(MATRIX)}

MML_SOLUTION = Record(
    "mml-solution",
    solutions.LabelingSolution,
    {"problem": MML_PROBLEM, "multipliers": MULTIPLIERS, **_CERTIFIED, "stopped_by": added(TEXT)},
    _multipliers_fit,
)
MML_EXPLICIT_SOLUTION = Record(
    "mml-explicit-solution",
    solutions.ExplicitLabelingSolution,
    {**MML_SOLUTION.fields, **_EXPLICIT},
    lambda solution: _multipliers_fit(solution) and _embedding_fits(solution),
)
MML_SATURATED_SOLUTION = Record(
    "mml-saturated-solution",
    solutions.SaturatedLabelingSolution,
    {**MML_SOLUTION.fields, "coefficients": MATRIX},
    _saturated_fits,
    version=3,
)
MML_SOLUTIONS = MML_SOLUTION, MML_EXPLICIT_SOLUTION, MML_SATURATED_SOLUTION
RIDGE_SOLUTION = Record(
    "ridge-solution",
    solutions.FSpaceRidgeSolution,
    {
        "problem": RIDGE_PROBLEM,
        "coefficients": MATRIX,
        "sizes": INDICES,
        "features": optional(INDICES),
        **_CERTIFIED,
    },
    _coefficients_fit,
)
RIDGE_EXPLICIT_SOLUTION = Record(
    "ridge-explicit-solution",
    solutions.ExplicitFSpaceRidgeSolution,
    {"problem": RIDGE_PROBLEM, **_EXPLICIT, **_DUAL, **_CERTIFIED},
    _explicit_ridge_fits,
)
MULTITASK_SOLUTION = Record(
    "multitask-solution",
    solutions.MultiTaskSolution,
    {"problem": MULTITASK_PROBLEM, "W": MATRIX, "intercept": VECTOR, **_DUAL, **_CERTIFIED}
    | {"v": added(MATRIX), "parts": added(fields.by_name(MATRIX))},
)
WEIGHTED_SOLUTION = Record(
    "weighted-solution",
    solutions.WeightedSolution,
    {"problem": WEIGHTED_PROBLEM, "W": MATRIX, **_DUAL, **_CERTIFIED}
    | {"stationarity": optional(NUMBER)},
    lambda solution: solution.stage1 is None or solution.stage1.stage1 is None,
)
WEIGHTED_SOLUTION.fields["stage1"] = optional(WEIGHTED_SOLUTION)

PROGRAM_CERTIFICATE = Record(
    "program-certificate",
    solutions.ProgramCertificate,
    {**CERTIFICATE.fields, "rests_on": TEXT, "origin": optional(NUMBER)},
)
PROGRAM_SOLUTION = Record(
    "program-solution",
    solutions.ProgramSolution,
    {
        "problem": fields.one_of(MML_PROBLEM, RIDGE_PROBLEM, MULTITASK_PROBLEM, WEIGHTED_PROBLEM),
        "program": TEXT,
        "variables": fields.ARRAYS,
        "certificate": PROGRAM_CERTIFICATE,
        "label_sets": optional(SETS),
        "embedding": optional(MATRIX),
    },
    # Asking for `predict` checks the shapes of W and its intercepts.
    lambda s: _embedding_fits(s) if hasattr(s.problem, "Y") else callable(s.predict),
    version=3,
)

RECORDS = (
    *(MML_PROBLEM, *MML_SOLUTIONS),
    *(RIDGE_PROBLEM, RIDGE_SOLUTION, RIDGE_EXPLICIT_SOLUTION),
    *(MULTITASK_PROBLEM, MULTITASK_SOLUTION),
    *(WEIGHTED_PROBLEM, WEIGHTED_SOLUTION),
    PROGRAM_SOLUTION,
)
