"""The records of problems and solutions, and what must hold of each that is loaded."""

from typing import Any

import numpy as np

from reference import problems, solutions
from reference.problems.stack import Stack
from reference.saving.archive import Writer, require
from reference.saving.codec import Record, declare
from reference.saving.fields import INDICES, NAMED, VECTOR, added, within
from reference.solutions.exact import Space


class _SharingRows(Record):
    """A problem's record, in which `rows`, if it is there, has the row of X for each target."""

    def write(self, obj: Any, writer: Writer, **instead: Any) -> dict[str, Any]:
        if isinstance(obj.features, Stack):
            return super().write(obj, writer, X=obj.features.table, rows=obj.features.rows)
        return super().write(obj, writer)

    def made(self, parts: dict[str, Any]) -> Any:
        if (rows := parts.pop("rows")) is not None:
            require(within(rows, 0, parts["X"].shape[0]), "rows: an index is outside X")
            parts["X"] = Stack(parts["X"], rows)
        return super().made(parts)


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


def _stages_fit(solution: Any) -> bool:
    return solution.stage1 is None or solution.stage1.stage1 is None


def _program_fits(solution: Any) -> bool:
    if hasattr(solution.problem, "Y"):
        return _embedding_fits(solution)
    return callable(solution.predict)  # Asking for it checks the shapes of W and its intercepts.


# Problems, and the solutions that have no checks here, check their own fields when they are made.
_RATIONALS: dict[str, Any] = {"rationals": added(NAMED["rationals"])}
SAVED = (
    Record("mml-problem", problems.LabelingProblem, **_RATIONALS),
    Record("ridge-problem", problems.FSpaceRidgeProblem, **_RATIONALS),
    _SharingRows("multitask-problem", problems.MultiTaskProblem, **_RATIONALS, rows=added(INDICES)),
    Record("weighted-problem", problems.WeightedMultiTaskProblem, **_RATIONALS),
    Record("mml-solution", solutions.LabelingSolution, _multipliers_fit),
    Record(
        "mml-explicit-solution",
        solutions.ExplicitLabelingSolution,
        _multipliers_fit,
        _embedding_fits,
    ),
    Record(
        "mml-saturated-solution", solutions.SaturatedLabelingSolution, _saturated_fits, version=3
    ),
    Record("ridge-solution", solutions.FSpaceRidgeSolution, _coefficients_fit),
    Record("ridge-explicit-solution", solutions.ExplicitFSpaceRidgeSolution, _explicit_ridge_fits),
    Record("multitask-solution", solutions.MultiTaskSolution, intercept=VECTOR),
    Record("weighted-solution", solutions.WeightedSolution, _stages_fit),
    Record("program-solution", solutions.ProgramSolution, _program_fits, version=3),
)
declare(
    *SAVED,
    Record("certificate", solutions.Certificate),
    Record("program-certificate", solutions.ProgramCertificate),
    Record("multipliers", solutions.Multipliers),
    Record("exact", solutions.Exact, lambda exact: exact.lower <= exact.upper),
    Record("space", Space),
)
