"""Primal and dual points, and the best of each so far."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from reference.dual.multitask.model import Model, root_mean_square
from reference.problems.checks import Floats

NOISE = 2e-15  # A few roundings of G and of its products, as a share of a typical term of M.


class Pair(NamedTuple):
    """A primal point with its objective, and a dual point with an estimate of its value.

    `parts` has the multipliers of all terms but the first.
    """

    W: Floats
    upper: float
    G: Floats
    parts: Sequence[Floats]
    lower: float

    @classmethod
    def of(
        cls, model: Model, W: Floats, G: Floats, parts: Sequence[Floats], accurate: bool = False
    ) -> "Pair":
        """Value these points. G need not be feasible.

        Where a large feature's terms cancel in M = Aᵀ(G), the luckiest rounding must not pass for
        the best G. So M is either `accurate`, or enlarged by about what rounding may hide.
        """
        G, offset = model.loss.dual(G)
        M = model.accurate_adjoint(G) if accurate else model.adjoint(G)
        if not (accurate or model.is_unpenalised):  # With no penalty, all of M is charged for.
            size = root_mean_square(G) / np.sqrt(model.n_own / model.width)
            M += np.copysign(NOISE * size * model.lengths, M)
        return cls(W, model.objective(W), G, parts, dual_value(model, W, M, parts, offset))


class Best:
    """The best points so far.

    The gap aims at `margin` times `tol`. Each pair that only meets `tol` widens the margin tenfold.
    An objective up to `negligible` counts as 0.
    """

    negligible = 0.0

    def __init__(
        self, start: Pair, tol: float, progress: Callable[[float], None] | None, margin: float = 1
    ) -> None:
        self.W, self.upper, self.G, self.parts, self.lower = start
        self.lower = self.lower if self.lower > 0 else 0.0  # No objective is negative.
        self.tol, self.progress, self.margin = tol, progress, margin

    @property
    def gap(self) -> float:
        return abs(self.upper - self.lower) if self.upper > self.negligible else 0.0

    @property
    def converged(self) -> bool:
        return self.gap <= self.margin * self.tol / 2 * self.upper

    def follow(self, pairs: Iterator[Pair], patience: int) -> None:
        """Take pairs until the gap is closed, or `patience` in a row have hardly narrowed it.

        A method also ends when its time is up, or its arithmetic breaks down.
        """
        milestone, idle = np.inf, 0
        with suppress(StopIteration, TimeoutError, np.linalg.LinAlgError):
            while not self.converged and idle < patience:
                self._take(next(pairs))
                idle += 1
                if self.gap < 0.9 * milestone:
                    milestone, idle = self.gap, 0

    def report(self) -> None:
        if self.progress is not None:
            self.progress(float(self.gap / self.upper) if self.gap else 0.0)

    def _take(self, pair: Pair) -> None:
        if self.gap <= self.tol / 2 * self.upper:
            self.margin = min(10 * self.margin, 1)
        if pair.upper < self.upper:
            self.W, self.upper = pair.W, pair.upper
        # An estimate that the upper bound has since passed was too hopeful.
        if pair.lower > (0 if self.lower > (1 + self.tol) * self.upper else self.lower):
            self.G, self.parts, self.lower = pair.G, pair.parts, pair.lower
        self.report()


def dual_value(model: Model, W: Floats, M: Floats, parts: Sequence[Floats], offset: float) -> float:
    """Estimate the dual value from M = Aᵀ(G), the terms' multipliers, and -L*(G) = `offset`.

    What no penalty covers must be 0 in M, and mending that costs about ⟨M, W⟩.
    """
    M = M.copy()
    for term, part in zip(model.terms[1:], parts, strict=True):
        model.add_part(M, term, part)
    if model.shared:
        offset -= np.vdot(model.common(M), model.common(M)) / (4 * model.shared)
    if model.intercept:
        reach = abs(W[:, :-1]) @ model.lengths[:-1] / (model.lengths[-1] or 1) + model.units[-1]
        offset -= abs(M[:, -1]) @ (abs(W[:, -1]) + reach)
    for term, part in zip(model.terms[1:], parts, strict=True):
        offset = term.bound(offset, part, model.argument(term, W))
    M, W = model.penalised(M), model.penalised(W)
    if model.is_unpenalised:
        return offset - np.vdot(abs(M), abs(W) + model.units[: model.n_features])
    return model.terms[0].bound(offset, M, W)
