"""The code of the losses and of the two bounds, at fixed sizes."""

from typing import Any

import cvxpy as cp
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
from proofs.algebra import at, flat, floats
from proofs.multitask import paper
from reference.certificate.multitask import bounds as certificate
from reference.certificate.multitask.domains import ScalarLoss, SoftmaxLoss
from reference.certificate.multitask.losses import LOSSES
from reference.dual.multitask import losses as dual
from reference.dual.multitask.losses import Squared
from reference.dual.multitask.model import Model
from reference.dual.multitask.tables import cut
from reference.primal import losses as primal
from reference.problems import MultiTaskProblem
from reference.solutions import MultiTaskSolution

TASKS = np.array([0, 0, 1, 1, 1, 2, 2])
PARAMETERS = {"huber": {"delta": float(paper.DELTA)}}


@check(
    calls=[
        *primal.LOSSES.values(),
        dual.Squared.expand,
        dual.Piecewise.expand,
        dual.Logistic.expand,
        dual.Softmax.expand,
    ],
    quoted=False,
)
def evaluated() -> Steps:
    """The three routes compute these losses."""
    # The dual route weighs row i by s_i. We test it against sympy's derivatives, and its conjugate
    # at g = \nabla \ell(z), and test the cvxpy losses and the certificate's formulas too.
    for name in paper.LOSSES:
        yield Agrees(
            rf"""\text{{{name}:}} \quad \ell, \quad \textstyle\sum_i s_i \ell, \quad
            s_i \nabla \ell, \quad s_i \nabla^2 \ell, \quad -\sum_i s_i \ell^*(\nabla \ell)""",
            *_losses_both_ways(name),
        )


def _losses_both_ways(name: str) -> tuple[list[Any], list[Any]]:
    """Return what the three routes compute at a generated point, and the exact values."""
    K = 3 if name == "multinomial" else 1
    Y = {
        "squared": rationals(1, 4, 1),
        "poisson": np.array([[0], [1], [3], [2]]),
        "multinomial": np.eye(3, dtype=int)[[0, 2, 1, 2]],
    }.get(name, np.array([[1], [-1], [-1], [1]]))
    Z, E, s, z = rationals(2, 4, K), rationals(3, 4, K), abs(rationals(4, 4, 1)), array("z", 4, K)
    if name in ("hinge", "huber", "squared_hinge"):  # In each of their pieces.
        Z = Y * np.array(sympy.sympify([["-1/2"], ["3/2"], ["-2"], ["3"]]))
    point = dict(zip(z.flat, Z.flat, strict=True))
    values = np.array([paper.loss(name, *row) for row in zip(Y, z, strict=True)])
    total = s[:, 0] @ values
    derivatives = s * np.array([[values[i].diff(entry) for entry in z[i]] for i in range(4)])
    bends = [(derivatives[i] @ E[i]).diff(entry) for i in range(4) for entry in z[i]]
    G = at(derivatives, point)
    offset = -s[:, 0] @ [paper.loss_conjugate(name, *row) for row in zip(Y, G / s, strict=True)]

    y, weights, parameters = floats(Y), floats(s), PARAMETERS.get(name, {})
    loss = dual.LOSSES[name](y, weights, **parameters)
    found = loss.expand(floats(Z))
    rows = primal.LOSSES[name](y, cp.Constant(floats(Z)), **parameters).value
    own, exact = LOSSES[name](**parameters), flat(at(total, point), G, offset)
    g, c = own.gradient(y, floats(Z)), weights[:, 0]
    solver = flat(loss.value(floats(Z)), found.gradient, loss.dual(found.gradient)[1])
    certified = flat(c @ own.value(y, floats(Z)), weights * g, -c @ own.conjugate(y, g))
    return (
        flat(rows, found.curvature(floats(E)), solver, certified),
        flat(at(values, point), at(np.array(bends), point), exact, exact),
    )


