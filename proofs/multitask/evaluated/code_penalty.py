"""The code of the penalty and its factors, at fixed sizes."""

from types import SimpleNamespace
from typing import Any
from unittest import mock

import cvxpy as cp
import numpy as np
import sympy

from proofs import (
    Agrees,
    Equal,
    ProofError,
    Steps,
    array,
    check,
    rationals,
    symbolic,
)
from proofs.algebra import flat, floats
from proofs.multitask import paper
from proofs.multitask.penalties import spectral_sum
from reference.certificate.multitask import penalties as certificate
from reference.dual.multitask import penalties as dual
from reference.dual.multitask.magnitudes import SingularValues
from reference.primal import penalties as primal
from reference.problems import MultiTaskProblem
from reference.solutions import MultiTaskSolution, factors

MIXES = [(2, 0, 0), (2, 3, 0), (0, 0, 3), (0, 3, 2), (5, 1, 1), (2, 1, 3), (1, 0, 9), (1, 10, 2)]


@check(calls=[factors.covariance, factors.coefficients, factors.basis], quoted=False)
def closed_forms() -> Steps:
    """The code returns those minimisers."""
    d, T = 4, 3
    sigma = array("sigma", T, positive=True)
    W, P, Q = paper.composed(sigma, d, T)
    N = sigma.sum()
    D = _given_svd(factors.covariance, P, sigma, Q, "D")
    Omega = _given_svd(factors.covariance, Q, sigma, P, "Omega")
    # We run the code on symbols, and hand it the exact decomposition in place of LAPACK's:
    yield Equal(
        r"(\lVert W \rVert_* D)^2 = W W^\top, \qquad (\lVert W \rVert_* \Omega)^2 = W^\top W",
        flat(_square(N * D), _square(N * Omega)),
        flat(W @ W.T, W.T @ W),
        by=sympy.cancel,
    )
    yield Equal(r"\mathrm{tr}\,D = \mathrm{tr}\,\Omega = 1", [np.trace(D), np.trace(Omega)], [1, 1])
    A = _given_svd(factors.coefficients, P, sigma, Q)
    yield Equal(
        r"U A = W, \qquad \lVert A \rVert_{2,1} = \lVert W \rVert_*",
        flat(paper.orthogonal(d, 1) @ A, sum(sympy.sqrt(row @ row) for row in A)),
        flat(W, N),
    )
    # In floating point, at ranks 3 and 2:
    problem = MultiTaskProblem.mtfl(np.ones((T, d)), np.ones(T), np.arange(T), 1)
    found, expected = [], []
    for values in np.array(sympy.sympify([[5, 3, 2], [5, 3, 0]])):
        W, N = paper.composed(values, d, T)[0], values.sum()
        s = MultiTaskSolution(problem, floats(W))
        found += flat(s.D, s.Omega, s.U @ s.A, s.U.T @ s.U, np.linalg.norm(s.A, axis=1).sum())
        expected += flat(P * values @ P.T / N, Q * values @ Q.T / N, W, np.eye(d, dtype=int), N)
    yield Agrees(r"D, \Omega, U, A \text{ meet their definitions}", found, expected)


