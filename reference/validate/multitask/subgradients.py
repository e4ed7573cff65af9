"""How far a matrix M is from being a subgradient of a penalty, from its proximal step alone.

(prox(W + tM, t) - W) / t is 0 just where M is a subgradient at W. For a short step t it is M less
the nearest one. Bounds count as a penalty. With shared weights v, the subgradient is at W less v,
and its sum over the tasks must be 2·shared·v.
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from reference.problems.checks import Floats
from reference.problems.terms import PENALTIES
from reference.validate.multitask import linear
from reference.validate.multitask.linear import Weights

SMALL = 1e-3  # The step moves W by this share, so lesser parts of W count as 0.
ACCURACY = 1e-5  # Of a derivative by differences.
MAX_SWEEPS = 40

norm: Any = np.linalg.norm
Scope = Callable[[Floats], list[Floats]]  # The views of V on each of which a penalty falls.


class Subgradients:
    """Those of a problem's penalty at V, under some weights and in some scope.

    `held` is -1 or 1 where V is at a bound, and `outside` is how far it is beyond them.
    """

    def __init__(
        self, problem: Any, weights: Weights, scope: Scope, V: Floats, v: Any, small: float
    ) -> None:
        self.R, self.scope, self.v = linear.penalty(problem, weights), scope, v
        self.shared, self.small = self.R.shared, small
        self.records = [PENALTIES[name] for name in PENALTIES if weights.get(name)]
        self.point, own = np.zeros(V.shape), V.copy()
        if self.shared:
            own[: len(v)] -= np.tile(v, problem.n_tasks)
            own *= abs(own[: len(v)]).max() > 1e-6 * abs(V[: len(v)]).max()
        for part, given in zip(scope(self.point), scope(own), strict=True):
            part[:] = given
        terms, length = self.R._replace(box=None), norm(self.point) or 1
        self.size = sum(map(terms.value, scope(self.point))) / length  # About a subgradient's.
        self.reach, self.curvature = small * length, self.size / length
        # A longer step would be taken up by the graph, which leaves Dykstra's method slow.
        self.longest = 0.01 / (self.R.graph.weights.sum() or 1e-300) if self.R.graph else math.inf
        self.pieces: list[Any] = [partial(self._in_scope, piece) for piece in terms.pieces]
        self.held = self.outside = np.zeros(V.shape)
        if box := self.R.box:
            free = np.full((len(V) - len(box.lower), V.shape[1]), math.inf)  # Any intercepts.
            below, above = np.r_[box.lower, -free] - V, np.r_[box.upper, free] - V
            near = SMALL**2 * abs(V).max(axis=1, keepdims=True)
            self.held = np.where(below >= -near, -1.0, above <= near)
            self.outside = -np.clip(0, below, above)
            self.pieces.append(lambda Y, _: Y.clip(self.point + below, self.point + above))

    @property
    def has_kinks(self) -> bool:
        return bool(self.R.box) or not all(record.smooth for record in self.records)

    @property
    def is_low_rank(self) -> bool:
        """Whether the penalty has a kink where W loses rank."""
        return any(record.spectral and not record.smooth for record in self.records)

    def residual(self, M: Floats) -> Floats:
        """Return M less the nearest subgradient."""
        left = self._stepped(M)
        if self.small < SMALL:  # The step has turned W's least parts. A second turns them back.
            left += self._stepped(M - left)
        if self.shared:
            d, K = self.v.shape
            nearest, held = ((A[:d].reshape(d, -1, K)) for A in (M - left, self.held))
            T = nearest.shape[1]
            unmet = (nearest.sum(axis=1) - 2 * self.shared * self.v) / T
            left[:d] += np.tile(unmet * ~held.any(axis=1), T)  # A bound has a part in the sum.
        return left

    def least(self) -> Floats:
        """Return the subgradient of least norm."""
        return -self.residual(np.zeros(self.point.shape))

    def derivative(self, A: Floats) -> Floats:
        """Return the residual's change along A: what is left of A once kinks take their part."""
        step, start, end = self._step_within_kinks
        length = SMALL * self.reach / (norm(A) or 1)
        change = (self._prox(start + length * A, step) - end) / length
        return change * (norm(change) > ACCURACY * norm(A))

    @cached_property
    def _step_within_kinks(self) -> tuple[float, Floats, Floats]:
        step = min(self.reach / (self.size or 1), self.longest)
        pressed = self.point + 3 * self.reach * self.held
        return step, pressed, self._prox(pressed, step)

    def _stepped(self, M: Floats) -> Floats:
        """A first step clears W of its near zeros."""
        step = min(self.reach / (max(self.size, norm(M)) or 1), self.longest)
        cleared = self._prox(self.point + step * M, step)
        return (self._prox(cleared + step * M, step) - cleared) / step

    def _prox(self, Y: Floats, step: float) -> Floats:
        """Return the proximal point by Dykstra's method, in a time that many calls can afford."""
        U, parts = Y, np.zeros((len(self.pieces), *Y.shape))
        for _ in range(MAX_SWEEPS):
            before = parts.copy()
            for prox, part in zip(self.pieces, parts, strict=True):
                part += U
                U = prox(part, step)
                part -= U
            if len(parts) < 2 or norm(parts - before) <= 1e-9 * norm(parts) + 1e-15 * norm(Y):
                break
        return U

    def _in_scope(self, piece: Any, Y: Floats, step: float) -> Floats:
        U = Y.copy()
        for part in self.scope(U):
            part[:] = piece.prox(part, step)
        return U
