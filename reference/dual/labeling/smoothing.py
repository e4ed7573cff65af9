"""Eq. (4) with its hinges smoothed, for when most multipliers sit at C.

Noisy labels on few features violate thousands of rivals a sample. At each W, one sweep lists the
pairs near the band of `newton`, and sums the rest. Newton steps reduce the first term of the gap,
and then the band narrows, which reduces the second. It lies evenly about the margin, with the
centres at C / 2. Once all of its pairs are listed, their centres move to their α at each narrowing,
which is the method of multipliers.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.linalg import solve_triangular

from reference.dual.labeling import newton
from reference.dual.labeling.newton import Point
from reference.dual.labeling.pairs import Space, mixed
from reference.dual.labeling.sweep import WIDEST, Sweep
from reference.dual.labeling.task import Task
from reference.problems.checks import Floats
from reference.solutions import Multipliers, SaturatedLabelingSolution
from reference.solutions.expansion import dense

WARM = 0.4  # The first band, when W starts near its optimum.
NARROWING = 3
DIRECT = 2000  # Up to this many pairs in the band, Newton's system is factorised...
WIDE, WIDE_SHARE = 0.03, 0.35  # ...but in a wider band, where a rough solve is quick, fewer.
PATIENCE = 60  # The solver gives up if the gap takes more steps than these to fall to a third.


class Smoothing:
    """The best `W` so far, with its `listed` multipliers, in a space whose X is orthogonal.

    A solution has its coefficients on the features, or on the samples if those are fewer. `basis`
    leads there from the rows of W.
    """

    stopped_by: str | None = None

    def __init__(self, task: Task) -> None:
        self.task, (m, L) = task, task.Y.shape
        self.on_samples = task.X.shape[1] > len(task.problem.Y)
        if self.on_samples:
            values, vectors = np.linalg.eigh(dense(task.X @ task.X.T))
            kept = values > 1e-15 * values[-1]
            X = vectors[:, kept] * np.sqrt(values[kept])
            self.basis = X / values[kept]
        else:
            self.basis = np.linalg.svd(dense(task.X), full_matrices=False).Vh.T
            X = task.X @ self.basis
        self.space = Space(X, X, task.Y, task.problem.similarity, np.arange(L + 1))

        self.W, width = self.space.weights(np.zeros((m, L + 1, L))), WIDEST
        if isinstance(task.start, SaturatedLabelingSolution):
            c = np.pad(task.start.coefficients, ((0, 0), (L - 1, 0)))
            c = X.T @ c[task.samples] if self.on_samples else self.basis.T @ c
            self.W, width = mixed(self.space.root.T, c), WARM
        self.sweep = Sweep(task, self.space, width)
        self.listed = Multipliers(task.samples[:0], task.Y[:0], np.zeros(0))
        self.keys, self.centres = np.zeros(0, np.intp), np.zeros(0)

    def solution(self) -> SaturatedLabelingSolution:
        problem, k, L = self.task.problem, len(self.W), self.task.Y.shape[1]
        rank = self.space.root.shape[1]  # So many sizes are enough to make up W.
        by_axis = self.W.reshape(k, rank, L).transpose(1, 0, 2).reshape(rank, -1)
        by_size = solve_triangular(self.space.root[:rank].T, by_axis).reshape(rank, k, L)
        tables = np.zeros((min(problem.X.shape), (L + 1) * L))
        rows = self.task.samples if self.on_samples else slice(None)
        tables[rows, : rank * L] = self.basis @ np.hstack(list(by_size))
        return SaturatedLabelingSolution(problem, self.listed, tables[:, L - 1 :])

    def gaps(self) -> Iterator[float]:
        here = foreseen = self._at(self.W)
        tol, decrement = self.task.tol, math.inf
        least, goal, idle = math.inf, math.inf, 0
        while True:
            best, complete = min(here, foreseen, key=lambda point: point.gap), here.near.complete
            gap = best.gap / max(best.objective, best.gap)
            if gap < least or not best.near.complete:
                rows, rivals = self.task.samples[best.near.pairs.rows], best.near.pairs.rivals
                self.W, self.listed = best.W, Multipliers(rows, rivals, best.alpha)
                least = gap if best.near.complete else math.inf
            yield gap
            if least <= 0.9 * tol:
                return
            goal, idle = (best.gap / 3, 0) if best.gap < goal else (goal, idle + 1)
            if idle > PATIENCE or self.sweep.width < 1e-12:
                self.stopped_by = "stall" if complete else "rivals"
                return

            settled = decrement < here.in_band / 10 or here.gap < 2 * here.in_band
            if settled and (here.in_band > 0.6 * tol * here.objective or not complete):
                if complete:
                    self.keys, self.centres = here.near.keys, here.alpha
                self.sweep.narrow(NARROWING)
                here, decrement = self._at(here.W), math.inf
            step, foreseen = self._direction(here, decrement)
            decrement = -np.vdot(here.gradient, step) / 2
            here = newton.along(here, step, self._at)

    def _at(self, W: Floats) -> Point:
        near = self.sweep(self.space.tables(W))
        centres = near.C / 2
        _, now, before = np.intersect1d(near.keys, self.keys, True, True)
        centres[now] = self.centres[before]
        return Point(W, near, centres + near.sigma * near.hinges)

    def _direction(self, here: Point, decrement: float) -> tuple[Floats, Point]:
        """Return Newton's step, and the same W with the α that the step foresees, if any."""
        # A pair outside the band may enter it, so it keeps a curvature that fades with distance.
        # Near the minimum none will, as the last step's `decrement` shows.
        caution = 0.3 if 10 * decrement >= here.in_band else max(1e-9, 3 * decrement / here.in_band)
        near, outside = here.near, abs(here.wanted - here.alpha) / here.near.C
        d = near.copies * near.sigma * np.where(outside > 0, caution / (1 + 2 * outside) ** 2, 1)
        inside = np.count_nonzero(outside == 0)
        if inside > DIRECT * (WIDE_SHARE if self.sweep.width > WIDE else 1) or not near.complete:
            return newton.rough(here, d, self.task.tick), here
        return newton.exact(here, d, np.argsort(outside)[: 20 + inside * 13 // 10])
