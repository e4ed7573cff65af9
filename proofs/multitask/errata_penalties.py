"""Where §1 to §3 of the wMTL paper are wrong or silent, each with a counterexample."""

from typing import Any

import numpy as np
import sympy

from proofs import (
    Agrees,
    Equal,
    Greater,
    Steps,
    check,
)
from proofs.algebra import cleared, flat, floats, run
from proofs.multitask import paper
from proofs.multitask.penalties import spectral_sum
from proofs.multitask.priors import surprise
from reference.certificate.multitask import losses
from reference.certificate.multitask.penalties import Family
from reference.solutions import factors

R = sympy.Rational


@check(calls=[Family.at])
def mixed_norm() -> Steps:
    """The mixed norm must run over rows."""

    def by_rows(A: Any) -> Any:
        return sum(sympy.sqrt(row @ row) for row in A) ** 2

    def trace_form(A: Any) -> Any:
        return spectral_sum(1, 0, 0).at(np.array(sympy.Matrix(A).singular_values()))

    A, B = np.array(sympy.eye(2)), np.array(sympy.Matrix([[1, 1], [0, 0]]))
    yield Equal(
        r"""\text{as printed: } 2, \qquad \text{by rows: } 4, \qquad \lVert W \rVert_*^2 = 4""",
        [(abs(A).sum(axis=0) ** 2).sum(), by_rows(A), trace_form(A)],
        [2, 4, 4],
    )
    yield Equal(
        r"""\text{by columns: } 4, \qquad \text{by rows: } 2, \qquad \lVert W \rVert_*^2 = 2""",
        [by_rows(B.T), by_rows(B), trace_form(B)],
        [4, 2, 2],
    )


@check(calls=[losses.Logistic.value])
def sigmoid() -> Steps:
    """The sigmoid needs both weight vectors."""
    y, w = np.array([[1]]), np.array([[sympy.log(2)]])
    yield Equal(
        r"\sigma(w_+) = 2/3, \qquad \sigma(w_+ - w_-) = 1/2",
        [sympy.exp(-run(losses.Logistic.value, y, z)[0]) for z in (w, w - w)],
        [R(2, 3), R(1, 2)],
    )


@check()
def prior() -> Steps:
    """The variance of the prior is four times too large."""
    w, lam = sympy.symbols("w lambda", positive=True)
    yield Equal(
        r"\frac{-\ln \mathcal{N}(w \mid 0, 2/\lambda)}{\lambda w^2} = 1/4",
        surprise(w, 2 / lam) / (lam * w**2),
        R(1, 4),
    )


@check(calls=[losses.Hinge.value])
def hinge() -> Steps:
    """The hinge loss lacks the label."""
    y, z = np.array([[-1]]), np.array([[-2]])
    yield Equal(
        r"\text{as printed: } 3, \qquad \text{corrected: } 0",
        flat(sympy.Max(0, 1 - z[0, 0]), losses.Hinge.value(y, z)),
        [3, 0],
    )


@check()
def definite() -> Steps:
    """D must be positive semi-definite."""
    c = sympy.Symbol("c", positive=True)
    D = sympy.diag(1 + c, -c)
    yield Equal(
        r"\mathrm{tr}\,D = 1, \qquad \mathrm{tr}(W^\top D^+ W) \cdot c = -1",
        [D.trace(), paper.form(np.array([[0], [1]]), D) * c],
        [1, -1],
    )


@check()
def precisions() -> Steps:
    """Variances are used as precisions."""
    w, e1, e2 = sympy.Symbol("w", real=True), R(2), R(3)
    posterior = surprise(1 - w, e1) + surprise(w, e2) + surprise(w, 1)
    printed, corrected = (
        (1 - w) ** 2 + lam1 * (lam2 + 1) * w**2 for lam1, lam2 in [(1 / e1, e2 / e1), (e1, 1 / e2)]
    )
    yield Equal(
        r"\text{most probable: } 3/11, \qquad \text{as printed: } 4/9, \qquad"
        r" \text{corrected: } 3/11",
        [sympy.solve(cost.diff(w), w) for cost in (posterior, printed, corrected)],
        [[R(3, 11)], [R(4, 9)], [R(3, 11)]],
    )


@check()
def roles() -> Steps:
    """The roles of A and B are exchanged."""
    W, S = sympy.Matrix([[0, 1], [0, 0]]), sympy.diag(R(1, 3), R(2, 3))
    yield Equal(
        r"\mathrm{tr}(W^\top S^{-1} W) = 3, \qquad \mathrm{tr}(S^{-1} W^\top I\, W) = 3/2",
        [paper.form(np.array(W), S), (S.inv() * W.T * W).trace()],
        [3, R(3, 2)],
    )


@check(calls=[factors.covariance])
def one_problem() -> Steps:
    """MTFL and MTRL are one problem."""
    sigma = np.array([R(3), R(2)])
    W, P, Q = paper.composed(sigma, 3, 2)
    D, Omega = (V * (sigma / sigma.sum()) @ V.T for V in (P, Q))
    yield Equal(
        r"\mathrm{tr}(W^\top D^+ W) = \mathrm{tr}(W \Omega^{-1} W^\top) = 25",
        [np.trace(W.T @ np.array(sympy.Matrix(D).pinv()) @ W), paper.form(W.T, Omega)],
        [25, 25],
    )
    yield Agrees(
        r"D \text{ is } 3 \times 3, \text{ and } \Omega \text{ is } 2 \times 2",
        flat(factors.covariance(floats(W), "D"), factors.covariance(floats(W.T), "Omega")),
        flat(D, Omega),
    )


@check()
def both() -> Steps:
    """Learning both covariances is not convex."""
    ends = [sympy.diag(1, 0), sympy.diag(0, 1)]
    yield Equal(
        r"\mathrm{tr}(A^+ W^\top B^+ W) = 1 \text{ at each end}",
        [(W.pinv() * W.T * W.pinv() * W).trace() for W in ends],
        [1, 1],
    )
    p, q, coupling = sympy.symbols("p q coupling", positive=True)
    a, b = 1 / (1 + p**2), 1 / (1 + q**2)
    A, diagonal = sympy.diag(a, 1 - a), sympy.diag(b, 1 - b)
    least = (A.inv() * diagonal.inv()).trace() / 4
    determinant = diagonal.det() / (1 + coupling)
    yield Greater(
        r"""\frac{\mathrm{tr}(A^{-1}\,\mathrm{adj}\,B)}{4 \det B}
        > c = \frac{1}{4ab} + \frac{1}{4(1 - a)(1 - b)}""",
        (A.inv() * diagonal.adjugate()).trace() / (4 * determinant),
        least,
    )
    squares = ((1 - p) ** 2 * (1 + q**2) + 2 * p * (1 - q) ** 2) * (1 + p**2 * q**2)
    yield Equal(
        r"""4p^2q^2(c - 2) = \left((1 - p)^2 (1 + q^2) + 2p(1 - q)^2\right)(1 + p^2q^2)
        + 4pq(1 - pq)^2""",
        4 * p**2 * q**2 * (least - 2),
        squares + 4 * p * q * (1 - p * q) ** 2,
        by=cleared,
    )
