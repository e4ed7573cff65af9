"""The objective of MML eq. (4) at an explicit W, over an embedding that is verified first."""

from typing import Any

import numpy as np

from reference.certificate.labeling import formulas, rounding
from reference.certificate.labeling.sweep import Sweep
from reference.certificate.reading import checked
from reference.certificate.rounding import row_norms, row_product
from reference.errors import InputError
from reference.problems import LabelingProblem, checks
from reference.problems.checks import Bools, Floats
from reference.solutions.labeling import ExplicitLabelingSolution

# Rounding, in an inner product of unit vectors. More would change the problem: F is singular,
# and F + εI gives W directions that F-space does not have.
INNER_PRODUCT_TOL = 1e-14
BATCH_ENTRIES = 2**18


def objective(solution: ExplicitLabelingSolution, problem: LabelingProblem, paying: Bools) -> float:
    """Return eq. (4) at the solution's own W, with the slacks of the `paying` rows only.

    Each margin is lowered by what rounding may have added to it.
    """
    X, phi = problem.X, verified_embedding(solution, problem.Y.shape[1], problem.similarity)
    W = checked(solution.W, "W", (phi.shape[1], X.shape[1]))
    is_small = max(X.size, X.shape[1]) * len(W) <= rounding.EXTENDED
    images, errors = row_product(X, W.T, accurate=is_small)
    errors = 2 * (errors + rounding.relative_error(len(W)) * row_norms(images))
    sweep = Sweep(problem, paying)
    in_order = phi[sweep.numbers].T
    slack = sweep.slack_sum(lambda rows: images[rows] @ in_order, errors)
    # An embedding that is a little too long would let a W that is too short reach its margins.
    norm_squared = np.square(W).sum() * (1 + INNER_PRODUCT_TOL)
    return float(formulas.primal_value(norm_squared, slack, problem.C))


def verified_embedding(solution: Any, L: int, similarity: str) -> Floats:
    """Return a solution's φ for `every_set`, if it has each and meets eq. (3) with ε = 0."""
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
    members, sizes = sets.T.astype(float), sets.sum(axis=1)
    for batch in np.array_split(np.arange(2**L), min(2**L, 1 + 4**L // BATCH_ENTRIES)):
        counts = sets[batch] @ members, sizes, sizes[batch, None]
        F = 1 - formulas.distance_squared(*counts, similarity) / 2
        error = np.abs(phi[batch] @ phi.T - F).max()
        if not error <= INNER_PRODUCT_TOL:
            raise InputError(
                f"solution.embedding has an inner product {error:.1e} away from the {similarity} "
                f"similarity, above {INNER_PRODUCT_TOL:g}; give an exact embedding of that "
                "similarity, in the order of solution.label_sets"
            )
    return phi[np.argsort(formulas.numbers(sets))]
