"""Stage 2 of wMTL (Hamaguchi et al., §5.2), as a series of cvxpy programs."""

import math
import time
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax, logsumexp, softmax

from reference.errors import SolverError
from reference.primal.solving.minimising import fit
from reference.primal.weighted import NORMALIZERS, n_leaves, program
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats, Ints
from reference.solutions import WeightedSolution

MAX_STEPS = 200
# R(W) = λ‖W‖² has the conjugate ‖M‖² / 4λ. These are the two norms, as NumPy names them.
NORMS: dict[str, tuple[Any, Any]] = {"trace_squared": ("nuc", 2), "ridge": ("fro", "fro")}


class Point(NamedTuple):
    """W, with E(W), the posterior p(l | x_i, y_i) as (n, T), and the stationarity of W."""

    W: Floats
    objective: float
    posterior: Floats
    stationarity: float


def mixture_loss(
    Y: Floats, Z: Floats, normalizer: str, parent: Ints, c: Floats
) -> tuple[float, Floats, Floats]:
    """Return f = -Σ_i c_i ln Σ_l p(l, y_i | x_i), the posterior over the leaves, and ∂f/∂Z.

    Y is (n, K), of 0 and 1, and Z = XW. The gradient is that of the convex bound which touches f.
    """
    factors, T = NORMALIZERS[normalizer](parent, Y.shape[1]), n_leaves(parent)
    log_terms: Any = sum(
        np.einsum("ik,iy,lyk->il", log_softmax(Z @ s.logits, axis=1), Y, s.outcomes[:T])
        for s in factors
    )
    posterior, G = softmax(log_terms, axis=1), 0 * Z
    for s in factors:
        counts = s.counts(c[:, None] * posterior, Y)
        G += (counts.sum(axis=1)[:, None] * softmax(Z @ s.logits, axis=1) - counts) @ s.logits.T
    return -c @ logsumexp(log_terms, axis=1), posterior, G


def evaluate(problem: WeightedMultiTaskProblem, W: Floats) -> Point:
    """Evaluate §5.2's E = f + R at W."""
    Y, parent = np.eye(problem.n_classes)[problem.class_index], problem.parent_index
    f, posterior, G = mixture_loss(
        Y, problem.X @ W, problem.normalizer, parent, problem.row_weights
    )
    ((name, lam),) = problem.penalties.items()
    (norm, dual_norm), M = NORMS[name], -(problem.X.T @ G)
    R = lam * np.linalg.norm(W, norm) ** 2
    E, slack = f + R, R + np.linalg.norm(M, dual_norm) ** 2 / (4 * lam) - (M * W).sum()
    return Point(W, float(E), posterior, float(max(slack, 0) / E))


def refine(
    problem: WeightedMultiTaskProblem,
    stage1: WeightedSolution,
    *,
    tol: float,
    time_limit: float | None,
    solver: str | None,
    form: str | None,
) -> WeightedSolution:
    """Descend on E from stage 1, by expectation-maximisation.

    With r as each row's weight times its posterior over the leaves at some point, Jensen's
    inequality makes the convex `program`, less a constant, an upper bound on E that touches it
    there. Each step minimises such a bound, and is kept only if E falls. The point is taken ahead
    of W along the last step, which saves many steps; if that fails, it is W itself.

    The descent ends when stationarity reaches `tol`, when a step from W itself fails to lower E,
    at `time_limit`, or after `MAX_STEPS`.
    """
    deadline = time.monotonic() + (time_limit or math.inf)
    best = previous = evaluate(problem, stage1.W)
    streak = 0  # Steps in a row that lowered E.
    for _ in range(MAX_STEPS):
        left = deadline - time.monotonic()
        if best.stationarity <= tol or left <= 0:
            break
        ahead = best.W + streak / (streak + 3) * (best.W - previous.W)
        r = problem.row_weights[:, None] * evaluate(problem, ahead).posterior
        bound = program(problem, form or "nuclear", True, r)
        try:
            W = fit(bound, solver=solver, tol=tol, time_limit=time_limit and left)[0]
        except SolverError:
            if time.monotonic() < deadline:
                raise
            break  # A solver that is stopped early may have no point to give.
        if (trial := evaluate(problem, W)).objective < best.objective:
            previous, best, streak = best, trial, streak + 1
        elif streak:
            streak = 0
        else:
            break
    return WeightedSolution(problem, best.W, stationarity=best.stationarity, stage1=stage1)
