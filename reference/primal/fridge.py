"""Ridge regression in F-space as it is defined, over an explicit embedding."""

import cvxpy as cp

from reference.primal.linear import Linear
from reference.primal.parts import Paper, Term
from reference.primal.similarity import Similarity, embedded
from reference.problems import FSpaceRidgeProblem


def program(problem: FSpaceRidgeProblem, similarity: Similarity | str, reduced: bool) -> Paper:
    """Return Σ_i c_i ‖φ(L_i) - W x_i‖² + ridge·‖W‖_F²."""
    (sets, phi, truths), c = embedded(problem.Y, similarity), problem.row_weights
    linear = Linear(problem, phi.shape[1], c[:, None] > 0, reduced, by_rows=True)
    W, Z, Phi = linear.W, linear.scores, phi[truths]

    loss = Term("sum_i c_i ||phi(L_i) - W x_i||^2", c @ cp.sum(cp.square(Phi - Z), axis=1))
    penalty = Term(f"{problem.ridge:.10g} ||W||_F^2", problem.ridge * cp.sum(cp.square(W)))
    return Paper(linear, loss, [penalty], {"y": Phi, "embedding": phi, "label_sets": sets})
