"""The witness of ridge regression in F-space: its W, and residuals as the dual point."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.certificate.fridge import checked_indices, checked_numbers
from reference.certificate.labeling.bounds import require_same_shape
from reference.certificate.witness import embedded
from reference.certificate.witness.entries import entry, finite, shortened
from reference.certificate.witness.statement import Json, rows
from reference.problems import FSpaceRidgeProblem
from reference.problems.checks import Matrix
from reference.solutions import ExplicitFSpaceRidgeSolution, FSpaceRidgeSolution
from reference.verifier import Image, Ridge, Sparse, enclose

MAX_FACTORED = 10**6  # Entries of X.

Candidate = FSpaceRidgeSolution | ExplicitFSpaceRidgeSolution


def point(problem: Any, model: Ridge, solution: Any, **_: bool) -> Json:
    """Return the W that the solution predicts with."""
    require_same_shape(problem, solution.problem)
    if isinstance(solution, ExplicitFSpaceRidgeSolution):
        return {"features": embedded.weights(solution, problem, "dice")}
    if solution.features is None:
        U, anchors = _coefficients(solution, model, model.n), solution.problem.X
        if not (sp.csr_array(anchors) != sp.csr_array(problem.X)).nnz:
            return {"samples": rows(U)}
    else:
        features = checked_indices(solution.features, "features", 0, model.d - 1)
        U = _coefficients(solution, model, len(features))
        anchors = sp.eye_array(model.d, format="csr")[features]
    W = sp.csr_array(anchors.T) @ U
    finite(W.data)
    return {"features": rows(W)}


def duals(problem: FSpaceRidgeProblem, model: Ridge, solution: Candidate) -> Iterator[Json]:
    """Yield the solution's own dual point and then W's residuals, each also rescaled.

    Large features magnify the rounding of W in its residuals, so the last point does without W.
    """
    for residuals in _residuals(problem, model, solution):
        yield {"residuals": residuals}
        E = model.vectors(residuals, "residuals", model.n)
        yield {"residuals": _written(E, _best_multiples(E, model))}
    if model.n * model.d <= MAX_FACTORED:
        yield {"residuals": _from_svd(problem, model)}


def nothing(model: Ridge) -> Json:
    """Return the dual point whose value is 0."""
    return {"residuals": [[[], []]] * model.n}


def _residuals(problem: FSpaceRidgeProblem, model: Ridge, solution: Candidate) -> Iterator[Any]:
    if isinstance(solution, ExplicitFSpaceRidgeSolution):
        if solution.dual is not None:
            convert, r = embedded.converter(solution, model.L, "dice")
            yield convert(checked_numbers(solution.dual, "dual", (model.n, r)).T)
    elif solution.features is None:  # At the optimum, these are the residuals over the ridge.
        U = model.vectors(rows(_coefficients(solution, model, model.n)), "samples", model.n)
        yield _written(U, [model.ridge] * model.stride)
    Z, _ = model.weights(point(problem, model, solution))
    misses = [
        {k: truth.get(k, 0) * Z.denominator - z.get(k, 0) for k in sorted({*z, *truth})}
        for z, truth in zip(Z.rows, model.truths.rows, strict=True)
    ]
    yield _written(Sparse(misses, Z.denominator), [Fraction(1)] * model.stride)


def _from_svd(problem: FSpaceRidgeProblem, model: Ridge) -> list[Any]:
    """Return the optimum's residuals, ridge·(XXᵀ + ridge·I)⁻¹ Φ."""
    used = sorted({k for truth in model.truths.rows for k in truth})
    Phi = np.array([[k in truth for k in used] for truth in model.truths.rows], float)
    U, sigma, _ = np.linalg.svd(sp.csr_array(problem.X).toarray(), full_matrices=False)
    inside = U.T @ Phi
    E = U * (problem.ridge / (sigma**2 + problem.ridge)) @ inside
    if len(sigma) < model.n:
        E += Phi - U @ inside
    return [[used, row] for row in finite(E).tolist()]


def _best_multiples(E: Sparse, model: Ridge) -> list[Fraction]:
    """The dual value is a sum over labels, and at t times a label's part of E it is 2at - bt²."""
    Z, _ = model.expand(E)
    a, b = [enclose(0)] * model.stride, [enclose(0)] * model.stride
    for e, z, truth in zip(E.rows, Z.rows, model.truths.rows, strict=True):
        own, pulled = Image(model, e, E.denominator), Image(model, z, Z.denominator)
        for k in truth:
            a[k % model.stride] += own.inner({k: 1}, 1)
        parts: dict[int, dict[int, int]] = defaultdict(dict)
        for k in e:
            parts[k % model.stride][k] = e[k]
        for l, part in parts.items():
            b[l] += own.inner(part, E.denominator) + pulled.inner(part, E.denominator) / model.ridge
    return [Fraction(p.low) / Fraction(q.high or 1) for p, q in zip(a, b, strict=True)]


def _coefficients(solution: FSpaceRidgeSolution, model: Ridge, height: int) -> Matrix:
    """Return the coefficients in the verifier's columns, where ∅ is the label L."""
    L, sizes = model.L, checked_indices(solution.sizes, "sizes", 1, model.L)
    shape = (height, 1 + len(sizes) * L)
    given = sp.coo_array(finite(checked_numbers(solution.coefficients, "coefficients", shape)))
    columns = np.append(L, (sizes[:, None] - 1) * model.stride + np.arange(L))
    return sp.csr_array((given.data, (given.row, columns[given.col])), (height, L * model.stride))


def _written(A: Sparse, by_label: list[Fraction]) -> list[Any]:
    """Return the vectors of A, with each label's part multiplied by its factor."""

    def scaled(k: int, a: int) -> Any:
        return entry(shortened(by_label[k % len(by_label)] * a / A.denominator))

    return [[list(row), [scaled(*item) for item in row.items()]] for row in A.rows]
