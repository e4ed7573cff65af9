"""The floating-point code of the further models, against exact values at generated points."""

from typing import Any

import numpy as np
import sympy

import reference as ref
from proofs import Agrees, Proof, claim, rationals
from proofs.labeling import paper as labeling
from proofs.multitask import paper
from proofs.multitask.algebra import flat, floats, log
from reference.certificate import fridge, weighted
from reference.certificate.labeling import bounds as mml
from reference.certificate.multitask import bounds
from reference.certificate.multitask import sparse as penalties
from reference.certificate.multitask.shared import best_part, conjugate
from reference.estimators.kernels import KernelMap, fit_map
from reference.solutions import (
    FSpaceRidgeSolution,
    LabelingSolution,
    Multipliers,
    MultiTaskSolution,
    WeightedSolution,
)
from reference.solutions.weighted import flattened

WEIGHTS, TASKS = np.array(sympy.sympify([2, "1/2", 0, 3, 1])), np.array([0, 0, 0, 1, 1])
BOTH = r"\mathtt{lower}, \quad \mathtt{upper}"


def _both(certificate: ref.Certificate) -> list[float]:
    return [certificate.lower, certificate.upper]


@claim(
    "The certificates evaluate the weighted bounds",
    "At n = 5, with the weights 2, 1/2, 0, 3 and 1.",
    calls=[mml.certify, fridge.certify, bounds.certify],
)
def weighed() -> Proof:
    r"""The floating-point code returns the weighted objectives and their duals."""
    truths, L, c = [frozenset(T) for T in ({0}, (), {0, 1}, {1}, {0})], 2, floats(WEIGHTS)
    data, C = labeling.Training(rationals(1, 5, 2) / 4, truths, L), sympy.Rational(1, 8)
    X, Y, (samples, _, rivals) = floats(data.X), labeling.rows(truths, L), data.pair_arrays
    given = abs(rationals(2, len(samples))) / 8
    alpha = np.array([min(a, C * WEIGHTS[i]) for a, i in zip(given, samples, strict=True)])
    margins = data.Q @ given
    P = given @ margins / 2 + C * WEIGHTS[samples] @ [sympy.Max(0, 1 - m) for m in margins]
    problem = ref.LabelingProblem(X, Y, C=float(C), sample_weight=c)
    found = mml.certify(
        problem, LabelingSolution(problem, Multipliers(samples, rivals, floats(given)))
    )
    yield r"For MML, at multipliers of which some lie outside their row's box and must be cut back:"
    yield Agrees(BOTH, _both(found), [alpha.sum() - alpha @ data.Q @ alpha / 2, P])

    # With one label, F-space has the orthonormal coordinates of ∅ and of that label.
    Phi, U = np.column_stack([~Y[:, 0], Y[:, 0]]).astype(int), rationals(3, 2, 2)
    E = Phi - data.X @ U
    Theta = WEIGHTS[:, None] * E
    a, b = (Theta * Phi).sum(0), (Theta * E).sum(0) + ((data.X.T @ Theta) ** 2).sum(0) / 3
    ridge = ref.FSpaceRidgeProblem(X, Y[:, :1], ridge=3, sample_weight=c)
    found = fridge.certify(
        ridge, FSpaceRidgeSolution(ridge, floats(U), np.ones(1, int), np.arange(2))
    )
    yield "For ridge regression, where each coordinate of F-space takes its own best multiple:"
    yield Agrees(BOTH, _both(found), [(a * a / b).sum(), (Theta * E).sum() + 3 * (U * U).sum()])
    yield "For multi-task learning, with intercepts and `task_mean`:"
    yield Agrees(BOTH, *_multitask(0, 0, 3))


@claim(
    "The certificate evaluates the sparse bounds",
    "At d = 2, T = 2, n = 5, with row weights.",
    calls=[bounds.certify, penalties.SparsePenalty.dual_value, penalties.feasible_scale],
)
def sparse() -> Proof:
    r"""The floating-point code returns the objective, and the dual at the better of its scales."""
    for mix in (["1/2", 0, 0], [0, "1/2", 0], ["1/4", "1/8", 0], ["1/4", "1/8", 3]):
        yield Agrees(
            rf"(\mu, \nu, \gamma) = ({', '.join(map(str, mix))}): \quad {BOTH}",
            *_multitask(*sympy.sympify(mix)),
        )


