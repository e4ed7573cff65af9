"""Newton's method on eq. (4) with its hinges smoothed, for when most multipliers sit at C.

Noisy labels on few features violate thousands of rivals a sample. Over a band of hinges
h = 1 - margin around 0, let α = clip(centre + C h / band, 0, C), with the centre at C / 2. Then
W - Σ α u xᵀ is the gradient of a smoothed eq. (4), and only the pairs in the band give curvature.
One sweep lists those, and sums the rest. The duality gap is

    ½‖gradient‖² + Σ (C·1[h > 0] - α) h,

whose second term is the band's alone. Newton steps reduce the first, and then the band narrows.
While it holds too many pairs, a sample of them gives the curvature. Once all are listed, their
centres move to their α at each narrowing, which is the method of multipliers.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import scipy.linalg
from scipy.optimize import brentq

from reference.dual.labeling import directions, kernel
from reference.dual.labeling.sweep import Near, Sweep
from reference.problems import LabelingProblem
from reference.problems.checks import Floats, Ints
from reference.solutions import Multipliers, SaturatedLabelingSolution
from reference.solutions.expansion import dense

WIDEST = 4.0  # At W = 0 every hinge is 1, and so inside this band.
WARM = 0.4  # The first band, when W starts near its optimum.
NARROWING = 3
REACH = 1.5  # Pairs are listed this many bands from their margin, to warn of a long step.
LISTED = 60_000  # More are sampled, until the band is `NARROW`.
NARROW = 0.01
MAX_PAIRS = 3_000_000
DIRECT = 2000  # Up to this many pairs in the band, Newton's system is factorised...
WIDE, WIDE_SHARE = 0.03, 0.35  # ...but in a wider band, where a rough solve is quick, fewer.
PATIENCE = 60  # The solver gives up if the gap takes more steps than these to fall to a third.


@dataclass(frozen=True, eq=False)
class Point:
    """A W, with the hinges and multipliers of the pairs in `near`. α is `wanted`, clipped."""

    W: Floats
    near: Near
    C: Floats
    hinges: Floats
    wanted: Floats
    alpha: Floats
    gradient: Floats

    @cached_property
    def in_band(self) -> float:
        """The second term of the gap."""
        return float((self.C * (self.hinges > 0) - self.alpha) @ (self.near.copies * self.hinges))

    @cached_property
    def gap(self) -> float:
        return self.in_band + float(np.vdot(self.gradient, self.gradient)) / 2

    @cached_property
    def objective(self) -> float:
        """Eq. (4) as eq. (5) plus the gap, with the square of the gradient cancelled."""
        gain = self.near.gain + self.alpha.sum() + self.in_band
        return float(gain - np.vdot(self.W, self.W / 2 - self.gradient))


class Smoothing:
    """W has a row for each column of X, an orthogonal factor of the samples' kernel.

    Its columns are orthonormal coordinates of F-space, which P turns into flat score tables.
    """

    def __init__(
        self,
        problem: LabelingProblem,
        samples: Ints,
        tick: Callable[[], None],
        start: SaturatedLabelingSolution | None = None,
    ) -> None:
        self.problem, self.samples, self.tick = problem, samples, tick
        X, L = problem.X[samples], problem.Y.shape[1]
        self.C = problem.C * problem.row_weights[samples]
        self.sweep = Sweep(problem.Y[samples], self.C, problem.similarity, tick)
        self.basis = None  # From the rows of W to the features, unless samples are fewer.
        if X.shape[1] <= len(problem.Y):
            self.basis = np.linalg.svd(dense(X), full_matrices=False).Vh.T
            self.X = X @ self.basis
        else:
            values, vectors = np.linalg.eigh(dense(X @ X.T))
            kept = values > 1e-15 * values[-1]
            self.X = vectors[:, kept] * np.sqrt(values[kept])
        self.R = kernel.ROOTS[problem.similarity](L)
        self.P = scipy.linalg.block_diag(np.eye(L + 1)[:, L:], np.kron(self.R, np.eye(L + 1, L)))

        # Sizes with few sets have few pairs in a band, and need a wider one for their curvature.
        self.populations = np.bincount(self.sweep.sizes)
        self.width, self.W = WIDEST, np.zeros((self.X.shape[1], self.P.shape[1]))
        if start is not None:
            root = scipy.linalg.block_diag(1, np.kron(self.R, np.eye(L)))
            c = start.coefficients
            by_size = self.X.T @ c[samples] if self.basis is None else self.basis.T @ c
            self.width, self.W = WARM, by_size @ root
        self.reaches = REACH * self.bands
        # Of the pairs within reach, as last seen.
        self.counts: Any = len(samples) * self.populations
        self.centres: tuple[Ints, Floats] = np.zeros(0, np.intp), np.zeros(0)
        self.listed: tuple[Ints, Floats] = self.centres
        self.stopped_by: str | None = None

    @property
    def bands(self) -> Floats:
        """The width of the band for each size of rival."""
        return np.minimum(WIDEST, self.width * np.sqrt(self.populations.max() / self.populations))

    def steps(self, tol: float) -> Iterator[float]:
        """Keep the best point as `W` and `listed`, and yield the relative gap before each step."""
        here = self._at(self.W)
        points, decrement = [here], math.inf
        least, goal, idle = math.inf, math.inf, 0
        while True:
            best, complete = min(points, key=lambda point: point.gap), here.near.complete
            gap = best.gap / max(best.objective, best.gap)
            if gap < least or not best.near.complete:
                self.W, self.listed = best.W, (best.near.keys, best.alpha)
                least = gap if best.near.complete else math.inf
            yield gap
            if least <= 0.9 * tol:
                return
            goal, idle = (best.gap / 3, 0) if best.gap < goal else (goal, idle + 1)
            if idle > PATIENCE or self.width < 1e-12:
                self.stopped_by = "stall" if complete else "rivals"
                return

            settled = decrement < here.in_band / 10 or here.gap < 2 * here.in_band
            if settled and (here.in_band > 0.6 * tol * here.objective or not complete):
                here, decrement = self._narrowed(here), math.inf
            step, foreseen = self._direction(here, decrement)
            decrement = -np.vdot(here.gradient, step) / 2
            here = self._along(here, step)
            points = [here, foreseen]

    def solution(self) -> SaturatedLabelingSolution:
        """Return the best point, with W by features, or as a combination of fewer samples."""
        W, (keys, alpha), L = self.W, self.listed, self.problem.Y.shape[1]
        rank = self.R.shape[1]  # So many sizes are enough to make up W.
        by_axis = W[:, 1:].reshape(len(W), rank, L).transpose(1, 0, 2).reshape(rank, -1)
        by_size = scipy.linalg.solve_triangular(self.R[:rank].T, by_axis).reshape(rank, len(W), L)
        coefficients = np.zeros((min(self.problem.X.shape), 1 + L * L))
        rows = self.samples if self.basis is None else slice(None)
        basis = np.linalg.pinv(self.X).T if self.basis is None else self.basis
        coefficients[rows, : W.shape[1]] = basis @ np.hstack([W[:, :1], *by_size])
        listed = Multipliers(self.samples[keys >> L], kernel.marks(keys, L), alpha)
        return SaturatedLabelingSolution(
            self.problem, listed, coefficients, stopped_by=self.stopped_by
        )

    def _at(self, W: Floats) -> Point:
        """Sweep at W. If too many pairs are expected, each size of rival gets an equal share."""
        allowed = min(MAX_PAIRS, LISTED * max(1, NARROW / self.width))
        share = allowed / len(self.counts) if self.counts.sum() > allowed else allowed
        strides = np.maximum(1, np.ceil(self.counts / share)).astype(np.intp)
        tables = self.X @ (W @ self.P.T)
        near = self.sweep(tables, self.bands, self.reaches, strides)
        self.counts = np.bincount(near.sizes, near.copies, len(strides))
        C, hinges = self.C[near.rows], 1 - near.A @ tables.ravel()
        centres = C / 2
        _, now, before = np.intersect1d(near.keys, self.centres[0], True, True)
        centres[now] = self.centres[1][before]
        wanted = centres + C * hinges / self.bands[near.sizes]
        alpha = wanted.clip(0, C)
        return Point(W, near, C, hinges, wanted, alpha, W - self._weights(near.G + alpha @ near.A))

    def _weights(self, G: Floats) -> Floats:
        """Return Σ α u xᵀ, from the samples' tables of Σ α U."""
        return self.X.T @ G.reshape(len(self.X), -1) @ self.P

    def _narrowed(self, here: Point) -> Point:
        """Narrow the band, and return the same W under it."""
        if here.near.complete:
            self.centres = here.near.keys, here.alpha
        self.width /= NARROWING
        if self.counts.sum() > LISTED / 5:
            self.counts = self.counts * REACH * self.bands / self.reaches
            self.reaches = REACH * self.bands
        return self._at(here.W)

    def _direction(self, here: Point, decrement: float) -> tuple[Floats, Point]:
        """Return Newton's step, and the same W with the α that the step foresees.

        That α is the better dual point, for a narrow band magnifies the rounding of the hinges.
        """
        near, rhs = here.near, -here.gradient
        # A pair outside the band may enter it, so it keeps a curvature that fades with distance.
        # Near the minimum none will, as the last step's `decrement` shows.
        caution = 0.3 if 10 * decrement >= here.in_band else max(1e-9, 3 * decrement / here.in_band)
        outside = abs(here.wanted - here.alpha) / here.C
        curvatures = near.copies * here.C / self.bands[near.sizes]
        curvatures *= np.where(outside > 0, caution / (1 + 2 * outside) ** 2, 1)
        inside = np.count_nonzero(outside == 0)
        if inside > DIRECT * (WIDE_SHARE if self.width > WIDE else 1) or not near.complete:
            return directions.rough(self.X, self.P, near, curvatures, rhs, self.tick), here
        nearest = np.argsort(outside)[: 20 + inside * 13 // 10]
        step, beta = directions.exact(self.X, self.P, near, nearest, curvatures, rhs)
        alpha = here.alpha.copy()
        alpha[nearest] = (alpha[nearest] - beta).clip(0, here.C[nearest])
        gradient = here.gradient - self._weights((alpha - here.alpha) @ near.A)
        return step, replace(here, alpha=alpha, gradient=gradient)

    def _along(self, here: Point, step: Floats) -> Point:
        """Return about the lowest point in this direction."""
        near, C = here.near, here.C
        sigma, copies = C / self.bands[near.sizes], near.copies
        shift = near.A @ (self.X @ (step @ self.P.T)).ravel()
        initial, square = float(np.vdot(here.gradient, step)), float(np.vdot(step, step))

        def derivative(length: float, wanted: Floats, alpha: Floats, shift: Floats) -> float:
            change = (wanted - length * sigma * shift).clip(0, C) - alpha
            return float(initial + length * square - (copies * change) @ shift)

        line = here.wanted, here.alpha, shift
        length = -initial / square if initial < 0 else 0  # The best, were it not for the hinges.
        if length and derivative(length, *line) > 0:
            length = brentq(derivative, 0, length, line, xtol=1e-300, rtol=0.01, disp=False)
        for _ in range(20):  # The pairs that are not listed may call for a shorter step.
            there = self._at(here.W + length * step)
            final = float(np.vdot(there.gradient, step))
            if final <= -0.8 * initial or not length:
                break
            length *= max(0.1, initial / (initial - final))
        return there
