"""Score all 2^L label sets for each sample, a few samples at a time, and keep only sums."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from reference.certificate.labeling import compiling, formulas, rounding
from reference.certificate.labeling.weights import Images
from reference.certificate.rounding import Enclosure
from reference.errors import TooLargeError
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats, Ints
from reference.solutions import Multipliers

MAX_LABELS = 18
BATCH_ENTRIES = 2**17


class Sums(NamedTuple):
    """Σ c_i ξ, and Σα and the coefficients of W over the multipliers that are left unlisted."""

    slack: float
    alpha: float
    coefficients: Enclosure  # As `weights.images` takes them.


class Sweep:
    """Every label set, in order of size."""

    def __init__(self, problem: LabelingProblem) -> None:
        self.problem, L = problem, problem.Y.shape[1]
        if L > MAX_LABELS:
            raise TooLargeError(
                f"solution leaves multipliers unlisted among {L} labels, above the limit of "
                f"{MAX_LABELS}; list them in a LabelingSolution"
            )
        self.bits = 1 << np.arange(L)
        sets = (np.arange(2**L)[:, None] & self.bits) > 0
        order = np.argsort(sets.sum(axis=1), kind="stable")
        self.sets, self.position = sets[order].astype(float), np.argsort(order)
        self.sizes = sets.sum(axis=1)[order]
        starts = np.searchsorted(self.sizes, np.arange(1, L + 2))
        self.of_size = list(enumerate((slice(*ends) for ends in pairwise(starts)), 1))

        # 1 / ‖φ(L_i) - φ(ω)‖ at [|L_i|, |ω|, |L_i ∩ ω|], and 0 where there is no such rival.
        t, s, shared = np.indices((L + 1,) * 3)
        exists = formulas.is_rival(shared, s, t, problem.rivals) & (shared <= np.minimum(s, t))
        counts = shared[exists], s[exists], t[exists]
        self.inverses = np.zeros(exists.shape)
        self.inverses[exists] = 1 / np.sqrt(formulas.distance_squared(*counts, problem.similarity))

    def slacks(
        self, images: Images, paying: Bools, deadline: float = math.inf
    ) -> Iterator[tuple[Ints, Floats, Floats]]:
        """Yield some `paying` rows, with ξ and 1 / ‖φ(L_i) - φ(ω)‖ for each set ω that is a rival.

        The score of each truth is lowered by its sample's drift and noise.
        """
        every, side = np.flatnonzero(paying), len(self.inverses)
        step = max(1, BATCH_ENTRIES // len(self.sets))
        for start in range(0, len(every), step):
            if start and compiling.now() > deadline:
                raise TimeoutError
            rows = every[start : start + step]
            Y, Z = self.problem.Y[rows], images.R @ images.labels[rows]
            scores = np.empty((len(rows), len(self.sets)))
            scores[:, 0] = images.empty[rows]
            for s, part in self.of_size:
                scores[:, part] = Z[:, s] @ self.sets[part].T
            truth = scores[np.arange(len(rows)), self.position[Y @ self.bits]]
            truth -= images.drift[rows] + images.noise[rows]
            cells = (Y @ self.sets.T).astype(np.intp)
            cells += side * self.sizes
            cells += side**2 * Y.sum(axis=1, keepdims=True)
            inverses = self.inverses.take(cells)
            yield (
                rows,
                np.maximum(0, (inverses > 0) - (truth[:, None] - scores) * inverses),
                inverses,
            )

    def slack_sum(self, images: Images, paying: Bools) -> float:
        """Return Σ c_i ξ over the `paying` rows."""
        c = self.problem.row_weights
        return float(
            np.sum(
                [(c[rows] * xi.sum(axis=1)).sum() for rows, xi, _ in self.slacks(images, paying)]
            )
        )

    def saturated(
        self, images: Images, paying: Bools, listed: Multipliers, deadline: float
    ) -> Sums:
        """Return the sums with α = C c_i on each rival that has a slack and is not `listed`.

        The listed pairs must be `effective`. Whichever slacks are found, that α is feasible.
        """
        Y, c, (m, L) = self.problem.Y, self.problem.row_weights, self.problem.Y.shape
        slack, counts, on_truth = np.zeros((3, m))
        table = np.zeros((m, L + 1, L))  # By size and label, with ∅ at [0, 0].
        columns = self.position[listed.rivals @ self.bits]
        firsts = np.searchsorted(listed.rows, np.arange(m + 1))
        for rows, xi, inverses in self.slacks(images, paying, deadline):
            at_bound = xi > 0
            for marks, i in zip(at_bound, rows, strict=True):
                marks[columns[firsts[i] : firsts[i + 1]]] = False
            inverses *= at_bound
            slack[rows], counts[rows] = xi.sum(axis=1), np.count_nonzero(at_bound, axis=1)
            on_truth[rows], table[rows, 0, 0] = inverses.sum(axis=1), -inverses[:, 0]
            for s, part in self.of_size:
                table[rows, s] = -(inverses[:, part] @ self.sets[part])
        table[np.arange(m), Y.sum(axis=1)] += on_truth[:, None] * Y
        table[:, 0, 0] += on_truth * ~Y.any(axis=1)
        bounds = self.problem.C * c
        coefficients = bounds[:, None] * np.column_stack(
            [table[:, 0, 0], table[:, 1:].reshape(m, -1)]
        )
        # An entry sums the sets of one size. Each term was rounded a few times before that.
        error = 2 * bounds * on_truth * rounding.relative_error(math.comb(L, L // 2) + 16)
        return Sums((c * slack).sum(), (bounds * counts).sum(), Enclosure(coefficients, error))