@check(
    calls=[
        certificate.certify,
        ScalarLoss.balanced,
        SoftmaxLoss.balanced,
        Model.scores,
        Model.adjoint,
    ],
    quoted=False,
)
def bounds() -> Steps:
    """The certificate evaluates both bounds."""
    # We test the certificate against \mathcal{D} and P under each loss, on seven generated rows in
    # three tasks, with unequal weights and with intercepts:
    for name in paper.LOSSES:
        yield Agrees(rf"\text{{{name}:}} \quad \mathcal{{D}}(G), \quad P(W, b)", *_both_ways(name))
    # A candidate's G need not be feasible. The certificate first moves it into the domain of the
    # conjugates, and then balances each task. For the softmax loss, the result p = y + G must keep
    # the class totals of y. On one task of seven rows:
    y, p = np.eye(3, dtype=int)[[0, 1, 2, 0, 1, 2, 2]], abs(rationals(5, 7, 3))
    g = floats(p / p.sum(axis=1)[:, None] - y)
    g = LOSSES["multinomial"]().balanced(floats(y), g, 0 * TASKS, np.ones((7, 1)))
    yield Agrees(
        r"\sum_{i \in t} p_i = \sum_{i \in t} y_i, \qquad \sum_k \lvert p_{ik} \rvert = 1",
        flat((y + g).sum(axis=0), abs(y + g).sum(axis=1)),
        flat(y.sum(axis=0), [1] * 7),
    )
    X, W, G = array("x", 7, 4), array("w", 4, 3 * 2), array("g", 7, 2)
    model = Model(cut(X, np.bincount(TASKS).tolist(), [2] * 3), Squared(G, G), [], width=2)
    Z, M = paper.task_scores(X, W, TASKS), symbolic(Model.adjoint)(model, G).T
    # The dual route has its own scores and its own M. On seven rows of symbols,
    yield Equal(r"z_i = \langle x_i, w_t \rangle", model.scores(W.T), Z)
    yield Equal(
        r"\sum_i \langle G_i, z_i \rangle = \langle M, W \rangle", (G * Z).sum(), (M * W).sum()
    )


def _both_ways(name: str) -> tuple[list[float], list[Any]]:
    """Return the certificate's bounds at a generated W, b and feasible G, and the exact ones."""
    labels, share = np.array([0, 1, 1, 0, 1, 1, 0]), np.array([2, 2, 1, 2, 1, 3, 3])[:, None]
    Y = np.eye(2, dtype=int)[labels] if name == "multinomial" else 2 * labels[:, None] - 1
    K, weights = Y.shape[1], sympy.sympify([2, 0, 3])
    X, W, b = rationals(1, 7, 2), rationals(2, 2, 3 * K), rationals(3, 3, K)
    s = 5 / np.array(sympy.sympify(np.bincount(TASKS)[TASKS].tolist()))
    G = share * (1 - 2 * Y if K == 2 else -Y) * sympy.Rational(1, 20)

    y = 2 * labels - 1
    if name == "poisson":  # Counts of 0 and 2, for which G is feasible too.
        Y, y = Y + 1, y + 1

    Z = paper.task_scores(X, W, TASKS) + b[TASKS]
    upper = s @ [paper.loss(name, *row) for row in zip(Y, Z, strict=True)]
    upper += paper.penalty(paper.two_singular_values(W), *weights)
    M = np.hstack([X[t == TASKS].T @ G[t == TASKS] for t in range(3)])
    lower = -s @ [paper.loss_conjugate(name, *row) for row in zip(Y, G / s[:, None], strict=True)]
    lower -= paper.penalty_conjugate(paper.two_singular_values(M), *weights)

    options: dict[str, Any] = {"loss": name, "intercept": True, "loss_scale": 5, "task_mean": True}
    options |= PARAMETERS.get(name, {})
    problem = MultiTaskProblem(floats(X), y, TASKS, trace_squared=2, ridge=3, **options)
    candidate = MultiTaskSolution(problem, floats(W), floats(b).ravel(), floats(G))
    bounds = certificate.certify(problem, candidate)
    return [bounds.lower, bounds.upper], [lower, upper]