@check(calls=[primal.feature_form, primal.task_form, primal.trace_form, primal.terms], quoted=False)
def programs() -> Steps:
    """The primal route writes the printed forms."""
    N, c = sympy.symbols("N c", positive=True)
    # Among matrices of trace c, the least first term is \lVert W \rVert_*^2 / c. Then
    yield Equal(
        r"""\frac12 \left(\frac{\lVert W \rVert_*^2}{c} + c\right)
        = \lVert W \rVert_* + \frac{(\lVert W \rVert_* - c)^2}{2c}""",
        (N**2 / c + c) / 2,
        N + (N - c) ** 2 / (2 * c),
    )
    # is least at c = \lVert W \rVert_*. We give cvxpy's variables generated values:
    sigma, (alpha, beta, gamma) = np.array(sympy.sympify([5, 3, 2])), (2, 3, 7)
    W, penalty = (
        paper.composed(sigma, 4, 3)[0],
        {"trace_squared": alpha, "trace": beta, "ridge": gamma},
    )

    def written(form: str) -> tuple[Any, list[Any]]:
        terms = primal.terms(SimpleNamespace(penalties=penalty), cp.Constant(floats(W)), form)
        return sum(t.cost for t in terms), [c for t in terms for c in t.constraints.values()]

    for form, V, tex in [("mtfl", W, r"W^\top S^{-1} W"), ("mtrl", W.T, r"W S^{-1} W^\top")]:
        root = rationals(1, len(V), 6)
        S = root @ root.T
        cost, (constraint,) = written(form)
        for variable in cost.variables():
            variable.value = floats(S)
        q, trace = paper.form(V, S), np.trace(S)
        yield Agrees(
            rf"""\mathtt{{{form}}}: \quad \alpha q + \tfrac{{\beta}}{{2}} (q + \mathrm{{tr}}\,S)
            + \gamma \lVert W \rVert_F^2, \qquad q = \mathrm{{tr}}({tex})""",
            flat(cost.value, constraint.expr.value),
            [alpha * q + beta * (q + trace) / 2 + gamma * (W * W).sum(), trace - 1],
        )
    # The third form uses cvxpy's own trace norm. It agrees with the value on each route:
    yield Agrees(
        r"\alpha \lVert W \rVert_*^2 + \beta \lVert W \rVert_* + \gamma \lVert W \rVert_F^2",
        [
            written("nuclear")[0].value,
            _dual(alpha, beta, gamma).at(floats(W.T)),
            spectral_sum(alpha, beta, gamma).value(floats(W)),
        ],
        [paper.penalty(sigma, alpha, beta, gamma)] * 3,
    )
    # The constructors turn the paper's parameters into these weights:
    data, make = ([[1], [2]], [1, 2], [0, 1]), MultiTaskProblem
    problems = make.mtrl(*data, 3, 5), make.mtfl(*data, 3), make.stl(*data, 3)
    yield Agrees(
        r"""(\alpha, \gamma) = (\lambda_1, \lambda_1 \lambda_2) \text{ for MTRL}, \quad
        (\lambda, 0) \text{ for MTFL}, \quad (0, \lambda) \text{ for STL}""",
        [[p.trace_squared, p.trace, p.ridge] for p in problems],
        [[3, 0, 3 * 5], [3, 0, 0], [0, 0, 3]],
    )


def _given_svd(function: Any, P: Any, sigma: Any, Q: Any, *arguments: Any) -> Any:
    """Call `function` on W = P diag(sigma) Qᵀ, and answer its request for the thin SVD of W."""
    W = P * sigma @ Q.T

    def svd(matrix: Any, full_matrices: bool = True) -> Any:
        if full_matrices or not np.array_equal(matrix, W):
            raise ProofError("the code asks for something other than the thin SVD of W")
        return P, sigma, Q.T

    with mock.patch("numpy.linalg.svd", svd):
        return symbolic(function)(W, *arguments)


def _dual(alpha: Any, beta: Any, gamma: Any) -> Any:
    return dual.Norm(SingularValues, alpha, beta, gamma)


def _square(S: Any) -> Any:
    S = np.frompyfunc(sympy.cancel, 1, 1)(S)
    return S @ S


@check(
    calls=[
        certificate.best_level,
        certificate.Family.conjugate,
        dual.Norm.shrink,
        dual.Norm.conjugate,
        dual.Norm.dual_value,
    ],
    quoted=False,
)
def evaluated() -> Steps:
    """The dual route and the certificate compute that conjugate."""
    m, mixes = np.array(sympy.sympify([9, 8, 2])), sympy.sympify(MIXES)
    values = [paper.penalty_conjugate(m, *mix) for mix in mixes]
    certified = symbolic(certificate.Family.conjugate)
    # At m = (9, 8, 2), for mixes of the three weights, we compare with a search by rank:
    yield Equal(
        r"R^*(M) = \max_{\sigma \ge 0} \; \langle m, \sigma \rangle - R(\sigma)",
        [[certified(spectral_sum(*w), m), _dual(*w).conjugate(m)] for w in mixes],
        [[value] * 2 for value in values],
    )
    # The dual route takes the proximal step in every round. With \rho = 4, (\alpha, \beta, \gamma)
    # = (1, 2, 3) and s = (7, 9/2, 1), the formula gives S = 3 and
    Y = paper.composed(np.array(sympy.sympify([7, "9/2", 1])), 4, 3)[0]
    yield Agrees(
        r"\sigma = (2, 1, 0)",
        _dual(1, 2, 3).envelope(floats(Y), 4).minimiser(),
        paper.composed(np.array([2, 1, 0]), 4, 3)[0],
    )
    # It also scales a dual point down:
    yield Equal(
        r"\theta c = 5/3 \quad \text{for } \beta = 3,\ c = 5",
        _dual(*sympy.sympify(["1/100", 3, 0])).dual_value(5, m),
        sympy.Rational(5, 3),
    )
