"""The common variations: two more losses, three more terms, any sum of them, and none."""

from typing import Any

import numpy as np
import sympy

import reference as ref
from proofs import (
    Agrees,
    AtLeast,
    Equal,
    Steps,
    array,
    check,
    symbolic,
)
from proofs.lessons.multitask import optimum
from proofs.lessons.writing import fill
from reference.certificate.multitask import equations
from reference.certificate.multitask.losses import Poisson, SquaredHinge
from reference.certificate.multitask.penalties import Family, Rowwise
from reference.certificate.multitask.structure import Box, Graph
from reference.certificate.multitask.uncovered import settled
from reference.certificate.rounding import Enclosure
from reference.problems.structure import Links


def lesson() -> str:
    X, y = np.ones((2, 1)), np.array([-1, -3])
    positive: Any = 0, None
    free = optimum(ref.MultiTaskProblem(X, y, ridge=2), np.array([[-1.0]]))
    held = optimum(ref.MultiTaskProblem(X, y, ridge=2, bounds=positive), np.zeros((1, 1)))
    return fill(
        r"""
        A model is seldom used as it was printed. Weights must be positive, or alike in tasks that
        are neighbours, or the targets are counts. Each such change is one more term in the
        objective, and a bound is a term too: it is 0 inside and infinite outside.

        At the optimum, the loss pulls on $W$ and the other terms pull back. The certificate shares
        that pull out among them, and each charges for its part.

        ## An example

        Fit one number $w$ to the targets −1 and −3, with the penalty $2w^2$. The least objective is
        @free, at $w = -1$. With the bound $w \ge 0$ it is @held, at $w = 0$. The loss still
        pulls downwards there, but the bound takes all of that pull, and at 0 it charges nothing.
        """,
        free=free,
        held=held,
    )


def _at(formula: Any, *arguments: Any) -> Any:
    """Return a loss's formula on one row."""
    return symbolic(formula)(*(np.array([[sympy.S(a)]]) for a in arguments)).item()


def _gap(loss: Any, y: Any, z: Any, g: Any) -> Any:
    return _at(loss.value, y, z) + _at(loss.conjugate, y, g) - g * z


@check(calls=[SquaredHinge.value, SquaredHinge.gradient, SquaredHinge.conjugate])
def squared_hinge() -> Steps:
    """The conjugate of the squared hinge."""
    a, m = array("p", 2, positive=True)
    short, clear = ([_gap(SquaredHinge, y, y * z, -y * a) for y in (1, -1)] for z in (1 - m, 1 + m))
    yield Equal(r"(m - a/2)^2", short, [(m - a / 2) ** 2] * 2)
    yield Equal(r"am + a^2/4", clear, [a * m + a**2 / 4] * 2)
    found = [_at(SquaredHinge.gradient, y, y * z) for y in (1, -1) for z in (1 - m, 1 + m)]
    own = [_at(SquaredHinge.value, y, y * (1 - m)).diff(m) * -y for y in (1, -1)]
    yield Equal(r"\ell'(z) = -2y \max(0, 1 - yz)", found, [own[0], 0, own[1], 0])


@check(calls=[Poisson.value, Poisson.gradient, Poisson.conjugate])
def poisson() -> Steps:
    """The conjugate of the Poisson loss."""
    (y, p), (z, u) = sympy.symbols("y p", positive=True), sympy.symbols("z u", real=True)
    loss = sympy.exp(z) - y * z + y * sympy.log(y) - y
    yield Equal(r"y\,(e^t - 1 - t), \quad t = z - \ln y", _at(Poisson.value, y, z), loss)
    yield Equal(
        r"p\,(e^u - 1 - u)",
        [_gap(Poisson, count, sympy.log(p) + u, p - count) for count in (y, 0)],
        [p * (sympy.exp(u) - 1 - u)] * 2,
    )
    yield Equal(
        r"\ell'(z) = e^z - y", _at(Poisson.gradient, y, z), _at(Poisson.value, y, z).diff(z)
    )
    yield Equal("e^z", _gap(Poisson, y, z, -y), sympy.exp(z))


@check(calls=[Rowwise.at, Family.conjugate])
def squared_mixed_norm() -> Steps:
    """The conjugate of the squared mixed norm."""
    sigma, (alpha, tau) = array("s", 3, 1, positive=True), array("a", 2, positive=True)
    term, total = Rowwise(square=alpha), sigma.sum()
    yield Equal(
        r"\alpha \Big( \sum_j \sigma_j - \frac{\tau}{2\alpha} \Big)^2",
        term.at(sigma) + term.conjugate(np.array([[tau]])) - tau * total,
        alpha * (total - tau / (2 * alpha)) ** 2,
    )


def _graph() -> Graph:
    """Return a triangle of tasks and one more."""
    return Graph(1, Links(np.array([0, 2, 1, 3]), np.array([1, 1, 3, 2]), np.arange(1.0, 5)), 4)


@check(calls=[Graph.value, Graph.conjugate, Graph.part, Graph.flows])
def graph() -> Steps:
    """A graph's part is a flow."""
    term, W, F = _graph(), array("w", 2, 4), array("f", 2, 4, 1)
    term.weights = array("c", 4, 1, positive=True)
    yield Equal(
        r"\sum_e \lVert F_e - F_e^* \rVert^2 / 4c_e",
        term.value(W) + term.conjugate(F).sum() - (term.part(F)[..., 0] * W).sum(),
        ((F - term.flows(W)) ** 2 / (4 * term.weights)).sum(),
    )


@check(calls=[Box.towards])
def box() -> Steps:
    """The conjugate of bounds."""
    W, (below, above, b) = array("w", 2), array("p", 3, 2, positive=True)
    term, B = Box(W - below, W + above), b * [1, -1]
    yield AtLeast(r"B_{jk} \cdot \text{bound}_{jk} \ge B_{jk} W_{jk}", B * term.towards(B), B * W)


@check(calls=[settled, Graph.routed, Graph.pooled])
def remainder() -> Steps:
    """Flows and bounds take what is left."""
    term, E = _graph(), array("e", 2, 4, 1)
    E[0, 3] = -E[0, :3].sum()
    pressed, anchors = np.zeros((2, *E.shape), bool)
    pressed[1, [0, 2]] = anchors[1, 2] = True
    B, F = settled(term, E, pressed, anchors)
    yield Equal(r"B + \text{the flows' part} = E", B + term.part(F), E)


@check(calls=[equations.basis, equations.solved])
def few_rows() -> Steps:
    """A few rows can meet the equations."""
    S, R, x = array("s", 2, 2), array("r", 2, 2), array("x", 2)
    yield Equal("x = Rb + Cx", R @ (S.T @ x) + (np.eye(2, dtype=int) - R @ S.T) @ x, x)
    A, G = np.array([[1.0, 2, 3], [4, 1, 5], [1, 1, 2], [2, 7, 9]]), np.array([1.0, -2, 3, 5])
    rows, columns = equations.basis(A, np.ones(4))
    b = Enclosure(G @ A[:, columns], np.zeros(len(columns)))
    x = equations.solved(A[np.ix_(rows, columns)].T, b).value
    yield Agrees(r"A_{\text{rows}}^\top x = A^\top G", x @ A[rows], [6, 38, 44])
