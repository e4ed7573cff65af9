"""Find out why the weights of a linear model are not optimal."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

import numpy as np

from reference.problems import MultiTaskProblem
from reference.problems.checks import Floats
from reference.validate.hypotheses import LOOSE, NOISE, Hypothesis, Inquiry, Unaffordable
from reference.validate.multitask import layouts, linear, objectives, penalties, places, variants
from reference.validate.multitask.conditions import Conditions
from reference.validate.multitask.linear import Point
from reference.validate.multitask.objectives import Objective
from reference.validate.multitask.variants import Variant
from reference.validate.optimum import Optimum
from reference.validate.verdict import Finding

ZERO = Finding(
    "zero", "W is all zeros. Perhaps the solver never left its start, or its penalty is too large."
)


def of_multitask(optimum: Optimum, point: Point, suboptimality: float) -> list[Finding]:
    """Return the causes of a multi-task failure, the likeliest first."""
    problem, ours = optimum.problem, Point.of(optimum.solution)
    if evident := _all_positive(problem, point):
        return [evident]
    right = objectives.of_multitask(problem)
    V, best = (p.stacked if problem.intercept else p.W for p in (point, ours))
    mistakes = variants.of_multitask(problem, right, point, ours.v)
    has_signs = problem.classes is not None and problem.n_outputs == 1
    return diagnose(right, V, best, mistakes, suboptimality, has_signs=has_signs)


@np.errstate(all="ignore")  # A hypothesis that overflows just does not fit.
def diagnose(
    right: Objective,
    V: Floats,
    best: Floats | None,
    mistakes: Iterable[Variant | Hypothesis],
    suboptimality: float,
    *,
    has_signs: bool = False,
) -> list[Finding]:
    """Return why V is not optimal for an objective whose optimum is `best`, if that is known."""
    nothing = Inquiry(suboptimality, np.zeros(0))
    if not V[: len(V) - right.intercept].any():
        return [ZERO, *nothing.findings()]
    if best is not None and (evident := layouts.rounded(V, best)):
        return [evident]
    try:
        here = Conditions(right, V)
    except Unaffordable:
        nothing.complete = False
        return nothing.findings()

    terms, where = right.terms, ""
    equations = sum(min(len(t.rows), len(V)) * len(t.columns) for t in terms)
    if right.penalty.is_sparse:  # Where W is 0, the conditions are only inequalities.
        equations = min(equations, V.size - int(here.norm.kinked(np.ones(here.own.shape)).sum()))
    first = Conditions(right, np.zeros(V.shape)).M
    inquiry = Inquiry(
        suboptimality,
        here.fit().weighed,
        equations,
        is_first_step=_is_first_step(V, first),
        progress=here.size(first - here.M + here.pull(here.penalty)),
    )
    n = len(np.unique(np.concatenate([term.rows for term in terms])))
    inquiry.consider(penalties.named(here, n, len(terms)))
    if best is not None:
        inquiry.consider(layouts.moves(here, best, has_signs))
    inquiry.consider(penalties.fitted(here), fitted=0)
    inquiry.consider(_variants(right, mistakes), fitted=0)
    if right.penalty.shared:  # Another form of penalty would have another v.
        read_offs = [places.held_entries(here), places.row_weights(here)]
    else:
        inquiry.consider(penalties.other_norms(here), fitted=0)
        read_offs = [
            chain(places.held_entries(here), penalties.other_forms(here)),
            places.row_weights(here),
            places.penalty_weights(here),
            penalties.diagonal(here),
            penalties.spectral(here),
        ]
    for read_off in (*read_offs, places.shifted_targets(here)):
        inquiry.consider(read_off)
    if not inquiry.is_settled:
        with suppress(Unaffordable):
            where, faults = places.locate(here, best)
            where = where or ("" if right.penalty.shared else penalties.covariance(here))
            inquiry.consider(faults)
    return inquiry.findings(where)


def _variants(right: Objective, mistakes: Iterable[Variant | Hypothesis]) -> Iterator[Hypothesis]:
    """Try each mistake as it is, and with the penalty's weight fitted too."""
    for mistake in mistakes:
        if isinstance(mistake, Hypothesis):
            yield mistake
            continue
        # Other data may just shrink every term, so they must nearly cancel as well.
        claim, there = mistake.claim, Conditions(mistake.objective, mistake.V, LOOSE)
        # Averaging a loss shrinks its residuals too, which is no better a fit.
        unit = max(1, right.total_weight / mistake.objective.total_weight) ** 0.5
        yield Hypothesis(claim, unit * there.fit().left)
        found, left = there.under(penalties.NONE).fit_weights(there.penalty)
        how = f"{claim.how}, and {there.objective.weights(found)}"
        # With no penalty left, a W that fits the data is optimal under many mistakes.
        if min(found) >= 0 and max(found) > NOISE * max(there.penalty):
            yield Hypothesis(claim._replace(how=how, on_the_way=True), unit * left, 1)


def _is_first_step(V: Floats, first: Floats) -> bool:
    """Return whether V is nearly a multiple of the first gradient, where short steps from 0 go."""
    return bool(np.vdot(first, V) > 0.999 * np.linalg.norm(first) * np.linalg.norm(V))


def _all_positive(problem: MultiTaskProblem, point: Point) -> Finding | None:
    """With labels of 0 and 1, intercepts alone can bring a margin loss as low as it goes."""
    if problem.loss not in ("logistic", "hinge") or not problem.intercept:
        return None
    z = linear.as_solution(problem, point).scores(problem.X, problem.tasks)
    b, is_rare = point.b[problem.task_index], (problem.targets < 0).mean() < 1 / 4
    if is_rare or z.min() < 0.99 or (abs(z - b) > b / 2).any():
        return None
    return Finding(
        "zero_one_labels",
        "Its intercepts put every sample in the positive class with a margin to spare, which is "
        "what labels of 0 and 1 lead to, where -1 and +1 are meant.",
    )
