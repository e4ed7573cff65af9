"""The programs and the witnesses of MML and of ridge regression in F-space."""

import itertools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from reference import verifier
from reference.exact.arithmetic import Array, floats, rational, real, rounded, spelled
from reference.exact.models import Json, Model
from reference.exact.surds import Surd
from reference.exact.terms import Clipped, Entries, Scores
from reference.solutions import (
    ExplicitLabelingSolution,
    FSpaceRidgeSolution,
    LabelingSolution,
    Multipliers,
)
from reference.solutions.exact import Space


class Similarity(NamedTuple):
    """⟨ψ(s, l), ψ(t, l)⟩ = Σ_k pivot(k) factor(s, k) factor(t, k), for k from 1 to rank(L)."""

    rank: Callable[[int], int]
    pivot: Callable[[int], int]
    factor: Callable[[int, int], Any]
    is_rational: bool


def _cauchy(s: int, k: int) -> fmpq:
    """Return entry (s, k) of the triangular factor of the Cauchy matrix 2 / (s + t)."""
    return fmpq(math.perm(s - 1, k - 1), math.perm(s + k, k))


SIMILARITIES = {
    "dice": Similarity(lambda L: L, lambda k: 4 * k, _cauchy, True),
    "cosine": Similarity(lambda L: 1, lambda k: 1, lambda s, k: arb(s).rsqrt(), False),
}


def _vectors(parts: dict[int, Array]) -> list[Any]:
    """Return coefficients on some of the ψ, by their columns, as a proof's vectors."""
    return [[list(parts), row] for row in spelled(np.column_stack(list(parts.values())))]


class Labeling(Model):
    """Eq. (4), with a hinge for each row and rival. Its multiplier is -β = -α / ‖φ(L_i) - φ(ω)‖.

    The unknowns are coordinates of W that keep everything rational under the F-measure: ‖W‖² is
    the sum of their squares, each over its pivot.
    """

    model: verifier.Labeling

    @staticmethod
    def sizes(model: verifier.Labeling) -> tuple[int, int]:
        rank = SIMILARITIES[model.similarity.__name__].rank(model.L)
        unknowns = model.d * (rank * model.L + 1)
        rivals = sum(math.comb(model.L, k) for k in range(1, model.reach + 1))
        return unknowns, unknowns * model.n * rivals

    @staticmethod
    def not_covered(statement: Json) -> str | None:
        if SIMILARITIES[statement["similarity"]].is_rational:
            return None
        return f"under the {statement['similarity']} similarity the square roots are nested"

    def write(self) -> None:
        model, L = self.model, self.model.L
        self.space = Space(self.statement["similarity"], L)
        self.F = F = SIMILARITIES[self.space.similarity]
        self.ranks = range(1, F.rank(L) + 1)
        self.pivots = np.array([*(F.pivot(k) for k in self.ranks for _ in range(L)), 1], object)
        flips = [c for k in range(model.reach) for c in itertools.combinations(range(L), k + 1)]
        rows = [i for i in range(model.n) if model.c[i] and model.X.rows[i]]
        self.pairs = [(i, model.sets[i] ^ set(flip)) for i in rows for flip in flips]

        self.W = np.arange(self.sizes(model)[0]).reshape(model.d, -1)
        phi = {A: self._phi(A) for A in {*model.sets, *(rival for _, rival in self.pairs)}}
        A = np.empty((len(self.pairs), self.W.size), object)
        self.lengths, limits = np.empty((2, len(A), 1), object)
        for p, (i, rival) in enumerate(self.pairs):
            difference = phi[model.sets[i]] - phi[rival]
            square = (difference * difference) @ self.pivots
            A[p] = np.outer(self.X[i], difference).ravel()
            self.lengths[p] = Surd.root(square) if self.F.is_rational else square.sqrt()
            limits[p] = self.lengths[p] * (rational(model.C * model.c[i]) / square)
        margins = Scores(A, self.W.reshape(-1, 1))
        ridge = 1 / floats(np.resize(self.pivots, self.W.size))
        # A hinge's u / z is at most C, and about 1 / ‖x‖² if the penalty is what holds W back.
        unit = 1 / (1 / floats(real(limits)) + floats(A) ** 2 @ (1 / ridge[:, None]))
        hinges = Clipped(margins, self.lengths, 0, -limits, 0, unit=real(unit))
        self.terms = [hinges, Clipped(Entries(self.W), e=rational(self.pivots))]
        self.curvature = real(ridge + unit[:, 0] @ floats(A) ** 2)

    def _phi(self, A: frozenset[int]) -> Array:
        L = self.model.L
        own = [self.F.factor(len(A), k) if l in A else 0 for k in self.ranks for l in range(L)]
        return np.array([*own, int(not A)], object) * fmpq(1)

    def start(self) -> tuple[Array, list[Any]]:
        alpha = [self.rough.alpha.get((i, tuple(sorted(rival))), 0) for i, rival in self.pairs]
        u, M = -real(alpha)[:, None] / real(self.lengths), real(np.zeros(self.W.size))
        self.terms[0].A.add_gradient(M, u)
        return -(M[self.W] * self.pivots).ravel(), [u, None]

    def parts(self, x: Array) -> dict[int, Array]:
        """Find them by back substitution. The empty set has the column L."""
        L, w = self.model.L, x[self.W] * (fmpq(1) / self.pivots)
        on_psi = w[:, :-1].reshape(len(w), -1, L).copy()
        for k in reversed(self.ranks):
            for s in self.ranks[k:]:
                on_psi[:, k - 1] -= on_psi[:, s - 1] * self.F.factor(s, k)
            on_psi[:, k - 1] *= 1 / self.F.factor(k, k)
        columns = (s * (L + 2) + l for s, l in np.ndindex(on_psi.shape[1:]))
        return dict(zip(columns, on_psi.reshape(len(w), -1).T, strict=True)) | {L: w[:, -1]}

    def point(self, x: Array, places: int) -> Json:
        W = {column: rounded(part, places) for column, part in self.parts(x).items()}
        return {"features": _vectors(W), "splits": len(self.pairs) * 4}

    def dual(self, u: list[Array], places: int, factor: fmpq) -> Json:
        pairs = zip(self.pairs, rounded(-u[0][:, 0], places) * factor, strict=True)
        return {"multipliers": [[i, sorted(w), str(beta)] for (i, w), beta in pairs if beta]}

    def solution(self, x: Array, u: list[Array]) -> Any:
        if isinstance(start := self.rough, ExplicitLabelingSolution):
            return start
        pairs = zip(self.pairs, floats(-u[0] * real(self.lengths))[:, 0], strict=True)
        alpha = {(i, tuple(sorted(rival))): value for (i, rival), value in pairs if value}
        return LabelingSolution(start.problem, Multipliers.from_dict(alpha, *start.problem.Y.shape))


