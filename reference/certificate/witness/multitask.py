"""The witness of a multi-task problem, and of stage 1 of wMTL: both are sums of terms."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any

import numpy as np

from reference import verifier
from reference.certificate.multitask import intercepts
from reference.certificate.multitask.bounds import penalty_of, require_shape
from reference.certificate.multitask.losses import LOSSES
from reference.certificate.multitask.penalty import best_level
from reference.certificate.multitask.shared import best_part
from reference.certificate.witness import slopes
from reference.certificate.witness.entries import entry, finite, shortened
from reference.certificate.witness.statement import Json
from reference.errors import InputError
from reference.problems.checks import Floats
from reference.solutions import MultiTaskSolution, WeightedSolution
from reference.verifier import Dense, Linear, Penalty, Shared, Vector

NEGLIGIBLE = Fraction(1, 2**400)  # Beside the largest slope. Less could underflow once scaled.

Candidate = MultiTaskSolution | WeightedSolution


def point(problem: Any, model: Linear, solution: Candidate, *, from_below: bool = False) -> Json:
    """Return W and its intercepts, with what bounds its trace norm: `from_below` too, if asked."""
    outputs = model.n_columns if isinstance(solution, WeightedSolution) else problem.n_outputs
    b = getattr(solution, "intercept", np.zeros(model.n_columns))
    require_shape(solution.W, "W", (model.n_features, model.n_columns))
    require_shape(b, "intercept", (model.n_columns,))
    require_shape(solution.dual, "dual", (len(model.X.rows), outputs))
    if b.any() and not model.intercept:
        raise InputError("solution has intercepts, but problem has none; set intercept=True")

    W = finite(solution.W.T)
    parts = {"W": W.tolist()} | ({"intercept": finite(b).tolist()} if model.intercept else {})
    if isinstance(model.penalty, Shared):
        v = getattr(solution, "v", None)
        v = best_part(penalty_of(problem), problem.shared, W.T, outputs) if v is None else v
        require_shape(v, "v", (model.n_features, outputs))
        parts["v"] = finite(v.T).tolist()
        W = finite(W - np.tile(v.T, (problem.n_tasks, 1)))
    if _spectral(_norms(model)):
        U, _, Vt = np.linalg.svd(W / (abs(W).max() or 1), full_matrices=False)
        parts["basis"] = _basis(U, Vt)
        if from_below and "v" not in parts:
            parts["polar"] = (U @ Vt).tolist()
    return parts


def duals(problem: Any, model: Linear, solution: Candidate) -> Iterator[Json]:
    """Yield the solution's dual point, or else the loss's gradient, made feasible."""
    name = getattr(problem, "loss", "multinomial")
    G = _proposed(name, problem, model, solution)
    G = slopes.feasible(name, model.terms, G, intercept=model.intercept)
    written = [list(map(entry, row)) for row in G]
    for factor, hints in _multiples(model, lambda: model.pulled_back(verifier.dense(written, "G"))):
        scaled = written if factor == 1 else [[entry(factor * g) for g in row] for row in G]
        yield {"G": scaled} | hints


def tangent(model: Linear, W: Floats, slopes: Floats) -> Json:
    """Return what bounds the shared penalty of W from below, given its slopes there."""
    M, exact = verifier.dense(slopes.T.tolist(), "M"), verifier.dense(W.T.tolist(), "W")

    def bound(option: Json) -> Decimal:
        N = verifier.dense(option["M"], "M")
        cost = model.penalty.conjugate(N, option, model.budget)
        return verifier.enclose(verifier.frobenius(N, exact) - cost).low

    def scaled(factor: Fraction) -> list[Any]:  # These bits hold any product that is no underflow.
        return [[entry(shortened(factor * Fraction(m), 110)) for m in row] for row in slopes.T]

    return max(({"M": scaled(t)} | hints for t, hints in _multiples(model, lambda: M)), key=bound)


def nothing(model: Linear) -> Json:
    """Return the dual point whose value is 0."""
    G = [[0] * len(term.columns) for term in model.terms]
    side = min(model.n_columns, model.n_features)
    spectral = _spectral(_norms(model))
    return {"G": G} | ({"basis": np.eye(side).tolist(), "threshold": 0} if spectral else {})


def _norms(model: Linear) -> Penalty:
    return model.penalty.R if isinstance(model.penalty, Shared) else model.penalty


def _spectral(R: Penalty) -> bool:
    return bool(R.trace_squared or R.trace)


def _multiples(model: Linear, matrix: Callable[[], Dense]) -> Iterator[tuple[Fraction, Json]]:
    """Yield factors of at most 1 at which the conjugate of R is finite, with what bounds it there.

    One is 1, if R has a square. One scales M into the ball where the conjugate is 0, if R has that.
    """
    R, one = _norms(model), Fraction(1)
    if not _spectral(R):
        if R.ridge:
            yield one, {}
        if R.l21 or R.l1:
            yield shortened(1 / max(one, _gauge(R, matrix())), 52), {}
        return

    M = matrix()
    scale, approximate = _normalised(M)
    U, m, Vt = np.linalg.svd(approximate, full_matrices=False)
    hints: Json = {"basis": _basis(U, Vt)}
    if R.trace_squared or R.ridge:
        yield one, hints | ({"threshold": _threshold(R, scale, m)} if R.ridge else {})
    if R.trace:
        cap = max(r.high for r in verifier.singular_value_caps(M, hints["basis"], model.budget))
        room = R.trace * (1 - Fraction(1, 2**100))  # The caps are rounded upwards.
        factor = shortened(room / max(Fraction(cap), room), 52)
        yield factor, hints | ({"threshold": float(R.trace)} if R.ridge else {})


def _gauge(R: Penalty, M: Dense) -> Fraction:
    """Return just over the least t with ‖max(0, |m| - t·l1)‖ <= t·l21 for each feature's part m."""
    (scale, m), unit = _normalised(M), max(R.l21, R.l1)
    m, l21, l1 = abs(m), float(R.l21 / unit), float(R.l1 / unit)
    low, high = 0.0, float(len(m))  # No entry of m is over 1, and l21 or l1 is 1.
    while low < (t := (low + high) / 2) < high and high > 0.25:
        outside = np.linalg.norm(np.maximum(m - t * l1, 0), axis=0) > t * l21
        low, high, m = (t, high, m[:, outside]) if outside.any() else (low, t, m)
    return Fraction(high) * (1 + Fraction(len(m) + 8, 2**52)) * scale / unit


