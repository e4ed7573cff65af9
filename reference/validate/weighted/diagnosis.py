"""The mistakes that only wMTL allows, in either stage."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from reference.dual.weighted import mixture
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats
from reference.problems.weighted import NORMALIZERS
from reference.validate import weights
from reference.validate.hypotheses import Claim, Hypothesis
from reference.validate.multitask import linear, objectives
from reference.validate.multitask.answer import Answer
from reference.validate.multitask.conditions import Conditions
from reference.validate.multitask.objectives import Loss, Objective, Term


def penalties(here: Answer) -> Iterator[Hypothesis]:
    """Yield penalties that treat the gate and the experts apart."""
    T, right = here.problem.n_tasks, here.objective
    if here.problem.refine:
        return

    def left(terms: list[Term], weights: linear.Weights = right.weights) -> float:
        columns = np.unique(np.concatenate([term.columns for term in terms]))
        moved = [term._replace(columns=columns.searchsorted(term.columns)) for term in terms]
        part = replace(right, terms=moved, weights=weights)
        return Conditions(part, here.V[:, columns]).fit().left

    gates, experts = right.terms[:-T], right.terms[-T:]
    gate, together = left(gates), left(experts)
    for how, lefts in {
        "for one penalty on the gate and another on the experts": [gate, together],
        "for a penalty on the gate and on each expert": [
            gate,
            *(left([t]) for t in experts if len(t.s)),
        ],
        "with no penalty on the gate": [left(gates, {}), together],
        "with no penalty on the experts": [gate, left(experts, {})],
    }.items():
        claim = Claim("separate_penalties", how, "One penalty covers all of W.")
        yield Hypothesis(claim, math.hypot(*lefts))


def losses(here: Answer) -> Iterator[Hypothesis]:
    """Yield the other stage, the other normaliser, and other rows for the gate and the experts."""
    problem = here.problem
    others = _of_stage_2(problem) if problem.refine else _of_stage_1(problem, here.objective)
    for claim, other in others:
        yield from here.variant(claim, terms=other.terms, loss=other.loss)


def _of_stage_2(problem: WeightedMultiTaskProblem) -> Iterator[tuple[Claim, Objective]]:
    yield Claim("stage1", "for stage 1", "Stage 2 has not been run."), objectives.of(problem)
    (other,) = set(NORMALIZERS) - {problem.normalizer}
    yield Claim("normalizer", f"for the {other} normalizer"), stage_2(problem, other)
    yield from ((claim, stage_2(p, p.normalizer)) for claim, p in weights.misread(problem))


def _of_stage_1(
    problem: WeightedMultiTaskProblem, right: Objective
) -> Iterator[tuple[Claim, Objective]]:
    T, K, c, X = problem.n_tasks, problem.n_classes, problem.row_weights, problem.X
    gates, experts, r = right.terms[:-T], right.terms[-T:], objectives.shares(problem)
    y, rows, counts = np.eye(K)[problem.class_index], np.flatnonzero(c), problem.membership.sum(1)
    for what, count, q in [
        ("the leaves", T, r),
        ("all the nodes", problem.n_nodes, r),
        ("all the nodes, with each row counted along its path", problem.n_nodes, r @ problem.paths),
    ] * bool(problem.parents):
        remark = "The tree is flattened: only siblings share a softmax."
        flat = [objectives.gate("the gate", X, q, np.arange(count)), *experts]
        yield Claim("flat_tree", f"for one softmax over {what}", remark), replace(right, terms=flat)

    every = {"rows": rows, "features": X[rows], "y": y[rows], "s": c[rows]}
    pooled = replace(right, terms=[*gates, *(t._replace(**every) for t in experts)])
    yield Claim("task_rows", "for experts that each learn from every row"), pooled
    whole = [t._replace(s=t.s * counts[t.rows]) for t in right.terms]
    how, remark = "for rows that count in full for each of their tasks", "Split them equally."
    for own in (gates, whole[:-T]):
        yield Claim("task_rows", how, remark), replace(right, terms=[*own, *whole[-T:]])
    how = "for a loss that is averaged over the rows of the gate and of each expert"
    means = [t._replace(s=t.s / (t.s.sum() or 1)) for t in right.terms]
    yield Claim("averaged_loss", how), replace(right, terms=means)

    def joint(shares: Floats, Z: Floats) -> Floats:  # One softmax over the pairs (task, class).
        scores = Z[:, :T].repeat(K, axis=1) + Z[:, T:]
        G = shares.sum(axis=1, keepdims=True) * softmax(scores, axis=1) - shares
        return np.hstack([G.reshape(len(G), T, K).sum(axis=2), G])

    if not problem.parents:
        pairs = (problem.membership / counts.clip(1)[:, None])[:, :, None] * y[:, None]
        claim = Claim("normalizer", "for the joint normalizer", "Stage 1 has the nested one.")
        yield claim, _whole(problem, pairs.reshape(len(y), -1), Loss(joint))
    for normalizer in NORMALIZERS:
        how = f"or stationary for stage 2, under the {normalizer} normalizer"
        yield Claim("stage2", how, "Set refine=True."), stage_2(problem, normalizer)


def stage_2(problem: WeightedMultiTaskProblem, normalizer: str) -> Objective:
    """Return the objective of §5.2."""
    unweighted = replace(problem, normalizer=normalizer, sample_weight=None)
    loss = mixture(unweighted, np.flatnonzero(problem.row_weights))
    y = np.eye(problem.n_classes)[problem.class_index]
    return _whole(problem, y, Loss(lambda _, Z: loss.expand(Z).gradient))


def _whole(problem: WeightedMultiTaskProblem, y: Floats, loss: Loss) -> Objective:
    """Return an objective with one loss, of every row and every column of W."""
    rows, columns = np.flatnonzero(c := problem.row_weights), np.arange(problem.n_columns)
    term = Term("the data", rows, columns, problem.X[rows], y[rows], c[rows])
    return Objective(problem, [term], loss, problem.penalties)
