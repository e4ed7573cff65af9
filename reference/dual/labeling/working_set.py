"""Eq. (5) on a working set of (sample, rival) pairs.

Nearly all of the m(2^L - 1) multipliers are 0. Each round searches for the rivals that violate
eq. (4), adds them to the working set, and solves eq. (5) on that set a little more accurately.
Where there are few rivals, the working set holds them all from the start.
"""

import math
from collections.abc import Callable, Iterator
from itertools import count, islice

import numpy as np

from reference.dual.labeling import kernel, newton, search
from reference.dual.labeling.ascent import Ascent
from reference.dual.labeling.pairs import Pairs, box_gap
from reference.problems import LabelingProblem
from reference.problems.checks import Floats, Ints
from reference.solutions import Multipliers

# Up to this many rivals a sample, and this many in all, every one is held and none is searched for.
FEW_RIVALS, FEW_PAIRS = 64, 300_000

PATIENCE = 12  # Rounds without progress before the solver gives up.
SWEEPS = 20  # Of coordinate ascent in a round, where Newton's method cannot follow.
NEWTON_STEPS = 60  # The most in a round.
NEARLY_VIOLATED = 1.02  # A rival with α = 0 stays in the working set below this margin.


class WorkingSet:
    """A working set `pairs` and its multipliers `alpha`, which are feasible at every moment.

    `C` has an entry for each sample. The methods that improve `alpha` take one for each pair.
    """

    def __init__(
        self, problem: LabelingProblem, samples: Ints, C: Floats, tick: Callable[[], None]
    ) -> None:
        self.Y, self.C, self.tick = problem.Y[samples], C, tick
        self.neighbors = kernel.ONLY_NEIGHBORS[problem.rivals]
        self.pairs = Pairs.empty(problem.X[samples], self.Y, problem.similarity)
        self.alpha: Floats = np.zeros(0)
        self.newton = newton.Newton(tick)
        self.stopped_by: str | None = None
        self.random = np.random.default_rng(0)

    def resume(self, start: Multipliers, samples: Ints) -> None:
        """Start from the multipliers of the same data at another C."""
        rows = np.searchsorted(samples, start.rows).clip(max=len(samples) - 1)
        distance = (start.rivals != self.Y[rows]).sum(axis=1)
        is_rival = distance == 1 if self.neighbors else distance > 0
        used = (samples[rows] == start.rows) & is_rival & (start.values > 0)
        self.pairs, order = self.pairs.joined(rows[used], start.rivals[used], self.Y[rows[used]])
        self.alpha = np.minimum(start.values[used][order], self.C[self.pairs.rows])

    def multipliers(self, samples: Ints) -> Multipliers:
        """Return the multipliers that are not 0."""
        used = np.flatnonzero(self.alpha)
        rivals = self.pairs.rivals[used].toarray()[:, :-1]
        return Multipliers(samples[self.pairs.rows[used]], rivals, self.alpha[used])

    def rounds(self, tol: float, budget: int) -> Iterator[float]:
        """Improve `alpha`, and yield each round's relative gap. Searches keep within `budget`."""
        best_gap, best_value, idle = math.inf, 0.0, 0
        searching = not self._list_if_few()
        found = search.Violated(self.pairs.rows[:0], self.Y[:0], np.zeros(0), complete=True)
        while True:
            sums = self.pairs.sums(self.alpha)
            margins = self.pairs.margins(sums)
            if searching:
                found = self._search(sums, np.maximum(8, np.diff(self.pairs.starts)))
            value = self.alpha.sum() - self.alpha @ margins / 2
            gap = box_gap(self.alpha, 1 - margins, self.C[self.pairs.rows])
            gap += np.float64(self.C[found.rows] @ found.hinges)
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
            if searching:
                keep = np.flatnonzero((self.alpha > 0) | (margins < NEARLY_VIOLATED))
                if len(keep) + len(found.rows) > budget:
                    self.stopped_by = "rivals"
                    return
                order = self._exchange(keep, found)
                margins = np.append(margins[keep], 1 - found.hinges)[order]

            # While new rivals keep coming, an exact answer on the working set would be wasted.
            rough = min(gap, value) / 10 if value > 0 else gap / 20
            target = max(rough if len(found.rows) else gap / 1000, tol / 4 * value)
            # A margin short of 1 costs C a unit, and one past it only α: so aim just past it.
            self._improve(1 + tol / 8, margins, target, stalled=idle > 1)

    def _list_if_few(self) -> bool:
        """Add every rival if there are few, and return whether there are."""
        m, L = self.Y.shape
        n_rivals = L if self.neighbors else 2**L - 1
        if n_rivals > min(FEW_RIVALS, FEW_PAIRS / m):
            return False
        at_zero = self.pairs.sums(0 * self.alpha)  # There, all are violated.
        self._exchange(np.arange(len(self.alpha)), self._search(at_zero, np.full(m, n_rivals)))
        return True

    def _search(self, sums: Floats, limits: Ints) -> search.Violated:
        return search.violated(self.pairs, sums, self.Y, self.neighbors, limits, self.tick)

    def _exchange(self, keep: Ints, found: search.Violated) -> Ints:
        """Keep these pairs, and add the new ones with α = 0. Return the order of that merger."""
        kept = self.pairs.take(keep)
        self.pairs, order = kept.joined(found.rows, found.rivals, self.Y[found.rows])
        self.alpha = np.append(self.alpha[keep], np.zeros(len(found.rows)))[order]
        return order

    def _improve(self, goal: float, margins: Floats, target: float, stalled: bool) -> None:
        """Bring the gap on the working set down to `target`, within a round's effort.

        Coordinate ascent goes on until it has spent what Newton's method would, which then takes
        the pairs that are awake. If too many are free for a direct solve, it waits for a stall.
        """
        alpha, C = self.alpha, self.C[self.pairs.rows]
        ascent = Ascent(self.pairs, alpha, goal - margins, C, plain=stalled)
        for sweeps in count(1):
            gap = ascent.sweep(self.random, self.tick)
            free = int(np.count_nonzero((alpha > 0) & (alpha < C)))
            if gap <= target or (free > newton.DIRECT and sweeps % SWEEPS == 0):
                if ascent.rho == 1:
                    break
                ascent.catch_up()
            elif free <= newton.DIRECT and ascent.work >= newton.work(free, ascent.counts.sum()):
                break
        if gap <= target or (free > newton.DIRECT and not stalled):
            return
        index = ascent.awake()
        part, gradient = alpha[index], goal - self.pairs.times(alpha)[index]
        steps = self.newton.steps(self.pairs.take(index), part, gradient, C[index])
        for gap in islice(steps, NEWTON_STEPS):
            alpha[index] = part
            if gap <= target:
                break
