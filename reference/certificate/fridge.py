"""Bounds on the optimum of ridge regression in F-space, by weak duality.

With φ(L_i) in row i of Φ, every W (here d x r) and every Θ in the shape of Φ satisfy

    2⟨Θ, Φ⟩ - ‖Θ‖² - ‖XᵀΘ‖² / λ  ≤  optimum  ≤  ‖Φ - XW‖² + λ‖W‖².

The dual has no constraint, so no candidate needs repair. Both sides add up over the coordinates of
F-space, which are taken a block at a time.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from reference.certificate.labeling.explicit import require_every_set, verified_embedding
from reference.certificate.labeling.formulas import size_factor
from reference.errors import InputError
from reference.problems import FSpaceRidgeProblem
from reference.problems.checks import Floats, Ints, Matrix
from reference.solutions import Certificate, ExplicitFSpaceRidgeSolution, FSpaceRidgeSolution

BATCH_ENTRIES = 2**21

# X, and some coordinates of Φ, of W and of the candidate's own dual point, if it has one.
Block = tuple[Matrix, Floats, Floats, Floats | None]


def inner(A: Any, B: Any) -> Any:
    """Return ⟨A, B⟩ = Σ_ij A_ij B_ij."""
    return np.ravel(A) @ np.ravel(B)


def primal_value(residual: Any, W: Any, ridge: Any) -> Any:
    """Return the objective, from `residual` = Φ - XW."""
    return inner(residual, residual) + ridge * inner(W, W)


def dual_terms(X: Any, Phi: Any, Theta: Any, ridge: Any) -> tuple[Any, Any]:
    """Return a and b such that the dual objective at tΘ is 2at - bt²."""
    image = X.T @ Theta
    return inner(Theta, Phi), inner(Theta, Theta) + inner(image, image) / ridge


def dual_value(a: Any, b: Any) -> Any:
    """Return the greatest value of 2at - bt², for b > 0."""
    return a * (a / b)


@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as an infinite bound.
def certify(
    problem: FSpaceRidgeProblem, solution: FSpaceRidgeSolution | ExplicitFSpaceRidgeSolution
) -> Certificate:
    """Bound the optimum of `problem` from the raw numbers in `solution`.

    The upper bound is the objective at the W that the solution predicts with. The lower bound is
    the dual objective at the best multiple of W's residuals or of the solution's own dual point.
    """
    solved = solution.problem
    if (solved.X.shape, solved.Y.shape) != (problem.X.shape, problem.Y.shape):
        raise InputError(f"solution is for {solved!r}, not {problem!r}; give the problem it solves")
    if isinstance(solution, ExplicitFSpaceRidgeSolution):
        blocks = explicit_blocks(problem, solution)
    else:
        blocks = _label_blocks(problem, solution)
    lower = upper = 0.0
    for X, Phi, W, own in blocks:
        residual = Phi - X @ W
        upper += primal_value(residual, W, problem.ridge)
        points = [residual] if own is None else [residual, own]
        lower += max(_lower_bound(X, Phi, Theta, problem.ridge) for Theta in points)
    return Certificate.from_bounds(lower, upper if math.isfinite(upper) else math.inf)


def _lower_bound(X: Matrix, Phi: Floats, Theta: Floats, ridge: float) -> float:
    largest = np.abs(Theta).max(initial=0)
    if not 0 < largest < math.inf:
        return 0.0  # The dual objective at Θ = 0.
    return dual_value(*dual_terms(X, Phi, Theta / largest, ridge))  # Scaled against underflow.


def _label_blocks(problem: FSpaceRidgeProblem, solution: FSpaceRidgeSolution) -> Iterator[Block]:
    """Yield the coordinate of ∅, then those of a few labels at a time.

    F(A, B) = |A∩B| ⟨R[|A|], R[|B|]⟩, so R[|A|] gives the coordinates of A for each of its labels.
    """
    Y, (n, L) = problem.Y, problem.Y.shape
    sizes = checked_indices(solution.sizes, "sizes", 1, L)
    X, anchors = on_used_columns(problem.X, checked_anchors(solution))
    m, k = anchors.shape[0], len(sizes)
    coefficients = checked_numbers(solution.coefficients, "coefficients", (m, 1 + k * L))
    counts = Y.sum(axis=1)
    R = size_factor(np.union1d(sizes, counts[counts > 0]), L, "dice")

    def block(Phi: Floats, A: Floats) -> Block:
        # At the optimum, coefficients on samples are the residuals divided by the ridge.
        return X, Phi, anchors.T @ A, A if solution.features is None else None

    yield block((counts == 0)[:, None].astype(float), coefficients[:, :1])
    by_label = coefficients[:, 1:].reshape(m, k, L).transpose(0, 2, 1)
    step = max(1, BATCH_ENTRIES // (max(m, *X.shape) * max(R.shape[1], 1)))
    for start in range(0, L, step):
        labels = slice(start, start + step)
        Phi = (Y[:, labels, None] * R[counts, None]).reshape(n, -1)
        yield block(Phi, np.tensordot(by_label[:, labels], R[sizes], 1).reshape(m, Phi.shape[1]))


def explicit_blocks(
    problem: FSpaceRidgeProblem, solution: ExplicitFSpaceRidgeSolution
) -> Iterator[Block]:
    """Yield all the coordinates of the solution's own embedding, once that is verified."""
    sets = require_every_set(solution.label_sets, problem.Y.shape[1])
    phi = verified_embedding(solution.embedding, sets, "dice")
    position = {A.tobytes(): k for k, A in enumerate(sets)}
    Phi = phi[[position[A.tobytes()] for A in problem.Y]]
    W = checked_numbers(solution.W, "W", (phi.shape[1], problem.X.shape[1]))
    own = None if solution.dual is None else checked_numbers(solution.dual, "dual", Phi.shape)
    yield problem.X, Phi, W.T, own


def checked_anchors(solution: FSpaceRidgeSolution) -> Matrix:
    """Return the vector of features that each row of coefficients multiplies."""
    X = solution.problem.X
    if solution.features is None:
        return X
    features = checked_indices(solution.features, "features", 0, X.shape[1] - 1)
    return sp.eye_array(X.shape[1], format="csr")[features]


def on_used_columns(X: Matrix, anchors: Matrix) -> tuple[Matrix, Matrix]:
    if not (sp.issparse(X) and sp.issparse(anchors)):
        return X, anchors
    used = np.union1d(X.indices, anchors.indices)
    return X[:, used], anchors[:, used]


def checked_numbers(value: Any, name: str, shape: tuple[int, ...]) -> Floats:
    array = np.asarray(value)
    if array.shape != shape or array.dtype.kind not in "biuf":
        raise InputError(
            f"solution.{name} holds {array.dtype} in shape {array.shape}; "
            f"give real numbers in shape {shape}"
        )
    return array.astype(np.float64, copy=False)


def checked_indices(value: Any, name: str, least: int, most: int) -> Ints:
    array = np.asarray(value)
    if array.ndim != 1 or array.dtype.kind not in "iu" or ((array < least) | (array > most)).any():
        raise InputError(f"solution.{name} is not valid; give integers from {least} to {most}")
    return array.astype(np.intp)
