"""Read a candidate's multipliers, and make them feasible for MML eq. (5)."""

import numpy as np
import scipy.sparse as sp

from reference.certificate.labeling import formulas
from reference.certificate.reading import checked, checked_indices, require_same_shape
from reference.problems import LabelingProblem, checks
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions import LabelingSolution, Multipliers, SaturatedLabelingSolution


def given(problem: LabelingProblem, solution: LabelingSolution) -> Multipliers | None:
    """Return the solution's `effective` multipliers, or None if any is not finite."""
    require_same_shape(problem, solution.problem)
    alpha, (m, L) = solution.multipliers, problem.Y.shape
    rows = checked_indices(alpha.rows, "multipliers.rows", 0, m - 1)
    values = checked(alpha.values, "multipliers.values", rows.shape)
    rivals = np.asarray(alpha.rivals)
    if rivals.dtype != bool or rivals.shape != (len(rows), L):
        marks = checked(rivals, "multipliers.rivals", (len(rows), L))
        rivals = checks.indicators(marks, "solution.multipliers.rivals")
    if not np.isfinite(values).all():
        return None
    zeros = isinstance(solution, SaturatedLabelingSolution)  # Unlisted, they could be at C.
    nonzero_rows = find_nonzero_rows(problem.X)
    return effective(Multipliers(rows, rivals, values), problem.Y, nonzero_rows, zeros=zeros)


def find_nonzero_rows(X: Matrix) -> Bools:
    """Mark the samples whose multipliers move W."""
    return np.diff(X.indptr) > 0 if sp.issparse(X) else X.any(axis=1)  # A problem stores no zeros.


def effective(
    alpha: Multipliers, Y: Bools, nonzero_rows: Bools, *, zeros: bool = False
) -> Multipliers:
    """Return the multipliers that move W, each key once, in order of their rows.

    With `zeros`, those that would but for their value are kept too.
    """
    keep = (alpha.rivals != Y[alpha.rows]).any(axis=1) & nonzero_rows[alpha.rows]
    keep &= zeros | (alpha.values != 0)
    return _merged(Multipliers(alpha.rows[keep], alpha.rivals[keep], alpha.values[keep]))


def feasible(alpha: Multipliers, problem: LabelingProblem) -> Multipliers:
    """Return the nearest feasible point to an `effective` α: α itself, if it is feasible."""
    values = np.clip(alpha.values, 0, problem.C * problem.row_weights[alpha.rows])
    values[~formulas.is_rival(*counts(alpha, problem.Y), problem.rivals)] = 0
    is_same = np.array_equal(values, alpha.values)
    return alpha if is_same else Multipliers(alpha.rows, alpha.rivals, values)


def counts(alpha: Multipliers, Y: Bools) -> tuple[Ints, Ints, Ints]:
    """Return |ω ∩ L_i|, |ω| and |L_i| for each multiplier."""
    shared = (alpha.rivals & Y[alpha.rows]).sum(axis=1)
    return shared, alpha.rivals.sum(axis=1), Y.sum(axis=1)[alpha.rows]


def distances(alpha: Multipliers, problem: LabelingProblem, kind: type = np.float64) -> Floats:
    """Return ‖φ(L_i) - φ(ω)‖ for each multiplier, in this type."""
    shared, s, t = counts(alpha, problem.Y)
    return np.sqrt(formulas.distance_squared(shared, s.astype(kind), t, problem.similarity))


def _merged(alpha: Multipliers) -> Multipliers:
    """Add up the values of each key, so that repeating a key cannot get round α ≤ C."""
    packed = np.packbits(alpha.rivals, axis=1)
    order = np.lexsort((*packed.T, alpha.rows))
    rows, packed = alpha.rows[order], packed[order]
    is_first = np.ones(len(rows), dtype=bool)
    is_first[1:] = (rows[1:] != rows[:-1]) | (packed[1:] != packed[:-1]).any(axis=1)
    first = np.flatnonzero(is_first)
    values = np.add.reduceat(alpha.values[order], first)
    return Multipliers(rows[first], alpha.rivals[order[first]], values)
