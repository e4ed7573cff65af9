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
from reference.validate.multitask import diagnosis, objectives, penalties, variants
from reference.validate.multitask.conditions import Conditions
from reference.validate.multitask.linear import Point
from reference.validate.multitask.objectives import Objective, Slope, Term
from reference.validate.multitask.variants import Variant
from reference.validate.optimum import Optimum
from reference.validate.verdict import Finding


def of_stage_1(optimum: Optimum, point: Point, suboptimality: float) -> list[Finding]:
    """Return the causes of a failure, the likeliest first."""
    problem = optimum.problem
    right = objectives.of_weighted(problem)
    mistakes = _stage_1(problem, right, point.W)
    return diagnosis.diagnose(right, point.W, optimum.solution.W, mistakes, suboptimality)


def of_stage_2(problem: WeightedMultiTaskProblem, W: Floats, fall: float) -> list[Finding]:
    """Return why W is not stationary. Nothing is shown to be optimal there."""
    (other,) = set(NORMALIZERS) - {problem.normalizer}
    first = Claim("stage1", "for stage 1", "Stage 2 has not been run.")
    mistakes = [
        Variant(first, objectives.of_weighted(problem), W),
        Variant(Claim("normalizer", f"for the {other} normalizer"), _stage_2(problem, other), W),
        *(Variant(c, _stage_2(p, problem.normalizer), W) for c, p in weights.misread(problem)),
    ]
    found = diagnosis.diagnose(_stage_2(problem, problem.normalizer), W, None, mistakes, fall)
    return [Finding(cause, text.replace(" optimal ", " stationary ")) for cause, text in found]


def _stage_1(
    problem: WeightedMultiTaskProblem, right: Objective, W: Floats
) -> Iterator[Variant | Hypothesis]:
    T, K, c = problem.n_tasks, problem.n_classes, problem.row_weights
    gates, experts = right.terms[:-T], right.terms[-T:]
    for claim, other in weights.misread(problem):
        yield Variant(claim, objectives.of_weighted(other), W)
    if problem.parents:
        yield from _flattened(problem, right, W)
    for how, parts in {
        "one penalty on the gate and another on the experts": [gates, experts],
        "a penalty of its own on the gate and on each expert": [gates, *([t] for t in experts)],
    }.items():
        left = math.hypot(*(_alone(right, W, part).fit().left for part in parts))
        yield Hypothesis(
            Claim("separate_penalties", f"for {how}", "One penalty covers all of W."), left
        )
    for name, free, rest in (("gate", gates, experts), ("experts", experts, gates)):
        left = math.hypot(
            _alone(right, W, free).under(penalties.NONE).fit().left,
            _alone(right, W, rest).fit().left,
        )
        yield Hypothesis(Claim("separate_penalties", f"with no penalty on the {name}"), left)

    y, rows = np.eye(K)[problem.class_index], np.flatnonzero(c)
    pooled = [t._replace(rows=rows, X=problem.X[rows], y=y[rows], s=c[rows]) for t in experts]
    yield Variant(
        Claim("task_rows", "for experts that each learn from every row"),
        replace(right, terms=[*gates, *pooled]),
        W,
    )
    counts = problem.membership.sum(axis=1)
    whole = right.changed(s=lambda term: term.s * counts[term.rows]).terms
    claim = Claim(
        "task_rows",
        "for rows that count in full for each of their tasks",
        "They should be split equally.",
    )
    for own in (gates, whole[:-T]):
        yield Variant(claim, replace(right, terms=[*own, *whole[-T:]]), W)
    claim = Claim(
        "averaged_loss", "for a loss that is averaged over the rows of the gate and of each expert"
    )
    yield Variant(claim, right.changed(s=lambda term: term.s / (term.s.sum() or 1)), W)

    def joint(shares: Floats, Z: Floats) -> Floats:  # One softmax over the pairs (task, class).
        scores = Z[:, :T].repeat(K, axis=1) + Z[:, T:]
        G = shares.sum(axis=1, keepdims=True) * softmax(scores, axis=1) - shares
        return np.hstack([G.reshape(len(G), T, K).sum(axis=2), G])

    if not problem.parents:
        pairs = (problem.membership / counts.clip(1)[:, None])[:, :, None] * y[:, None]
        claim = Claim(
            "normalizer", "for the joint normalizer", "Stage 1 always has the nested one."
        )
        yield Variant(claim, _whole(problem, pairs.reshape(len(y), -1), joint), W)
    for normalizer in NORMALIZERS:
        claim = Claim(
            "stage2",
            f"or stationary for stage 2, under the {normalizer} normalizer",
            "Set refine=True.",
        )
        yield Variant(claim, _stage_2(problem, normalizer), W)
    yield from variants.losses(right, W, "multinomial")
    yield from variants.data(right, W)


def _flattened(problem: WeightedMultiTaskProblem, right: Objective, W: Floats) -> Iterator[Variant]:
    """Yield gates of one softmax in place of the tree's."""
    T, r = problem.n_tasks, objectives.shares(problem)
    remark = "The tree is flattened: only siblings share a softmax."
    for what, count, q in [
        ("the leaves", T, r),
        ("all the nodes", problem.n_nodes, r),
        ("all the nodes, with each row counted along its path", problem.n_nodes, r @ problem.paths),
    ]:
        terms = [objectives.gate("the gate", problem.X, q, np.arange(count)), *right.terms[-T:]]
        claim = Claim("flat_tree", f"for one softmax over {what}", remark)
        yield Variant(claim, replace(right, terms=terms), W)


def _stage_2(problem: WeightedMultiTaskProblem, normalizer: str) -> Objective:
    unweighted = replace(problem, normalizer=normalizer, sample_weight=None)
    loss = mixture(unweighted, np.flatnonzero(problem.row_weights))

    def slope(_: Floats, Z: Floats) -> Floats:
        return loss.expand(Z).gradient

    return _whole(problem, np.eye(problem.n_classes)[problem.class_index], slope)


def _whole(problem: WeightedMultiTaskProblem, y: Floats, slope: Slope) -> Objective:
    """Return an objective with one loss, of every row and every column of W."""
    rows, columns = np.flatnonzero(c := problem.row_weights), np.arange(problem.n_columns)
    term = Term("the data", rows, columns, problem.X[rows], y[rows], c[rows])
    return replace(objectives.of_weighted(problem), terms=[term], slope=slope)


def _alone(right: Objective, W: Floats, terms: list[Term]) -> Conditions:
    """Return the conditions of some terms, as if they were the whole problem."""
    columns = np.unique(np.concatenate([term.columns for term in terms]))
    moved = [term._replace(columns=columns.searchsorted(term.columns)) for term in terms]
    return Conditions(replace(right, terms=moved), W[:, columns])