def _proposed(name: str, problem: Any, model: Linear, solution: Candidate) -> list[Vector]:
    """Return a row of G for each term, after the repairs of the float certificate."""
    loss, terms = LOSSES[name], model.terms
    if solution.dual is None:
        _, scores = model.scores(point(problem, model, solution))
    G: dict[int, Vector] = {}
    for width in {len(term.columns) for term in terms}:
        chosen = [k for k, term in enumerate(terms) if len(term.columns) == width]
        own = [terms[k] for k in chosen]
        rows, y = [term.row for term in own], np.array([term.target for term in own], dtype=object)
        if solution.dual is None:
            z = np.array([scores[k] for k in chosen], dtype=object)
            # In fractions where it can be, as y and z may share many digits.
            g = loss.gradient(y, z) if name == "squared" else loss.gradient(_floats(y), _floats(z))
        else:
            g = solution.dual[rows]
            if isinstance(solution, WeightedSolution):
                g = np.take_along_axis(g, np.array([term.columns for term in own]), axis=1)
            g = g / _floats([[term.weight] for term in own])
        g = loss.into_domain(_floats(y), _floats(g))
        if model.intercept:
            task = np.array([term.columns[0] // width for term in own])
            c = None if problem.sample_weight is None else problem.row_weights[rows]
            g = intercepts.balanced(name, _floats(y), g, task, c)
        for k, term, row in zip(chosen, own, finite(g).tolist(), strict=True):
            G[k] = [shortened(term.weight * Fraction(slope)) for slope in row]
    least = NEGLIGIBLE * max(max(map(abs, row)) for row in G.values())
    return [[g if abs(g) > least else Fraction(0) for g in G[k]] for k in range(len(terms))]


def _floats(values: Any) -> Floats:
    return np.asarray(values, dtype=float)


def _normalised(M: Dense) -> tuple[Fraction, Floats]:
    """Return the size of the largest entry, and M divided by it."""
    largest = max(max(map(abs, row)) for row in M.rows) or 1
    return Fraction(largest, M.denominator), np.array([[m / largest for m in r] for r in M.rows])


def _basis(U: Floats, Vt: Floats) -> list[list[float]]:
    """Return the singular vectors of the shorter side, as rows."""
    return (U.T if len(U) <= Vt.shape[1] else Vt).tolist()


def _threshold(R: Penalty, scale: Fraction, m: Floats) -> Any:
    """Return the best θ for singular values of scale·m."""
    if not R.trace_squared or scale * Fraction(m[0]) <= R.trace:
        return float(R.trace)
    over = np.maximum(m - float(R.trace / scale), 0)
    level = best_level(over, float(R.trace_squared), float(R.ridge))[0]
    # Any cap above θ is charged at 1 / ridge, which may be huge. So err upwards.
    return float(R.trace + scale * Fraction(level)) * (1 + 2**-48)
