"""Maximal Margin Labeling as printed: Kazawa et al., eq. (4), over an embedding of every set."""

import math

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from reference.primal.linear import MAX_PRODUCTS, Linear, require_within
from reference.primal.parts import Paper, Term
from reference.primal.similarity import Similarity, embedded
from reference.problems import LabelingProblem
from reference.problems.checks import Bools, Floats, Ints, Matrix

MAX_SLACKS = 8_200
# Whether a set is a rival of the truth, from the number of labels in which they differ.
RIVALS = {"all": lambda distance: distance > 0, "neighbors": lambda distance: distance == 1}


def program(problem: LabelingProblem, similarity: Similarity | str, reduced: bool) -> Paper:
    """Return eq. (4), with a slack for each sample i and rival ω."""
    sets, phi, truths = embedded(problem.Y, similarity)
    i, omega, is_zero = _pairs(problem, sets, phi.shape[1], reduced)
    r, counted = phi.shape[1], np.isin(np.arange(len(truths)), i)[:, None]
    linear = Linear(problem, r, counted, reduced, tied=r, by_rows=True)
    W, xi, C = linear.W, cp.Variable(len(i), "slack"), problem.C * problem.row_weights[i]

    directions = _unit_directions(phi[truths[i]] - phi[omega], i, len(truths))
    margins, u = directions @ cp.vec(linear.scores, order="C"), "phi(L_i) - phi(A)"
    constraints = {f"<W x_i, {u}> / ||{u}|| >= 1 - xi_iA": margins >= 1 - xi, "xi >= 0": xi >= 0}
    text = f"{problem.C:.10g} sum_i c_i sum_A xi_iA"
    loss = Term(text, C @ xi, constraints, least=C @ cp.pos(1 - margins))
    # Squared entry by entry, because ECOS loses digits on the one large cone of sum_squares.
    penalty = Term("1/2 ||W||_F^2", cp.sum(cp.square(W)) / 2)

    named = {"y": phi[truths], "embedding": phi, "label_sets": sets}
    named |= {"margins": margins, "pairs": np.column_stack([i, omega])}
    return Paper(linear, loss, [penalty], named, constant=C[is_zero].sum())


def _pairs(problem: LabelingProblem, sets: Bools, r: int, reduced: bool) -> tuple[Ints, ...]:
    """Return, for each slack, i, the position of ω in `sets`, and whether x_i is 0.

    Such rows add a constant, which would hide the rest from a solver, so `reduced` drops them.
    """
    is_zero, rows = (problem.X != 0).sum(axis=1) == 0, np.flatnonzero(problem.row_weights)
    if reduced and not is_zero[rows].all():
        rows = rows[~is_zero[rows]]
    is_rival, L = RIVALS[problem.rivals], sets.shape[1]
    slacks = len(rows) * sum(math.comb(L, k) for k in range(L + 1) if is_rival(k))
    require_within((slacks, MAX_SLACKS, "slacks"), (slacks * r, MAX_PRODUCTS, "terms in margins"))
    k, omega = np.nonzero(is_rival((problem.Y[rows, None] != sets).sum(axis=2)))
    return rows[k], omega, is_zero[rows[k]]


def _unit_directions(differences: Floats, samples: Ints, m: int) -> Matrix:
    """Normalise each φ(L_i) - φ(ω), and move it to the columns where it meets W x_i."""
    n_pairs, r = differences.shape
    unit = sp.coo_array(differences / np.linalg.norm(differences, axis=1, keepdims=True))
    return sp.csr_array((unit.data, (unit.row, samples[unit.row] * r + unit.col)), (n_pairs, m * r))
