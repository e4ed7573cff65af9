"""The program and the witness of a multi-task problem, and of stage 1 of wMTL.

The verifier has read the problem, so its numbers are exact. As there, W has a row for each output.
There is no table of losses: each is taken from its record, the certificate and the verifier.
"""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpq_mat

from reference import verifier
from reference.certificate.multitask import losses
from reference.errors import InputError
from reference.exact.arithmetic import Array, each, floats, rational, real, rounded, spelled, times
from reference.exact.equations import Sparse, flat, split
from reference.exact.programs import Json, Program
from reference.exact.terms import Clipped, Map, Norm, Smooth, Term
from reference.problems.terms import LOSSES
from reference.solutions import MultiTaskSolution, WeightedSolution


def _ridge(on: "MultiTask", w: Json) -> Term:
    return Clipped(on.penalised(np.ravel), e=1 / (2 * w["ridge"]))


def _l1(on: "MultiTask", w: Json) -> Term:
    return Clipped(on.penalised(np.ravel), low=-w["l1"], high=w["l1"])


def _l21(on: "MultiTask", w: Json) -> Term:
    T, d = on.W.shape
    return Norm(on.penalised(np.transpose), (d, 1, T), w["l21_squared"], w["l21"])


def _trace(on: "MultiTask", w: Json) -> Term:
    blocks = 1, *sorted(on.W.shape)
    return Norm(on.penalised(_wide), blocks, w["trace_squared"], w["trace"])


def _graph(on: "MultiTask", w: Json) -> Term:
    edges = np.array(on.model.penalty.edges, object).reshape(-1, 3)
    (s, t), e = edges[:, :2].T.astype(int), 1 / (2 * w["graph"] * rational(edges[:, 2]))
    return Clipped(Map.entries(on.W[s], on.W[t]), e=e.repeat(on.W.shape[1]))


def _wide(A: Array) -> Array:
    """The shorter side comes first, as the verifier takes it."""
    return A if len(A) <= A.shape[1] else A.T


# A norm and its square are one term.
PENALTIES: dict[str, tuple[str, Callable[["MultiTask", Json], Term]]] = {
    "trace_squared": ("spectral", _trace),
    "trace": ("spectral", _trace),
    "ridge": ("squares", _ridge),
    "l21": ("rows", _l21),
    "l21_squared": ("rows", _l21),
    "l1": ("entries", _l1),
    "graph": ("flows", _graph),
}


def _loss(name: str, loss: verifier.Loss, A: Map, s: Array, y: Array) -> Clipped | Smooth:
    """Return the term of some rows, whose weights s and targets y are Fractions."""
    parameters = dataclasses.asdict(loss)
    formulas: Any = losses.LOSSES[name]
    if LOSSES[name].quadratic_conjugate:  # Two points of its domain tell c and e in cg + eg²/2.
        low, high = formulas(**parameters).domain(y)
        g = each(Fraction, np.where(high > 0, np.minimum(high, 1), np.maximum(low, -1)))
        secant = np.frompyfunc(lambda y, g: loss.conjugate([y], [g]) / g, 2, 1)
        far, near = secant(y, g), secant(y, g / 2)
        c, e = 2 * near - far, 4 * (far - near) / g
        return Clipped(A, *map(rational, (c, e / s, s * low, s * high)))
    if LOSSES[name].smooth:
        long = {key: real(rational(value)) for key, value in parameters.items()}
        return Smooth(A, real(rational(y)), real(rational(s)), formulas(**long).gradient)
    raise InputError(f"the {name} loss has no exact solve; use an ordinary one")


