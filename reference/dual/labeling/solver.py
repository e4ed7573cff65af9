"""Maximal Margin Labeling by its dual, eq. (5) of Kazawa et al.

There are three methods. `interior` ignores the scale of the features and compiles nothing, but
must write the problem out. `working_set` needs only kernel values, and is the fastest when the rows
have about unit length and few rivals are violated. `smoothing` is for large features or noisy
labels, and must sweep over every label set. Where one gives up, the next takes over.
"""

import dataclasses
import math
from collections.abc import Callable, Iterator

import numpy as np

from reference.dual.clock import Clock
from reference.dual.labeling import compiling, constraints, kernel
from reference.dual.labeling.interior import InteriorPoint
from reference.problems import LabelingProblem
from reference.solutions import LabelingSolution, Multipliers, SaturatedLabelingSolution

# Operations in an interior-point step, of which a solve takes about 30. Up to the first figure,
# that method is taken first. Up to the second, it is the last resort.
SMALL, AFFORDABLE = 1e9, 1e11
# Values of C‖x‖², if samples outnumber features. Above them in turn, the working set is slower than
# `smoothing`, the working set stalls, and `smoothing` stalls.
LARGE, STIFF, EXTREME = 100, 1e3, 1e8
SWEPT_LABELS, SWEPT_RANK = 16, 2000  # The limits of `smoothing`. The rank is by X's shape.

# The working set holds at most this many rivals, or this many for each sample. The second budget
# applies if `smoothing` can take over.
BUDGET, BUDGET_BEFORE_SMOOTHING = (300_000, 200), (50_000, 20)


def solve(
    problem: LabelingProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: LabelingSolution | None = None,
) -> LabelingSolution:
    """Return a solution at a gap of `tol`, or the best one if time, budget or progress ends."""
    X, tick, tol = problem.X, Clock(time_limit, compiling.now).tick, min(tol, 0.1)
    C = problem.C * problem.row_weights
    samples = np.flatnonzero((abs(X).sum(axis=1) > 0) & (C > 0))  # No other row moves W.
    best = LabelingSolution(problem, Multipliers(samples[:0], problem.Y[:0], np.zeros(0)))
    if not len(samples):
        return best

    m, cost = len(samples), constraints.operations(problem, len(samples))
    stiffness = (C * (X * X).sum(axis=1)).max() if m > X.shape[1] else 0
    can_sweep = problem.Y.shape[1] <= SWEPT_LABELS and min(m, X.shape[1]) <= SWEPT_RANK
    can_sweep &= not kernel.ONLY_NEIGHBORS[problem.rivals]
    is_tall = can_sweep and m > 2 * X.shape[1]  # Fewer samples tend to be separable.
    noisy = start if isinstance(start, SaturatedLabelingSolution) else None
    least = math.inf

    def ends(gaps: Iterator[float], result: Callable[[], LabelingSolution]) -> bool:
        """Run a method, and keep its result unless an earlier one was better."""
        nonlocal best, least
        reached, late = 1.0, False
        try:
            for gap in gaps:
                reached = min(reached, gap)
                if progress is not None:
                    progress(gap)
        except TimeoutError:
            late = True
        found = result()
        if reached <= least:
            best, least = found, reached
        best = dataclasses.replace(best, stopped_by="time" if late else found.stopped_by)
        return late or found.stopped_by is None

    def by_working_set(total: int, each: int) -> bool:
        from reference.dual.labeling.working_set import WorkingSet  # This loads Numba.

        working = WorkingSet(problem, samples, C[samples], tick)
        if start is not None:
            working.resume(start.multipliers, samples)

        def held() -> LabelingSolution:
            listed = working.multipliers(samples)
            return LabelingSolution(problem, listed, stopped_by=working.stopped_by)

        return ends(working.rounds(tol, max(total, each * m)), held)

    def by_smoothing() -> bool:
        from reference.dual.labeling.smoothing import Smoothing  # So does this.

        smoothing = Smoothing(problem, samples, tick, noisy)
        return ends(smoothing.steps(tol), smoothing.solution)

    if cost > (AFFORDABLE if stiffness > (EXTREME if is_tall else STIFF) else SMALL):
        if not can_sweep:
            is_done = by_working_set(*BUDGET)
        elif noisy or (is_tall and stiffness > LARGE):
            is_done = by_smoothing() or (cost > AFFORDABLE and by_working_set(*BUDGET))
        else:
            is_done = by_working_set(*BUDGET_BEFORE_SMOOTHING) or by_smoothing()
        if is_done or cost > AFFORDABLE:
            return best

    A = constraints.Constraints.of(problem, samples)
    interior = InteriorPoint(A, C[samples, None], tick)
    with np.errstate(all="ignore"):  # A step that overflows is the last.
        if start is not None:
            W, alpha = A.placed(start)
            interior.offer(W, alpha.clip(0, interior.C))
        ends(interior.steps(tol), lambda: A.solution(interior.W, interior.alpha))
    return best
