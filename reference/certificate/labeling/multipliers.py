"""Read a candidate's multipliers, and make them feasible for MML eq. (5)."""

import numpy as np

from reference.certificate.labeling import formulas
from reference.certificate.reading import checked, checked_indices
from reference.problems import LabelingProblem, checks
from reference.problems.checks import Bools, Ints
from reference.solutions.multipliers import Multipliers


def validated(alpha: Multipliers, m: int, L: int) -> Multipliers:
    """Return α as arrays whose keys name a row and a label set. Its values may be anything."""
    rows = checked_indices(alpha.rows, "multipliers.rows", 0, m - 1)
    values = checked(alpha.values, "multipliers.values", rows.shape)
    rivals = np.asarray(alpha.rivals)
    if rivals.dtype != bool or rivals.shape != (len(rows), L):
        marks = checked(rivals, "multipliers.rivals", (len(rows), L))
        rivals = checks.indicators(marks, "solution.multipliers.rivals")
    return Multipliers(rows, rivals, values)


def effective(
    alpha: Multipliers, Y: Bools, nonzero_rows: Bools, *, zeros: bool = False
) -> Multipliers:
    """Return the multipliers that move W, each key once, in order of their rows.

    With `zeros`, those that would but for their value are kept too.
    """
    wrong = (alpha.rivals != Y[alpha.rows]).any(axis=1)
    return _merged(_subset(alpha, wrong & nonzero_rows[alpha.rows] & (zeros | (alpha.values != 0))))


def feasible(alpha: Multipliers, problem: LabelingProblem, *, zeros: bool = False) -> Multipliers:
    """Return the nearest feasible point to an `effective` α: α itself, if it is feasible."""
    values = np.clip(alpha.values, 0, problem.C * problem.row_weights[alpha.rows])
    values[~formulas.is_rival(*counts(alpha, problem.Y), problem.rivals)] = 0
    if np.array_equal(values, alpha.values):
        return alpha
    return _subset(Multipliers(alpha.rows, alpha.rivals, values), zeros | (values > 0))


def counts(alpha: Multipliers, Y: Bools) -> tuple[Ints, Ints, Ints]:
    """Return |ω ∩ L_i|, |ω| and |L_i| for each multiplier."""
    shared = (alpha.rivals & Y[alpha.rows]).sum(axis=1)
    return shared, alpha.rivals.sum(axis=1), Y.sum(axis=1)[alpha.rows]


def _subset(alpha: Multipliers, keep: Bools) -> Multipliers:
    return Multipliers(alpha.rows[keep], alpha.rivals[keep], alpha.values[keep])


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
