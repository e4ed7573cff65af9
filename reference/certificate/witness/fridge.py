"""The witness of ridge regression in F-space: its W, and residuals as the dual point."""

from collections.abc import Iterable, Iterator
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
from reference.verifier import Ridge, Sparse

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
    for residuals in _residuals(problem, model, solution):
        yield {"residuals": residuals}
        E = model.vectors(residuals, "residuals", model.n)
        yield {"residuals": _written(E, [_best_multiple(E, model)] * model.n)}
    if model.n * model.d <= MAX_FACTORED:
        yield {"residuals": _polished(problem, model)}


def _residuals(problem: FSpaceRidgeProblem, model: Ridge, solution: Candidate) -> Iterator[Any]:
    """A solution's dual point is c_i times the residuals, and the verifier takes them without."""
    unweigh = np.array([1 / c if c else c for c in model.c])
    if isinstance(solution, ExplicitFSpaceRidgeSolution):
        if solution.dual is not None:
            convert, r = embedded.converter(solution, model.L, "dice")
            yield convert(checked(solution.dual, "dual", (model.n, r)).T * unweigh.astype(float))
    elif solution.features is None:  # At the optimum, these are the dual point over the ridge.
        U = model.vectors(rows(_coefficients(solution, model, model.n)), "samples", model.n)
        yield _written(U, model.ridge * unweigh)
    Z, _ = model.weights(point(problem, model, solution))
    misses = [
        {k: truth.get(k, 0) * Z.denominator - z.get(k, 0) for k in sorted({*z, *truth})}
        for z, truth in zip(Z.rows, model.truths.rows, strict=True)
    ]
    yield _written(Sparse(misses, Z.denominator), [Fraction(1)] * model.n)


def _polished(problem: FSpaceRidgeProblem, model: Ridge) -> list[Any]:
    """Return the optimum's residuals, reached from those of W = 0. X is small enough to factor."""
    used = sorted({k for truth in model.truths.rows for k in truth})
    Phi = np.array([[k in truth for k in used] for truth in model.truths.rows], float)
    roots = np.sqrt(problem.row_weights)[:, None]
    X = sp.diags_array(roots[:, 0]) @ problem.X
    E = polisher(X, problem.ridge)(roots * Phi, np.zeros((model.d, len(used))))
    E = np.divide(E, roots, out=np.zeros_like(E), where=roots > 0)
    return [[used, row] for row in finite(E).tolist()]


def _best_multiple(E: Sparse, model: Ridge) -> Fraction:
    """At t times E, the dual value is 2at - bt²."""
    weighed = model.weighed(E)
    a = model.inner(weighed, model.truths)
    b = model.inner(weighed, E) + model.expand(weighed)[1] / model.ridge
    return Fraction(a.low) / Fraction(b.high or 1)


def _coefficients(solution: FSpaceRidgeSolution, model: Ridge, height: int) -> Matrix:
    sizes = checked_indices(solution.sizes, "sizes", 1, model.L)
    return embedded.by_size(solution.coefficients, height, sizes, model.L)


def _written(A: Sparse, factors: Iterable[Fraction]) -> list[Any]:
    """Return the vectors of A, each times its factor."""
    return [
        [list(row), [entry(shortened(factor * a / A.denominator)) for a in row.values()]]
        for factor, row in zip(factors, A.rows, strict=True)
    ]
