"""Minimise a sum of terms in long floats, by Rockafellar's proximal method of multipliers.

A round minimises the augmented Lagrangian plus ‖x - centre‖² / 2σ by semismooth Newton steps, and
then moves the multipliers and the centre. As σ grows, each round gains more digits than the last.
That needs neither a unique optimum nor strict complementarity, and no active set is guessed.
"""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.linalg
from flint import arb

from reference.exact.arithmetic import Array, array, floats, matrix, real
from reference.exact.terms import Answer, Entries

LONG = 130  # Up to this many unknowns, Newton's equations too are solved in long floats.
AFFORDABLE = 400  # Up to this many, they are once floats have failed.
STEPS = 40  # Of Newton's method in a round, and of a line search.
SWEEPS = 10  # Over the penalties, to share the first multipliers among them.
PATIENCE = 20  # Rounds that may pass without the error falling tenfold.
STIFFEST = 40  # The terms' σ stops at 10 to this power, which costs as many digits.


class State(NamedTuple):
    """The terms' answers at x. The sizes are relative to the objective."""

    x: Array
    answers: list[Answer]
    gradient: Array
    residual: arb  # The size of the gradient.
    move: arb  # The size of the change in x and in the multipliers, over σ.


class Refinement:
    """A point x and multipliers u, which `reach` improves. `error` is their KKT residual."""

    def __init__(self, terms: list[Any], curvature: Array, x: Array, u: Any, size: float) -> None:
        self.terms, self.curvature, self.objective = terms, curvature, real(size)
        self.x = real(x)
        self.u = self._completed(u)
        self.sigma, self.growth, self.long = arb(1000), 100, len(x) <= LONG
        self.factors: Any = None  # Of the last Hessian, if that was held in floats.

    def _completed(self, given: list[Any]) -> list[Array]:
        """Fill in the multipliers that are None. Each in turn takes what it can of Σ Aᵀu."""
        terms, total = self.terms, real(np.zeros(len(self.x)))
        u = [
            real(np.zeros(t.A.shape) if a is None else a) for t, a in zip(terms, given, strict=True)
        ]
        for term, part in zip(terms, u, strict=True):
            term.A.add_gradient(total, part)
        missing = [k for k, part in enumerate(given) if part is None]
        missing.sort(key=lambda k: terms[k].unit is not None)
        for k in missing * (SWEEPS if sum(terms[k].unit is not None for k in missing) > 1 else 1):
            A, last = terms[k].A, u[k]
            wanted = last - total[A.index] if isinstance(A, Entries) else last
            u[k], _ = terms[k].answer(A.of(self.x), real(wanted), arb(1))
            A.add_gradient(total, u[k] - last)
        self.error = self._size((total * total / self.curvature).sum())
        return u

    def _size(self, squares: arb) -> arb:
        return (squares / self.objective).mid().sqrt().mid()

    def reach(self, digits: int, deadline: float, progress: Callable[[float], None] | None) -> bool:
        """Bring the error under 10^-digits. Tell whether that was done."""
        tolerance, best, idle = arb(10) ** -digits, arb(10) ** digits, 0
        while not best <= tolerance and idle < PATIENCE and time.perf_counter() < deadline:
            steps = self._round(tolerance, deadline)
            if steps <= 3:
                self.growth = min(self.growth**2, 10**12)
            else:
                self.growth = 100 if steps <= STEPS // 3 else 10
            self.long |= len(self.x) <= AFFORDABLE and (steps == STEPS or idle > 2)
            sigma = self.sigma * self.growth if steps < STEPS else self.sigma / 100
            self.sigma = sigma.min(1 / tolerance if self.long else 10**11).max(1).mid()
            is_better = steps < STEPS and self.error <= tolerance.max(best / 10)
            best, idle = (self.error, 0) if is_better else (best, idle + 1)
            if progress:
                progress(max(float(self.error), math.ulp(0)))
        return bool(best <= tolerance)

    def _round(self, tolerance: arb, deadline: float) -> int:
        """Return the number of steps, which is STEPS if the multipliers could not be moved."""
        state = self._state(self.x)
        for step in range(STEPS):
            if state.residual <= state.move.max(tolerance) / 10:
                self.x, self.u = state.x, [u for u, _ in state.answers]
                self.error = (state.residual + state.move).mid()
                return step
            if time.perf_counter() > deadline:
                break
            last, state = state, self._searched(state, self._direction(state))
            if state.residual > last.residual / 100:
                self.factors = None
        self.x = state.x
        return STEPS

    @property
    def _stiffness(self) -> arb:
        return self.sigma.min(10 ** (STIFFEST if self.long else 5)).mid()

    def _state(self, x: Array) -> State:
        sigma, pull = self._stiffness, (x - self.x) * self.curvature / self.sigma
        gradient, answers, moved = pull.copy(), [], (pull * pull / self.curvature).sum()
        for term, last in zip(self.terms, self.u, strict=True):
            u, derivative = term.answer(term.A.of(x), last, sigma)
            term.A.add_gradient(gradient, u)
            answers.append((u, derivative))
            if term.unit is not None:
                moved += ((u - last) * (u - last) / term.unit).sum() / sigma**2
        gradient = real(gradient)
        sizes = (gradient * gradient / self.curvature).sum(), moved
        return State(x, answers, gradient, *map(self._size, sizes))

    def _direction(self, state: State) -> Array:
        """Return Newton's step. A Hessian in floats is kept for as long as it serves."""
        if self.long:
            H, g = self._hessian(state, real), state.gradient[:, None]
            return -array(matrix(H).solve(matrix(g), nonstop=True, algorithm="approx"))[:, 0]
        if self.factors is None:
            H = self._hessian(state, floats)
            scale = abs(H.diagonal()) ** -0.5
            H *= np.outer(scale, scale)
            H[np.diag_indices_from(H)] += 1e-14
            self.factors = scipy.linalg.lu_factor(H, overwrite_a=True, check_finite=False), scale
        (factors, scale), size = self.factors, state.residual.mid()
        g = (state.gradient / size).astype(float)
        return real(scale * scipy.linalg.lu_solve(factors, -scale * g, check_finite=False)) * size

    def _hessian(self, state: State, cast: Callable[[Any], Any]) -> Array:
        H = np.diag(cast(self.curvature / self.sigma))
        for term, (_, derivative) in zip(self.terms, state.answers, strict=True):
            term.A.add_hessian(H, derivative(cast), cast)
        return H

    def _searched(self, start: State, direction: Array) -> State:
        """Go along a line to where the derivative is near 0, by secants and by bisection."""
        first = real(start.gradient @ direction)
        best, low, high, t, last = start, arb(0), arb(1), arb(1), (arb(0), first)
        for attempt in range(STEPS if first < 0 else 0):
            state = self._state(real(start.x + direction * t))
            rate = real(state.gradient @ direction)
            if first / 10 <= rate <= -first / 1000 or state.residual < start.residual / 4:
                return state
            if rate <= 0 and not attempt:
                return state
            best, low, high = (state, t, high) if rate <= 0 else (best, low, t)
            secant, last = (t - rate * (t - last[0]) / (rate - last[1])).mid(), (t, rate)
            middle = (low * high).sqrt() if low > 0 else high / 16
            t = secant if low < secant < high and attempt % 3 < 2 else middle.mid()
        return best
