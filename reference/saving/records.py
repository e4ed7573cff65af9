"""The records of problems and solutions. A new field must be `added`, so that old files open."""

from typing import Any

import numpy as np

from reference import problems, solutions
from reference.saving.fields import (
    FEATURES,
    FLAG,
    INDICES,
    LABELS,
    MATRIX,
    NUMBER,
    SETS,
    TABLE,
    TARGETS,
    TASKS,
    TEXT,
    VECTOR,
    Field,
    Record,
    added,
    optional,
    require,
    within,
)


def _check_multipliers(solution: Any) -> None:
    (n, L), alpha = solution.problem.Y.shape, solution.multipliers
    P = len(alpha.values)
    fits = alpha.rows.shape == (P,) and alpha.rivals.shape == (P, L) and within(alpha.rows, 0, n)
    require(fits, "the multipliers do not fit the problem")


def _check_embedding(solution: Any) -> None:
    d, L, r = solution.problem.X.shape[1], solution.problem.Y.shape[1], len(solution.W)
    sets = solution.label_sets
    whole = sets.shape == (2**L, L) and len(np.unique(sets, axis=0)) == 2**L
    require(whole, "label_sets does not list every set once")
    fits = solution.W.shape == (r, d) and solution.embedding.shape == (2**L, r)
    require(fits, "W and the embedding do not fit the problem")


def _check_explicit_mml(solution: Any) -> None:
    _check_multipliers(solution)
    _check_embedding(solution)


def _check_explicit_ridge(solution: Any) -> None:
    _check_embedding(solution)
    shape = len(solution.problem.Y), len(solution.W)
    require(solution.dual is None or solution.dual.shape == shape, "dual does not fit the problem")


def _check_coefficients(solution: Any) -> None:
    (n, d), L = solution.problem.X.shape, solution.problem.Y.shape[1]
    sizes, features = solution.sizes, solution.features
    require(within(sizes, 1, L + 1), "a size is outside 1 to L")
    require(features is None or within(features, 0, d), "a feature is outside X")
    shape = n if features is None else len(features), 1 + len(sizes) * L
    require(solution.coefficients.shape == shape, "the coefficients do not fit the problem")


_WEIGHTED = {"sample_weight": added(VECTOR)}
MML_PROBLEM = Record(
    "mml-problem",
    problems.LabelingProblem,
    {"X": FEATURES, "Y": SETS, "C": NUMBER, "similarity": TEXT, "rivals": TEXT, **_WEIGHTED},
)
RIDGE_PROBLEM = Record(
    "ridge-problem",
    problems.FSpaceRidgeProblem,
    {"X": FEATURES, "Y": SETS, "ridge": NUMBER, **_WEIGHTED},
)
MULTITASK_PROBLEM = Record(
    "multitask-problem",
    problems.MultiTaskProblem,
    {"X": FEATURES, "y": TARGETS, "tasks": LABELS, "loss": TEXT}
    | dict.fromkeys(("trace_squared", "trace", "ridge", "loss_scale"), NUMBER)
    | {"task_mean": FLAG, "intercept": FLAG}
    | {"l21": added(NUMBER, 0.0), "l1": added(NUMBER, 0.0), "shared": added(NUMBER), **_WEIGHTED},
)
WEIGHTED_PROBLEM = Record(
    "weighted-problem",
    problems.WeightedMultiTaskProblem,
    {"X": FEATURES, "y": TARGETS, "tasks": TASKS, "lam": NUMBER}
    | {"penalty": TEXT, "normalizer": TEXT, "refine": FLAG, "parents": added(TABLE), **_WEIGHTED},
)

_BOUNDS = "lower", "upper", "gap", "constant", "net_lower", "net_upper"
CERTIFICATE = Record(
    "certificate", solutions.Certificate, dict.fromkeys(_BOUNDS, NUMBER) | {"truncated": FLAG}
)
MULTIPLIERS = Record(
    "multipliers", solutions.Multipliers, {"rows": INDICES, "rivals": SETS, "values": VECTOR}
)

_Fields = dict[str, Field | Record]
_CERTIFIED: _Fields = {"certificate": optional(CERTIFICATE)}
_EXPLICIT: _Fields = {"W": MATRIX, "label_sets": SETS, "embedding": MATRIX}
_DUAL: _Fields = {"dual": optional(MATRIX)}

MML_SOLUTION = Record(
    "mml-solution",
    solutions.LabelingSolution,
    {"problem": MML_PROBLEM, "multipliers": MULTIPLIERS, **_CERTIFIED, "stopped_by": added(TEXT)},
    _check_multipliers,
)
MML_EXPLICIT_SOLUTION = Record(
    "mml-explicit-solution",
    solutions.ExplicitLabelingSolution,
    {**MML_SOLUTION.fields, **_EXPLICIT},
    _check_explicit_mml,
)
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
    _check_coefficients,
)
RIDGE_EXPLICIT_SOLUTION = Record(
    "ridge-explicit-solution",
    solutions.ExplicitFSpaceRidgeSolution,
    {"problem": RIDGE_PROBLEM, **_EXPLICIT, **_DUAL, **_CERTIFIED},
    _check_explicit_ridge,
)
MULTITASK_SOLUTION = Record(
    "multitask-solution",
    solutions.MultiTaskSolution,
    {"problem": MULTITASK_PROBLEM, "W": MATRIX, "intercept": VECTOR, **_DUAL, **_CERTIFIED}
    | {"v": added(MATRIX)},
)


def _read_stage1(value: Any, reader: Any) -> Any:
    require(value["stage1"] is None, "stage 1 has an earlier stage")
    return WEIGHTED_SOLUTION.read(value, reader)


WEIGHTED_SOLUTION: Record = Record(
    "weighted-solution",
    solutions.WeightedSolution,
    {
        "problem": WEIGHTED_PROBLEM,
        "W": MATRIX,
        **_DUAL,
        **_CERTIFIED,
        "stationarity": optional(NUMBER),
        "stage1": optional(Field(lambda s, w: WEIGHTED_SOLUTION.write(s, w), _read_stage1)),
    },
)

RECORDS = (
    *(MML_PROBLEM, MML_SOLUTION, MML_EXPLICIT_SOLUTION),
    *(RIDGE_PROBLEM, RIDGE_SOLUTION, RIDGE_EXPLICIT_SOLUTION),
    *(MULTITASK_PROBLEM, MULTITASK_SOLUTION),
    *(WEIGHTED_PROBLEM, WEIGHTED_SOLUTION),
)
