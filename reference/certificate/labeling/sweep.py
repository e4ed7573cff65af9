"""Score all 2^L label sets for each sample, a few samples at a time, and keep only sums."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reference.certificate.labeling import formulas, rounding
from reference.certificate.labeling.weights import Images, marked
from reference.certificate.rounding import Enclosure
from reference.errors import TooLargeError
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats, Ints
from reference.solutions import Multipliers

MAX_LABELS = 18
BATCH_ENTRIES = 2**17

Scorer = Callable[[Ints], Floats]  # From rows, the score of each of the sweep's sets.


class Sums(NamedTuple):
    """Σ c_i ξ, and Σα and the table of W over the multipliers that are left unlisted."""

    slack: float
    alpha: float
    table: Enclosure  # As `weights.images` takes it.


class Sweep:
    """Every label set, in order of size, for the `paying` rows."""

    def __init__(self, problem: LabelingProblem, paying: Bools) -> None:
        self.problem, self.rows, L = problem, np.flatnonzero(paying), problem.Y.shape[1]
        if L > MAX_LABELS:
            raise TooLargeError(
                f"solution leaves multipliers unlisted among {L} labels, above the limit of "
                f"{MAX_LABELS}; list them in a LabelingSolution"
            )
        sets = formulas.every_set(L)
        self.numbers = np.argsort(sets.sum(axis=1), kind="stable")
        self.marks, self.position = marked(sets[self.numbers]) * 1.0, np.argsort(self.numbers)
        self.sizes = sets.sum(axis=1)[self.numbers]
        ends = np.searchsorted(self.sizes, np.arange(2, L + 2))
        self.of_size = [slice(*pair) for pair in pairwise([0, *ends])]  # ∅ is with size 1.

        # 1 / ‖φ(L_i) - φ(ω)‖ at [|L_i|, |ω|, |L_i ∩ ω|], and 0 where there is no such rival.
        t, s, shared = np.indices((L + 1,) * 3)
        exists = formulas.is_rival(shared, s, t, problem.rivals) & (shared <= np.minimum(s, t))
        counts = shared[exists], s[exists], t[exists]
        self.inverses = np.zeros(exists.shape)
        self.inverses[exists] = 1 / np.sqrt(formulas.distance_squared(*counts, problem.similarity))

    def scores(self, images: Images, rows: Ints) -> Floats:
        """Return the score that each of these rows gives to each set."""
        Z, scores = images.R[1:] @ images.labels[rows], np.empty((len(rows), len(self.marks)))
        for j, part in enumerate(self.of_size):
            scores[:, part] = Z[:, j] @ self.marks[part].T
        return scores

    def slacks(self, scorer: Scorer, errors: Floats) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Yield some rows, with ξ and 1 / ‖φ(L_i) - φ(ω)‖ for each set ω that is a rival.

        The score of each truth is lowered by its sample's error.
        """
        side, step = len(self.inverses), max(1, BATCH_ENTRIES // len(self.marks))
        for start in range(0, len(self.rows), step):
            rows = self.rows[start : start + step]
            Y, scores = self.problem.Y[rows], scorer(rows)
            truth = scores[np.arange(len(rows)), self.position[formulas.numbers(Y)]] - errors[rows]
            cells = (Y @ self.marks[:, :-1].T).astype(np.intp)
            cells += side * self.sizes
            cells += side**2 * Y.sum(axis=1, keepdims=True)
            inverses = self.inverses.take(cells)
            xi = np.maximum(0, (inverses > 0) - (truth[:, None] - scores) * inverses)
            yield rows, xi, inverses

    def slack_sum(self, scorer: Scorer, errors: Floats) -> float:
        """Return Σ c_i ξ."""
        slack = np.zeros(len(errors))
        for rows, xi, _ in self.slacks(scorer, errors):
            slack[rows] = xi.sum(axis=1)
        return float((self.problem.row_weights * slack).sum())

    def saturated(self, images: Images, listed: Multipliers, deadline: float) -> Sums:
        """Return the sums with α = C c_i on each rival that has a slack and is not `listed`.

        The listed pairs must be `effective`. Whichever slacks are found, that α is feasible.
        """
        truths, c, (m, L) = marked(self.problem.Y), self.problem.row_weights, self.problem.Y.shape
        (slack, counts, on_truth), table = np.zeros((3, m)), np.zeros((m, L, L + 1))
        columns = self.position[formulas.numbers(listed.rivals)]
        firsts = np.searchsorted(listed.rows, np.arange(m + 1))
        for rows, xi, inverses in self.slacks(partial(self.scores, images), images.errors):
            if rows[0] > self.rows[0] and time.monotonic() > deadline:
                raise TimeoutError
            at_bound = xi > 0
            for marks, i in zip(at_bound, rows, strict=True):
                marks[columns[firsts[i] : firsts[i + 1]]] = False
            inverses *= at_bound
            slack[rows], counts[rows] = xi.sum(axis=1), np.count_nonzero(at_bound, axis=1)
            on_truth[rows] = inverses.sum(axis=1)
            for j, part in enumerate(self.of_size):
                table[rows, j] = -(inverses[:, part] @ self.marks[part])
        table[np.arange(m), truths.sum(axis=1) - 1] += on_truth[:, None] * truths
        bounds = self.problem.C * c
        # An entry sums the sets of one size. Each term was rounded a few times before that.
        error = 2 * bounds * on_truth * rounding.relative_error(math.comb(L, L // 2) + 16)
        table *= bounds[:, None, None]
        return Sums((c * slack).sum(), (bounds * counts).sum(), Enclosure(table, error))
