"""Bounds on the optimum of ridge regression in F-space, by weak duality.

With φ(L_i) in row i of Φ, every W (here d x r) and every Θ in the shape of Φ satisfy

    2⟨Θ, Φ⟩ - ⟨Θ, Θ / c⟩ - ‖XᵀΘ‖² / λ  ≤  optimum  ≤  ⟨c(Φ - XW), Φ - XW⟩ + λ‖W‖²,

where c is the column of the rows' weights, and rows of weight 0 are left out.

The dual has no constraint, so no candidate needs repair. Both sides add up over the coordinates of
F-space, which are taken a block at a time.
"""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import solve_triangular

from reference.certificate.labeling.explicit import verified_embedding
from reference.certificate.labeling.formulas import numbers, size_factor
from reference.certificate.reading import checked, checked_indices, counted_rows, require_same_shape
from reference.certificate.rounding import (
    ALLOWANCE,
    TINY,
    UNIT,
    Bounds,
    Enclosure,
    product,
    row_norms,
    row_product,
    widened,
)
from reference.problems import FSpaceRidgeProblem
from reference.problems.checks import Floats, Matrix
from reference.solutions import Certificate, ExplicitFSpaceRidgeSolution, FSpaceRidgeSolution
from reference.solutions.expansion import dense

BATCH_ENTRIES = 2**21
# Rounding below this share of the objective is not worth a second, accurate, pass.
FLOOR = 1e-11
# A dual point is polished this many times, if the factorisation takes no more operations.
POLISHES, MAX_POLISH_WORK = 3, 2 * 10**9

# X, and some coordinates of Φ, of W and of the candidate's own dual point, if it has one.
# Here, an enclosure's error is the 2-norm for each row.
Block = tuple[Matrix, Floats, Enclosure, Floats | None]
Polish = Callable[[Floats, Floats], Floats]


def inner(A: Any, B: Any) -> Any:
    """Return ⟨A, B⟩ = Σ_ij A_ij B_ij. NumPy sums in pairs, which BLAS does not."""
    return (A * B).sum()


def primal_value(residual: Any, W: Any, ridge: Any, c: Any = 1) -> Any:
    """Return the objective, from `residual` = Φ - XW."""
    return inner(c * residual, residual) + ridge * inner(W, W)


def dual_terms(Phi: Any, Theta: Any, image: Any, ridge: Any, c: Any = 1) -> tuple[Any, Any]:
    """Return a and b such that the dual objective at tΘ is 2at - bt², from `image` = XᵀΘ."""
    return inner(Theta, Phi), inner(Theta, Theta / c) + inner(image, image) / ridge


def dual_value(a: Any, b: Any) -> Any:
    """Return the greatest value of 2at - bt², for b > 0."""
    return a * (a / b)


@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as an infinite bound.
def certify(
    problem: FSpaceRidgeProblem,
    solution: FSpaceRidgeSolution | ExplicitFSpaceRidgeSolution,
    seconds: float = math.inf,
) -> Certificate:
    """Bound the optimum of `problem` from the raw numbers in `solution`.

    The upper bound is the objective at the W that the solution predicts with. The lower bound is
    the dual objective at the best multiple of W's residuals or of the solution's own dual point.
    If `seconds` are too few to visit every block, the bounds are 0 and ∞, and marked as truncated.
    """
    require_same_shape(problem, solution.problem)
    bounds_at = partial(_bounds, problem, solution, time.monotonic() + seconds)
    try:
        return widened(bounds_at, problem.X, seconds, FLOOR)
    except TimeoutError:
        return Certificate.from_bounds(0.0, math.inf, truncated=True)


def _bounds(
    problem: FSpaceRidgeProblem,
    solution: FSpaceRidgeSolution | ExplicitFSpaceRidgeSolution,
    deadline: float,
    accurate: bool,
) -> Bounds:
    blocks: Iterable[Block]
    if isinstance(solution, ExplicitFSpaceRidgeSolution):
        blocks = [_explicit_block(problem, solution)]
    else:
        blocks = _label_blocks(problem, solution, accurate)
    parts, polish = [], None
    rows = counted_rows(problem.row_weights)
    c = problem.row_weights[rows, None]
    for X, Phi, weights, own in blocks:
        if not isinstance(rows, slice):
            X, Phi, own = X[rows], Phi[rows], None if own is None else own[rows]
        if not accurate and time.monotonic() > deadline:
            raise TimeoutError
        if accurate and polish is None:
            polish = polisher(X, problem.ridge, c)
        parts.append(_block_bounds(X, Phi, weights, own, problem.ridge, c, polish))
    lower, upper, fall, rise = map(np.sum, zip(*parts, strict=True))
    return Bounds(max(lower - TINY, 0), upper + TINY, fall, rise)


def _block_bounds(
    X: Matrix,
    Phi: Floats,
    W: Enclosure,
    own: Floats | None,
    ridge: float,
    c: Floats,
    polish: Polish | None,
) -> Bounds:
    """Bound these coordinates' part of the optimum. With `polish`, products are accurate."""
    accurate, size, lengths = polish is not None, abs(X), row_norms(Phi)
    scores = row_product(X, W.value, accurate)
    residual = Phi - scores.value
    slip = scores.error + ALLOWANCE * lengths
    pull, weighed_slip = c * residual, c[:, 0] * slip
    points = [pull] if own is None else [pull, own]
    if polish is not None:
        points.append(polish(pull, W.value))
    lower, fall = max(_lower_bound(X, Phi, lengths, Theta, ridge, c, accurate) for Theta in points)

    rounded = primal_value(residual, W.value, ridge, c)
    upper = rounded + inner(weighed_slip, 2 * row_norms(residual) + slip)
    # The root of the objective less the optimum is a norm of W - W*. So an error in W, of length e
    # in that norm, adds at most 2e√gap + e².
    e, gap = np.sqrt(primal_value(size @ W.error, W.error, ridge, c[:, 0])), abs(upper - lower)
    upper += e * (2 * np.sqrt(gap + 2 * ALLOWANCE * upper) + e)
    # Rounding alone can make the residuals so poor a dual point, until they are polished.
    drift = size.T @ weighed_slip
    return Bounds(lower, upper, fall + min(inner(drift, drift) / ridge, gap), upper - rounded)


