"""The optimality conditions of MML, pair by pair, under a reading of eq. (4) of Kazawa et al.

A pair of a sample and a rival has α = 0 if its margin is above 1, and α = C if it is below. And
W = Σ α (φ(L_i) - φ(ω)) x_iᵀ / ‖φ(L_i) - φ(ω)‖. Given α, the second fixes the margins and the first
is checked. Given W, the first fixes most multipliers, and least squares finds the rest.

Every table here has a row for each sample and a column for each label set.
"""

import math
from enum import Enum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import nnls

from reference.certificate.labeling.formulas import distance_squared, is_rival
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


class Slacks(Enum):
    """What the slacks cost."""

    PER_PAIR = "C·ξ for each pair"
    PER_SAMPLE = "C·ξ once for each sample"
    SQUARED = "C·ξ² for each pair"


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
    slacks: Slacks = Slacks.PER_PAIR


class Fit(NamedTuple):
    """The residual of the conditions, with the C and the multipliers per weight that leave it."""

    residual: Floats
    C: float
    alpha: Floats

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
        self.problem, self.given, is_embedded = problem, given, isinstance(given, Embedded)
        self.sets = sets = given.sets if is_embedded else all_sets(L)
        self.sizes = sets.sum(axis=1)
        self.counts = shared, s, t = 1.0 * sets @ sets.T, self.sizes[:, None], self.sizes
        self.apart = (Y.sum(axis=1)[:, None] + self.sizes - 2.0 * Y @ sets.T).astype(np.intp)
        self.truth, c = self.apart.argmin(axis=1), problem.row_weights[:, None]
        # An embedding may lack ∅, and so some samples' truth. All-zero rows do not move W.
        self.live = np.c_[(self.apart.min(axis=1) == 0) & (lengths(problem.X) > 0)]
        rivals = (
            self.live & (c > 0) & is_rival(shared[self.truth], s[self.truth], t, problem.rivals)
        )
        if is_embedded:
            F = given.phi @ given.phi.T
        else:
            F = 1 - distance_squared(shared, s, t, problem.similarity) / 2
        self.right = Reading(problem.X, F, rivals, self.distances(F), 1.0, problem.C, c)

    def distances(self, F: Floats) -> Floats:
        """Return ‖φ(L_i) - φ(ω)‖ under these inner products, or 1 where that is 0."""
        squares = F.diagonal()[self.truth, None] + F.diagonal() - 2 * F[self.truth]
        return np.sqrt(np.where(squares > 1e-12, squares, 1))

    def labels(self, column: int | np.integer) -> list[int]:
        """Return the labels of a column's set."""
        return np.flatnonzero(self.sets[column]).tolist()

    def margins(self, reading: Reading) -> Floats:
        """Return lead / divisor for each pair."""
        scores = self.scores(reading)
        return (np.take_along_axis(scores, self.truth[:, None], 1) - scores) / reading.divisor

    def slack(self, reading: Reading) -> Floats:
        """Return by how much each margin is short of its target, or -∞ if it is no rival's."""
        short = np.nan_to_num(reading.target - self.margins(reading))
        return np.where(reading.is_rival, short, -np.inf)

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
        column, alpha = (
            {A.tobytes(): k for k, A in enumerate(self.sets)},
            np.zeros(self.apart.shape),
        )
        alpha[self.given.rows, [column[A.tobytes()] for A in self.given.rivals]] = self.given.values
        return alpha * self.live * (self.apart > 0)

    def per_weight(self, reading: Reading) -> Floats:
        """Return the multipliers over their samples' weights, so that they are bounded by C."""
        return self.alpha / np.where(reading.weights, reading.weights, 1)

    def scores(self, reading: Reading) -> Floats:
        X, own = reading.X, self.by_set(self.alpha / reading.divisor) @ reading.F
        return dense(X @ X.T) @ own if X.shape[0] < X.shape[1] else X @ (X.T @ own)

    def fit(self, reading: Reading) -> Fit:
        """Return how far one projected gradient step on the dual would move each multiplier."""
        alpha, slack = self.per_weight(reading), self.slack(reading)
        size = abs(alpha).max()
        if reading.slacks is Slacks.SQUARED:
            hinge = 2 * slack.clip(0)
            C = reading.C or np.vdot(alpha, hinge) / (np.vdot(hinge, hinge) or 1)
            return Fit((alpha - C * hinge) / size, C, alpha)
        if reading.slacks is Slacks.PER_SAMPLE:  # Only the most violated rivals count, with Σα = C.
            total, top = alpha.sum(axis=1, keepdims=True), slack.max(axis=1, keepdims=True).clip(0)
            C = reading.C or total.max()
            within = alpha - (alpha + size * (slack - top)).clip(0)
            between = total - (total + size * top).clip(0, C)
            return Fit(np.hstack([within, between]) / size, C, alpha)
        C = reading.C or size
        return Fit((alpha - (alpha + size * slack).clip(0, C)) / size, C, alpha)

    def usage(self, reading: Reading, groups: Ints) -> Floats:
        """Return, for each group of pairs, its greatest multiplier as a share of the greatest."""
        used = np.zeros(groups.max() + 1)
        np.maximum.at(used, groups, abs(self.per_weight(reading)))
        return used / used.max()


