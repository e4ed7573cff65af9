"""Eq. (5) on a working set of (sample, rival) pairs.

Nearly all of the m(2^L - 1) multipliers are 0. Each round searches for the rivals that violate
eq. (4), adds them to the working set, and solves eq. (5) on that set a little more accurately.
Where there are few rivals, the working set holds them all from the start.
"""

import math
from collections.abc import Iterator
from itertools import count

import numpy as np
import scipy.sparse as sp

from reference.dual.labeling import block, kernel, search
from reference.dual.labeling.ascent import Ascent, Directions
from reference.dual.labeling.pairs import Pairs, Space, box_gap
from reference.dual.labeling.task import Task
from reference.problems.checks import Bools, Floats, Ints, Matrix
from reference.solutions import LabelingSolution, Multipliers
from reference.solutions.expansion import dense

# Up to this many rivals a sample, and this many in all, every one is held and none is searched for.
FEW_RIVALS, FEW_PAIRS = 64, 300_000

PATIENCE = 12  # Rounds without progress before the solver gives up.
# A block has room for half as many pairs again as are free, and for at least the first figure.
BLOCK, MAX_BLOCK = 800, 4000
SWEEPS = 20  # Of coordinate ascent in a round, if the block would be larger.
NEARLY_VIOLATED = 1.02  # A rival with α = 0 stays in the working set below this margin.


class WorkingSet:
    """A working set `pairs`, and its multipliers `alpha`, which are feasible at every moment.

    Searches may bring it to `total` pairs, or to `each` for each sample.
    """

    stopped_by: str | None = None

    def __init__(self, task: Task, total: int, each: int) -> None:
        self.task, self.factors, (m, L) = task, _factors(task.X), task.Y.shape
        self.budget = max(total, each * m)
        self.directions = Directions.of(*self.factors)
        self.random = np.random.default_rng(0)
        self.unfinished = 0  # The work of the latest rounds, if they missed their targets.
        self.holds_all = kernel.n_rivals(L, task.problem.rivals) <= min(FEW_RIVALS, FEW_PAIRS / m)
        resumed = _resumed(task)
        self._hold(*(_with_every_pair(task, *resumed) if self.holds_all else resumed))

    def solution(self) -> LabelingSolution:
        used = np.flatnonzero(self.alpha)
        rows, rivals = self.task.samples[self.pairs.rows[used]], self.pairs.rivals[used]
        return LabelingSolution(self.task.problem, Multipliers(rows, rivals, self.alpha[used]))

    def gaps(self) -> Iterator[float]:
        task, tol = self.task, self.task.tol
        best_gap, best_value, idle = math.inf, 0.0, 0
        found = search.Violated(task.samples[:0], task.Y[:0], np.zeros(0), complete=True)
        while True:
            pairs, alpha = self.pairs, self.alpha
            sums = pairs.sums(alpha)
            margins = pairs.margins(sums)
            if not self.holds_all:
                found = search.violated(task, pairs, sums, np.maximum(8, np.diff(pairs.starts)))
            value = alpha.sum() - alpha @ margins / 2
            gap = box_gap(alpha, 1 - margins, task.C[pairs.rows])
            gap += float(task.C[found.rows] @ found.hinges)
            yield gap / (value + gap)

            if gap < 0.9 * best_gap or value > best_value * (1 + 1e-4):
                best_gap, best_value, idle = min(gap, best_gap), max(value, best_value), 0
            else:
                idle += 1
            if found.complete and gap <= tol / 2 * value:
                return
            if idle > PATIENCE:
                self.stopped_by = "stall"
                return
            if not self.holds_all:
                keep = np.flatnonzero((alpha > 0) | (margins < NEARLY_VIOLATED))
                if len(keep) + len(found.rows) > self.budget:
                    self.stopped_by = "rivals"
                    return
                order = self._hold(
                    np.append(pairs.rows[keep], found.rows),
                    np.vstack([pairs.rivals[keep], found.rivals]),
                    np.append(alpha[keep], np.zeros(len(found.rows))),
                )
                margins = np.append(margins[keep], 1 - found.hinges)[order]

            # While new rivals keep coming, an exact answer on the working set would be wasted.
            rough = min(gap, value) / 10 if value > 0 else gap / 20
            target = max(rough if len(found.rows) else gap / 1000, tol / 4 * value)
            # A margin short of 1 costs C a unit, and one past it only α: so aim just past it.
            self._improve(1 + tol / 8 - margins, target, stalled=idle > 1)

    def _hold(self, rows: Ints, rivals: Bools, alpha: Floats) -> Ints:
        """Make these the working set, and return the order in which it holds them."""
        Y, order = self.task.Y, np.argsort(rows, kind="stable")
        sizes = np.concatenate([[0], kernel.sizes_of(Y), kernel.sizes_of(rivals)])
        sizes = np.flatnonzero(np.bincount(sizes))
        space = Space(*self.factors, Y, self.task.problem.similarity, sizes)
        self.pairs = Pairs(space, rows[order], rivals.take(order, axis=0))
        self.alpha = alpha[order]
        return order

    def _improve(self, hinges: Floats, target: float, stalled: bool) -> None:
        """Bring the gap on the working set down to `target`, within a round's effort.

        Coordinate ascent comes first. If it spends what a block would, or the rounds have stalled,
        a block of the pairs that are awake follows.
        """
        pairs, alpha, C = self.pairs, self.alpha, self.task.C[self.pairs.rows]
        before = alpha.copy()
        ascent = Ascent(self.directions, pairs, alpha, hinges, C, plain=stalled)
        for sweeps in count(1):
            gap = ascent.sweep(self.random, self.task.tick)
            is_free = (alpha > 0) & (alpha < C)
            size = int(min(ascent.counts.sum(), max(BLOCK, 1.5 * is_free.sum())))
            is_due = self.unfinished + ascent.work >= block.work(size)
            if is_due and gap > target:
                break
            if gap <= target or (size > MAX_BLOCK and sweeps % SWEEPS == 0):
                if ascent.rho == 1:
                    break
                ascent.catch_up()
        if gap <= target or not (is_due or stalled):
            self.unfinished = 0 if gap <= target else self.unfinished + ascent.work
            return

        self.unfinished = 0
        hinges = hinges - pairs.margins(pairs.sums(alpha - before))
        is_held = np.where(hinges > 0, alpha == C, alpha == 0)
        rank = np.where(is_free, -1, is_held * abs(hinges))  # Free, then violated, then nearest.
        awake = self.random.permutation(ascent.awake())
        some = awake[rank[awake].argsort()[: min(size, MAX_BLOCK)]]
        Q = pairs.matrix(some)
        alpha[some] = block.solve(Q, alpha[some], hinges[some], C[some], target, self.task.tick)


