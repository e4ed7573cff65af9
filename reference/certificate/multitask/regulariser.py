"""Any sum of penalties within bounds, and the split of the dual matrix among its terms.

Each *piece* of the sum has a conjugate and a proximal step in closed form: the graph, each of the
`Sum.families`, and the box. Any split of N = -M into a part for each piece bounds the conjugate
of the whole. So the split is searched for, or taken from the solver, and is never trusted.
"""

import math
import time
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from reference.certificate.multitask import shared
from reference.certificate.multitask.penalties import PENALTIES, Sum, frobenius, lengths
from reference.certificate.multitask.structure import Box, Graph
from reference.certificate.rounding import ALLOWANCE, UNIT, Enclosure
from reference.problems.checks import Bools, Floats

CLOSE = 1e-11  # At this gap, no better split is sought.
SWEEPS, MAX_SPLITS, PATIENCE = 10, 500, 100  # Sweeps for each split, and splits without progress.
MEMORY = 8  # Of the points that Anderson's method combines.
HUGE = 1e150  # The search ends before it can overflow.
BOUNDS = "bounds"  # The name of the box's part.


class Regulariser(NamedTuple):
    """R, with its bounds."""

    sum: Sum  # All but the graph.
    graph: Graph | None = None
    box: Box | None = None

    @classmethod
    def of(cls, problem: Any, weights: Mapping[str, Any] | None = None) -> "Regulariser":
        """Return the problem's own, or the one that has these weights in place of its own."""
        own, graph = {}, None
        for name, weight in (problem.penalties if weights is None else weights).items():
            if PENALTIES[name] is not Graph:
                own[name] = weight
            elif weight:
                graph = Graph(weight, problem.links, problem.n_tasks)
        box = Box(*problem.box) if getattr(problem, "bounds", None) else None
        return cls(Sum.of(own), graph, box)

    @property
    def coercive(self) -> bool:
        """Whether the penalty grows in every direction, whatever the bounds."""
        return bool(self.sum.terms)

    @property
    def pieces(self) -> list[Any]:
        """The terms that each have a closed form. The box is last."""
        return [piece for piece in (self.graph, *self.sum.families, self.box) if piece]

    def value(self, W: Floats) -> float:
        """Return R(W), which is infinite outside the bounds."""
        return float(sum(piece.value(W) for piece in self.pieces))

    def upper_bound(self, W: Floats) -> float:
        """Return R(W), allowing for rounding."""
        return self.sum.upper_bound(W) + self._replace(sum=Sum(())).value(W)


class Split(NamedTuple):
    """The parts of N. The last family takes what is left, but where the box does."""

    flows: Floats  # The graph's.
    rowwise: Floats  # That of the first of two families, or else 0.
    last: Floats  # The last family's, which counts only where W is `pressed` against a bound.
    pressed: Bools


