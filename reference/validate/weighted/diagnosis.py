"""The mistakes that only wMTL allows, in either stage."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import softmax

from reference.dual.multitask.mixture import Mixture
from reference.problems import WeightedMultiTaskProblem
from reference.problems.checks import Floats
from reference.validate.hypotheses import Claim, Hypothesis
from reference.validate.multitask import diagnosis, objectives, penalties, variants
from reference.validate.multitask.conditions import Conditions
from reference.validate.multitask.linear import Point
from reference.validate.multitask.objectives import Objective, Slope, Term
from reference.validate.multitask.variants import Variant
from reference.validate.optimum import Optimum
from reference.validate.verdict import Finding

IS_JOINT = {"nested": False, "joint": True}


def of_stage_1(optimum: Optimum, point: Point, suboptimality: float) -> list[Finding]:
    """Return the causes of a failure, the likeliest first."""
    problem = optimum.problem
    right = objectives.of_weighted(problem)
    mistakes = _stage_1(problem, right, point.W)
    return diagnosis.diagnose(right, point.W, optimum.solution.W, mistakes, suboptimality)


def of_stage_2(problem: WeightedMultiTaskProblem, W: Floats, fall: float) -> list[Finding]:
    """Return why W is not stationary. Nothing is shown to be optimal there."""
    (other,) = set(IS_JOINT) - {problem.normalizer}
    first = Claim("stage1", "for stage 1", "Stage 2 has not been run.")
    mistakes = [
        Variant(first, objectives.of_weighted(problem), W),
        Variant(Claim("normalizer", f"for the {other} normalizer"), _stage_2(problem, other), W),
    ]
    found = diagnosis.diagnose(_stage_2(problem, problem.normalizer), W, None, mistakes, fall)
    return [Finding(cause, text.replace(" optimal ", " stationary ")) for cause, text in found]


def _stage_1(
    problem: WeightedMultiTaskProblem, right: Objective, W: Floats
) -> Iterator[Variant | Hypothesis]:
    (n, T), K = problem.membership.shape, problem.n_classes
    gate, *experts = right.terms
    for how, parts in {
        "one penalty on the gate and another on the experts": ([gate], experts),
        "a penalty of its own on the gate and on each expert": [[term] for term in right.terms],
    }.items():
        left = math.hypot(*(_alone(right, W, part).fit().left for part in parts))
        yield Hypothesis(
            Claim("separate_penalties", f"for {how}", "One penalty covers all of W."), left
        )
    for name, free, rest in (("gate", [gate], experts), ("experts", experts, [gate])):
        left = math.hypot(
            _alone(right, W, free).under(penalties.NONE).fit().left,
            _alone(right, W, rest).fit().left,
        )
        yield Hypothesis(Claim("separate_penalties", f"with no penalty on the {name}"), left)

    y, everyone = np.eye(K)[problem.class_index], np.arange(n)
    pooled = [t._replace(rows=everyone, X=problem.X, y=y, s=np.ones(n)) for t in experts]
    yield Variant(
        Claim("task_rows", "for experts that each learn from every row"),
        replace(right, terms=[gate, *pooled]),
        W,
    )
    counts = problem.membership.sum(axis=1)[gate.rows].astype(float)
    whole = [t._replace(s=np.ones(len(t.s))) for t in experts]
    claim = Claim(
        "task_rows",
        "for rows that count in full for each of their tasks",
        "They should be split equally.",
    )
    for own in (gate, gate._replace(s=counts)):
        yield Variant(claim, replace(right, terms=[own, *whole]), W)
    claim = Claim(
        "averaged_loss", "for a loss that is averaged over the rows of the gate and of each expert"
    )
    yield Variant(claim, right.changed(s=lambda term: term.s / (term.s.sum() or 1)), W)

    def joint(shares: Floats, Z: Floats) -> Floats:  # One softmax over the pairs (task, class).
        scores = Z[:, :T].repeat(K, axis=1) + Z[:, T:]
        G = shares.sum(axis=1, keepdims=True) * softmax(scores, axis=1) - shares
        return np.hstack([G.reshape(n, T, K).sum(axis=2), G])

    shares = problem.membership / problem.membership.sum(axis=1, keepdims=True).clip(1)
    claim = Claim("normalizer", "for the joint normalizer", "Stage 1 always has the nested one.")
    yield Variant(
        claim, _whole(problem, (shares[:, :, None] * y[:, None]).reshape(n, -1), joint), W
    )
    for normalizer in IS_JOINT:
        claim = Claim(
            "stage2",
            f"or stationary for stage 2, under the {normalizer} normalizer",
            "Set refine=True.",
        )
        yield Variant(claim, _stage_2(problem, normalizer), W)
    yield from variants.losses(right, W, "multinomial")
    yield from variants.data(right, W)


def _stage_2(problem: WeightedMultiTaskProblem, normalizer: str) -> Objective:
    def slope(y: Floats, Z: Floats) -> Floats:
        return Mixture(y[:, None], IS_JOINT[normalizer]).expand(Z).gradient

    return _whole(problem, np.eye(problem.n_classes)[problem.class_index], slope)


def _whole(problem: WeightedMultiTaskProblem, y: Floats, slope: Slope) -> Objective:
    """Return an objective with one loss, of every row and every column of W."""
    n, columns = len(y), slice(0, problem.n_tasks * (1 + problem.n_classes))
    term = Term("the data", np.arange(n), columns, problem.X, y, np.ones(n))
    return replace(objectives.of_weighted(problem), terms=[term], slope=slope)


def _alone(right: Objective, W: Floats, terms: list[Term]) -> Conditions:
    """Return the conditions of adjacent terms, as if they were the whole problem."""
    first, stop = terms[0].columns.start, terms[-1].columns.stop
    moved = [
        t._replace(columns=slice(t.columns.start - first, t.columns.stop - first)) for t in terms
    ]
    return Conditions(replace(right, terms=moved), W[:, first:stop])
