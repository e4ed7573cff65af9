"""Σξ of MML eq. (4), over every sample and rival, for the W that multipliers stand for."""

import sys

import numpy as np

from reference.certificate.labeling import explicit, formulas
from reference.certificate.labeling.weights import Images
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats

SMALL = 2**20  # Up to this many samples times sets, every set is scored, and nothing is compiled.
BUDGET = 50_000_000  # Branches that one certificate may make by splitting classes of rivals.
BATCH_ENTRIES = 2**18  # Score-table entries in one compiled call; Ctrl-C is heard between calls.


def slack_sum(images: Images, problem: LabelingProblem, nonzero_rows: Bools) -> tuple[float, bool]:
    """Return Σξ over `nonzero_rows`, and whether the budget ran out, making it an upper bound."""
    Y, L = problem.Y, problem.Y.shape[1]
    if max(len(Y), L * L) * 2**L <= SMALL:
        sets = (np.arange(2**L)[:, None] >> np.arange(L)) % 2 == 1
        flat = np.column_stack([images.empty, images.labels.reshape(len(Y), -1)])
        phi = images.R[sets.sum(axis=1), :, None] * sets[:, None, :]
        phi = np.column_stack([~sets.any(axis=1), phi.reshape(len(sets), -1)])
        return explicit.slack_sum(flat[nonzero_rows], phi, sets, Y[nonzero_rows], problem), False

    from reference.certificate.labeling import listing  # This loads Numba.

    reach = formulas.RIVALS[problem.rivals].reach(L)  # Sizes differ by no more than labels do.
    budget = BUDGET if reach > 1 else sys.maxsize  # Neighbors can always be listed.
    binomials = listing.binomials(L)
    truth_sizes = Y.sum(axis=1)
    total, truncated = 0.0, False
    for t in np.unique(truth_sizes[nonzero_rows]):
        rows = np.flatnonzero(nonzero_rows & (truth_sizes == t))
        normalisers = _normalisers(t, problem)
        smallest = max(0, t - reach)
        R = images.R[smallest : t + reach + 1]
        step = max(1, BATCH_ENTRIES // (len(R) * L))
        for start in range(0, len(rows), step):
            batch = rows[start : start + step]
            truth_first = np.argsort(~Y[batch], axis=1)[:, None, :]
            Z = R @ np.take_along_axis(images.labels[batch], truth_first, axis=2)
            inside, outside = _descending(Z[:, :, :t]), _descending(Z[:, :, t:])
            empty = images.empty[batch]
            truth = inside[:, t - smallest].sum(axis=1) if t else empty
            sums = np.zeros(len(truth))
            budget, cut = listing.slack_sums(
                inside, outside, smallest, truth, empty, normalisers, binomials, budget, sums
            )
            total += sums.sum()
            truncated |= cut
    return float(total), truncated


def _normalisers(t: int, problem: LabelingProblem) -> Floats:
    """Return ‖φ(T) - φ(ω)‖ at [a, b] for the rivals that keep a labels of T and add b others.

    |T| = t. The entry is 0 where such sets are not rivals.
    """
    a, b = np.arange(t + 1)[:, None], np.arange(problem.Y.shape[1] - t + 1)
    distances = np.sqrt(formulas.distance_squared(a, a + b, t, problem.similarity))
    return distances * formulas.is_rival(a, a + b, t, problem.rivals)


def _descending(Z: Floats) -> Floats:
    return np.ascontiguousarray(np.sort(Z, axis=2)[:, :, ::-1])