class Conjugate:
    """Bounds the conjugate of a coercive R, with any shared weights, near a candidate."""

    def __init__(self, problem: Any, R: Regulariser, W: Floats, v: Any, seconds: float) -> None:
        self.R, self.shared, self.deadline = R, problem.shared, time.monotonic() + seconds
        self.T, self.links, self.W = problem.n_tasks, problem.links, W
        self.v, self.centre = v, 0 if v is None else np.tile(v, self.T)
        self.parts: Any = None  # Where the search starts.
        self.split: Split | None = None  # The best that it finds, unless R is a single piece.
        if self.is_split:
            self.graph = R.graph or Graph(0, self.links, self.T)
        self.penalty = R.upper_bound(W)
        if v is not None:
            self.penalty = shared.cost(R.sum, self.shared, W, v)
            self.penalty += R._replace(sum=Sum(())).value(W)

    @property
    def is_split(self) -> bool:
        """Whether there are several pieces."""
        return len(self.R.pieces) > 1

    def start_from(self, parts: Mapping[str, Floats]) -> None:
        """Take a solver's parts, by name."""
        pieces = self.R.pieces
        self.parts = np.zeros((len(pieces), *self.W.shape))
        for name, part in parts.items():
            kind = Box if name == BOUNDS else PENALTIES[name]
            for k, piece in enumerate(pieces):
                if kind in map(type, getattr(piece, "terms", [piece])):
                    self.parts[k] += part

    def dual_value(
        self, M: Floats, loss_conjugate: Callable[[float], float], error: Floats
    ) -> tuple[float, float]:
        """As `Sum.dual_value`, at the best split that is found."""
        loss_conjugate = cache(loss_conjugate)
        if not self.is_split:
            return self._last(Enclosure(M, error), 0, 0, 0, loss_conjugate)
        most = self.penalty + np.vdot(M, self.W) - loss_conjugate(1.0)  # By Fenchel-Young.
        best, gaps, lowers = (0.0, 0.0), [], list[float]()
        # Between two finite bounds the box can take all that is left, which may cost the least.
        closed = np.isfinite(self.R.box.upper - self.R.box.lower) if self.R.box else np.False_
        extras = (np.False_, closed) if closed.any() else (closed,)
        for parts in self._search(-M):
            options = (
                self._bound(Enclosure(-M, error), parts, loss_conjugate, more) for more in extras
            )
            split, (lower, fall) = max(options, key=lambda option: option[1][0])
            if lower >= best[0]:
                best, self.split = (lower, fall), split
            gaps.append(gap := most - sum(best))
            lowers = [*lowers[-2:], lower]
            has_settled = len(lowers) > 2 and lower > 0 and np.ptp(lowers) < gap / 1000
            has_stalled = len(gaps) > PATIENCE and gap > 0.9 * gaps[-PATIENCE]
            is_late = time.monotonic() > self.deadline
            if has_settled or has_stalled or is_late or not CLOSE * most < gap < math.inf:
                break
        return best

    def _search(self, N: Floats) -> Iterator[Floats]:
        """Yield ever better parts, by ADMM on the dual of min R(U) - ⟨N, U⟩, from the candidate."""
        R, U = self.R, self.W - self.centre
        # Where v is all of W, U is only rounding, and would make the step vanish.
        pieces, step, parts = R.pieces, _step(R.sum, np.maximum(abs(U), abs(self.W))), self.parts
        if R.box and self.shared:
            pieces[-1] = shared.MovingBox(R.box, self.shared, N, self.v)
        if parts is None:  # What the smooth terms leave is for the box, and then the last family.
            parts = np.zeros((len(pieces), *N.shape))
            if R.graph:
                parts[0] = R.graph.gradient(U)
            if R.box:
                _sweep(pieces[-1:], parts[-1:], U, N - parts[0] - 2 * R.sum.ridge * U, step)
            parts[-1 - bool(R.box)] = N - parts.sum(axis=0)
        yield parts
        unit = np.sqrt(step)  # In these units, no sweep takes two points farther apart.

        def swept(x: Floats) -> Floats:
            parts, U = x[:-1] / unit, x[-1] * unit
            for _ in range(SWEEPS):
                U = _sweep(pieces, parts, U, N, step)
            return np.array([*parts * unit, U / unit])

        for x in _accelerated(swept, np.array([*parts * unit, U / unit])):
            yield x[:-1] / unit

    def _bound(
        self, N: Enclosure, parts: Floats, loss_conjugate: Callable[[float], float], extra: Any
    ) -> tuple[Split, tuple[float, float]]:
        """Give each piece but the last family its part, and enclose what they leave."""
        R, graph, shape = self.R, self.graph, self.W.shape
        F, A, squares, support = graph.flows(self.W), np.zeros(shape), 0.0, 0.0
        if R.graph:
            F += graph.routed(graph.by_task(parts[0]) - graph.part(F))
        if len(families := R.sum.families) > 1:
            A, squares = families[0].within_domain(parts[int(bool(R.graph))])
        squares += graph.conjugate(F).sum()
        E = N.value - graph.part(F).reshape(shape) - A
        error = N.error + (self.T + 2) * UNIT * graph.part(abs(F), 1).reshape(shape)
        error += 2 * UNIT * (abs(N.value) + abs(A))
        last, pressed = parts[-1 - bool(R.box)], np.zeros(shape, bool)
        if R.box:  # Where the box has a part, it takes the error too.
            B, doubt = E - last, error + 2 * UNIT * abs(E - last)
            pressed = (B * np.sign(parts[-1]) > doubt) & np.isfinite(R.box.towards(B)) | extra
            support = R.box.support(Enclosure(B, doubt))[pressed].sum()
            E, error = np.where(pressed, last, E), np.where(pressed, 0, error)
        bound = self._last(Enclosure(E, error), A, squares, support, loss_conjugate)
        return Split(F, A, last, pressed), bound

    def _last(
        self, E: Enclosure, A: Any, squares: float, support: float, rest: Callable[[float], float]
    ) -> tuple[float, float]:
        """Scaling all parts by θ ≤ 1 scales the cost of `squares` by θ² at most."""
        of_v, doubt = 0.0, 0.0
        if self.shared:  # The graph's part sums to 0 over the tasks, and the box is not on v.
            blocks = (part.reshape(len(part), self.T, -1) for part in (E.value + A, E.error))
            of_v, doubt = shared.conjugate(Enclosure(*blocks), self.shared)

        def cost(theta: float) -> float:
            return rest(theta) + theta * (theta * (squares * (1 + ALLOWANCE) + of_v) + support)

        lower, fall = self.R.sum.families[-1].dual_value(E.value, cost, E.error)
        return lower, fall + doubt


def _sweep(pieces: list[Any], parts: Floats, U: Floats, N: Any, step: Any) -> Floats:
    """Make each part in turn a subgradient near U, and near what the others leave of N."""
    point = U
    for k, piece in enumerate(pieces):
        Y = U + step * (N - np.delete(parts, k, axis=0).sum(axis=0))
        point = piece.prox(Y, step)
        parts[k] = (Y - point) / step
    return point


def _accelerated(f: Callable[[Floats], Floats], x: Floats) -> Iterator[Floats]:
    """Yield values of f that tend to a fixed point, by Anderson's method."""
    values: list[Floats] = []
    misses: list[Floats] = []
    for _ in range(MAX_SPLITS):
        if not frobenius(x) < HUGE:
            return
        yield (value := f(x))
        miss = (value - x).ravel()
        if not ALLOWANCE * frobenius(value) < frobenius(miss) < HUGE:
            return
        if misses and frobenius(miss) > 2 * frobenius(misses[-1]):  # Go back, and start afresh.
            x, values, misses = values[-1], [], []
            continue
        values, misses = [*values[-MEMORY:], value], [*misses[-MEMORY:], miss]
        mix = np.linalg.lstsq(np.diff(misses, axis=0).T, miss, 1e-8)[0]
        x = value - np.tensordot(mix, np.diff(values, axis=0), 1)


@np.errstate(all="ignore")
def _step(R: Sum, U: Floats) -> Any:
    """Return about the size of U over that of a subgradient, for each row if R allows."""
    sizes = frobenius(U) if R.families[-1].spectral else lengths(abs(U))[:, None]
    sizes = np.where(sizes > 0, sizes, sizes.max() or 1)
    return 1 / (sum(t.weight for t in R.norms) / sizes + 2 * sum(t.weight for t in R.squares))
