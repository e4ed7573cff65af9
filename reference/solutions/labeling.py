"""Solutions of Maximal Margin Labeling: multipliers alone, or a W of its own with them."""

from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats
from reference.solutions import decoding
from reference.solutions.bounds import Certificate
from reference.solutions.exact import Exact
from reference.solutions.expansion import BATCH_ENTRIES, Expansion, ImplicitScoring, group_by_size
from reference.solutions.explicit import ExplicitScoring
from reference.solutions.multipliers import Key, Multipliers


@dataclass(frozen=True, eq=False)
class LabelingSolution(ImplicitScoring):
    """A point of eq. (5), which stands for W = Σ α_i^ω (φ(L_i) - φ(ω)) x_iᵀ / ‖φ(L_i) - φ(ω)‖.

    An all-zero row has α = C against every rival and does not move W. Its multipliers are not
    listed: the certificate counts them in closed form.

    `stopped_by` names the budget that ended the dual route's solve, if one did: "time", "rivals"
    for the size of the working set, or "stall" for rounds without progress.
    """

    problem: LabelingProblem
    multipliers: Multipliers = field(repr=False)
    _: KW_ONLY
    certificate: Certificate | None = None
    exact: Exact | None = field(default=None, repr=False)
    stopped_by: str | None = field(default=None, repr=False)

    @cached_property
    def alpha(self) -> dict[Key, float]:
        """Map (row, tuple of label indices) to its non-zero multiplier."""
        return self.all_multipliers().to_dict()

    def all_multipliers(self) -> Multipliers:
        """Return the whole point of eq. (5) as a list, however it is held."""
        return self.multipliers

    @cached_property
    def _expansion(self) -> Expansion:
        problem, listed = self.problem, self.multipliers
        is_rival = (problem.Y[listed.rows] != listed.rivals).any(axis=1)
        rows, rivals = listed.rows[is_rival], listed.rivals[is_rival]
        m, L = problem.Y.shape
        F = decoding.similarities(problem.Y[rows], rivals, problem.similarity)
        c = listed.values[is_rival] / np.sqrt(2 * (1 - F))
        on_truths = sp.diags_array(np.bincount(rows, c, minlength=m).astype(float))
        on_rivals = sp.csr_array((-c, (rows, np.arange(len(c)))), (m, len(c)))
        sizes, grouped = group_by_size(np.concatenate([problem.Y, rivals]))
        coefficients = (sp.hstack([on_truths, on_rivals]) @ grouped).toarray()
        return Expansion(problem.X, coefficients, sizes, L, problem.similarity)


@dataclass(frozen=True, eq=False)
class SaturatedLabelingSolution(LabelingSolution):
    """A W, and a point of eq. (5) that leaves most multipliers at their bound unlisted.

    A pair in `multipliers` has the value given there, even 0. Any other rival has α = C·c_i if its
    margin under W is below 1, and otherwise 0. W is near the W of that α, but is not the same.

    Attributes
    ----------
    coefficients : array of shape (min(m, d), 1 + L·L)
        W = Σ_i Σ_B c_iB φ(B) v_iᵀ, where v_i is the unit vector of feature i if d ≤ m, and else the
        sample x_i. Column 0 holds c_i∅, and column 1 + (s - 1)L + l sums c_iB over the sets B of
        size s that hold the label l.
    """

    coefficients: Floats = field(repr=False)

    def all_multipliers(self) -> Multipliers:
        """Return the whole point of eq. (5) as a list, which scores all 2^L sets for each row."""
        problem, listed, sets = self.problem, self.multipliers, self.label_sets
        Y, bounds = problem.Y, problem.C * problem.row_weights
        bits = 1 << np.arange(Y.shape[1])
        column = np.argsort(sets @ bits)  # Of each set, read as a binary number.
        reach = {"all": Y.shape[1], "neighbors": 1}[problem.rivals]
        paying = np.flatnonzero((abs(problem.X).sum(axis=1) > 0) & (bounds > 0))
        at_bound = np.zeros((len(Y), len(sets)), dtype=bool)
        for rows in np.array_split(paying, 1 + len(paying) * sets.size // BATCH_ENTRIES):
            scores = self.scores(problem.X[rows], sets)
            truth = np.take_along_axis(scores, column[Y[rows] @ bits, None], axis=1)
            F = decoding.similarities(Y[rows, None], sets, problem.similarity)
            differences = (Y[rows, None] != sets).sum(axis=2)
            is_rival = (differences > 0) & (differences <= reach)
            at_bound[rows] = is_rival & (truth - scores < np.sqrt(2 * abs(1 - F)))
        at_bound[listed.rows, column[listed.rivals @ bits]] = False
        rows, rivals = np.nonzero(at_bound)
        return Multipliers(
            np.concatenate([listed.rows, rows]),
            np.concatenate([listed.rivals, sets[rivals]]),
            np.concatenate([listed.values, bounds[rows]]),
        )

    @cached_property
    def _expansion(self) -> Expansion:
        X, L = self.problem.X, self.problem.Y.shape[1]
        V = sp.eye_array(X.shape[1], format="csr") if X.shape[1] <= X.shape[0] else X
        return Expansion(V, self.coefficients, np.arange(1, L + 1), L, self.problem.similarity)


@dataclass(frozen=True, eq=False)
class ExplicitLabelingSolution(ExplicitScoring, LabelingSolution):
    """A point of eq. (4). It scores with its own W, and its multipliers only give a lower bound.

    Attributes
    ----------
    W : array of shape (r, d)
    label_sets : array of shape (2^L, L)
        Every label set once, in any order.
    embedding : array of shape (2^L, r)
        Row k is φ(label_sets[k]).
    """

    W: Floats = field(repr=False)
    label_sets: Bools = field(repr=False)
    embedding: Floats = field(repr=False)