class Ridge(Model):
    """Ridge regression is the same in any basis, so each coefficient on a ψ is fitted alone."""

    model: verifier.Ridge

    @staticmethod
    def sizes(model: verifier.Ridge) -> tuple[int, int]:
        unknowns = model.d * len(set().union(*model.truths.rows))
        return unknowns, unknowns * model.n

    def write(self) -> None:
        model, self.space = self.model, Space("dice", self.model.L)
        self.columns = sorted(set().union(*model.truths.rows))
        self.rows = np.flatnonzero(rational(model.c))
        self.W = np.arange(model.d * len(self.columns)).reshape(model.d, -1)
        y = [[model.truths.rows[i].get(k, 0) for k in self.columns] for i in self.rows]
        self.c, X = rational(model.c)[self.rows, None], self.X[self.rows]
        squares = Clipped(Scores(X, self.W), y, 1 / (2 * self.c))
        ridge = Clipped(Entries(self.W), e=1 / rational(2 * model.ridge))
        curvature = floats(X).T ** 2 @ floats(self.c) + float(model.ridge)
        self.guess = floats(X * self.c).T @ y / curvature  # It has about W's size.
        self.terms, self.curvature = [squares, ridge], real(curvature.repeat(len(self.columns)))

    def start(self) -> tuple[Array, list[Any]]:
        return self.guess.ravel(), [None, None]

    def parts(self, x: Array) -> dict[int, Array]:
        return dict(zip(self.columns, x[self.W].T, strict=True))

    def objective(self, x: Array, value: Any) -> Any:
        """At the optimum it is Σ c_i (1 - ⟨W x_i, φ(L_i)⟩)."""
        sizes, labels = np.divmod(self.columns, self.model.stride)
        total = self.c.sum()
        for c, i in zip(self.c.flat, self.rows, strict=True):
            own = self.model.sets[i] or {self.model.L}
            F = [verifier.dice(fmpq(s + 1), len(own)) for s in sizes.tolist()]
            total -= c * (self.X[i] @ x[self.W] * F)[np.isin(labels, list(own))].sum()
        return total

    def point(self, x: Array, places: int) -> Json:
        return {"features": _vectors(self.parts(x))}

    def dual(self, u: list[Array], places: int, factor: fmpq) -> Json:
        residuals = np.full((self.model.n, len(self.columns)), fmpq(0))
        residuals[self.rows] = rounded(-u[0] / (2 * self.c), places) * factor
        return {"residuals": _vectors(dict(zip(self.columns, residuals.T, strict=True)))}

    def solution(self, x: Array, u: list[Array]) -> Any:
        if type(start := self.rough) is not FSpaceRidgeSolution:
            return start
        d, L = len(self.W), self.model.L
        size, label = np.divmod(self.columns, self.model.stride)
        sizes, place = np.unique(size, return_inverse=True)
        W = np.zeros((d, 1 + len(sizes) * L))
        W[:, np.where(label == L, 0, 1 + place * L + label)] = floats(x[self.W])
        return FSpaceRidgeSolution(start.problem, W, sizes + 1, np.arange(d))
