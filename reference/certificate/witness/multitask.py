"""The witness of a multi-task problem, and of stage 1 of wMTL: both are sums of terms."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from functools import partial
from typing import Any

import flint
import numpy as np

from reference import verifier
from reference.certificate.multitask import bounds, fenchel, shared, uncovered
from reference.certificate.multitask.equations import rationals
from reference.certificate.multitask.losses import LOSSES, Multinomial
from reference.certificate.multitask.penalties import L21, Sum, beyond
from reference.certificate.multitask.regulariser import Regulariser
from reference.certificate.reading import checked
from reference.certificate.rounding import ALLOWANCE, TINY, down, widened
from reference.certificate.witness.entries import OutOfRange, entry, finite, shortened, spelled
from reference.certificate.witness.statement import Json
from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats
from reference.verifier import Dense, Linear

NEGLIGIBLE = Fraction(1, 2**400)  # Beside the largest of G. Less could underflow once scaled.


def point(problem: Any, model: Linear, solution: Any, *, from_below: bool = False) -> Json:
    """Return W and its intercepts, with what bounds its penalty: `from_below` too, if asked."""
    R, W = Regulariser.of(problem), checked(solution.W, "W", (model.n_features, model.n_columns))
    parts = {"W": finite(W.T).tolist()}
    if R.box and R.box.value(W):
        raise OutOfRange
    if isinstance(problem, MultiTaskProblem):
        if (b := bounds.block(problem, solution).b) is not None:
            parts["intercept"] = finite(b).ravel().tolist()
        if problem.shared:
            v = finite(bounds.shared_weights(problem, solution))
            parts["v"] = v.T.tolist()
            if from_below:  # No other v may do better.
                parts["tangent"] = _tangent(problem, model, R, W)
            W = finite(W - np.tile(v, problem.n_tasks))
    if R.sum.spectral:
        U, _, Vt = np.linalg.svd(W.T / (abs(W).max() or 1), full_matrices=False)
        parts["basis"] = _basis(U, Vt)
        if from_below and "v" not in parts:
            parts["polar"] = (U @ Vt).tolist()
    return parts


def duals(problem: Any, model: Linear, solution: Any) -> Iterator[Json]:
    """Yield 0, and then the solution's dual point, or else the loss's gradient, made feasible."""
    hints: Json = {}
    R = Regulariser.of(problem)
    if R.sum.spectral:
        hints = {"basis": np.eye(min(model.n_columns, model.n_features)).tolist(), "threshold": 0}
    if len(R.sum.squares) > 1:
        hints["threshold"] = 0
    yield {"G": [[0] * len(term.columns) for term in model.terms]} | hints
    if not R.coercive:
        yield _uncovered(problem, model, R, solution)
        return
    G = _feasible(problem, model, solution)
    written = [list(map(entry, row)) for row in G]

    def pulled_back() -> Dense:
        return model.pulled_back(verifier.dense(written, "G"))

    parts: Json = {}
    left = pulled_back
    if len(R.pieces) > 1:
        parts, E = _split(problem, R, solution, pulled_back())
        left = partial(verifier.dense, spelled(E.T), "E")
    for factor, hints in _multiples(R.sum.families[-1], model, left):
        scaled = written if factor == 1 else [[entry(factor * g) for g in row] for row in G]
        yield {"G": scaled} | hints | _written(parts, factor)


def _split(problem: Any, R: Regulariser, solution: Any, M: Dense) -> tuple[Json, Any]:
    """Return the parts of -M that the certificate finds, and what they leave, all exactly."""
    near = bounds.conjugate(problem, R, solution)
    rows = bounds.block(problem, solution)
    widened(partial(fenchel.bounds, [rows], near, near.penalty), problem.features, math.inf)
    if near.split is None:
        raise OutOfRange
    parts, taken = _parts(R, near.split.flows, near.split.rowwise)
    E = np.array(M.rows, object).T * Fraction(-1, M.denominator) - taken
    if R.box:
        B = E - _fractions(finite(near.split.last))
        parts["box"] = np.where(near.split.pressed & np.isfinite(R.box.towards(B)), B, 0)
        E -= parts["box"]
    return parts, E


def _parts(R: Regulariser, flows: Floats, rowwise: Floats) -> tuple[Json, Any]:
    """Return those of these parts that R has, exactly, and their sum."""
    parts, taken = {}, 0
    if len(R.sum.families) > 1:
        parts["rowwise"] = taken = _fractions(finite(rowwise))
    if R.graph:
        parts["flows"] = _fractions(finite(flows))
        taken = taken + R.graph.part(parts["flows"]).reshape(rowwise.shape)
    return parts, taken


def _written(parts: Json, factor: Any = 1) -> Json:
    return {key: spelled((factor * A).reshape(len(A), -1).T) for key, A in parts.items()}


def _uncovered(problem: Any, model: Linear, R: Regulariser, solution: Any) -> Json:
    """Make the change to G that the certificate has only enclosed, and then the flows."""
    block, (graph, box) = bounds.block(problem, solution), bounds.structure(problem, R)
    search = uncovered.Search(block, graph, box)
    found, matrix = search.point(math.inf), search.equations.matrix
    dependent = block.loss.dependent(block.y)
    G, is_used = rationals(np.where(dependent, 0, found.G)), found.G != 0
    for group, (pivots, own) in found.pivots.items():
        is_used[pivots] = True
        moves = search.equations.moves(group, is_used)
        left = flint.fmpq_mat(len(own[0]), 1, list(G[moves] @ rationals(matrix(moves, own))))
        G[pivots] -= flint.fmpq_mat(rationals(matrix(pivots, own)).T.tolist()).solve(left).entries()
    G -= np.where(dependent, G.sum(axis=1, keepdims=True), 0)
    if not R.graph:
        return {"G": spelled(G)}
    M, flows = model.pulled_back(Dense(G.tolist(), 1)), rationals(found.flows)
    E = graph.by_task(np.array(M.rows, object).T * flint.fmpq(-1, M.denominator))
    _, rest = uncovered.settled(graph, E - graph.part(flows), found.pressed, found.anchors)
    return {"G": spelled(G)} | _written({"flows": flows + rest})


def _feasible(problem: Any, model: Linear, solution: Any) -> list[Any]:
    """Return a row of G for each term, repaired first in floats and then exactly, task by task."""
    is_plain = isinstance(problem, MultiTaskProblem)
    loss = LOSSES[problem.loss](**problem.loss_parameters) if is_plain else Multinomial()
    if solution.dual is None:
        _, scores = model.scores(point(problem, model, solution))
    else:
        width = problem.n_outputs if is_plain else model.n_columns
        given = checked(solution.dual, "dual", (len(model.X.rows), width))
    by_task = defaultdict(list)
    for k, term in enumerate(model.terms):
        by_task[term.columns].append(k)

    proposed, shorten = [], np.vectorize(shortened, [object])
    for columns, own in by_task.items():
        terms = [model.terms[k] for k in own]
        y, s = np.array([t.target for t in terms]), np.array([[t.weight] for t in terms])
        c = s.astype(float)
        if solution.dual is None:
            z = np.array([scores[k] for k in own])
            if is_plain and problem.loss_term.of_residual:  # y and z may share many digits.
                y, z = 0 * y, z - y
            g = loss.gradient(y.astype(float), z.astype(float))
        else:
            g = given[[t.row for t in terms]][:, slice(None) if is_plain else columns] / c
        g = loss.into_domain(y.astype(float), g)
        if model.intercept:
            g = loss.balanced(y.astype(float), g, np.zeros(len(g), np.intp), c / c.max())
        proposed.append((own, shorten(s * y), shorten(s * _fractions(finite(g)))))

    least = NEGLIGIBLE * max(abs(G).max() for _, _, G in proposed)
    rows: dict[int, Any] = {}
    for own, sy, G in proposed:
        G[abs(G) <= least] = Fraction(0)
        rows.update(zip(own, loss.exactly(sy, G, model.intercept).tolist(), strict=True))
    return [rows[k] for k in range(len(rows))]


def _tangent(problem: Any, model: Linear, R: Regulariser, W: Floats) -> Json:
    """Return what bounds the shared penalty of W from below, from a subgradient M there."""
    exact, (graph, _) = verifier.dense(W.T.tolist(), "W"), bounds.structure(problem, R)
    _, M = shared.split(R.sum, problem.shared, W, problem.n_outputs)
    parts, taken = _parts(R, graph.flows(W), R.sum.families[0].within_domain(M[0])[0])
    parts["M"] = _fractions(finite(M[-1])) + taken

    def bound(option: Json) -> Decimal:
        N = verifier.dense(option["M"], "M")
        cost = model.penalty.conjugate(N, option, model.budget)
        return verifier.enclose(verifier.frobenius(N, exact) - cost).low

    multiples = _multiples(R.sum.families[-1], model, lambda: verifier.dense(M[-1].T.tolist(), "M"))
    return max((_written(parts, factor) | hints for factor, hints in multiples), key=bound)


def _multiples(
    R: Sum, model: Linear, matrix: Callable[[], Dense]
) -> Iterator[tuple[Fraction, Json]]:
    """Yield factors of at most 1 at which the conjugate of R is finite, with what bounds it there.

    One is 1, if R has a square. One scales M until the norms take all of it, if R has any.
    """
    if len(R.squares) == 1 and not R.spectral:
        yield Fraction(1), {}
    if not R.others:
        return
    M = matrix()
    largest = max(max(map(abs, row)) for row in M.rows) or 1
    unit, A = Fraction(largest, M.denominator), np.array([[m / largest for m in r] for r in M.rows])
    # The norms beside A = M / unit, which has no entry to overflow.
    norms = Sum(tuple(type(norm)(down(Fraction(norm.weight) / unit)) for norm in R.norms))

    def threshold(beta: float, over: Floats) -> float:
        if len(R.squares) < 2:
            return beta
        level = R.squares[0].split(over, R.ridge)[0].item()
        # A size above it is charged at 1 / ridge, so err upwards.
        return float(Fraction(beta) + unit * Fraction(level)) * (1 + 2**-48 * (level > 0))

    if not R.spectral:
        mu = sum(norm.weight for norm in R.norms if isinstance(norm, L21))
        if len(R.squares) > 1:
            yield Fraction(1), {"threshold": threshold(mu, norms.excess(abs(A.T)))}
        if R.norms:
            theta = norms.scale(norms.sizes(A.T, ALLOWANCE))
            factor = Fraction(1 if theta is None else theta * (theta > TINY))
            yield factor, {"threshold": mu} if len(R.squares) > 1 else {}
        return

    U, m, Vt = np.linalg.svd(A, full_matrices=False)
    basis, beta = {"basis": _basis(U, Vt)}, sum(norm.weight for norm in R.norms)
    if R.squares:
        over = beyond(m, down(Fraction(beta) / unit))
        yield Fraction(1), basis | ({"threshold": threshold(beta, over)} if R.ridge else {})
    if R.norms:
        cap = verifier.sqrt(max(verifier.squared_caps(M, basis["basis"], model.budget))).high
        limit = Fraction(beta) * (1 - Fraction(1, 2**100))  # The caps are rounded upwards.
        factor = shortened(limit / max(Fraction(cap), limit), 52)
        yield factor, basis | ({"threshold": beta} if R.ridge else {})


def _fractions(values: Floats) -> Any:
    return np.vectorize(Fraction, [object])(values)


def _basis(U: Floats, Vt: Floats) -> list[list[float]]:
    """Return the singular vectors of the shorter side, as rows."""
    return (U.T if len(U) <= Vt.shape[1] else Vt).tolist()