class Weighted(Pairs):
    """The pairs, with a W (r, d) given in an embedding φ of the label sets."""

    given: Embedded

    def scores(self, reading: Reading) -> Floats:
        return reading.X @ self.given.W.T @ self.given.phi.T

    def fit(self, reading: Reading) -> Fit:
        """Return W less the nearest W of multipliers that its margins allow, over its norm."""
        slack, w = self.slack(reading), self.given.W.ravel()
        near = AT_MARGIN * np.broadcast_to(reading.target, slack.shape)
        fixed, free = {
            Slacks.PER_PAIR: (1.0 * (slack > near), abs(slack) <= near),
            Slacks.PER_SAMPLE: (0.0 * near, abs(slack - np.c_[slack.max(axis=1).clip(0)]) <= near),
            Slacks.SQUARED: (2 * slack.clip(0), np.zeros(slack.shape, bool)),
        }[reading.slacks]
        # Each free pair, or each sample's free pairs together, may have up to C.
        rows, sets = np.nonzero(free)
        owners = rows if reading.slacks is Slacks.PER_SAMPLE else np.arange(len(rows))
        _, first, group = np.unique(owners, return_index=True, return_inverse=True)
        may_spare = (slack <= near)[rows[first], sets[first]]
        base, atoms = self._weights(reading, fixed), self._atoms(reading, rows, sets)
        C, values = _mixture(w, base, atoms, group, may_spare, reading.C)
        alpha = C * fixed
        alpha[rows, sets] = values
        return Fit((w - self._weights(reading, alpha)) / np.linalg.norm(w), C, alpha)

    def usage(self, reading: Reading, groups: Ints) -> Floats:
        """Return, for each group of pairs, the share of C that its violated pairs seem to have."""
        slack, w = self.slack(reading), self.given.W.ravel()
        free = self._atoms(reading, *np.nonzero(abs(slack) <= AT_MARGIN))
        violated, shares = slack > AT_MARGIN, np.ones(groups.max() + 1)
        present = np.unique(groups[violated])
        if len(present) * max(slack.size, w.size) > MAX_ENTRIES:
            raise Unaffordable
        parts = [self._weights(reading, 1.0 * (violated & (groups == g))) for g in present]
        amounts = _nonnegative(np.vstack([*parts, free]).T, w)
        shares[present] = amounts[: len(present)] / (reading.C or 1)
        return shares

    def _weights(self, reading: Reading, alpha: Floats) -> Floats:
        sums = self.by_set(reading.weights * alpha / reading.divisor)
        return (reading.X.T @ (sums @ self.given.phi)).T.ravel()

    def _atoms(self, reading: Reading, rows: Ints, sets: Ints) -> Floats:
        """Return the flat W of a unit multiplier on each of these pairs."""
        phi, size = self.given.phi, self.given.W.size
        if len(rows) > MAX_UNKNOWNS or len(rows) * size > MAX_ENTRIES:
            raise Unaffordable
        divisors = np.broadcast_to(reading.divisor, reading.is_rival.shape)[rows, sets]
        u = (phi[self.truth[rows]] - phi[sets]) / divisors[:, None] * reading.weights[rows]
        return (u[:, :, None] * dense(reading.X[rows])[:, None, :]).reshape(len(rows), size)


def _mixture(
    w: Floats, base: Floats, atoms: Floats, group: Ints, may_spare: Bools, C: float | None
) -> tuple[float, Floats]:
    """Return C and α ≥ 0 with w ≈ C·base + α·atoms, where each group's α and its spare sum to C."""
    n, stiffness = len(may_spare), np.linalg.norm(atoms, axis=1).max(initial=0)
    sums = np.column_stack([-np.ones(n), np.eye(n)[:, group], np.eye(n)[:, may_spare]])
    fits = np.column_stack([base, atoms.T, np.zeros((len(w), may_spare.sum()))])
    A, b = np.vstack([fits, stiffness * sums]), np.r_[w, np.zeros(n)]
    if math.inf == C:
        return (0.0, _nonnegative(atoms.T, w)) if not base.any() else (0.0, np.zeros(len(atoms)))
    found = _nonnegative(A, b) if C is None else np.r_[C, _nonnegative(A[:, 1:], b - C * A[:, 0])]
    C, alpha = found[0], found[1 : 1 + len(atoms)]
    totals = np.bincount(group, alpha, n)  # The sums must hold exactly.
    wanted = np.where(may_spare, totals.clip(None, C), C)
    return float(found[0]), alpha * (wanted / np.where(totals, totals, 1))[group]


def _nonnegative(A: Floats, b: Floats) -> Floats:
    if not A.shape[1]:
        return np.zeros(0)
    try:
        return nnls(A, b, maxiter=30 * A.shape[1])[0]
    except RuntimeError as error:
        raise Unaffordable from error
