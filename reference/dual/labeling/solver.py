"""Maximal Margin Labeling by its dual, eq. (5) of Kazawa et al.

A small problem is written out, and goes to `interior`. Any other goes to `working_set`.
"""

import contextlib
from collections.abc import Callable, Iterator

import numpy as np

from reference.dual.clock import Clock
from reference.dual.labeling import constraints
from reference.dual.labeling.interior import InteriorPoint
from reference.problems import LabelingProblem
from reference.solutions import LabelingSolution, Multipliers

SMALL = 2e9  # Operations in an interior-point step, of which a solve takes about 30.


def solve(
    problem: LabelingProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: LabelingSolution | None = None,
) -> LabelingSolution:
    """Return a solution at a gap of `tol`, or the best one if time, budget or progress ends."""
    clock, tol = Clock(time_limit), min(tol, 0.1)
    samples = np.flatnonzero(abs(problem.X).sum(axis=1))  # All-zero rows do not move W.
    if not len(samples):
        return LabelingSolution(problem, Multipliers(samples, problem.Y[:0], np.zeros(0)))

    def follow(gaps: Iterator[float]) -> None:
        with contextlib.suppress(TimeoutError):
            for gap in gaps:
                if progress is not None:
                    progress(gap)

    if constraints.operations(problem, len(samples)) <= SMALL:
        A = constraints.Constraints.of(problem, samples)
        interior = InteriorPoint(A, problem.C, clock.tick)
        with np.errstate(all="ignore"):  # A step that overflows is the last.
            if start is not None:
                alpha = A.placed(start.multipliers)
                interior.offer(A.weights(alpha), alpha)
            follow(interior.steps(tol))
        return A.solution(interior.W, interior.alpha)

    from reference.dual.labeling.working_set import WorkingSet  # This loads Numba.

    solver = WorkingSet(problem, samples, clock.tick)
    if start is not None:
        solver.resume(start.multipliers, samples)
    follow(solver.rounds(tol))
    return LabelingSolution(problem, solver.multipliers(samples))
