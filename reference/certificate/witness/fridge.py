"""The witness of ridge regression in F-space: its W, and residuals as the dual point."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.certificate.fridge import checked_anchors, polisher
from reference.certificate.reading import checked, checked_indices, require_same_shape
from reference.certificate.witness import embedded
from reference.certificate.witness.entries import entry, finite, shortened
from reference.certificate.witness.statement import Json, rows
from reference.problems import FSpaceRidgeProblem
from reference.problems.checks import Matrix
from reference.solutions import ExplicitFSpaceRidgeSolution, FSpaceRidgeSolution
from reference.verifier import Image, Ridge, Sparse, Vector, enclose

MAX_FACTORED = 10**6  # Entries of X.

Candidate = FSpaceRidgeSolution | ExplicitFSpaceRidgeSolution


def point(problem: Any, model: Ridge, solution: Any, **_: bool) -> Json:
    """Return the W that the solution predicts with."""
    require_same_shape(problem, solution.problem)
    if isinstance(solution, ExplicitFSpaceRidgeSolution):
        return {"features": embedded.weights(solution, problem, "dice")}
    anchors = checked_anchors(solution)
    U = _coefficients(solution, model, anchors.shape[0])
    if solution.features is None and not (sp.csr_array(anchors) != sp.csr_array(problem.X)).nnz:
        return {"samples": rows(U)}
    W = sp.csr_array(anchors.T) @ U
    finite(W.data)
    return {"features": rows(W)}


def duals(problem: FSpaceRidgeProblem, model: Ridge, solution: Candidate) -> Iterator[Json]:
    """Yield 0, the solution's own dual point and then W's residuals, each also rescaled.

    Large features magnify the rounding of W in its residuals, so the last point does without W.
    """
    yield {"residuals": [[[], []]] * model.n}
    ones = [Fraction(1)] * model.n
    for residuals in _residuals(problem, model, solution):
        yield {"residuals": residuals}
        E = model.vectors(residuals, "residuals", model.n)
        yield {"residuals": _written(E, _best_multiples(E, model), ones)}
    if model.n * model.d <= MAX_FACTORED:
        yield {"residuals": _polished(problem, model)}


def _residuals(problem: FSpaceRidgeProblem, model: Ridge, solution: Candidate) -> Iterator[Any]:
    """A solution's dual point is c_i times the residuals, and the verifier takes them without."""
    ones, unweigh = [Fraction(1)] * model.stride, [1 / c if c else c for c in model.c]
    if isinstance(solution, ExplicitFSpaceRidgeSolution):
        if solution.dual is not None:
            convert, r = embedded.converter(solution, model.L, "dice")
            E = checked(solution.dual, "dual", (model.n, r))
            yield convert(E.T * np.array(unweigh, float))
    elif solution.features is None:  # At the optimum, these are the dual point over the ridge.
        U = model.vectors(rows(_coefficients(solution, model, model.n)), "samples", model.n)
        yield _written(U, [model.ridge] * model.stride, unweigh)
    Z, _ = model.weights(point(problem, model, solution))
    misses = [
        {k: truth.get(k, 0) * Z.denominator - z.get(k, 0) for k in sorted({*z, *truth})}
        for z, truth in zip(Z.rows, model.truths.rows, strict=True)
    ]
    yield _written(Sparse(misses, Z.denominator), ones, [Fraction(1)] * model.n)


def _polished(problem: FSpaceRidgeProblem, model: Ridge) -> list[Any]:
    """Return the optimum's residuals, reached from those of W = 0. X is small enough to factor."""
    used = sorted({k for truth in model.truths.rows for k in truth})
    Phi = np.array([[k in truth for k in used] for truth in model.truths.rows], float)
    roots = np.sqrt(problem.row_weights)[:, None]
    X = sp.diags_array(roots[:, 0]) @ problem.X
    E = polisher(X, problem.ridge)(roots * Phi, np.zeros((model.d, len(used))))
    E = np.divide(E, roots, out=np.zeros_like(E), where=roots > 0)
    return [[used, row] for row in finite(E).tolist()]


def _best_multiples(E: Sparse, model: Ridge) -> list[Fraction]:
    """The dual value is a sum over labels, and at t times a label's part of E it is 2at - bt²."""
    Z, _ = model.expand(model.weighed(E))
    a, b = [enclose(0)] * model.stride, [enclose(0)] * model.stride
    for c, e, z, truth in zip(model.c, E.rows, Z.rows, model.truths.rows, strict=True):
        own, pulled = Image(model, e, E.denominator), Image(model, z, Z.denominator)
        for k in truth:
            a[k % model.stride] += c * own.inner({k: 1}, 1)
        parts: dict[int, dict[int, int]] = defaultdict(dict)
        for k in e:
            parts[k % model.stride][k] = e[k]
        for l, part in parts.items():
            b[l] += c * own.inner(part, E.denominator)
            b[l] += c * pulled.inner(part, E.denominator) / model.ridge
    return [Fraction(p.low) / Fraction(q.high or 1) for p, q in zip(a, b, strict=True)]


def _coefficients(solution: FSpaceRidgeSolution, model: Ridge, height: int) -> Matrix:
    sizes = checked_indices(solution.sizes, "sizes", 1, model.L)
    return embedded.by_size(solution.coefficients, height, sizes, model.L)


def _written(A: Sparse, by_label: Vector, by_row: Vector) -> list[Any]:
    """Return the vectors of A, multiplied by a factor for each label's part and for each row."""

    def scaled(factor: Fraction, k: int, a: int) -> Any:
        return entry(shortened(by_label[k % len(by_label)] * factor * a / A.denominator))

    pairs = zip(by_row, A.rows, strict=True)
    return [[list(row), [scaled(factor, *item) for item in row.items()]] for factor, row in pairs]
