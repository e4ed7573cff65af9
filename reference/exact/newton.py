"""Minimise a sum of terms in long floats, by Rockafellar's proximal method of multipliers.

A round minimises the augmented Lagrangian plus ‖x - centre‖² / 2σ by semismooth Newton steps, and
then moves the multipliers and the centre. As σ grows, each round gains more digits than the last.
That needs neither a unique optimum nor strict complementarity, and no active set is guessed.
"""

import math
import time
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import scipy.linalg
from flint import arb

from reference.exact.arithmetic import Array, array, floats, matrix, real
from reference.exact.programs import Program
from reference.exact.terms import Answer, Cast

Progress: TypeAlias = Callable[[float], None] | None

LONG = 130  # Up to this many unknowns, Newton's equations too are solved in long floats.
AFFORDABLE = 400  # Up to this many, they are once floats have failed.
STEPS = 40  # Of Newton's method in a round, and of a line search.
SWEEPS = 10  # Over the penalties, to share the first multipliers among them.
PATIENCE = 20  # Rounds that may pass without the error falling tenfold.
STIFFEST = 40  # The terms' σ stops at 10 to this power.
GUARD = 2 * STIFFEST  # The working precision needs this many digits more than the error.


class State(NamedTuple):
    """The terms' answers at x. The sizes are relative to the objective."""

    x: Array
    answers: list[Answer]
    gradient: Array
    residual: arb  # The size of the gradient.
    move: arb  # The size of the change in x and in the multipliers, over σ.


class Refinement:
    """A point x and multipliers u, which `reach` improves. `error` is their KKT residual."""

    def __init__(self, program: Program, deadline: float, progress: Progress) -> None:
        self.program, self.terms, self.size = program, program.terms, program.size
        self.deadline, self.progress = deadline, progress
        curvature = program.curvature()
        self.curvature = real(curvature)
        self.units = [program.unit(term, curvature) for term in self.terms]
        # The digits by which the units differ from 1.
        self.spread = math.ceil((abs(np.log10(curvature)).max() + abs(math.log10(self.size))) / 2)
        self.x = self.centre = real(program.x)
        self.u, self.error = self._completed(program.u)
        self.sigma, self.growth, self.long = arb(1000), 100, len(self.x) <= LONG
        self.factors: Any = None  # Of the last Hessian, if that was held in floats.

    def _completed(self, given: list[Array]) -> tuple[list[Array], arb]:
        """Find the multipliers after those given. Each kink in turn takes what it can of Σ Aᵀu."""
        u = [*map(real, given), *(real(np.zeros(t.A.shape)) for t in self.terms[len(given) :])]
        total = real(np.zeros(len(self.x)))
        for term, part in zip(self.terms, u, strict=True):
            term.A.add_gradient(total, part)
        missing = range(len(given), len(u))
        kinks = [k for k in missing if self.terms[k].has_kink]
        for k in [k for k in missing if k not in kinks] + kinks * (SWEEPS if kinks[1:] else 1):
            A, last = self.terms[k].A, u[k]
            wanted = last - total[A.index[0]] if len(A.X) == 1 else last
            u[k], _ = self.terms[k].answer(A.of(self.x), real(wanted), self.units[k])
            A.add_gradient(total, u[k] - last)
        return u, self._size((total * total / self.curvature).sum())

    def _size(self, squares: arb) -> arb:
        return (squares / self.size).mid().sqrt().mid()

    @property
    def is_late(self) -> bool:
        return time.perf_counter() > self.deadline

    def reach(self, digits: int) -> bool:
        """Bring the error under 10^-digits. Tell whether that was done."""
        tolerance, best, idle = arb(10) ** -digits, arb(10) ** digits, 0
        while not best <= tolerance and idle < PATIENCE and not self.is_late:
            steps = self._round(tolerance)
            if steps <= 3:
                self.growth = min(self.growth**2, 10**12)
            else:
                self.growth = 100 if steps <= STEPS // 3 else 10
            self.long |= len(self.x) <= AFFORDABLE and (steps == STEPS or idle > 2)
            sigma = self.sigma * self.growth if steps < STEPS else self.sigma / 100
            self.sigma = sigma.min(1 / tolerance if self.long else 10**11).max(1).mid()
            idle += 1
            if steps < STEPS and self.error <= tolerance.max(best / 10):
                best, idle = self.error, 0
            if self.progress:
                self.progress(max(float(self.error), math.ulp(0)))
        return bool(best <= tolerance)

    def _round(self, tolerance: arb) -> int:
        """Return the number of steps. If that is STEPS, only the centre has moved."""
        state = self._state(self.centre)
        for step in range(STEPS):
            if state.residual <= state.move.max(tolerance) / 10:
                self.x = self.centre = state.x
                self.u, self.error = (
                    [u for u, _ in state.answers],
                    real(state.residual + state.move),
                )
                return step
            if self.is_late:
                break
            last, state = state, self._searched(state, self._direction(state))
            if state.residual > last.residual / 100:
                self.factors = None
        self.centre = state.x
        return STEPS

    def _state(self, x: Array) -> State:
        sigma = self.sigma.min(10 ** (STIFFEST if self.long else 5)).mid()
        gradient, answers = (x - self.centre) * self.curvature / self.sigma, []
        moved = (gradient * gradient / self.curvature).sum()
        for term, last, unit in zip(self.terms, self.u, self.units, strict=True):
            u, derivative = term.answer(term.A.of(x), last, unit * sigma)
            term.A.add_gradient(gradient, u)
            answers.append((u, derivative))
            if term.has_kink:
                moved += ((u - last) * (u - last) / unit).sum() / sigma**2
        gradient = real(gradient)
        residual = self._size((gradient * gradient / self.curvature).sum())
        return State(x, answers, gradient, residual, self._size(moved))

    def _direction(self, state: State) -> Array:
        """Return Newton's step. A Hessian in floats is kept for as long as it serves."""
        if self.long:
            H, g = matrix(self._hessian(state, real)), matrix(state.gradient[:, None])
            return -array(H.solve(g, nonstop=True, algorithm="approx").mid())[:, 0]
        if self.factors is None:
            H = self._hessian(state, floats)
            scale = abs(H.diagonal()) ** -0.5
            H *= np.outer(scale, scale)
            H[np.diag_indices_from(H)] += 1e-14
            self.factors = scipy.linalg.lu_factor(H, overwrite_a=True, check_finite=False), scale
        (factors, scale), g = self.factors, floats(state.gradient / state.residual)
        step = scale * scipy.linalg.lu_solve(factors, -scale * g, check_finite=False)
        return real(step) * state.residual

    def _hessian(self, state: State, cast: Cast) -> Array:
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
            is_flat = first / 10 <= rate <= -first / 1000
            if is_flat or state.residual < start.residual / 4 or (rate <= 0 and not attempt):
                return state
            best, low, high = (state, t, high) if rate <= 0 else (best, low, t)
            secant, last = (t - rate * (t - last[0]) / (rate - last[1])).mid(), (t, rate)
            middle = (low * high).sqrt() if low > 0 else high / 16
            t = secant if low < secant < high and attempt % 3 < 2 else middle.mid()
        return best
