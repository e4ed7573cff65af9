"""The optimality conditions of MML, pair by pair, under a reading of eq. (4) of Kazawa et al.

A slack variable serves one pair of a sample and a rival, or all the pairs of a sample. Only those
of its pairs that need the whole slack have multipliers. These sum to at most C, and to C if the
slack is not 0. And W = Σ α (φ(L_i) - φ(ω)) x_iᵀ / ‖φ(L_i) - φ(ω)‖. Given α, the last condition
fixes the margins, and the others are checked. Given W, the others fix most multipliers, and least
squares finds the rest.

Every table here has a row for each sample and a column for each label set.
"""

import math
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from reference.certificate.labeling.formulas import distance_squared, is_rival, numbers
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions import Multipliers
from reference.solutions.certainty import lengths
from reference.solutions.decoding import all_sets
from reference.solutions.expansion import dense
from reference.validate.hypotheses import Unaffordable
from reference.validate.labeling.embeddings import MAX_LABELS, Embedded

AT_MARGIN = 1e-4
MAX_PAIRS, MAX_UNKNOWNS, MAX_ENTRIES = 2_000_000, 1500, 10**7


class Reading(NamedTuple):
    """One way to write the problem: lead / divisor ≥ target - ξ for each pair that is a rival.

    The lead is the score of the truth less the rival's, and F holds the sets' inner products.
    If C is None, it is fitted. The column `weights` multiplies C for each sample.
    """

    X: Matrix
    F: Floats
    is_rival: Bools
    divisor: Any
    target: Any
    C: float | None
    weights: Floats
    one_slack: bool = False  # For each sample, and not for each pair.
    squared: bool = False  # A slack costs C·ξ².

    def by_slack(self, table: Floats) -> Floats:
        """Return a table with a row for each slack variable."""
        return table if self.one_slack else table.reshape(-1, 1)


class Fit(NamedTuple):
    """The residual of the conditions, with the C that leaves it."""

    residual: Floats
    C: float

    @property
    def left(self) -> float:
        return float(np.linalg.norm(self.residual))


class Pairs:
    """Every pair of a sample and one of `sets`, with the `right` reading of eq. (4).

    `apart` counts the labels in which a set differs from the truth, whose column is `truth`.
    """

    def __init__(self, problem: LabelingProblem, given: Any) -> None:
        Y, (m, L) = problem.Y, problem.Y.shape
        if L > MAX_LABELS or m * 2**L > MAX_PAIRS:
            raise Unaffordable
        self.problem, self.given = problem, given
        self.sets = sets = given.sets if isinstance(given, Embedded) else all_sets(L)
        self.sizes = sets.sum(axis=1)
        self.counts = shared, s, t = 1.0 * sets @ sets.T, self.sizes[:, None], self.sizes
        self.apart = Y.sum(axis=1)[:, None] + self.sizes - 2.0 * Y @ sets.T
        self.truth, c = self.apart.argmin(axis=1), problem.row_weights[:, None]
        # An embedding may lack ∅, and so some samples' truth. All-zero rows do not move W.
        self.live = np.c_[(self.apart.min(axis=1) == 0) & (lengths(problem.X) > 0)]
        rivals = is_rival(shared[self.truth], s[self.truth], t, problem.rivals)
        if isinstance(given, Embedded):
            F = given.phi @ given.phi.T
        else:
            F = 1 - distance_squared(shared, s, t, problem.similarity) / 2
        rivals &= self.live & (c > 0)
        self.right = Reading(problem.X, F, rivals, self.distances(F), 1.0, problem.C, c)

    def distances(self, F: Floats) -> Floats:
        """Return ‖φ(L_i) - φ(ω)‖ under these inner products, or 1 where that is 0."""
        squares = F.diagonal()[self.truth, None] + F.diagonal() - 2 * F[self.truth]
        return np.sqrt(np.where(squares > 1e-12, squares, 1))

    def margins(self, reading: Reading) -> Floats:
        """Return lead / divisor for each pair."""
        scores = self.scores(reading)
        return (np.take_along_axis(scores, self.truth[:, None], 1) - scores) / reading.divisor

    def slack(self, reading: Reading) -> Floats:
        """Return by how much each margin is short of its target, or -∞ if it is no rival's."""
        return np.where(reading.is_rival, reading.target - self.margins(reading), -np.inf)

    def by_set(self, amounts: Floats) -> Floats:
        """Return each sample's Σ_ω amount·(L_i - ω), as a coefficient on each label set."""
        sums = -amounts
        sums[np.arange(len(sums)), self.truth] += amounts.sum(axis=1)
        return sums

    def scores(self, reading: Reading) -> Floats:
        raise NotImplementedError


