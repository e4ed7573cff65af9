"""The bounds under sparse penalties and shared weights, against exact values at a point."""

from typing import Any

import numpy as np
import sympy

import reference as ref
from proofs import (
    Agrees,
    Steps,
    check,
    rationals,
)
from proofs.algebra import floats
from proofs.multitask import paper
from reference.certificate.multitask import bounds, penalties
from reference.certificate.multitask.conjugate import best_shared, shared_conjugate
from reference.certificate.multitask.regulariser import Regulariser
from reference.solutions import (
    MultiTaskSolution,
)

WEIGHTS, TASKS = np.array(sympy.sympify([2, "1/2", 0, 3, 1])), np.array([0, 0, 0, 1, 1])
BOTH = r"\mathtt{lower}, \quad \mathtt{upper}"


def both_bounds(certificate: ref.Certificate) -> list[float]:
    return [certificate.lower, certificate.upper]


@check(calls=[bounds.certify, penalties.Family.dual_value, penalties.feasible_scale], quoted=False)
def sparse() -> Steps:
    """The certificate evaluates the sparse bounds."""
    for mix in (["1/2", 0, 0], [0, "1/2", 0], ["1/4", "1/8", 0], ["1/4", "1/8", 3]):
        yield Agrees(
            rf"(\mu, \nu, \gamma) = ({', '.join(map(str, mix))}): \quad {BOTH}",
            *at_a_point(*sympy.sympify(mix)),
        )


@check(calls=[bounds.certify, shared_conjugate, best_shared], quoted=False)
def shared() -> Steps:
    """The certificate evaluates the bounds with shared weights."""
    # With a ridge, and then with the \ell_1 norm alone, for which G is scaled:
    yield Agrees(BOTH, *at_a_point(0, 0, 3, 2))
    yield Agrees(BOTH, *at_a_point(0, sympy.Rational(1, 2), 0, 2))
    # A W may come with no v. The certificate then searches for the best. Any v gives a true upper
    # bound, so the search needs no proof. For W = (1, 2, 7) and \kappa = 1/4 under the \ell_1 norm,
    # the least cost is at the median:
    W, penalty = np.array([[1.0, 2, 7]]), Regulariser((penalties.Rowwise(l1=2),), shared=1 / 4)
    v = best_shared(penalty, W, 1).v
    yield Agrees(r"v = 2 \quad \text{for } \nu = 2", v[0, 0], 2, tolerance=1e-9)


def at_a_point(mu: Any, nu: Any, gamma: Any, kappa: Any = None) -> tuple[list[float], list[Any]]:
    """Return the certificate's bounds at a generated point with a balanced G, and exact ones."""
    X, W, b, y = (
        rationals(1, 5, 2),
        rationals(2, 2, 2),
        rationals(3, 2, 1),
        np.array([0, 5, 9, 4, 0]),
    )
    v, G = (
        rationals(4, 2, 1) * (1 if kappa else 0),
        np.array([1, -1, 0, -1, 1]) * sympy.Rational(1, 2),
    )
    s = WEIGHTS / np.array([WEIGHTS[t == TASKS].sum() for t in TASKS])
    z, U = (paper.task_scores(X, W, TASKS) + b[TASKS])[:, 0], W - v
    upper = s @ (y - z) ** 2 + mu * sum(sympy.sqrt(u @ u) for u in U) + nu * abs(U).sum()
    upper += gamma * (U * U).sum() + (kappa or 0) * (v * v).sum()
    M = np.column_stack([X[t == TASKS].T @ G[t == TASKS] for t in range(2)])

    def value(theta: Any) -> Any:
        pooled = (M.sum(axis=1) ** 2).sum() / (4 * kappa) if kappa else 0
        return -theta * G @ y - theta**2 * (pooled + (G[s != 0] ** 2 / s[s != 0]).sum() / 4)

    lengths = [sympy.sqrt(sum(max(m - nu, 0) ** 2 for m in row)) for row in abs(M)]
    outside = [L for L in lengths if mu < L]
    start = nu / abs(M).max()
    lower = [value(start + (1 - start) * mu / max(lengths))]
    if gamma:
        lower.append(value(1) - sum((L - mu) ** 2 for L in outside) / (4 * sympy.S(gamma)))

    options: dict[str, Any] = {"l21": float(mu), "l1": float(nu), "ridge": float(gamma)}
    options |= {"shared": kappa, "sample_weight": floats(WEIGHTS), "task_mean": True}
    problem = ref.MultiTaskProblem(floats(X), y, TASKS, intercept=True, **options)
    parts = floats(W), floats(b).ravel(), floats(G)[:, None]
    solution = MultiTaskSolution(problem, *parts, v=floats(v) if kappa else None)
    return both_bounds(bounds.certify(problem, solution)), [max(lower), upper]