@claim(
    "The certificate evaluates the bounds with shared weights",
    "At d = 2, T = 2, n = 5, with row weights.",
    calls=[bounds.certify, conjugate, best_part],
)
def shared() -> Proof:
    r"""The floating-point code returns $P(W, v)$, and the dual with its new term."""
    yield r"With a ridge, and then with the $\ell_1$ norm alone, for which the slopes are scaled:"
    yield Agrees(BOTH, *_multitask(0, 0, 3, 2))
    yield Agrees(BOTH, *_multitask(0, sympy.Rational(1, 2), 0, 2))
    yield r"""
        A $W$ may come with no $v$. The certificate then searches for the best. Any $v$ gives a true
        upper bound, so the search needs no proof. For $W = (1, 2, 7)$ and $\kappa = 1/4$ under the
        $\ell_1$ norm, the least cost is at the median:
    """
    W, penalty = np.array([[1.0, 2, 7]]), penalties.SparsePenalty(l1=2)
    v = best_part(penalty, 1 / 4, W, 1)
    yield Agrees(r"v = 2 \quad \text{for } \nu = 2", v[0, 0], 2, tolerance=1e-9)


def _multitask(mu: Any, nu: Any, gamma: Any, price: Any = None) -> tuple[list[float], list[Any]]:
    """Return the certificate's bounds at a generated point with balanced slopes, and exact ones."""
    X, W, b, y = (
        rationals(1, 5, 2),
        rationals(2, 2, 2),
        rationals(3, 2, 1),
        np.array([0, 5, 9, 4, 0]),
    )
    v, G = (
        rationals(4, 2, 1) * (1 if price else 0),
        np.array([1, -1, 0, -1, 1]) * sympy.Rational(1, 2),
    )
    s = WEIGHTS / np.array([WEIGHTS[t == TASKS].sum() for t in TASKS])
    z, U = (paper.task_scores(X, W, TASKS) + b[TASKS])[:, 0], W - v
    upper = s @ (y - z) ** 2 + mu * sum(sympy.sqrt(u @ u) for u in U) + nu * abs(U).sum()
    upper += gamma * (U * U).sum() + (price or 0) * (v * v).sum()
    M = np.column_stack([X[t == TASKS].T @ G[t == TASKS] for t in range(2)])

    def value(theta: Any) -> Any:
        pooled = (M.sum(axis=1) ** 2).sum() / (4 * price) if price else 0
        return -theta * G @ y - theta**2 * (pooled + (G[s != 0] ** 2 / s[s != 0]).sum() / 4)

    lengths = [sympy.sqrt(sum(max(m - nu, 0) ** 2 for m in row)) for row in abs(M)]
    outside = [(max(row), L) for row, L in zip(abs(M), lengths, strict=True) if mu < L]
    lower = [value(min(nu / top + (1 - nu / top) * mu / L for top, L in outside))]
    if gamma:
        lower.append(value(1) - sum((L - mu) ** 2 for _, L in outside) / (4 * sympy.S(gamma)))

    options: dict[str, Any] = {"l21": float(mu), "l1": float(nu), "ridge": float(gamma)}
    options |= {"shared": price, "sample_weight": floats(WEIGHTS), "task_mean": True}
    problem = ref.MultiTaskProblem(floats(X), y, TASKS, intercept=True, **options)
    parts = floats(W), floats(b).ravel(), floats(G)[:, None]
    solution = MultiTaskSolution(problem, *parts, v=floats(v) if price else None)
    return _both(bounds.certify(problem, solution)), [max(lower), upper]


