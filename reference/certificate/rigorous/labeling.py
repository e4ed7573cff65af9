"""Rigorous bounds for Maximal Margin Labeling (Kazawa et al.): eqs. (4) and (5) in balls.

Every rival is listed. W is held transposed, with a row for each feature, in the coordinates of
`fspace`.
"""

import numpy as np
import scipy.sparse as sp
from flint import arb, fmpq

from reference.certificate.labeling import explicit as mml_explicit
from reference.certificate.labeling import formulas, multipliers
from reference.certificate.labeling.bounds import find_nonzero_rows, require_same_shape
from reference.certificate.rigorous import fspace, limits, rounding
from reference.certificate.rigorous.balls import (
    Balls,
    balls,
    positive_part,
    product,
    sum_of_squares,
    total,
    working_precision,
    zeros,
)
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Ints, Matrix
from reference.solutions import Certificate, ExplicitLabelingSolution, LabelingSolution, Multipliers


@working_precision()
@np.errstate(over="ignore", invalid="ignore")  # A wild candidate ends as a trivial bound.
def certify(problem: LabelingProblem, solution: LabelingSolution) -> Certificate:
    """Bound the optimum of `problem`, despite rounding, from the raw numbers in `solution`."""
    require_same_shape(problem, solution.problem)
    m, L = problem.Y.shape
    nonzero_rows = find_nonzero_rows(problem.X)
    C = fmpq(*problem.C.as_integer_ratio())
    constant = formulas.zero_row_constant(m - int(nonzero_rows.sum()), L, C, problem.rivals)

    given = multipliers.validated(solution.multipliers, m, L)
    finite = np.isfinite(given.values).all()
    given = multipliers.effective(given, problem.Y, nonzero_rows)
    explicit = isinstance(solution, ExplicitLabelingSolution)
    used = np.arange(1, L + 1) if explicit else _sizes(problem.Y, given.rivals)
    X = problem.X if explicit else _without_empty_columns(problem.X)
    _require_small(problem, X, len(used), len(given.values), explicit)
    if not finite:
        return rounding.certificate(arb(0), arb.pos_inf(), constant)

    # The repair only compares and selects, so each α is in [0, C] exactly, and each key is single.
    alpha = multipliers.feasible(given, problem)
    R = fspace.size_factor(used, L, problem.similarity)
    W = _weights(alpha, problem, X, R)
    lower = formulas.dual_value(total(balls(alpha.values)), sum_of_squares(W))

    if isinstance(solution, ExplicitLabelingSolution):
        mml_explicit.objective(solution, problem, nonzero_rows)  # It refuses a malformed solution.
        rotation = fspace.rotation(solution.label_sets, solution.embedding, R)
        W = balls(np.asarray(solution.W, dtype=np.float64).T @ rotation)
    elif alpha is not given:
        W = _weights(given, problem, X, R)
    images = product(X, W[:, : R.shape[1] * (L + 1)])  # No label set has the other coordinates.
    slack_sum = _slack_sum(images[nonzero_rows], problem.Y[nonzero_rows], problem, R)
    upper = formulas.primal_value(sum_of_squares(W), slack_sum, C)
    return rounding.certificate(lower, upper, constant)


def _weights(alpha: Multipliers, problem: LabelingProblem, X: Matrix, R: Balls) -> Balls:
    """Enclose Wᵀ for W = Σ α_i^ω (φ(L_i) - φ(ω)) x_iᵀ / ‖φ(L_i) - φ(ω)‖, with α in row order."""
    m, L = problem.Y.shape
    A = zeros(m, R.shape[1] * (L + 1))
    for i, start, count in zip(
        *np.unique(alpha.rows, return_index=True, return_counts=True), strict=True
    ):
        listed = slice(start, start + count)
        sets = fspace.marked(np.vstack([problem.Y[i], alpha.rivals[listed]]))
        c = balls(alpha.values[listed]) / _normalisers(sets, problem.similarity)
        A[i] = fspace.combination(np.array([total(c), *-c]), sets, R)
    return product(X.T, A)


def _slack_sum(images: Balls, Y: Bools, problem: LabelingProblem, R: Balls) -> arb:
    """Enclose Σξ of eq. (4), from the images Wx_i of samples whose label sets are Y."""
    L = Y.shape[1]
    if problem.rivals == "all":
        flips = (np.arange(1, 2**L)[:, None] >> np.arange(L)) % 2 == 1
    else:
        flips = np.eye(L, dtype=bool)
    slack_sum = arb(0)
    for image, truth in zip(images, Y, strict=True):
        sets = fspace.marked(np.vstack([truth, truth ^ flips]))
        scores = fspace.scores(image, sets, R)
        margins = (scores[:1] - scores[1:]) / _normalisers(sets, problem.similarity)
        slack_sum += total(positive_part(1 - margins))
    return slack_sum


def _normalisers(sets: Bools, similarity: str) -> Balls:
    """Enclose ‖φ(T) - φ(ω)‖, where T is the first of the marked `sets` and ω is each other one."""
    dice = similarity == "dice"
    formula = formulas.dice_distance_squared if dice else formulas.cosine_distance_squared
    base, t = sets.shape[1], arb(int(sets[0].sum()))
    codes = (sets[1:] & sets[0]).sum(axis=1) * base + sets[1:].sum(axis=1)
    distinct, index = np.unique(codes, return_inverse=True)
    shared, s = np.divmod(distinct, base)
    return np.sqrt(formula(balls(shared), balls(s), t))[index]


def _sizes(Y: Bools, rivals: Bools) -> Ints:
    return np.unique(fspace.marked(np.vstack([Y, rivals])).sum(axis=1))


def _without_empty_columns(X: Matrix) -> Matrix:
    """Drop the features that no sample of a sparse X has. The W of multipliers is 0 there."""
    if not sp.issparse(X):
        return X
    used, indices = np.unique(X.indices, return_inverse=True)
    return sp.csr_array((X.data, indices, X.indptr), shape=(X.shape[0], len(used)))


def _require_small(
    problem: LabelingProblem, X: Matrix, n_sizes: int, n_multipliers: int, explicit: bool
) -> None:
    (m, d), L = X.shape, problem.Y.shape[1]
    n_rivals, rival_sizes = (2**L - 1, L) if problem.rivals == "all" else (L, 3)
    dimension = (L + 1) * (n_sizes if problem.similarity == "dice" else 1)
    pairs = m * (n_rivals + 100) + n_multipliers  # Setting up a sample costs about 100 rivals.
    operations = (3 * limits.stored(X) + 3 * m * rival_sizes) * dimension + pairs * (L // 2 + 8)
    limits.require_small(
        problem,
        numbers=limits.stored(X) + (m + d) * dimension + 4 * n_rivals,
        operations=operations + (4**L // 2 if explicit else 0),
    )
