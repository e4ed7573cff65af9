"""The witness of a multi-task problem, and of stage 1 of wMTL: both are sums of terms.

It holds the dual point and the split that the certificate finds, with what that only encloses made
exact.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from fractions import Fraction
from typing import Any

import flint
import numpy as np

from reference import verifier
from reference.certificate import weighted
from reference.certificate.multitask import bounds, fenchel, uncovered
from reference.certificate.multitask.conjugate import Split, best_shared
from reference.certificate.multitask.equations import rationals
from reference.certificate.multitask.penalties import Family, Spectral
from reference.certificate.multitask.regulariser import Regulariser, departures
from reference.certificate.reading import checked
from reference.certificate.rounding import ALLOWANCE, TINY, down
from reference.certificate.witness.entries import (
    OutOfRange,
    entry,
    finite,
    fractions,
    shortened,
    spelled,
)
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
    b = bounds.block(problem, solution).b if isinstance(problem, MultiTaskProblem) else None
    if b is not None:
        parts["intercept"] = finite(b).ravel().tolist()
    if R.shared:
        v = finite(bounds.shared_weights(problem, solution))
        parts["v"] = v.T.tolist()
        if from_below:  # No other v may do better.
            parts["tangent"] = _tangent(R, model, W, v.shape[1])
        W = finite(departures(W, v))
    if R.is_spectral:
        U, _, Vt = np.linalg.svd(W.T / (abs(W).max() or 1), full_matrices=False)
        parts["basis"] = _basis(U, Vt)
        if from_below and not R.shared:
            parts["polar"] = (U @ Vt).tolist()
    return parts


def duals(problem: Any, model: Linear, solution: Any) -> Iterator[Json]:
    """Yield 0, and then the solution's dual point, or else the loss's gradient, made feasible."""
    R = Regulariser.of(problem)
    origin: Json = {"G": [[0] * len(term.columns) for term in model.terms], "threshold": 0}
    if R.is_spectral:
        origin["basis"] = np.eye(min(model.n_columns, model.n_features)).tolist()
    yield origin
    if not R.coercive:
        yield _uncovered(problem, model, R, solution)
        return
    blocks = weighted.blocks_of(problem, solution)
    parts = [fenchel.scored(block, accurate=block.G is None) for block in blocks]
    G = _feasible(parts, model)
    written = [list(map(entry, row)) for row in G]
    if R.pieces == [Family(ridge=R.ridge)]:  # It needs no hint, and so no N.
        yield {"G": written}
        return
    M = model.pulled_back(verifier.dense(written, "G"))
    N, split = Dense([[-m for m in row] for row in M.rows], M.denominator), Split()
    if len(R.pieces) > 1:
        split = fenchel.dual_value(parts, bounds.near(problem, solution), accurate=True).split
    for factor, keys in _conjugates(R, model, N, split):
        scaled = written if factor == 1 else [[entry(factor * g) for g in row] for row in G]
        yield {"G": scaled} | keys


def _feasible(parts: list[fenchel.Scored], model: Linear) -> list[Any]:
    """Return a row of G for each term, made exactly feasible task by task."""
    by_task = defaultdict(list)
    for k, term in enumerate(model.terms):
        by_task[term.columns[0]].append(k)
    s = np.array([[term.weight] for term in model.terms])
    proposed, shorten = [], np.vectorize(shortened, [object])
    for part in parts:
        g, block = fractions(part.feasible()), part.block
        for t in np.unique(block.task):
            own = by_task[block.columns[t, 0]]
            y = np.array([model.terms[k].target for k in own])
            proposed.append((own, shorten(s[own] * y), shorten(s[own] * g[block.task == t])))

    least, loss = NEGLIGIBLE * max(abs(G).max() for _, _, G in proposed), parts[0].block.loss
    rows: dict[int, Any] = {}
    for own, sy, G in proposed:
        G[abs(G) <= least] = Fraction(0)
        rows.update(zip(own, loss.exactly(sy, G, model.intercept).tolist(), strict=True))
    return [rows[k] for k in range(len(rows))]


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
    return {"G": spelled(G), "flows": _transposed(flows + rest)}


def _tangent(R: Regulariser, model: Linear, W: Floats, K: int) -> Json:
    """Return what bounds the shared penalty of W from below, from a subgradient M there."""
    split, exact = best_shared(R, W, K).split, verifier.dense(W.T.tolist(), "W")
    M = fractions(split.last) + fractions(split.rowwise)
    if R.graph:
        split = split._replace(flows=R.graph.flows(W))
        M += R.graph.part(fractions(split.flows)).reshape(W.shape)

    def bound(option: Json) -> Decimal:
        N = verifier.dense(option["M"], "M")
        cost = model.penalty.conjugate(N, option, model.budget)
        return verifier.enclose(verifier.frobenius(N, exact) - cost).low

    options = _conjugates(R._replace(box=None), model, verifier.dense(_transposed(M), "M"), split)
    return max(({"M": _transposed(factor * M)} | keys for factor, keys in options), key=bound)


def _conjugates(
    R: Regulariser, model: Linear, N: Dense, split: Split
) -> Iterator[tuple[Any, Json]]:
    """Yield factors at which the conjugate of R is finite on N, with the keys that bound it."""
    parts = {}
    if len(R.pieces) > 1:
        E = np.array(N.rows, object).T * Fraction(1, N.denominator)
        if len(R.families) > 1:
            parts["rowwise"] = fractions(split.rowwise)
            E -= parts["rowwise"]
        if R.graph:
            parts["flows"] = fractions(split.flows)
            E -= R.graph.part(parts["flows"]).reshape(E.shape)
        if R.box:
            B = E - fractions(split.last)
            parts["box"] = np.where(split.pressed & np.isfinite(R.box.towards(B)), B, 0)
            E -= parts["box"]
        N = verifier.dense(_transposed(E), "E")
    for factor, hints in _multiples(R.families[-1], model, N):
        yield factor, hints | {key: _transposed(factor * A) for key, A in parts.items()}


def _multiples(R: Family, model: Linear, E: Dense) -> Iterator[tuple[Fraction, Json]]:
    """Yield 1 if R has a term of degree 2, and a factor at which any norms take all of E."""
    largest = max(max(map(abs, row)) for row in E.rows) or 1
    # A = E / unit has no entry to overflow, and the norms are taken in the same unit.
    unit = Fraction(largest, E.denominator)
    A = np.array([[e / largest for e in row] for row in E.rows])
    in_units = replace(R, norm=down(Fraction(R.norm) / unit), l1=down(Fraction(R.l1) / unit))
    hints: Json = {"threshold": R.norm}
    if isinstance(R, Spectral):
        U, m, Vt = np.linalg.svd(A, full_matrices=False)
        hints["basis"] = _basis(U, Vt)
    else:
        m = in_units.sizes(A.T)
    if R.square and R.ridge:  # A size above the threshold is charged at 1 / ridge, so err upwards.
        tau = unit * Fraction(R.level(in_units.excess(m), R.ridge).item())
        threshold = float(Fraction(R.norm) + tau) * (1 + 2**-48) if tau else R.norm
        yield Fraction(1), hints | {"threshold": threshold}
    elif R.square or R.ridge:
        yield Fraction(1), hints
    if R.norm and isinstance(R, Spectral):
        cap = verifier.sqrt(max(verifier.squared_caps(E, hints["basis"], model.budget))).high
        limit = Fraction(R.norm) * (1 - Fraction(1, 2**100))  # The caps are rounded upwards.
        yield shortened(limit / max(Fraction(cap), limit), 52), hints
    elif R.norm or R.l1:
        theta = in_units.scale(in_units.sizes(A.T, ALLOWANCE))
        yield Fraction(theta if theta > TINY else 0), hints


def _transposed(A: Any) -> list[Any]:
    """Return exact numbers with a row for each feature, as a proof file holds them."""
    return spelled(A.reshape(len(A), -1).T)


def _basis(U: Floats, Vt: Floats) -> list[list[float]]:
    """Return the singular vectors of the shorter side, as rows."""
    return (U.T if len(U) <= Vt.shape[1] else Vt).tolist()
