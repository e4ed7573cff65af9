"""The certificate's two bounds, as they close on the optimum of MTFL."""

from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

import reference as ref
from proofs.figures.style import BLUE, GREY, ORANGE, panels
from proofs.figures.tasks import related_tasks
from reference.dual.multitask.penalties import norms
from reference.problems.checks import Floats
from reference.solutions import MultiTaskSolution

LAM, STEPS, SHOWN = 2.0, 40, 12


class Bounds(NamedTuple):
    """The bounds at each step, and the optimum from a separate solve."""

    lower: Floats
    upper: Floats
    optimum: float


def compute() -> Bounds:
    """Certify each step of proximal gradient descent from W = 0, with the derivatives as G."""
    X, y, tasks = related_tasks()
    problem = ref.MultiTaskProblem.mtfl(X, y, tasks, LAM)
    own = tasks[:, None] == np.arange(problem.n_tasks)
    rho = 2 * max(np.linalg.norm(X[rows], 2) ** 2 for rows in own.T)
    W, found = np.zeros((X.shape[1], problem.n_tasks)), []
    for _ in range(STEPS + 1):
        G = 2 * ((X @ W)[own] - y)[:, None]
        found.append(ref.certify(problem, MultiTaskSolution(problem, W, dual=G)))
        W = norms(problem.penalties)[0].shrunk(W - X.T @ (own * G) / rho, rho)
    best = ref.certify(problem, ref.solve(problem, tol=1e-12))
    return Bounds(
        np.array([c.lower for c in found]), np.array([c.upper for c in found]), best.lower
    )


def draw(bounds: Bounds) -> Figure:
    """Draw the first steps to scale, and the errors of all on a logarithmic axis."""
    figure, (left, right) = panels("The optimum lies between the bounds", "The gap caps the error")
    upper, lower = bounds.upper[: SHOWN + 1], bounds.lower[: SHOWN + 1]
    left.fill_between(range(len(upper)), lower, upper, color=GREY, alpha=0.12, linewidth=0)
    left.plot(upper, "v-", color=ORANGE, markersize=5, label="upper bound P(W)")
    left.axhline(bounds.optimum, color="black", linestyle=":", label="optimum")
    left.plot(lower, "^-", color=BLUE, markersize=5, label="lower bound D(G)")
    left.set(xlabel="step", ylabel="objective")
    right.semilogy(bounds.upper - bounds.lower, color=GREY, label="gap: upper − lower")
    error = bounds.upper - bounds.optimum
    right.semilogy(error, "--", color=ORANGE, label="true error: upper − optimum")
    right.set(xlabel="step", ylabel="difference")
    left.legend(frameon=False)
    right.legend(frameon=False, loc="lower left")
    return figure
