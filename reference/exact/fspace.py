"""The programs and the witnesses of MML and of ridge regression in F-space."""

import itertools
import math
from collections.abc import Callable, Collection
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq

from reference import verifier
from reference.exact.arithmetic import (
    Array,
    floats,
    rational,
    real,
    rounded,
    spelled,
    times,
)
from reference.exact.programs import Json, Program
from reference.exact.surds import Surd
from reference.exact.terms import Clipped, Map, Term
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


class Labeling(Program):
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

    def __init__(self, statement: Json, model: verifier.Labeling, rough: Any) -> None:
        super().__init__(statement, model, rough)
        L, self.F = model.L, SIMILARITIES[statement["similarity"]]
        self.space, self.ranks = Space(statement["similarity"], L), range(1, self.F.rank(L) + 1)
        self.pivots = rational([*(self.F.pivot(k) for k in self.ranks for _ in range(L)), 1])
        self.W = np.arange(self.sizes(model)[0]).reshape(model.d, -1)
        flips = [c for k in range(model.reach) for c in itertools.combinations(range(L), k + 1)]
        rows = [i for i in range(model.n) if model.c[i] and model.X.rows[i]]
        self.pairs = [(i, tuple(sorted(model.sets[i] ^ set(flip)))) for i in rows for flip in flips]

        phi, root = cache(self._phi), Surd.root if self.F.is_rational else arb.sqrt
        X = np.empty((len(self.pairs), self.W.size), object)
        lengths, limits = np.empty((2, len(X), 1), object)
        for p, (i, rival) in enumerate(self.pairs):
            difference = phi(model.sets[i]) - phi(rival)
            square = (difference * difference) @ self.pivots
            X[p], lengths[p] = np.outer(self.X[i], difference).ravel(), root(square)
            limits[p] = lengths[p] * (rational(model.C * model.c[i]) / square)
        self.losses = [Clipped(Map(X, self.W.reshape(-1, 1)), lengths, 0, -limits, 0)]
        self.penalties = {"squares": Clipped(Map.entries(self.W), e=np.tile(self.pivots, model.d))}

        alpha = [rough.alpha.get(pair, 0) for pair in self.pairs]
        self.u, M = [-real(alpha)[:, None] / real(lengths)], real(np.zeros(self.W.size))
        self.losses[0].A.add_gradient(M, self.u[0])
        self.x = -(M[self.W] * self.pivots).ravel()

    def curvature(self) -> Array:
        """Return that of ½‖W‖², and of each hinge at its `unit`."""
        (hinges,) = self.losses
        of_hinges = floats(self.unit(hinges))[:, 0] @ floats(hinges.A.X) ** 2
        return 1 / floats(np.tile(self.pivots, self.model.d)) + of_hinges

    def unit(self, term: Term, curvature: Array | None = None) -> Any:
        """A hinge's u / z is at most C, and about 1 / ‖x‖² if ½‖W‖² is what holds W back."""
        (hinges,) = self.losses
        if term is not hinges:
            return 0
        squares = floats(hinges.A.X) ** 2 @ floats(np.tile(self.pivots, self.model.d))
        return real(1 / (1 / floats(hinges.s) + squares[:, None]))

    def _phi(self, A: Collection[int]) -> Array:
        L = self.model.L
        own = [self.F.factor(len(A), k) if l in A else 0 for k in self.ranks for l in range(L)]
        return np.array([*own, int(not A)], object) * fmpq(1)

    def parts(self, x: Array) -> dict[int, Array]:
        """Find them by back substitution. The empty set has the column L."""
        L, w = self.model.L, x[self.W] * (1 / self.pivots)
        on_psi = w[:, :-1].reshape(len(w), -1, L)
        for k in reversed(self.ranks):
            for s in self.ranks[k:]:
                on_psi[:, k - 1] -= on_psi[:, s - 1] * self.F.factor(s, k)
            on_psi[:, k - 1] *= 1 / self.F.factor(k, k)
        parts = {s * (L + 2) + l: on_psi[:, s, l] for s, l in np.ndindex(on_psi.shape[1:])}
        return parts | {L: w[:, -1]}

    def point(self, x: Array, places: int) -> Json:
        W = {column: rounded(part, places) for column, part in self.parts(x).items()}
        return {"features": _vectors(W), "splits": len(self.pairs) * 4}

    def dual(self, u: list[Array], places: int) -> Json:
        pairs = zip(self.pairs, -u[0][:, 0], strict=True)
        return {"multipliers": [[i, list(rival), str(beta)] for (i, rival), beta in pairs if beta]}

    def solution(self, x: Array, u: list[Array]) -> Any:
        if isinstance(self.rough, ExplicitLabelingSolution):
            return self.rough
        problem, values = self.rough.problem, floats(-u[0] * self.losses[0].y)[:, 0]
        alpha = {pair: value for pair, value in zip(self.pairs, values, strict=True) if value}
        return LabelingSolution(problem, Multipliers.from_dict(alpha, *problem.Y.shape))


class Ridge(Program):
    """Ridge regression is the same in any basis, so each coefficient on a ψ is fitted alone."""

    model: verifier.Ridge
    space: Space

    @staticmethod
    def sizes(model: verifier.Ridge) -> tuple[int, int]:
        unknowns = model.d * len(set().union(*model.truths.rows))
        return unknowns, unknowns * model.n

    def __init__(self, statement: Json, model: verifier.Ridge, rough: Any) -> None:
        super().__init__(statement, model, rough)
        self.space, self.columns = Space("dice", model.L), sorted(set().union(*model.truths.rows))
        self.W = np.arange(model.d * len(self.columns)).reshape(model.d, -1)
        self.c, self.rows = rational(model.c)[:, None], np.flatnonzero(rational(model.c))
        y = [[model.truths.rows[i].get(k, 0) for k in self.columns] for i in self.rows]
        self.losses = [Clipped(Map(self.X[self.rows], self.W), y, 1 / (2 * self.c[self.rows]))]
        self.penalties = {"squares": Clipped(Map.entries(self.W), e=1 / rational(2 * model.ridge))}
        self.x, self.u = np.zeros(self.W.size), []  # Newton's method takes one step from anywhere.

    def parts(self, x: Array) -> dict[int, Array]:
        return dict(zip(self.columns, x[self.W].T, strict=True))

    def objective(self, x: Array, value: Any) -> Any:
        """At the optimum it is Σ c_i (1 - ⟨W x_i, φ(L_i)⟩)."""
        F = rational(self.space.products(self.columns, self.rough.problem.Y, math.sqrt))
        return self.c.sum() - (self.c * times(self.X, x[self.W]) * F.T).sum()

    def point(self, x: Array, places: int) -> Json:
        return {"features": _vectors(self.parts(x))}

    def dual(self, u: list[Array], places: int) -> Json:
        residuals = np.full((self.model.n, len(self.columns)), fmpq(0))
        residuals[self.rows] = rounded(-u[0] / (2 * self.c[self.rows]), places)
        return {"residuals": _vectors(dict(zip(self.columns, residuals.T, strict=True)))}

    def solution(self, x: Array, u: list[Array]) -> Any:
        if not isinstance(self.rough, FSpaceRidgeSolution):
            return self.rough
        d, L = len(self.W), self.model.L
        size, label = np.divmod(self.columns, self.model.stride)
        sizes, place = np.unique(size, return_inverse=True)
        W = np.zeros((d, 1 + len(sizes) * L))
        W[:, np.where(label == L, 0, 1 + place * L + label)] = floats(x[self.W])
        return FSpaceRidgeSolution(self.rough.problem, W, sizes + 1, np.arange(d))
