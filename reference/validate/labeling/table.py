"""Every pair of a sample and a label set, with a candidate and the right reading of eq. (4)."""

import numpy as np

from reference.certificate.labeling.formulas import distance_squared, is_rival
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats
from reference.solutions import Multipliers
from reference.solutions.decoding import all_sets
from reference.validate import arrays
from reference.validate.hypotheses import Unaffordable
from reference.validate.labeling.conditions import Multiplied, Reading, Weighted
from reference.validate.labeling.embeddings import Embedded

MAX_PAIRS, MAX_LABELS = 2_000_000, 12


class Table:
    """A row for each sample, and a column for each of `sets`.

    `apart` counts the labels in which a set differs from the truth, whose column is `truth`.
    """

    def __init__(self, problem: LabelingProblem, given: Multipliers | Embedded) -> None:
        Y, (m, L) = problem.Y, problem.Y.shape
        if L > MAX_LABELS or m * 2**L > MAX_PAIRS:
            raise Unaffordable
        self.problem, self.given = problem, given
        self.sets = sets = given.sets if isinstance(given, Embedded) else all_sets(L)
        self.sizes = sets.sum(axis=1)
        self.counts = 1.0 * sets @ sets.T, self.sizes[:, None], self.sizes
        self.apart = (Y.sum(axis=1)[:, None] + self.sizes - 2.0 * Y @ sets.T).astype(np.intp)
        self.truth = self.apart.argmin(axis=1)
        # An embedding may lack ∅, and so some samples' truth. All-zero rows do not move W.
        self._live = np.c_[(self.apart.min(axis=1) == 0) & (arrays.row_norms(problem.X) > 0)]

        self.candidate: Multiplied | Weighted
        if isinstance(given, Embedded):
            self.candidate, F = Weighted(given.W, given.phi, self.truth), given.phi @ given.phi.T
        else:
            column = {A.tobytes(): k for k, A in enumerate(sets)}
            alpha = np.zeros(self.apart.shape)
            alpha[given.rows, [column[A.tobytes()] for A in given.rivals]] = given.values
            self.candidate = Multiplied(alpha * self._live * (self.apart > 0), self.truth)
            F = self.similarity(problem.similarity)
        rivals, weights = self.rivals(problem.rivals), problem.row_weights[:, None]
        self.right = Reading(problem.X, F, rivals, self.distances(F), 1.0, problem.C, weights)

    def rivals(self, name: str) -> Bools:
        """Return which pairs have a constraint."""
        shared, s, t = self.counts
        live = self._live & (self.problem.row_weights[:, None] > 0)
        return live & is_rival(shared[self.truth], s[self.truth], t, name)

    def similarity(self, name: str) -> Floats:
        """Return the inner products of the sets."""
        return 1 - distance_squared(*self.counts, name) / 2

    def distances(self, F: Floats) -> Floats:
        """Return ‖φ(L_i) - φ(ω)‖ under these inner products, or 1 where that is 0."""
        squares = F.diagonal()[self.truth, None] + F.diagonal() - 2 * F[self.truth]
        return np.sqrt(np.where(squares > 1e-12, squares, 1))

    def labels(self, column: int | np.integer) -> list[int]:
        """Return the labels of a column's set."""
        return np.flatnonzero(self.sets[column]).tolist()
