"""The objective of MML eq. (4) at an explicit W, over an embedding that is verified first."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reference.certificate.labeling import formulas, rounding
from reference.certificate.reading import checked
from reference.certificate.rounding import row_norms, row_product
from reference.errors import InputError
from reference.problems import LabelingProblem, checks
from reference.problems.checks import Bools, Floats, Ints
from reference.solutions.labeling import ExplicitLabelingSolution

# Rounding, in an inner product of unit vectors. More would change the problem: F is singular,
# and F + εI gives W directions that F-space does not have.
INNER_PRODUCT_TOL = 1e-14
BATCH_ENTRIES = 2**18


def objective(
    solution: ExplicitLabelingSolution, problem: LabelingProblem, nonzero_rows: Bools
) -> float:
    """Return eq. (4) at the solution's own W, with the slacks of `nonzero_rows` only.

    Each margin is lowered by what rounding may have added to it.
    """
    sets, phi = verified_embedding(solution, problem.Y.shape[1], problem.similarity)
    W = checked(solution.W, "W", (phi.shape[1], problem.X.shape[1]))
    X = problem.X
    is_small = max(X.size, X.shape[1]) * len(W) <= rounding.EXTENDED
    images, errors = row_product(X, W.T, accurate=is_small)
    errors = 2 * (errors + rounding.relative_error(len(W)) * row_norms(images))
    slack = slack_sum(images, errors, phi, sets, problem, nonzero_rows)
    # An embedding that is a little too long would let a W that is too short reach its margins.
    norm_squared = np.square(W).sum() * (1 + INNER_PRODUCT_TOL)
    return float(formulas.primal_value(norm_squared, slack, problem.C))


def slack_sum(
    images: Floats, errors: Floats, phi: Floats, sets: Bools, problem: LabelingProblem, rows: Bools
) -> float:
    """Return Σ c_i ξ over `rows`, term by term, with the score of each truth lowered by `errors`.

    Sample i gives sets[k] the score images[i]·phi[k].
    """
    images, errors, c, total = images[rows], errors[rows], problem.row_weights[rows], 0.0
    for batch, counts in _counts(problem.Y[rows], sets):
        scores = images[batch] @ phi.T
        distances = np.sqrt(formulas.distance_squared(*counts, problem.similarity))
        truth = (scores[distances == 0] - errors[batch])[:, None]
        rival = formulas.is_rival(*counts, problem.rivals)
        slacks = np.maximum(0, 1 - (truth - scores)[rival] / distances[rival])
        total += (c[batch].repeat(rival.sum(axis=1)) * slacks).sum()
    return float(total)


def verified_embedding(solution: Any, L: int, similarity: str) -> tuple[Bools, Floats]:
    """Return a solution's label sets and φ, if it has every set and meets eq. (3) with ε = 0."""
    sets = checks.indicators(solution.label_sets, "solution.label_sets", L)
    distinct = len(np.unique(sets, axis=0))
    if not len(sets) == distinct == 2**L:
        raise InputError(
            f"solution.label_sets has {distinct} distinct sets in {len(sets)} rows; "
            f"list each of the 2^{L} label sets once"
        )
    phi = checks.real_array(solution.embedding, "solution.embedding")
    if phi.ndim != 2 or len(phi) != len(sets):
        raise InputError(
            f"solution.embedding has shape {phi.shape}; give a row for each of the "
            f"{len(sets)} label sets"
        )
    for batch, counts in _counts(sets, sets):
        F = 1 - formulas.distance_squared(*counts, similarity) / 2
        error = np.abs(phi[batch] @ phi.T - F).max()
        if not error <= INNER_PRODUCT_TOL:
            raise InputError(
                f"solution.embedding has an inner product {error:.1e} away from the {similarity} "
                f"similarity, above {INNER_PRODUCT_TOL:g}; give an exact embedding of that "
                "similarity, in the order of solution.label_sets"
            )
    return sets, phi


def _counts(A: Bools, B: Bools) -> Iterator[tuple[slice, tuple[Floats, Ints, Ints]]]:
    """Yield batches of the sets A, with the shared labels and both sizes against every set B."""
    members, sizes = B.T.astype(float), B.sum(axis=1)
    step = max(1, BATCH_ENTRIES // len(B))
    for start in range(0, len(A), step):
        batch = slice(start, start + step)
        yield batch, (A[batch] @ members, sizes, A[batch].sum(axis=1, keepdims=True))
