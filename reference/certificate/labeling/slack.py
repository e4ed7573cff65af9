"""Σξ of MML eq. (4), over every sample and rival, for the W that multipliers stand for.

Each slack counts as many times as its row's weight c_i.
"""

import math
import sys
from collections.abc import Callable
from functools import partial

import numpy as np

from reference.certificate.labeling import compiling, formulas, rounding
from reference.certificate.labeling.multipliers import counts
from reference.certificate.labeling.sweep import Sweep
from reference.certificate.labeling.weights import Images
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats, Ints
from reference.solutions import Multipliers

SMALL = 2**18  # Up to this many samples times sets, every set is scored, and nothing is compiled.
BUDGET = 50_000_000  # Branches that one certificate may make by splitting classes of rivals.
TRIAL = 1_000_000  # Under a time limit, this many are timed, to turn the time left into a budget.
BATCH_ENTRIES = 2**18  # Score-table entries in one compiled call; Ctrl-C is heard between calls.


def slack_sum(
    images: Images, problem: LabelingProblem, nonzero_rows: Bools, deadline: float = math.inf
) -> tuple[float, bool]:
    """Return Σξ over `nonzero_rows`, and whether budget or time ran out, making it a loose bound.

    The score of each truth is lowered by its sample's drift and noise.
    """
    Y, L, c = problem.Y, problem.Y.shape[1], problem.row_weights
    errors = images.drift + images.noise
    if max(len(Y), L * L) * 2**L <= SMALL:
        return Sweep(problem).slack_sum(images, nonzero_rows), False

    from reference.certificate.labeling import listing  # This loads Numba.

    reach = formulas.RIVALS[problem.rivals].reach(L)  # Sizes differ by no more than labels do.
    budget = BUDGET if reach > 1 else sys.maxsize  # Neighbors can always be listed.
    binomials = listing.binomials(L)
    truth_sizes, left = Y.sum(axis=1), nonzero_rows.copy()
    total, truncated = 0.0, False
    for t in np.unique(truth_sizes[nonzero_rows]):
        rows = np.flatnonzero(nonzero_rows & (truth_sizes == t))
        normalisers = _normalisers(t, problem)
        smallest = max(0, t - reach)
        R = images.R[smallest : t + reach + 1]
        step = max(1, BATCH_ENTRIES // (len(R) * L))
        for start in range(0, len(rows), step):
            if compiling.now() >= deadline:
                return total + rough_sum(images, problem, np.flatnonzero(left)), True
            batch = rows[start : start + step]
            truth_first = np.argsort(~Y[batch], axis=1)[:, None, :]
            Z = R @ np.take_along_axis(images.labels[batch], truth_first, axis=2)
            inside, outside = _descending(Z[:, :, :t]), _descending(Z[:, :, t:])
            empty = images.empty[batch]
            truth = (inside[:, t - smallest].sum(axis=1) if t else empty) - errors[batch]
            tables = inside, outside, smallest, truth, empty, normalisers, binomials
            slack_sums = partial(compiling.call, listing.slack_sums, *tables)
            part, spent, cut = _in_time(slack_sums, c[batch], budget, deadline)
            budget -= spent
            total += part * (1 + rounding.relative_error(spent))  # They are summed in turn.
            truncated |= cut
            left[batch] = False
    return float(total), truncated


def _in_time(
    slack_sums: Callable[[int, Floats], tuple[int, bool]], c: Floats, budget: int, deadline: float
) -> tuple[float, int, bool]:
    """Return Σξ for samples of weights c, the branches made, and whether it was cut short.

    Compiled code cannot read the clock. So a trial shows how many fit into half of the time left.
    """

    def listed(allowed: int) -> tuple[float, int, bool]:
        unspent, cut = slack_sums(allowed, sums := np.zeros(len(c)))
        return (c * sums).sum(), allowed - unspent, cut

    if math.isinf(deadline) or budget <= TRIAL:
        return listed(budget)
    began = compiling.now()
    total, spent, cut = listed(TRIAL)
    now = compiling.now()
    allowed = int(min(budget, TRIAL * (deadline - now) / 2 / max(now - began, 1e-9)))
    return listed(allowed) if cut and allowed > TRIAL else (total, spent, cut)


def rough_sum(images: Images, problem: LabelingProblem, rows: Ints) -> float:
    """Bound Σξ over `rows` at once: no margin is below -‖Wx‖, and no normaliser below 1 / √L."""
    L = problem.Y.shape[1]
    squares = images.empty**2 + np.einsum("ikl,ikl->i", images.labels, images.labels)
    worst = 1 + np.sqrt(squares) + math.sqrt(L) * (images.drift + images.noise)
    return (problem.row_weights * worst)[rows].sum() * formulas.RIVALS[problem.rivals].number(L)


def drift_in_norm(
    alpha: Multipliers, is_feasible: bool, images: Images, problem: LabelingProblem, deadline: float
) -> float:
    """Return what must join ½‖W‖² + C `slack_sum` for it to bound eq. (4) at the exact W of α.

    If margin p of the exact W is higher by e_p, its ½‖W‖² is higher by at most Σ α_p e_p. So a
    pair adds C c_i ξ + α_p e_p, and `slack_sum` took the least e_p. Where ξ stays positive and
    α_p ≤ C c_i, that is the worst for both terms together, and the second is negative.
    """
    Y, errors = problem.Y, images.drift + images.noise
    distances = np.sqrt(formulas.distance_squared(*counts(alpha, Y), problem.similarity))
    terms = abs(alpha.values) * images.drift[alpha.rows] / distances
    if not is_feasible:
        return float(terms.sum())
    step = max(1, BATCH_ENTRIES // (1 + images.labels[0].size))
    truth = np.concatenate([_scores(images, rows, Y[rows]) for rows in _batches(len(Y), step)])
    for p in _batches(len(terms), step):
        if compiling.now() > deadline:
            break
        rows = alpha.rows[p]
        greatest_lead = truth[rows] + errors[rows] - _scores(images, rows, alpha.rivals[p])
        terms[p[greatest_lead < distances[p]]] *= -1
    return float(terms.sum())


def _batches(n: int, step: int) -> list[Ints]:
    return [np.arange(start, min(n, start + step)) for start in range(0, n, step)]


def _scores(images: Images, rows: Ints, sets: Bools) -> Floats:
    """Return the score that each of `rows` gives to its own one of `sets`."""
    sizes = sets.sum(axis=1)
    sums = (images.labels[rows] @ sets[:, :, None].astype(float))[:, :, 0]
    return np.where(sizes, (sums * images.R[sizes]).sum(axis=1), images.empty[rows])


def _normalisers(t: int, problem: LabelingProblem) -> Floats:
    """Return ‖φ(T) - φ(ω)‖ at [a, b] for the rivals that keep a labels of T and add b others.

    |T| = t. The entry is 0 where such sets are not rivals.
    """
    a, b = np.arange(t + 1)[:, None], np.arange(problem.Y.shape[1] - t + 1)
    distances = np.sqrt(formulas.distance_squared(a, a + b, t, problem.similarity))
    return distances * formulas.is_rival(a, a + b, t, problem.rivals)


def _descending(Z: Floats) -> Floats:
    return np.ascontiguousarray(np.sort(Z, axis=2)[:, :, ::-1])
