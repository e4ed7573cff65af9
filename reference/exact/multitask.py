"""The program and the witness of a multi-task problem, and of stage 1 of wMTL.

The verifier has read the problem, so its numbers are exact. As there, W has a row for each output.
"""

import dataclasses
import math
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from flint import arb, fmpq, fmpq_mat

from reference import verifier
from reference.certificate.multitask import losses as domains
from reference.exact.arithmetic import (
    Array,
    floats,
    fraction,
    rational,
    real,
    rounded,
    singular_vectors,
    solved,
    spelled,
)
from reference.exact.models import Json, Model
from reference.exact.terms import Clipped, Entries, Logistic, Norm, Poisson, Scores, Softmax, Term
from reference.solutions import MultiTaskSolution, WeightedSolution


def _squared(A: Scores, s: Array, y: Array) -> Term:
    return Clipped(A, y, 1 / (2 * s))


def _huber(A: Scores, s: Array, y: Array, delta: fmpq) -> Term:
    return Clipped(A, y, 1 / (2 * s), -2 * s * delta, 2 * s * delta)


def _hinge(A: Scores, s: Array, y: Array) -> Term:
    return Clipped(A, y, 0, np.where(y > 0, -s, 0), np.where(y > 0, 0, s), unit=real(s))


def _squared_hinge(A: Scores, s: Array, y: Array) -> Term:
    low, high = np.where(y > 0, -math.inf, 0 * y), np.where(y > 0, 0 * y, math.inf)
    return Clipped(A, y, 1 / (2 * s), low, high)


LOSSES: dict[str, Callable[..., Term]] = {
    "squared": _squared,
    "huber": _huber,
    "logistic": Logistic,
    "hinge": _hinge,
    "multinomial": Softmax,
    "squared_hinge": _squared_hinge,
    "poisson": Poisson,
}


class Penalised(NamedTuple):
    """The unknowns of W and of [v, ..., v], whose difference the penalties fall on."""

    W: Array
    v: Array | None
    scale: Array  # The curvature at each entry of W.
    size: float  # Of the objective.
    edges: verifier.Edges

    def entries(self, arranged: Callable[[Array], Array] = np.asarray) -> Entries:
        return Entries(arranged(self.W), None if self.v is None else arranged(self.v))

    def norm(self, blocks: Callable[[Array], Array], a: fmpq, b: fmpq) -> Term:
        return Norm(self.entries(blocks), a, b, arb(np.exp(np.log(floats(self.scale)).mean())))


def _ridge(on: Penalised, w: Json) -> Term:
    return Clipped(on.entries(), e=1 / (2 * w["ridge"]))


def _l1(on: Penalised, w: Json) -> Term:
    unit = np.minimum(on.scale, real(np.sqrt(on.scale / on.size) * w["l1"]))
    return Clipped(on.entries(), low=-w["l1"], high=w["l1"], unit=unit)


def _l21(on: Penalised, w: Json) -> Term:
    return on.norm(lambda A: A.T[:, None], w["l21_squared"], w["l21"])


def _trace(on: Penalised, w: Json) -> Term:
    """The shorter side comes first, as the verifier takes it."""
    is_wide = len(on.W) <= on.W.shape[1]
    return on.norm(lambda A: (A if is_wide else A.T)[None], w["trace_squared"], w["trace"])


def _graph(on: Penalised, w: Json) -> Term | None:
    if not on.edges:
        return None
    s, t, weights = map(list, zip(*on.edges, strict=True))
    return Clipped(Entries(on.W[s], on.W[t]), e=1 / (2 * rational(weights)[:, None] * w["graph"]))


# A norm and its square are one term.
PENALTIES: dict[str, tuple[str, Callable[[Penalised, Json], Term | None]]] = {
    "trace_squared": ("spectral", _trace),
    "trace": ("spectral", _trace),
    "ridge": ("squares", _ridge),
    "l21": ("rows", _l21),
    "l21_squared": ("rows", _l21),
    "l1": ("entries", _l1),
    "graph": ("flows", _graph),
}


