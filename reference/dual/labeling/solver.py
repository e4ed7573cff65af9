"""Maximal Margin Labeling by its dual, eq. (5) of Kazawa et al.

There are three methods. `interior` ignores the scale of the features and compiles nothing, but
must write the problem out. `working_set` needs only kernel values, and is the fastest when the rows
have about unit length and few rivals are violated. `smoothing` is for large features or noisy
labels, and must sweep over every label set. Where one gives up, the next takes over.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np

from reference.dual.clock import Clock
from reference.dual.labeling import compiling, constraints, kernel
from reference.dual.labeling.interior import InteriorPoint
from reference.dual.labeling.task import Task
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
ROUGH = 0.1  # Larger gaps say little, so among such results that of the later method is kept.


class Method(Protocol):
    """A method at work on a task. If it gives up, it says why in `stopped_by`."""

    stopped_by: str | None

    def gaps(self) -> Iterator[float]:
        """Yield the relative gap before each step."""

    def solution(self) -> LabelingSolution:
        """Return the best point so far."""


def solve(
    problem: LabelingProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: LabelingSolution | None = None,
) -> LabelingSolution:
    """Return a solution at a gap of `tol`, or the best one if time, budget or progress ends."""
    X, Y, C = problem.X, problem.Y, problem.C * problem.row_weights
    tick = Clock(time_limit, compiling.now).tick
    samples = np.flatnonzero((abs(X).sum(axis=1) > 0) & (C > 0))  # No other row moves W.
    best, least = LabelingSolution(problem, Multipliers(samples[:0], Y[:0], np.zeros(0))), ROUGH
    if not len(samples):
        return best
    task = Task(problem, samples, X[samples], Y[samples], C[samples], min(tol, 0.1), tick, start)
    with np.errstate(all="ignore"):  # A step that overflows is the last.
        for method in _methods(task):
            reached = ROUGH
            try:
                for gap in method.gaps():
                    reached = min(reached, gap)
                    if progress is not None:
                        progress(gap)
            except TimeoutError:
                method.stopped_by = "time"
            if reached <= least:
                best, least = method.solution(), reached
            if method.stopped_by in (None, "time"):
                break
    return replace(best, stopped_by=method.stopped_by)


def _methods(task: Task) -> Iterator[Method]:
    """Yield the methods to try, in order."""
    (m, d), L, cost = task.X.shape, task.Y.shape[1], constraints.operations(task)
    stiffness = (task.C * (task.X * task.X).sum(axis=1)).max() if m > d else 0
    can_sweep = L <= SWEPT_LABELS and min(m, d) <= SWEPT_RANK
    is_tall = can_sweep and m > 2 * d  # Fewer samples tend to be separable.
    if cost <= (AFFORDABLE if stiffness > (EXTREME if is_tall else STIFF) else SMALL):
        yield InteriorPoint(task)
        return

    from reference.dual.labeling.smoothing import Smoothing  # These two load Numba.
    from reference.dual.labeling.working_set import WorkingSet

    large = STIFF if kernel.ONLY_NEIGHBORS[task.problem.rivals] else LARGE  # Neighbours are few.
    was_saturated = can_sweep and isinstance(task.start, SaturatedLabelingSolution)
    if was_saturated or (is_tall and stiffness > large):
        yield Smoothing(task)
        if cost > AFFORDABLE:
            yield WorkingSet(task, *BUDGET)
    elif can_sweep:
        yield WorkingSet(task, *BUDGET_BEFORE_SMOOTHING)
        yield Smoothing(task)
    else:
        yield WorkingSet(task, *BUDGET)
    if cost <= AFFORDABLE:
        yield InteriorPoint(task)
