"""The code of ridge regression in F-space, at generated points."""

from typing import Any

import numpy as np
import sympy

from proofs import (
    Agrees,
    Equal,
    Steps,
    array,
    check,
    rationals,
    symbolic,
)
from proofs.labeling import paper
from reference.dual import fridge
from reference.primal import fridge as primal
from reference.problems import FSpaceRidgeProblem
from reference.solutions import FSpaceRidgeSolution, decoding
from reference.solutions.expansion import group_by_size

L = 3
TRUTHS = [frozenset(T) for T in ({0}, {1, 2}, (), {0, 1})]
RIDGE = sympy.Rational(1, 2)


def _inverse(S: Any, ridge: Any) -> Any:
    """Return (S + ridge·I)⁻¹."""
    shifted = sympy.Matrix(S) + ridge * sympy.eye(len(S))
    return np.array(shifted.adjugate().expand() / shifted.det().expand())


def _weights(X: Any, x: Any) -> Any:
    """Return β(x) = (XXᵀ + λI)⁻¹Xx at λ = `RIDGE`."""
    return _inverse(X @ X.T, RIDGE) @ X @ x


def _problem(X: Any) -> FSpaceRidgeProblem:
    return FSpaceRidgeProblem(X.astype(float), paper.rows(TRUTHS, L), ridge=float(RIDGE))


@check(
    calls=[group_by_size, decoding.score_tables, fridge.solve, FSpaceRidgeSolution.predict],
    quoted=False,
)
def decoder() -> Steps:
    """The code scores and predicts by that estimate."""
    sets, beta = paper.subsets(L), array("beta", len(TRUTHS))
    F = np.array([[paper.F(T, A) for A in sets] for T in TRUTHS])
    sizes, marks = group_by_size(paper.rows(TRUTHS, L))
    sums, sizes = beta @ marks.toarray().astype(int), sizes * sympy.Integer(1)
    Z = symbolic(decoding.score_tables)(sums[1:].reshape(-1, L), sizes, "dice")
    # The solver never forms \phi. It sums the weights by set size and label, which fills the
    # decoder's table:
    yield Equal(
        r"\sum_i \beta_i\,F(L_i, A) = \sum_{l \in A} Z_{sl}",
        beta @ F,
        [sums[0], *(Z[len(A) - 1, sorted(A)].sum() for A in sets[1:])],
    )
    # The decoder is exact for any table. From training to prediction, at generated documents,
    found, expected = [], []
    for d in (2, 5):
        X, new = rationals(d, 4, d), rationals(d + 1, 6, d)
        solution = fridge.solve(_problem(X), tol=1e-9, time_limit=None, progress=None)
        scores, Y = _weights(X, new.T).T @ F, paper.rows(sets, L)
        found.append([solution.scores(new.astype(float), Y), solution.predict(new.astype(float))])
        expected.append([scores, Y[scores.argmax(axis=1)]])
    yield Agrees(
        r"""\mathtt{scores} = \sum_i \beta_i\,F(L_i, A), \qquad
        \mathtt{predict} = \text{its argmax}""",
        [np.hstack(parts) for parts in found],
        [np.hstack(parts) for parts in expected],
    )


@check(calls=[fridge.closed_form, fridge.gram, primal.program, fridge.leave_one_out], quoted=False)
def evaluated() -> Steps:
    """The code evaluates the closed form and the left-out error."""
    X, Phi, U = rationals(0, 3, 2), rationals(1, 3, 4), rationals(2, 2, 4)

    def solved(wide: bool) -> Any:
        return fridge.closed_form(X, Phi, _inverse(fridge.gram(X, wide), RIDGE).dot, wide)

    yield Equal(
        r"(X^\top X + \lambda I)\,U = X^\top \Phi",
        [X.T @ X @ U + RIDGE * U for U in (solved(False), X.T @ solved(True))],
        [X.T @ Phi] * 2,
    )
    # The primal route states the same objective in cvxpy. At a generated point,
    problem = FSpaceRidgeProblem(X.astype(float), np.array([[1], [0], [1]]), ridge=float(RIDGE))
    written, Phi, U = (
        primal.program(problem, "dice", False),
        np.eye(2, dtype=int)[[1, 0, 1]],
        U[:, :2],
    )
    written.linear.W.value = U.T.astype(float)
    yield Agrees(
        r"\text{objective} = J(U)",
        [sum(cost.value for cost in written.costs)],
        [((Phi - X @ U) ** 2).sum() + RIDGE * (U**2).sum()],
    )
    # Against exact retraining without each sample in turn:
    designs, F = [rationals(3, 4, 2), rationals(4, 4, 5)], paper.gram(TRUTHS)

    def retrained(X: Any, i: int) -> Any:
        residual = np.insert(-_weights(np.delete(X, i, axis=0), X[i]), i, 1)
        return residual @ F @ residual

    yield Agrees(
        r"\mathtt{leave\_one\_out} = \frac{1}{m} \sum_i \lVert \phi(L_i) - W_{-i}\,x_i \rVert^2",
        [fridge.leave_one_out(_problem(X), np.array([float(RIDGE)]))[0] for X in designs],
        [sum(retrained(X, i) for i in range(4)) / 4 for X in designs],
    )
