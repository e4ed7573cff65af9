"""Eq. (5) on a working set of (sample, rival) pairs.

Nearly all of the m(2^L - 1) multipliers are 0. Each round searches for the rivals that violate
eq. (4), adds them to the working set, and solves eq. (5) on that set a little more accurately.
"""

import math
from collections.abc import Callable, Iterator
from itertools import islice

import numpy as np

from reference.dual.labeling import ascent, kernel, newton, search
from reference.dual.labeling.pairs import Pairs, box_gap
from reference.problems import LabelingProblem
from reference.problems.checks import Floats, Ints
from reference.solutions import Multipliers

PATIENCE = 12  # Rounds without progress before the solver gives up.
SWEEPS = 20  # The most sweeps of coordinate ascent in a round.
NEWTON_STEPS = 60  # The same for Newton's method.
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
        """Improve `alpha` with at most `budget` pairs, and yield each round's relative gap."""
        best_gap, best_value, idle = math.inf, 0.0, 0
        while True:
            sums = self.pairs.sums(self.alpha)
            margins = self.pairs.margins(sums)
            limits = np.maximum(8, np.diff(self.pairs.starts) // 2)
            found = search.violated(self.pairs, sums, self.Y, self.neighbors, limits, self.tick)
            value = self.alpha.sum() - self.alpha @ margins / 2
            gap = box_gap(self.alpha, 1 - margins, self.C[self.pairs.rows])
            gap += np.float64(self.C[found.rows] @ found.hinges)
            yield gap / (value + gap)

            if gap < 0.9 * best_gap or value > best_value * (1 + 1e-4):
                best_gap, best_value, idle = min(gap, best_gap), max(value, best_value), 0
            else:
                idle += 1
            keep = np.flatnonzero((self.alpha > 0) | (margins < NEARLY_VIOLATED))
            if found.complete and gap <= tol / 2 * value:
                return
            if idle > PATIENCE or len(keep) + len(found.rows) > budget:
                self.stopped_by = "stall" if idle > PATIENCE else "rivals"
                return
            self._exchange(keep, found)

            # While new rivals keep coming, an exact answer on the working set would be wasted.
            target = min(gap, value) / 10 if len(found.rows) else gap / 1000
            target = max(target, tol / 4 * value) if value else gap / 20
            # A margin short of 1 costs C a unit, and one past it only α: so aim just past it.
            self._improve(goal=1 + tol / 8, target=target, stalled=idle > 1)

    def _exchange(self, keep: Ints, found: search.Violated) -> None:
        """Keep these pairs, and add the new ones with α = 0."""
        kept = self.pairs.take(keep)
        self.pairs, order = kept.joined(found.rows, found.rivals, self.Y[found.rows])
        self.alpha = np.append(self.alpha[keep], np.zeros(len(found.rows)))[order]

    def _improve(self, goal: float, target: float, stalled: bool) -> None:
        """Bring the gap on the working set down to `target`, within a round's effort."""
        C = self.C[self.pairs.rows]
        arguments = self.pairs, self.alpha, goal, C
        if _run(ascent.sweeps(*arguments, self.random, self.tick), target, SWEEPS):
            return
        free = np.count_nonzero((self.alpha > 0) & (self.alpha < C))
        if stalled or free <= newton.DIRECT:
            _run(self.newton.steps(*arguments), target, NEWTON_STEPS)


def _run(steps: Iterator[float], target: float, most: int) -> bool:
    """Take steps, each of which yields its gap. Return whether one reached the target."""
    gap = math.inf
    for gap in islice(steps, most):
        if gap <= target:
            break
    return gap <= target
