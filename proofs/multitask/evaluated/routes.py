"""wMTL's floating-point and cvxpy code, against exact values at a generated point."""

from typing import Any

import numpy as np
import sympy

from proofs import (
    Agrees,
    Equal,
    Steps,
    check,
    rationals,
)
from proofs.algebra import cleared, flat, floats, log, run
from proofs.multitask import paper
from reference.certificate import weighted as certificate
from reference.certificate.multitask.losses import Multinomial
from reference.dual.multitask.losses import contrasts
from reference.dual.multitask.mixture import Mixture
from reference.dual.weighted import mixture
from reference.primal import weighted as primal
from reference.primal.solving import stage2
from reference.problems import WeightedMultiTaskProblem
from reference.solutions import WeightedSolution

T, K, LAMBDA = 2, 3, 3
X = np.array([[1], [-1], [2], [1]])
CLASSES = np.array([0, 2, 1, 2])
Y = np.eye(K, dtype=int)[CLASSES]
MEMBERSHIP = np.array([[1, 0], [1, 1], [0, 1], [0, 0]])
# With W = ln(BASE) and integer features, every probability is a fraction.
BASE = abs(rationals(1, 1, T + T * K))
W, EXP_Z = log(BASE), BASE**X


@check(
    calls=[
        Multinomial.value,
        certificate.certify,
        primal.nested,
        primal.joint,
        primal.cross_entropy,
        stage2.evaluate,
        Mixture.expand,
    ],
    quoted=False,
)
def objectives() -> Steps:
    """The three routes evaluate these objectives."""
    Z, r = log(EXP_Z), (MEMBERSHIP[:3] * sympy.Integer(1)) / MEMBERSHIP[:3].sum(axis=1)[:, None]
    experts, Q = Z[:3, T:].reshape(3, T, K), -(r * log(_likelihoods("nested")[:3])).sum()
    # The rows have one task, two, or none. Write \ell(\text{target}, \text{scores}) for the
    # certificate's softmax loss. It adds up to the loss of stage 1:
    yield Equal(
        r"Q(W; r) = \sum_i \Big(\ell(r_i, a_i) + \sum_l r_{il}\,\ell(y_i, z_{il})\Big)",
        Q,
        run(Multinomial.value, r, Z[:3, :T]).sum()
        + sum(r[:, l] @ run(Multinomial.value, Y[:3], experts[:, l]) for l in range(T)),
        by=cleared,
    )
    R, (G, lower) = LAMBDA * (W * W).sum(), _dual_point(r)  # One row has one singular value.
    problem = _problem("nested")
    bounds = certificate.certify(problem, WeightedSolution(problem, floats(W), floats(G)))
    # The certificate's two bounds are those of the dual:
    yield Agrees(
        r"\mathcal{D}(G), \qquad Q(W; r) + R(W)", [bounds.lower, bounds.upper], [lower, Q + R]
    )
    # For stage 2 we test the cvxpy majoriser at the posterior, the primal route's objective and
    # stationarity, and the dual route's value and first two derivatives:
    for name in paper.NORMALIZERS:
        yield Agrees(
            rf"""\text{{{name}:}} \quad Q(W; h), \quad E, \quad \Delta / E, \quad f, \quad
            \nabla f, \quad \nabla^2 f""",
            *_stage_2(name, R),
        )
    # The dual route's basis H of the vectors that sum to 0, for three columns:
    H = contrasts(3)
    yield Agrees(
        r"H H^\top = I, \qquad H^\top H = I - \tfrac1K \mathbf{1}\mathbf{1}^\top",
        flat(H @ H.T, H.T @ H),
        flat(sympy.eye(2), sympy.eye(3) - sympy.ones(3) / 3),
    )


def _problem(normalizer: str) -> WeightedMultiTaskProblem:
    return WeightedMultiTaskProblem(X, CLASSES, MEMBERSHIP, LAMBDA, normalizer=normalizer)


def _terms(normalizer: str, row: Any) -> Any:
    return paper.terms(normalizer, row[:T], row[T:].reshape(T, K))


def _likelihoods(normalizer: str) -> Any:
    """Return p(y_i, l | x_i) as (n, T)."""
    return np.array([_terms(normalizer, row) @ y for row, y in zip(EXP_Z, Y, strict=True)])


def _dual_point(r: Any) -> tuple[Any, Any]:
    """Return a feasible G of stage 1, which moves each target towards uniform, and its value."""
    step, G, value = sympy.Rational(1, 4), 0 * EXP_Z, 0
    for i, shares in enumerate(r):
        gate, expert = step * (sympy.Rational(1, T) - shares), step * (sympy.Rational(1, K) - Y[i])
        G[i] = flat(gate, shares[:, None] * expert)
        value -= paper.loss_conjugate("multinomial", shares, gate)
        value -= shares.sum() * paper.loss_conjugate("multinomial", Y[i], expert)
    return G, value - ((X.T @ G) ** 2).sum() / (4 * LAMBDA)


def _stage_2(normalizer: str, R: Any) -> tuple[list[Any], list[Any]]:
    """Return what the primal and dual routes compute for stage 2, and the exact values."""
    terms, direction = _likelihoods(normalizer), rationals(2, *EXP_Z.shape)
    h, f = terms / terms.sum(axis=1, keepdims=True), -log(terms.sum(axis=1)).sum()
    G, bends = _derivatives(normalizer, direction)
    M = X.T @ G
    delta = R + (M * M).sum() / (4 * LAMBDA) + (M * W).sum()

    Z, bound = floats(log(EXP_Z)), primal.program(_problem(normalizer), "nuclear", False, floats(h))
    bound.linear.W.value = floats(W)
    majoriser = bound.loss.cost.value
    point = stage2.evaluate(_problem(normalizer), floats(W))
    dual = mixture(_problem(normalizer), np.arange(len(Z))).expand(Z)
    found = flat(majoriser, point.objective, point.stationarity, dual.value, dual.gradient)
    return (
        flat(found, dual.curvature(floats(direction))),
        flat(-(h * log(terms)).sum(), f + R, delta / (f + R), f, G, bends),
    )


def _derivatives(normalizer: str, direction: Any) -> tuple[Any, Any]:
    """Return the gradient of f by the scores, and its derivative along `direction`."""
    t, G, bends = sympy.Symbol("t"), [], []
    field, variable = sympy.field([t], sympy.QQ)  # Far quicker than expressions.
    for row, change, y in zip(EXP_Z, direction, Y, strict=True):
        terms = np.frompyfunc(field.from_expr, 1, 1)(_terms(normalizer, row * (1 + t * change)))
        derivatives = paper.derivatives(normalizer, terms, y)
        G.append([derivative.subs(variable, 0).as_expr() for derivative in derivatives])
        bends.append(
            [derivative.diff(variable).subs(variable, 0).as_expr() for derivative in derivatives]
        )
    return np.array(G), np.array(bends)
