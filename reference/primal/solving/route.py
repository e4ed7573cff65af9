"""The primal route: write a problem's program, minimise it, and read a solution from the answer."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from reference.primal import weighted
from reference.primal.parts import Paper, evaluated, substituted
from reference.primal.program import written
from reference.primal.solving.minimising import fit
from reference.primal.solving.stage2 import refine
from reference.problems import (
    FSpaceRidgeProblem,
    LabelingProblem,
    MultiTaskProblem,
    WeightedMultiTaskProblem,
)
from reference.solutions import (
    ExplicitFSpaceRidgeSolution,
    ExplicitLabelingSolution,
    Multipliers,
    MultiTaskSolution,
    WeightedSolution,
)

__all__ = ["refine", "solve"]

# Where MML needs no slack, margins are raised this far above 1: a large C magnifies rounding.
CLEARANCE = 1e-12
STIFF = 1e12  # Where its multipliers can move a margin this far, they need two more digits.


def solve(problem: Any, *, form: str | None, **options: Any) -> Any:
    """Return the solver's point and multipliers, not yet certified. `options` are `minimise`'s."""
    return MODELS[type(problem)](problem, written(problem, form, reduced=True), options)


def _labeling(problem: LabelingProblem, paper: Paper, options: Any) -> ExplicitLabelingSolution:
    sets, phi = paper.named["label_sets"], paper.named["embedding"]
    i, omega = paper.named["pairs"].T
    C = problem.C * problem.row_weights[i]
    lengths = sp.linalg.norm(sp.csr_array(problem.X), axis=1)[i]
    # ‖W‖ ≤ Σ C‖x_i‖, so no margin exceeds `reach`. Below 1, α = C throughout and W is proportional
    # to C, and a smaller C would only hide W below the solver's tolerance.
    reach = (C @ lengths) * lengths.max()
    share, tol = min(2 * reach, 1) or 1, options["tol"] / (100 if reach > STIFF else 1)
    raised = replace(paper, loss=replace(paper.loss, cost=paper.loss.cost / share))
    W, answer = fit(raised, size=C.sum() / share, **options | {"tol": tol})

    margins, _ = paper.loss.constraints.values()
    W, alpha = W * share, (np.ravel(answer.values[margins.id]) * share).clip(0, C)
    least = evaluated([paper.named["margins"]], answer.values)[0].min()
    if (alpha < C / 2).all() and least > 1 / 2:
        W *= (1 + CLEARANCE) / least
    multipliers = Multipliers(*(a[lengths > 0] for a in (i, sets[omega], alpha)))
    return ExplicitLabelingSolution(problem, multipliers, W=W, label_sets=sets, embedding=phi)


def _fridge(problem: FSpaceRidgeProblem, paper: Paper, options: Any) -> ExplicitFSpaceRidgeSolution:
    (W, answer), named = fit(paper, **options), paper.named
    space = named["label_sets"], named["embedding"]
    return ExplicitFSpaceRidgeSolution(problem, W, *space, -answer.G / 2)


def _multitask(problem: MultiTaskProblem, paper: Paper, options: Any) -> MultiTaskSolution:
    linear, U, copies = paper.linear, paper.named["U"], {}
    # Where penalties mix, each gets a copy of its argument, whose multiplier is its subgradient.
    terms = paper.penalty.copy()
    if len(problem.penalties) + bool(problem.bounds) > 1:
        for k, name in enumerate(problem.penalties, bool(problem.shared)):
            copy = cp.Variable(U.shape)
            (cost,), copies[name] = substituted([terms[k].cost], [(U, copy)]), U - copy == 0
            terms[k] = replace(terms[k], cost=cost)
    W, answer = fit(replace(paper, penalty=terms, bounds=paper.bounds | copies), **options)
    values = answer.values
    parts: Any = {name: linear.expanded(values[copy.id]) for name, copy in copies.items()}
    if parts and problem.bounds:
        sides = paper.bounds.values()
        parts["bounds"] = sum((1 if c.args[0] is linear.W else -1) * values[c.id] for c in sides)
    is_scored = np.isin(np.arange(linear.width), linear.columns)
    b = np.zeros(linear.width) if linear.b is None else values[linear.b.id] * is_scored
    v = linear.expanded(values[paper.variables["v"].id]) if problem.shared else None
    G = answer.G.reshape(problem.targets.shape)
    return MultiTaskSolution(problem, W, b, G, v=v, parts=parts or None)


def _weighted(problem: WeightedMultiTaskProblem, paper: Paper, options: Any) -> WeightedSolution:
    if problem.refine:  # A stage 2 that is too large is refused before stage 1 is solved.
        r = np.outer(problem.row_weights, np.ones(problem.n_tasks))
        weighted.program(problem, "nuclear", True, r)
    W, answer = fit(paper, **options)
    return WeightedSolution(problem, W, answer.G)


MODELS: dict[type, Callable[[Any, Paper, Any], Any]] = {
    LabelingProblem: _labeling,
    FSpaceRidgeProblem: _fridge,
    MultiTaskProblem: _multitask,
    WeightedMultiTaskProblem: _weighted,
}
