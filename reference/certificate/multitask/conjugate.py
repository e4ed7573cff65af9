"""The conjugate of a coercive regulariser. For any split N = Σ_k N_k among its pieces,

    (Σ_k R_k)*(N)  ≤  Σ_k R_k*(N_k),

with equality at the best split. So the split is searched for, and is never trusted. Shared weights
add ‖Σ_t N_t‖² / (4·shared), where N_t is the families' part in the columns of task t.
"""

import math
import time
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from reference.certificate.multitask import search
from reference.certificate.multitask.penalties import Cost, Spectral, quadratic_conjugate
from reference.certificate.multitask.regulariser import Regulariser
from reference.certificate.multitask.structure import Box, Graph
from reference.certificate.rounding import ALLOWANCE, UNIT, Enclosure
from reference.problems.checks import Bools, Floats

CLOSE = 1e-11  # At this gap, no better dual point is sought.
PATIENCE = 100  # Splits without progress.


class Split(NamedTuple):
    """The parts of N. The last family takes what is left, but where the box does."""

    flows: Any = None  # The graph's, if there is one.
    rowwise: Any = 0.0  # That of the first of two families.
    last: Any = None  # The last family's, which counts only where W is `pressed` against a bound.
    pressed: Any = None


class Bound(NamedTuple):
    """A dual value, how far rounding has made it fall, and what it was found at."""

    lower: float
    fall: float
    split: Split
    v: Any = None  # The best shared weights that the search met.


class Near(NamedTuple):
    """A candidate, near which the conjugate is bounded."""

    R: Regulariser
    W: Floats
    v: Floats | None = None
    parts: Floats | None = None  # One for each piece, to start the search from.
    deadline: float = math.inf

    @np.errstate(all="ignore")
    def dual_value(self, N: Enclosure, rest: Cost, can_close: bool = False) -> Bound:
        """Bound the greatest -rest(θ) - R*(θN) from below, at the best split that is found.

        The search ends once its progress is slow, unless it is known that the gap `can_close`.
        """
        R, W, rest = self.R, self.W, cache(rest)
        if len(R.pieces) == 1:
            return self._last(N, Split(), rest)
        # Between two finite bounds the box can take all that is left, which may cost the least.
        width = R.box.upper - R.box.lower if R.box else np.array(math.inf)
        fixed, closed = width == 0, np.isfinite(width)
        choices = [fixed, closed] if (closed != fixed).any() else [fixed]
        best, best_v, offset = Bound(-math.inf, 0, Split()), self.v, np.vdot(N.value, W) + rest(1.0)
        most = limit = R.upper_bound(W, best_v) - offset  # No split does better, by Fenchel-Young.
        close = CLOSE / 10 if can_close else CLOSE
        gaps: list[float] = []  # Between the best of each side,
        latest: list[float] = []  # and at each split.
        for parts, v in search.splits(R, N.value, W, self.v, self.parts):
            if v is not self.v:
                limit = R.upper_bound(W, v) - offset
            if limit < most:
                most, best_v = limit, v
            bound = max((self._bound(N, parts, rest, taken) for taken in choices), key=_lower)
            best = max(bound, best, key=_lower)
            gaps.append(most - best.lower - best.fall)
            latest.append(limit - bound.lower)
            if not close * most < gaps[-1] < math.inf or time.monotonic() > self.deadline:
                break
            has_settled = len(gaps) > 2 and bound.lower and np.ptp(latest[-3:]) < gaps[-1] / 1000
            has_stalled = len(gaps) > PATIENCE and gaps[-1] > 0.9 * gaps[-PATIENCE]
            if has_stalled or (has_settled and not can_close):
                break
        return best._replace(v=best_v)

    def _bound(self, N: Enclosure, parts: Floats, rest: Cost, taken: Bools) -> Bound:
        """Give each piece but the last family its part, and enclose what they leave."""
        R, (E, error) = self.R, N
        own = dict(zip(map(type, R.pieces), parts, strict=True))
        F, A, last, pressed = None, np.zeros(E.shape), own[type(R.families[-1])], None
        squares = support = 0.0
        if len(R.families) > 1:
            A, squares = R.families[0].within_domain(own[type(R.families[0])])
        error = error + 2 * UNIT * (abs(E) + abs(A))
        if graph := R.graph:
            F = graph.flows(self.W)
            F += graph.routed(graph.by_task(own[Graph]) - graph.part(F))
            squares += graph.conjugate(F).sum()
            E = E - graph.part(F).reshape(E.shape)
            error += (graph.T + 2) * UNIT * graph.part(abs(F), 1).reshape(E.shape)
        E = E - A
        if R.box:  # Where the box has a part, it takes the error too.
            B = Enclosure(E - last, error + 2 * UNIT * abs(E - last))
            pressed = (B.value * np.sign(own[Box]) > B.error) & np.isfinite(R.box.towards(B.value))
            pressed |= taken
            support = R.box.support(B)[pressed].sum()
            E, error = np.where(pressed, last, E), np.where(pressed, 0, error)

        def cost(theta: float) -> float:
            """Scaling all parts by θ ≤ 1 scales the cost of `squares` by θ² at most."""
            return rest(theta) + theta * (theta * squares * (1 + ALLOWANCE) + support)

        return self._last(Enclosure(E, error), Split(F, A, last, pressed), cost)

    def _last(self, E: Enclosure, split: Split, rest: Cost) -> Bound:
        """Give E to the last family, and charge for any shared weights."""
        of_v = doubt = 0.0
        if self.v is not None:  # The graph's part sums to 0 over the tasks, and the box is on W.
            shape = len(self.v), -1, self.v.shape[1]
            of_families = Enclosure(E.value + split.rowwise, E.error).reshape(shape)
            of_v, doubt = shared_conjugate(of_families, self.R.shared)
        lower, fall = self.R.families[-1].dual_value(E, lambda t: rest(t) + t * t * of_v)
        return Bound(lower, fall + doubt, split)