def _lower_bound(
    X: Matrix, Phi: Floats, lengths: Floats, Theta: Floats, ridge: float, c: Floats, accurate: bool
) -> tuple[float, float]:
    """Return the dual value at the best multiple of Θ, and how much rounding has cost it."""
    largest = max(Theta.max(initial=0), -Theta.min(initial=0))
    if not 0 < largest < math.inf:
        return 0.0, 0.0  # The dual objective at Θ = 0.
    if not 1e-6 <= largest <= 1e6:  # Scaled exactly, against underflow.
        Theta = np.ldexp(Theta, -np.frexp(largest)[1])
    value, error = row_product(X.T, Theta, accurate)
    a, b = dual_terms(Phi, Theta, value, ridge, c)
    least = max(abs(a) - ALLOWANCE * inner(row_norms(Theta), lengths), 0)
    doubt = inner(error, 2 * row_norms(value) + error) + value.size * math.ulp(0)  # Underflow.
    lower = dual_value(least, b + doubt / ridge)
    return (lower, dual_value(a, b) - lower) if math.isfinite(lower) else (0.0, 0.0)


def polisher(X: Matrix, ridge: float, c: Floats | float = 1.0) -> Polish:
    """Return a map from the weighted residuals of a W, and that W, to a better dual point.

    At the optimum XᵀΘ = λW. A large feature magnifies the rounding of W twice in that equation, so
    the residuals are moved to meet it. Any Θ gives a true bound, so nothing rests on this.
    """
    n, d = X.shape
    if not 0 < (n + d) * d * d <= MAX_POLISH_WORK:
        return lambda Theta, W: Theta
    root, roots = math.sqrt(ridge), np.sqrt(c)
    Q, R = np.linalg.qr(np.vstack([roots * dense(X), root * np.eye(d)]))

    def polish(Theta: Floats, W: Floats) -> Floats:
        for _ in range(POLISHES):
            miss = product(X.T, Theta, accurate=True).value - ridge * W
            step = Q @ solve_triangular(R, miss, trans="T", check_finite=False)
            Theta, W = Theta - roots * step[:n], W + step[n:] / root
        return Theta

    return polish


def _label_blocks(
    problem: FSpaceRidgeProblem, solution: FSpaceRidgeSolution, accurate: bool
) -> Iterator[Block]:
    """Yield the coordinate of ∅, then those of a few labels at a time.

    F(A, B) = |A∩B| ⟨R[|A|], R[|B|]⟩, so R[|A|] gives the coordinates of A for each of its labels.
    """
    Y, (n, L) = problem.Y, problem.Y.shape
    sizes = checked_indices(solution.sizes, "sizes", 1, L)
    X, anchors = problem.X, checked_anchors(solution)
    if sp.issparse(X) and sp.issparse(anchors):
        used = np.union1d(X.indices, anchors.indices)
        X, anchors = X[:, used], anchors[:, used]
    m, k = anchors.shape[0], len(sizes)
    coefficients = checked(solution.coefficients, "coefficients", (m, 1 + k * L))
    counts = Y.sum(axis=1)
    R = size_factor(np.union1d(sizes, counts[counts > 0]), L, "dice")

    def block(Phi: Floats, A: Floats, error: Floats) -> Block:
        W = row_product(anchors.T, A, accurate)
        W = Enclosure(W.value, W.error + abs(anchors.T) @ error)
        # At the optimum, coefficients on samples are the residuals divided by the ridge.
        return X, Phi, W, A if solution.features is None else None

    yield block((counts == 0)[:, None].astype(float), coefficients[:, :1], np.zeros(m))
    by_label = coefficients[:, 1:].reshape(m, k, L).transpose(0, 2, 1)
    step = max(1, BATCH_ENTRIES // (max(m, *X.shape) * max(R.shape[1], 1)))
    for start in range(0, L, step):
        labels = slice(start, start + step)
        Phi = (Y[:, labels, None] * R[counts, None]).reshape(n, -1)
        A = np.tensordot(by_label[:, labels], R[sizes], 1)
        error = (ALLOWANCE + k * UNIT) * row_norms(abs(by_label[:, labels]) @ row_norms(R[sizes]))
        yield block(Phi, A.reshape(m, Phi.shape[1]), error)


def _explicit_block(problem: FSpaceRidgeProblem, solution: ExplicitFSpaceRidgeSolution) -> Block:
    """Return all the coordinates of the solution's own embedding, once that is verified."""
    Phi = verified_embedding(solution, problem.Y.shape[1], "dice")[numbers(problem.Y)]
    W = checked(solution.W, "W", (Phi.shape[1], problem.X.shape[1]))
    own = None if solution.dual is None else checked(solution.dual, "dual", Phi.shape)
    return problem.X, Phi, Enclosure(W.T, np.zeros(W.shape[1])), own


def checked_anchors(solution: FSpaceRidgeSolution) -> Matrix:
    """Return the vector of features that each row of coefficients multiplies."""
    X = solution.problem.X
    if solution.features is None:
        return X
    features = checked_indices(solution.features, "features", 0, X.shape[1] - 1)
    return sp.eye_array(X.shape[1], format="csr")[features]
