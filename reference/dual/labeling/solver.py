"""Maximal Margin Labeling by its dual, eq. (5) of Kazawa et al., from kernel values alone."""

import contextlib
from collections.abc import Callable

import numpy as np

from reference.dual.clock import Clock
from reference.problems import LabelingProblem
from reference.solutions import LabelingSolution, Multipliers


def solve(
    problem: LabelingProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: LabelingSolution | None = None,
) -> LabelingSolution:
    """Return multipliers at a gap of `tol`, or the last ones if time, budget or progress ends."""
    clock = Clock(time_limit)
    samples = np.flatnonzero(abs(problem.X).sum(axis=1))  # All-zero rows do not move W.
    if not len(samples):
        return LabelingSolution(problem, Multipliers(samples, problem.Y[:0], np.zeros(0)))
    from reference.dual.labeling.working_set import WorkingSet  # This loads Numba.

    solver = WorkingSet(problem, samples, clock.tick)
    if start is not None:
        solver.resume(start.multipliers, samples)
    with contextlib.suppress(TimeoutError):
        for gap in solver.rounds(min(tol, 0.1)):
            if progress is not None:
                progress(gap)
    used = np.flatnonzero(solver.alpha)
    rivals = solver.pairs.rivals[used].toarray()[:, :-1]
    multipliers = Multipliers(samples[solver.pairs.rows[used]], rivals, solver.alpha[used])
    return LabelingSolution(problem, multipliers)
