"""Maximal Margin Labeling by its dual, eq. (5) of Kazawa et al.

Of the two methods, `interior` ignores the scale of the features and compiles nothing, but must
write the problem out. `working_set` needs only kernel values, and is the faster on rows of about
unit length.
"""

import dataclasses
from collections.abc import Callable, Iterator

import numpy as np

from reference.dual.clock import Clock
from reference.dual.labeling import compiling, constraints
from reference.dual.labeling.interior import InteriorPoint
from reference.problems import LabelingProblem
from reference.problems.checks import Floats, Ints
from reference.solutions import LabelingSolution, Multipliers

# Operations in an interior-point step, of which a solve takes about 30. Up to the first figure,
# that method is always taken. Up to the second, it is taken where the working set would stall.
SMALL, AFFORDABLE = 1e9, 1e11
STIFF = 1e3  # A C‖x‖² at which that is likely, if there are more samples than features.


def solve(
    problem: LabelingProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: LabelingSolution | None = None,
) -> LabelingSolution:
    """Return a solution at a gap of `tol`, or the best one if time, budget or progress ends."""
    X, clock = problem.X, Clock(time_limit, compiling.now)
    C = problem.C * problem.row_weights
    samples = np.flatnonzero((abs(X).sum(axis=1) > 0) & (C > 0))  # No other row moves W.
    if not len(samples):
        return LabelingSolution(problem, Multipliers(samples, problem.Y[:0], np.zeros(0)))

    run = _Run(problem, samples, C[samples], min(tol, 0.1), clock.tick, progress)
    cost = constraints.operations(problem, len(samples))
    is_stiff = len(samples) > X.shape[1] and (C * (X * X).sum(axis=1)).max() > STIFF
    if cost <= (AFFORDABLE if is_stiff else SMALL):
        return run.interior(start)
    solution = run.working_set(start)
    is_stuck = solution.stopped_by in ("stall", "rivals")
    return run.interior(solution) if is_stuck and cost <= AFFORDABLE else solution


@dataclasses.dataclass(frozen=True)
class _Run:
    """What both methods need. Each of `samples` has its own C, which includes its weight."""

    problem: LabelingProblem
    samples: Ints
    C: Floats
    tol: float
    tick: Callable[[], None]
    progress: Callable[[float], None] | None

    def interior(self, start: LabelingSolution | None) -> LabelingSolution:
        A = constraints.Constraints.of(self.problem, self.samples)
        solver = InteriorPoint(A, self.C[:, None], self.tick)
        with np.errstate(all="ignore"):  # A step that overflows is the last.
            if start is not None:
                alpha = A.placed(start.multipliers).clip(0, solver.C)
                solver.offer(A.weights(alpha), alpha)
            stopped_by = self._follow(solver.steps(self.tol))
        return dataclasses.replace(A.solution(solver.W, solver.alpha), stopped_by=stopped_by)

    def working_set(self, start: LabelingSolution | None) -> LabelingSolution:
        from reference.dual.labeling.working_set import WorkingSet  # This loads Numba.

        solver = WorkingSet(self.problem, self.samples, self.C, self.tick)
        if start is not None:
            solver.resume(start.multipliers, self.samples)
        stopped_by = self._follow(solver.rounds(self.tol)) or solver.stopped_by
        multipliers = solver.multipliers(self.samples)
        return LabelingSolution(self.problem, multipliers, stopped_by=stopped_by)

    def _follow(self, gaps: Iterator[float]) -> str | None:
        """Run a method to its end, and return "time" if that was the time limit."""
        try:
            for gap in gaps:
                if self.progress is not None:
                    self.progress(gap)
        except TimeoutError:
            return "time"
        return None