class Multiplied(Pairs):
    """The pairs, with a multiplier given for each."""

    given: Multipliers

    @cached_property
    def alpha(self) -> Floats:
        alpha = np.zeros(self.apart.shape)
        columns = np.argsort(numbers(self.sets))[numbers(self.given.rivals)]
        alpha[self.given.rows, columns] = self.given.values
        return alpha * self.live * (self.apart > 0)

    def per_weight(self, reading: Reading) -> Floats:
        """Return the multipliers over their samples' weights, so that they are bounded by C."""
        return self.alpha / np.where(reading.weights, reading.weights, 1)

    def scores(self, reading: Reading) -> Floats:
        X, own = reading.X, self.by_set(self.alpha / reading.divisor) @ reading.F
        return dense(X @ X.T) @ own if X.shape[0] < X.shape[1] else X @ (X.T @ own)

    def fit(self, reading: Reading) -> Fit:
        """Return how far one projected gradient step on the dual would move each multiplier."""
        alpha, slack = map(reading.by_slack, (self.per_weight(reading), self.slack(reading)))
        step, xi = abs(alpha).max(), slack.max(axis=1, keepdims=True).clip(0)
        total = alpha.sum(axis=1, keepdims=True)
        if reading.squared:
            C = reading.C or np.vdot(total, xi) / (2 * np.vdot(xi, xi) or 1)
            moves = alpha - 2 * C * xi
        else:
            C = reading.C or abs(total).max()
            of_total = total - (total + step * xi).clip(0, C)
            moves = np.minimum(alpha, step * (xi - slack)) + of_total / math.sqrt(alpha.shape[1])
        return Fit(moves.reshape(self.alpha.shape) / step, C)


class Weighted(Pairs):
    """The pairs, with a W (r, d) given in an embedding φ of the label sets."""

    given: Embedded

    def scores(self, reading: Reading) -> Floats:
        return reading.X @ self.given.W.T @ self.given.phi.T

    def fit(self, reading: Reading) -> Fit:
        """Return W less the nearest W of multipliers that its margins allow, over its norm."""
        slack, w = reading.by_slack(self.slack(reading)), self.given.W.ravel()
        xi, near = slack.max(axis=1, keepdims=True).clip(0), AT_MARGIN * np.max(reading.target)
        may_have = slack >= xi - near
        is_at_C = may_have & (xi > near) & (may_have.sum(axis=1, keepdims=True) == 1)
        known, is_free = 1.0 * is_at_C, may_have & ~is_at_C
        if reading.squared:
            known, is_free = 2 * xi, np.zeros_like(is_free)
        sums = self.by_set(reading.weights * known.reshape(self.apart.shape) / reading.divisor)
        base = (reading.X.T @ (sums @ self.given.phi)).T.ravel()
        atoms = self._atoms(reading, *np.nonzero(is_free.reshape(self.apart.shape)))
        slacks, group = np.unique(np.nonzero(is_free)[0], return_inverse=True)
        C, alpha = _mixture(w, base, atoms, group, xi[slacks, 0] <= near, reading.C)
        return Fit((w - C * base - alpha @ atoms) / np.linalg.norm(w), C)

    def _atoms(self, reading: Reading, rows: Ints, sets: Ints) -> Floats:
        """Return the flat W of a unit multiplier on each of these pairs."""
        phi, size = self.given.phi, self.given.W.size
        if len(rows) > MAX_UNKNOWNS or len(rows) * size > MAX_ENTRIES:
            raise Unaffordable
        divisors = np.broadcast_to(reading.divisor, self.apart.shape)[rows, sets]
        u = (phi[self.truth[rows]] - phi[sets]) / divisors[:, None] * reading.weights[rows]
        return (u[:, :, None] * dense(reading.X[rows])[:, None, :]).reshape(len(rows), size)


def _mixture(
    w: Floats, base: Floats, atoms: Floats, group: Ints, may_spare: Bools, C: float | None
) -> tuple[float, Floats]:
    """Return C and α ≥ 0 with w ≈ C·base + α·atoms, where each group's α and its spare sum to C."""
    if math.inf == C:  # Then no margin may be short.
        return 0.0, np.zeros(len(atoms)) if base.any() else _nonnegative(atoms.T, w)
    n, stiffness = len(may_spare), np.linalg.norm(atoms, axis=1).max(initial=0)
    sums = np.column_stack([-np.ones(n), np.eye(n)[:, group], np.eye(n)[:, may_spare]])
    fits = np.column_stack([base, atoms.T, np.zeros((len(w), may_spare.sum()))])
    A, b = np.vstack([fits, stiffness * sums]), np.r_[w, np.zeros(n)]
    found = _nonnegative(A, b) if C is None else np.r_[C, _nonnegative(A[:, 1:], b - C * A[:, 0])]
    C, alpha = found[0], found[1 : 1 + len(atoms)]
    totals = np.bincount(group, alpha, n)  # The sums must hold exactly.
    wanted = np.where(may_spare, totals.clip(None, C), C)
    return float(found[0]), alpha * (wanted / np.where(totals, totals, 1))[group]


def _nonnegative(A: Floats, b: Floats) -> Floats:
    try:
        return nnls(A, b, maxiter=30 * A.shape[1])[0] if A.shape[1] else np.zeros(0)
    except RuntimeError as error:
        raise Unaffordable from error