class MultiTask(Program):
    """The unknowns are W, any intercepts, and any v. Rows that share their outputs are one term."""

    model: verifier.Linear

    @staticmethod
    def sizes(model: verifier.Linear) -> tuple[int, int]:
        R, d = model.penalty, model.n_features + model.intercept
        unknowns = model.n_columns * d + (R.K * model.n_features if R.shared else 0)
        return unknowns, d * sum(len(term.columns) for term in model.terms)

    @staticmethod
    def not_covered(statement: Json) -> str | None:
        name = statement.get("loss", "multinomial")
        if LOSSES[name].quadratic_conjugate or not LOSSES[name].smooth:  # `_loss` decides.
            return None
        return f"the {name} loss holds exponentials, so its optimum is in general not algebraic"

    def __init__(self, statement: Json, model: verifier.Linear, rough: Any) -> None:
        super().__init__(statement, model, rough)
        d, T, R = model.n_features, model.n_columns, model.penalty
        unknowns = np.arange(self.sizes(model)[0])
        outputs = unknowns[: T * (d + model.intercept)].reshape(T, -1)
        self.W, self.b = outputs[:, :d], outputs[:, d:].ravel()
        self.v = unknowns[outputs.size :].reshape(-1, d)
        X = np.hstack([self.X, np.full((len(self.X), int(model.intercept)), fmpq(1))])

        self.name, self.blocks = statement.get("loss", "multinomial"), defaultdict(list)
        for k, term in enumerate(model.terms):
            self.blocks[term.columns].append(k)
        self.losses, self.sy, self.places = [], [], []  # A solution's `dual` has u in those places.
        for columns, own in self.blocks.items():
            rows, _, s, y = map(np.array, zip(*(model.terms[k] for k in own), strict=True))
            A = Map(X[rows], outputs[list(columns)].T)
            self.losses.append(_loss(self.name, model.loss, A, s[:, None], y))
            self.sy.append(s[:, None] * y)
            is_wide = isinstance(rough, WeightedSolution)
            self.places.append((rows[:, None], list(columns if is_wide else range(R.K))))
        self.penalties = self._penalties(R)
        if not self.modulus and isinstance(model.loss, verifier.Squared) and len(self.losses) == T:
            self._factor_hessians()

        self.x = np.zeros(len(unknowns))
        self.x[self.W] = rough.W.T
        if model.intercept:
            self.x[self.b] = rough.intercept
        if R.shared and rough.v is not None:
            self.x[self.v] = rough.v.T
        self.u = [] if rough.dual is None else [rough.dual[at] for at in self.places]

    def penalised(self, arranged: Callable[[Array], Array]) -> Map:
        """Return the map to W less any [v, ..., v], on which the penalties fall."""
        v = arranged(np.resize(self.v, self.W.shape)) if self.v.size else None
        return Map.entries(arranged(self.W), v)

    def _penalties(self, R: verifier.Regulariser) -> dict[str, Term]:
        w = defaultdict(fmpq, {name: rational(weight) for name, weight in R.weights.items()})
        used = dict(PENALTIES[name] for name in R.weights if R.weights[name])
        terms = {part: make(self, w) for part, make in used.items()}
        if R.shared:
            terms["shared"] = Clipped(Map.entries(self.v), e=1 / rational(2 * R.shared))
        for (sign, limits, unit), side in zip(R.box.sides, ("lower", "upper"), strict=True):
            every = np.broadcast_to(np.array(limits, object), self.W.shape)
            bound = each(lambda limit: limit is not None, every).astype(bool)
            y, (low, high) = every[bound] * fmpq(sign, unit), sorted((0, sign * math.inf))
            terms[side] = Clipped(Map.entries(self.W[bound]), y, 0, low, high)
        return {name: term for name, term in terms.items() if term.A.index.size}

    def curvature(self) -> Array:
        """No loss reads v, so it takes its scale from the weights that it is compared with."""
        total = super().curvature()
        total[self.v] = total[self.W].mean(axis=0)
        return total

    def _factor_hessians(self) -> None:
        """The squared loss is strongly convex in W if each task's features are independent."""
        model, factors = self.model, []
        for _, own in sorted(self.blocks.items(), key=lambda block: block[0][0]):
            s = rational([[model.terms[k].weight] for k in own])
            X = self.X[[model.terms[k].row for k in own]]
            X = X - (s * X).sum(axis=0) / s.sum() if model.intercept else X
            C = times(X.T, s * X)
            if not fmpq_mat(C.tolist()).det():
                return
            factors.append(spelled(_factor(C)))
        self.factors = {"factors": factors}
        self.modulus = model.modulus({"point": None, "dual": None} | self.factors)

    def parts(self, x: Array) -> dict[str, Array]:
        parts = {"W": x[self.W], "intercept": x[self.b], "v": x[self.v]}
        return {name: part for name, part in parts.items() if part.size}

    def point(self, x: Array, places: int) -> Json:
        """x is first moved into the box."""
        x = x.copy()
        for side, nearest in (("lower", np.maximum), ("upper", np.minimum)):
            if isinstance(term := self.penalties.get(side), Clipped):
                x[term.A.index] = nearest(x[term.A.index], term.exact[0])
        point = {key: spelled(part) for key, part in self.parts(x).items()}
        if isinstance(norm := self.penalties.get("spectral"), Norm):
            point["basis"] = spelled(rounded(norm.decomposed(norm.A.of(x)).V[0], places))
        return point

    def dual(self, u: list[Array], places: int) -> Json:
        """The equations on G are first met exactly."""
        R, u = self.model.penalty, list(u)
        formulas = losses.LOSSES[self.name](**dataclasses.asdict(self.model.loss))
        for k, sy in enumerate(self.sy):
            G = each(lambda a: Fraction(int(a.p), int(a.q)), u[k])
            u[k] = rational(formulas.exactly(sy, G, self.model.intercept))
        if not R.coercive:
            u = self._balanced(u)
        rows = [row for part in u[: len(self.losses)] for row in spelled(part)]
        dual: Json = {"G": [rows[k] for k in np.argsort(flat(self.blocks.values()))]}
        own = dict(zip(self.penalties, u[len(self.losses) :], strict=True))

        def total(*names: str) -> Array:
            """Return the sum of these penalties' subgradients, in the shape of W."""
            N = real(np.zeros(len(self.x)))
            for name in own.keys() & names:
                self.penalties[name].A.add_gradient(N, own[name])
            return rounded(N[self.W], 2 * places)

        if "flows" in own:
            dual["flows"] = spelled(own["flows"].reshape(len(R.edges), -1))
        if R.coercive and own.keys() & {"lower", "upper"}:
            dual["box"] = spelled(total("lower", "upper"))
        if R.spectral and R.sparse:
            dual["rowwise"] = spelled(total("entries", "rows"))
        name = "spectral" if R.spectral else "rows"
        if isinstance(norm := self.penalties.get(name), Norm):
            dual["threshold"] = spelled(rounded(norm.decomposed(own[name]).s.max(), places))
            if R.spectral:
                V = norm.decomposed(_wide(total("spectral", "squares"))).V[0]
                dual["basis"] = spelled(rounded(V, places))
        return dual

    def _balanced(self, parts: list[Array]) -> list[Array]:
        """Make Σ Aᵀu exactly 0, as it must be if no penalty covers W. Only the largest u move."""
        u, n = flat(parts), len(self.x)
        equations: list[Any] = [Sparse.of(self.terms).T]
        for at in split(np.arange(len(u)), self.terms)[: len(self.losses)]:
            if at.shape[1] > 1:  # Each row of a softmax must still sum to 0.
                equations.append((n + at[:, 0].repeat(at.shape[1]), at, np.full(at.shape, fmpq(1))))
        M, rank = Sparse.joined(equations), np.argsort(np.argsort(-abs(floats(u))))
        movable = M._replace(columns=rank[M.columns]).where(u[M.columns] != 0)
        return split(u - movable.solved(M.times(u, n + len(u)), len(u))[rank], self.terms)

    def solution(self, x: Array, u: list[Array]) -> Any:
        problem, W, model = self.rough.problem, floats(x[self.W]).T, self.model
        is_wide = isinstance(self.rough, WeightedSolution)
        G = np.zeros((len(self.X), model.n_columns if is_wide else model.penalty.K))
        for at, part in zip(self.places, u, strict=False):
            G[at] = floats(part)
        if is_wide:
            return WeightedSolution(problem, W, G)
        b, v = (floats(x[part]).T if part.size else None for part in (self.b, self.v))
        return MultiTaskSolution(problem, W.clip(*problem.box), b, G, v=v)  # type: ignore[arg-type]


def _factor(C: Array) -> Array:
    """Return the Cholesky factor of C less a multiple of I, for a positive definite C."""
    least = 1 / np.trace(fmpq_mat(C.tolist()).inv().tolist())  # No eigenvalue is less.
    rest, rows = real(C - np.eye(len(C), dtype=int) * least / 2), []
    for j in range(len(C)):
        rows.append(real(rest[j] / rest[j, j].sqrt()))
        rest = real(rest - np.outer(rows[-1], rows[-1]))
    spread = abs(real(least).log()) + abs(real(C.trace()).log())
    return rounded(rows, 10 + math.ceil(float(spread)))