def _lower(bound: Bound) -> float:
    return bound.lower


def shared_conjugate(N: Enclosure, shared: float) -> tuple[float, float]:
    """Bound ‖Σ_t N_t‖² / (4·shared) for N of shape (d, T, K), and say how much is for rounding."""
    size = abs(N.value.sum(axis=1))
    error = (N.error + (N.value.shape[1] + 1) * UNIT * abs(N.value)).sum(axis=1)
    bound = quadratic_conjugate(size + error, shared)
    return bound, bound - quadratic_conjugate(size, shared)


@np.errstate(all="ignore")
def best_shared(R: Regulariser, W: Floats, K: int, seconds: float = math.inf) -> Bound:
    """Return the best v that is found for W, and a `lower` bound on the cost of any v.

    That cost is R `without_structure`. With bounds that pin the weights at W, its least is -R*(0).
    """

    def pinned(W: Floats, v: Floats, parts: Floats | None, deadline: float) -> Bound:
        near = Near(R.without_structure._replace(box=Box(W, W)), W, v, parts, deadline)
        return near.dual_value(Enclosure(0 * W, 0 * W), lambda theta: 0.0, can_close=True)

    if not W.any():
        return Bound(0, 0, Split(rowwise=0 * W, last=0 * W), np.zeros((len(W), K)))
    # The search is within a basis Q: of W's columns if R allows, and otherwise of its used rows.
    if isinstance(R.families[0], Spectral):
        Q = np.linalg.qr(W).Q
    else:
        Q = sp.eye_array(len(W), format="csc")[:, W.any(axis=1)]
    small = Q.T @ W
    tasks = small.reshape(len(small), -1, K)
    v = R.ridge * tasks.sum(axis=1) / (R.shared + tasks.shape[1] * R.ridge)  # Best for a ridge.
    found = pinned(small, v, None, time.monotonic() + seconds)
    parts = [Q @ part for part in (found.split.rowwise, found.split.last)[-len(R.families) :]]
    return pinned(W, Q @ found.v, np.array([*parts, -sum(parts)]), -math.inf)