def _resumed(task: Task) -> tuple[Ints, Bools, Floats]:
    """Return the pairs and multipliers to set out from: those of the same data at another C."""
    if task.start is None:
        return task.samples[:0], task.Y[:0], np.zeros(0)
    start, samples = task.start.multipliers, task.samples
    rows = samples.searchsorted(start.rows).clip(max=len(samples) - 1)
    is_rival = kernel.is_rival(kernel.sizes_of(start.rivals ^ task.Y[rows]), task.problem.rivals)
    used = (samples[rows] == start.rows) & is_rival & (start.values > 0)
    return rows[used], start.rivals[used], np.minimum(start.values, task.C[rows])[used]


def _with_every_pair(
    task: Task, rows: Ints, rivals: Bools, alpha: Floats
) -> tuple[Ints, Bools, Floats]:
    """Return all the pairs, with these multipliers and otherwise 0."""
    (m, L), flipped = task.Y.shape, rivals ^ task.Y[rows]
    flips = kernel.flips(L, task.problem.rivals)
    every = np.zeros((m, len(flips)))
    every[rows, (flipped[:, None] == flips).all(axis=2).argmax(axis=1)] = alpha
    return np.arange(m).repeat(len(flips)), (task.Y[:, None] ^ flips).reshape(-1, L), every.ravel()


def _factors(X: Matrix) -> tuple[Matrix, Matrix]:
    """Return the cheaper factors of K = X Xᵀ: X twice, or K and I, scaled by the rows' lengths."""
    m, stored = X.shape[0], X.nnz if sp.issparse(X) else np.count_nonzero(X)
    if sp.issparse(X) or 4 * stored <= X.size:
        X = sp.csr_array(X)
        used, columns = np.unique(X.indices, return_inverse=True)
        X = sp.csr_array((X.data, columns, X.indptr), (m, len(used)))
        X = X.toarray() if 4 * stored > m * len(used) else X.tocsc()
    if m * m > (8 if sp.issparse(X) else 2) * stored:
        return X, X
    K = dense(X @ X.T)
    lengths = np.sqrt(K.diagonal().clip(1e-200))
    return K / lengths, sp.diags_array(lengths, format="csr")