class MultiTask(Model):
    """The unknowns are W, any intercepts, and any v. Rows that share their outputs are one term."""

    model: verifier.Linear
    losses: list[Any]

    @staticmethod
    def sizes(model: verifier.Linear) -> tuple[int, int]:
        R, d = model.penalty, model.n_features + model.intercept
        unknowns = model.n_columns * d + R.K * model.n_features * bool(R.shared)
        return unknowns, d * sum(len(term.columns) for term in model.terms)

    @staticmethod
    def not_covered(statement: Json) -> str | None:
        name = statement.get("loss", "multinomial")
        if isinstance(LOSSES[name], type):  # The others are `Clipped`.
            return f"the {name} loss holds exponentials, so its optimum is in general not algebraic"
        return None

    def write(self) -> None:
        model, size, self.R = self.model, self.size, self.model.penalty
        d, T = model.n_features, model.n_columns
        unknowns = np.arange(self.sizes(model)[0])
        outputs = unknowns[: T * (d + model.intercept)].reshape(T, -1)
        self.W, self.b = outputs[:, :d], outputs[:, d:].ravel()
        self.v = unknowns[outputs.size :].reshape(-1, d)
        X = np.hstack([self.X, np.full((len(self.X), int(model.intercept)), fmpq(1))])
        curvature = np.zeros(len(unknowns))

        name, given = self.statement.get("loss", "multinomial"), dataclasses.asdict(model.loss)
        self.domain = domains.LOSSES[name](**given)
        self.blocks, self.sy, self.losses, unfitted = defaultdict(list), [], [], 0.0
        for k, term in enumerate(model.terms):
            self.blocks[term.columns].append(k)
        for columns, own in self.blocks.items():
            rows, _, s, y = zip(*(model.terms[k] for k in own), strict=True)
            A = Scores(X[list(rows)], outputs[list(columns)].T)
            s, y = rational(s)[:, None], rational(y)
            self.losses.append(LOSSES[name](A, s, y, *rational(list(given.values()))))
            self.sy.append(fraction(s * y))
            unfitted += floats(s * y * y).sum()
            curvature[A.index] += floats(A.X).T ** 2 @ floats(s)
        curvature[self.v] = curvature[self.W].mean(axis=0)
        curvature[curvature == 0] = min(curvature[curvature > 0], default=1)
        # Where the fit is close, the multipliers are small, and everything must give way sooner.
        share = max(size / max(size, unfitted), 1e-20)
        curvature = np.maximum(curvature * share, 1e-280)
        for loss in self.losses:
            loss.unit = None if loss.unit is None else loss.unit * share
        self.curvature = real(curvature)
        self.penalties = self._penalties(self.curvature, size)
        self.terms = [*self.losses, *self.penalties.values()]

    def _penalties(self, scale: Array, size: float) -> dict[str, Any]:
        """Return the terms of the regulariser, by the names of their multipliers."""
        R, W = self.R, self.W
        on = Penalised(W, np.resize(self.v, W.shape) if R.shared else None, scale[W], size, R.edges)
        w = defaultdict(fmpq, {name: rational(weight) for name, weight in R.weights.items()})
        used = dict(PENALTIES[name] for name in R.weights if R.weights[name])
        terms = {part: term for part, make in used.items() if (term := make(on, w))}
        if R.shared:
            terms["shared"] = Clipped(Entries(self.v), e=1 / rational(2 * R.shared))
        for (sign, limits, unit), side in zip(R.box.sides, ("lower", "upper"), strict=True):
            every = np.broadcast_to(np.array(limits, object), W.shape)
            if (bound := np.not_equal(every, None)).any():  # type: ignore[call-overload]
                c, (low, high) = every[bound] * fmpq(sign, unit), sorted((0, sign * math.inf))
                terms[side] = Clipped(Entries(W[bound]), c, 0, low, high, scale[W[bound]])
        return terms

    def convexity(self) -> tuple[Any, Json]:
        """Return the modulus of strong convexity, and the `factors` that show it without ridge."""
        model, factors = self.model, []
        witness: Json = {"point": None, "dual": None}
        by_loss = isinstance(model.loss, verifier.Squared) and len(self.losses) == model.n_columns
        if model.modulus(witness) or not by_loss:
            return model.modulus(witness), {}
        for term in sorted(self.losses, key=lambda term: term.A.index[0, 0]):
            s, X = 1 / (2 * term.exact[1]), term.A.X[:, : model.n_features]
            X = X - (s * X).sum(axis=0) / s.sum() if model.intercept else X
            C = fmpq_mat((s * X).T.tolist()) * fmpq_mat(X.tolist())
            if not C.det():
                return 0, {}
            least = 1 / np.trace(C.inv().tolist())  # No eigenvalue is less.
            rest, rows = real(np.array(C.tolist()) - np.eye(X.shape[1], dtype=int) * least / 2), []
            for j in range(len(rest)):  # Cholesky's method.
                rows.append(real(rest[j] / rest[j, j].sqrt()))
                rest = real(rest - np.outer(rows[-1], rows[-1]))
            spread = abs(real(least).log()) + abs(real(np.trace(C.tolist())).log())
            factors.append(spelled(rounded(rows, 10 + math.ceil(float(spread)))))
        return model.modulus(witness | {"factors": factors}), {"factors": factors}

    def start(self) -> tuple[Array, list[Any]]:
        solution, x = self.rough, np.zeros(len(self.curvature))
        x[self.W] = solution.W.T
        if self.b.size:
            x[self.b] = solution.intercept
        if self.v.size and solution.v is not None:
            x[self.v] = solution.v.T
        u: list[Any] = [None] * len(self.terms)
        if solution.dual is not None:
            u[: len(self.losses)] = [solution.dual[at] for at in self._places()]
        return x, u

    def _places(self) -> list[Any]:
        """Return where a solution's `dual` has each loss's multipliers."""
        is_wide = isinstance(self.rough, WeightedSolution)
        return [
            np.ix_([self.model.terms[k].row for k in own], columns if is_wide else range(self.R.K))
            for columns, own in self.blocks.items()
        ]

    def parts(self, x: Array) -> dict[str, Array]:
        parts = {"W": x[self.W], "intercept": x[self.b], "v": x[self.v]}
        return {name: part for name, part in parts.items() if part.size}

    def point(self, x: Array, places: int) -> Json:
        """Return the witness's point for a rational x, which is first moved into the box."""
        x = x.copy()
        for side, nearest in (("lower", np.maximum), ("upper", np.minimum)):
            if term := self.penalties.get(side):
                x[term.A.index] = nearest(x[term.A.index], term.exact[0])
        point = {key: spelled(part) for key, part in self.parts(x).items()}
        if term := self.penalties.get("spectral"):
            V = singular_vectors(real(term.A.of(x)[0]), term.V[0])
            point["basis"] = spelled(rounded(V, places))
        return point

    def dual(self, u: list[Array], places: int, factor: fmpq) -> Json:
        """Round the multipliers, shrink them into the interior, and meet the equations exactly."""
        u, R = [rounded(part, places) * factor for part in u], self.R
        for k, sy in enumerate(self.sy):
            u[k] = rational(self.domain.exactly(sy, fraction(u[k]), self.model.intercept))
        if not R.coercive:
            u = self._balanced(u)
        rows = [row for part in u[: len(self.losses)] for row in spelled(part)]
        order = np.argsort(np.concatenate(list(self.blocks.values())))
        dual: Json = {"G": [rows[k] for k in order]}
        own = dict(zip(self.penalties, u[len(self.losses) :], strict=True))

        def total(*names: str) -> list[Any]:
            """Return the sum of these penalties' subgradients, in the shape of W."""
            N = np.full(len(self.curvature), fmpq(0))
            for name in own.keys() & names:
                self.penalties[name].A.add_gradient(N, own[name])
            return spelled(N[self.W])

        if "flows" in own:
            dual["flows"] = spelled(own["flows"])
        if R.coercive and own.keys() & {"lower", "upper"}:
            dual["box"] = total("lower", "upper")
        if R.spectral and R.sparse:
            dual["rowwise"] = total("entries", "rows")
        if norm := self.penalties.get("spectral", self.penalties.get("rows")):
            dual["threshold"] = spelled(rounded(norm.theta, places))
        if R.spectral:
            dual["basis"] = spelled(rounded(self.penalties["spectral"].V[0], places))
        return dual

    def _balanced(self, u: list[Array]) -> list[Array]:
        """Make Σ Aᵀu exactly 0, as it must be if no penalty covers W. Only the largest u move."""
        flat, n = np.concatenate([part.ravel() for part in u]), len(self.curvature)
        starts, entries = np.cumsum([0, *(part.size for part in u)]), []
        for term, start in zip(self.terms, starts, strict=False):
            entries += [(j, start + i, a) for i, j, a in term.A.entries()]
            if isinstance(term, Softmax):  # Each row must still sum to 0.
                rows, K = term.A.shape
                entries += [(n + i // K, start + i, 1) for i in range(rows * K)]
                n += rows
        left, place = np.full(n, fmpq(0)), np.argsort(np.argsort(-abs(floats(flat))))
        for j, i, a in entries:
            left[j] += a * flat[i]
        flat -= solved(((j, place[i], a) for j, i, a in entries if flat[i]), left, len(flat))[place]
        return [a.reshape(b.shape) for a, b in zip(np.split(flat, starts[1:-1]), u, strict=True)]

    def solution(self, x: Array, u: list[Array]) -> Any:
        problem, W = self.rough.problem, floats(x[self.W]).T
        is_wide = isinstance(self.rough, WeightedSolution)
        G = np.zeros((len(self.X), self.model.n_columns if is_wide else self.R.K))
        for at, part in zip(self._places(), u, strict=False):
            G[at] = floats(part)
        if is_wide:
            return WeightedSolution(problem, W, G)
        b, v = (floats(x[part]).T if part.size else None for part in (self.b, self.v))
        return MultiTaskSolution(problem, np.clip(W, *problem.box), b, G, v=v)  # type: ignore[arg-type]
