"""Maximal Margin Labeling by its dual, eq. (5) of Kazawa et al.

There are three methods. `interior` ignores the scale of the features and compiles nothing, but
must write the problem out. `working_set` needs only kernel values, and is the fastest when the rows
have about unit length and few rivals are violated. `smoothing` is for large features or noisy
labels, and must sweep over every label set. Where one gives up, the next takes over.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from reference.dual.clock import Clock
from reference.dual.labeling import compiling, constraints, kernel
from reference.dual.labeling.interior import InteriorPoint
from reference.problems import LabelingProblem
from reference.problems.checks import Floats, Ints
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

# A method's gaps, one for each step that it then takes, and the function that gives its result.
Run = tuple[Iterator[float], Callable[[], LabelingSolution]]


class Task(NamedTuple):
    """What each method is given. `C` has an entry for each of the `samples` that can move W."""

    problem: LabelingProblem
    samples: Ints
    C: Floats
    tol: float
    tick: Callable[[], None]
    start: LabelingSolution | None


def solve(
    problem: LabelingProblem,
    *,
    tol: float,
    time_limit: float | None,
    progress: Callable[[float], None] | None,
    start: LabelingSolution | None = None,
) -> LabelingSolution:
    """Return a solution at a gap of `tol`, or the best one if time, budget or progress ends."""
    tick, C = Clock(time_limit, compiling.now).tick, problem.C * problem.row_weights
    samples = np.flatnonzero((abs(problem.X).sum(axis=1) > 0) & (C > 0))  # No other row moves W.
    best = LabelingSolution(problem, Multipliers(samples[:0], problem.Y[:0], np.zeros(0)))
    if not len(samples):
        return best
    task, least = Task(problem, samples, C[samples], min(tol, 0.1), tick, start), ROUGH
    for method in _methods(task):
        with np.errstate(all="ignore"):  # A step that overflows is the last.
            (gaps, result), reached, is_late = method(task), ROUGH, False
            try:
                for gap in gaps:
                    reached = min(reached, gap)
                    if progress is not None:
                        progress(gap)
            except TimeoutError:
                is_late = True
        found = result()
        if reached <= least:
            best, least = found, reached
        best = replace(best, stopped_by="time" if is_late else found.stopped_by)
        if is_late or found.stopped_by is None:
            break
    return best


def _methods(task: Task) -> list[Callable[[Task], Run]]:
    """Return the methods to try, in order."""
    problem, X, m = task.problem, task.problem.X, len(task.samples)
    cost, d = constraints.operations(problem, m), X.shape[1]
    stiffness = (task.C * (X * X).sum(axis=1)[task.samples]).max() if m > d else 0
    can_sweep = problem.Y.shape[1] <= SWEPT_LABELS and min(m, d) <= SWEPT_RANK
    can_sweep &= not kernel.ONLY_NEIGHBORS[problem.rivals]
    is_tall = can_sweep and m > 2 * d  # Fewer samples tend to be separable.
    if cost <= (AFFORDABLE if stiffness > (EXTREME if is_tall else STIFF) else SMALL):
        return [_interior]
    last = [_interior] if cost <= AFFORDABLE else []
    if not can_sweep:
        return [partial(_working_set, *BUDGET), *last]
    if isinstance(task.start, SaturatedLabelingSolution) or (is_tall and stiffness > LARGE):
        return [_smoothing, *(last or [partial(_working_set, *BUDGET)])]
    return [partial(_working_set, *BUDGET_BEFORE_SMOOTHING), _smoothing, *last]


def _interior(task: Task) -> Run:
    A = constraints.Constraints.of(task.problem, task.samples)
    interior = InteriorPoint(A, task.C[:, None], task.tick)
    if task.start is not None:
        W, alpha = A.placed(task.start)
        interior.offer(W, alpha.clip(0, interior.C))
    return interior.steps(task.tol), lambda: A.solution(interior.W, interior.alpha)


def _working_set(total: int, each: int, task: Task) -> Run:
    from reference.dual.labeling.working_set import WorkingSet  # This loads Numba.

    working = WorkingSet(task.problem, task.samples, task.C, task.tick)
    if task.start is not None:
        working.resume(task.start.multipliers, task.samples)

    def result() -> LabelingSolution:
        listed = working.multipliers(task.samples)
        return LabelingSolution(task.problem, listed, stopped_by=working.stopped_by)

    return working.rounds(task.tol, max(total, each * len(task.samples))), result


def _smoothing(task: Task) -> Run:
    from reference.dual.labeling.smoothing import Smoothing  # So does this.

    start = task.start if isinstance(task.start, SaturatedLabelingSolution) else None
    smoothing = Smoothing(task.problem, task.samples, task.tick, start)
    return smoothing.steps(task.tol), smoothing.solution