@claim(
    "The code evaluates the tree",
    "At d = 1, T = 3, K = 2, n = 5, with two leaves under one inner node, and row weights.",
    calls=[flattened, weighted.certify, weighted.stage2],
)
def tree() -> Proof:
    r"""Prediction, the bounds of stage 1 and the objective of stage 2 follow the definition."""
    # Leaves 0 and 1 hang from node 3. With W = ln(base), every probability is a fraction.
    X, y, nodes = np.array([[1], [-1], [2], [1], [2]]), [0, 1, 1, 0, 1], [0, 1, 2, 3, 2]
    base, n = abs(rationals(1, 1, 10)), np.arange(5)
    E, W, families = base**X, log(base), [[0, 1], [2, 3], [4, 5], [6, 7], [8, 9]]
    g, R = E.copy(), 30 * (W * W).sum()
    for family in families:
        g[:, family] /= E[:, family].sum(axis=1, keepdims=True)

    def pairs(A: Any) -> Any:
        leaves = np.column_stack([A[:, 0] * A[:, 3], A[:, 1] * A[:, 3], A[:, 2]])
        products = leaves[:, :, None] * A[:, 4:].reshape(5, 3, 2)
        return products / products.sum(axis=(1, 2), keepdims=True)

    def problem(normalizer: str) -> ref.WeightedMultiTaskProblem:
        options: dict[str, Any] = {"parents": {0: 3, 1: 3}, "sample_weight": floats(WEIGHTS)}
        return ref.WeightedMultiTaskProblem(
            X, np.array(y), np.array(nodes), 30, normalizer=normalizer, **options
        )

    for name, p in ("nested", pairs(g)), ("joint", pairs(E)):
        solution = WeightedSolution(problem(name), floats(W))
        objective = weighted.stage2(solution.problem, solution.W).objective
        yield Agrees(
            rf"\text{{{name}:}} \quad p(l \mid x), \quad p(y \mid x), \quad E(W)",
            flat(solution.task_proba(X), solution.predict_proba(X), objective),
            flat(p.sum(axis=2), p.sum(axis=1), R - WEIGHTS @ log(p.sum(axis=1)[n, y])),
        )

    q = 0 * E  # Each row's weight, in the columns on the way to its node and to its class there.
    for i, columns in enumerate([[3, 0, 4], [3, 1, 7], [2, 9], [3], [2, 9]]):
        q[i, columns] = WEIGHTS[i]
    Q = q + q[:, np.arange(10) ^ 1]  # Each family is a pair of neighbouring columns.
    lower = -(Q * g * log(g)).sum() - ((X.T @ (Q * g - q)) ** 2).sum() / 120
    yield "Stage 1, at the slopes of its own loss. One row stops at the inner node:"
    found = weighted.certify(problem("nested"), WeightedSolution(problem("nested"), floats(W)))
    yield Agrees(BOTH, _both(found), [lower, R - (q * log(g)).sum()])


@claim(
    "The estimators' map is such a factor",
    "At d = 2, n = 5, for the kernel (x·x' + 1)².",
    calls=[fit_map, KernelMap.transform],
)
def kernel() -> Proof:
    r"""
    The map keeps the kernel between any row and a training row. Ridge regression on its features
    predicts as it does on the six features that this kernel stands for.
    """
    X, new, y = rationals(1, 5, 2), rationals(2, 3, 2), rationals(3, 5)
    mapping, rows = fit_map(floats(X), "poly", 1, 2, 1), np.vstack([X, new])
    F = mapping.transform(floats(rows))
    yield Agrees(r"f(x) \cdot f(x_i) = k(x, x_i)", F @ F[:5].T, (rows @ X.T + 1) ** 2)
    a, b = rows.T
    Phi = sympy.Matrix(np.column_stack([a**0, a * a, b * b, sympy.sqrt(2) * np.c_[a, b, a * b]]))
    w = (Phi[:5, :].T * Phi[:5, :] + sympy.eye(6)).solve(Phi[:5, :].T * sympy.Matrix(y))
    v = np.linalg.solve(F[:5].T @ F[:5] + np.eye(F.shape[1]), F[:5].T @ floats(y))
    yield Agrees(r"f(x) \cdot v = \phi(x) \cdot w", F @ v, list(Phi * w))
