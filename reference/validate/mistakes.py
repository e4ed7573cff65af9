"""The table of mistakes, and the one judge that turns bounds and residuals into a verdict."""

import time
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from reference.problems import FSpaceRidgeProblem, MultiTaskProblem, WeightedMultiTaskProblem
from reference.solutions import LabelingSolution
from reference.validate.hypotheses import Hypothesis, Inquiry, Unaffordable
from reference.validate.labeling import diagnosis as mml
from reference.validate.labeling.conditions import Multiplied, Weighted
from reference.validate.multitask import data, factors, layouts, penalties, places, variants
from reference.validate.optimum import Request
from reference.validate.verdict import Finding, Verdict, explained
from reference.validate.weighted import diagnosis as wmtl

SECONDS = 10.0  # Of CPU, after which no more hypotheses are tried.
# What may break a diagnosis off without costing the verdict. The tests allow only `Unaffordable`.
SURVIVED: type[Exception] = Exception

MULTITASK, WMTL, FRIDGE = (MultiTaskProblem,), (WeightedMultiTaskProblem,), (FSpaceRidgeProblem,)
LINEAR, MML = MULTITASK + WMTL + FRIDGE, (Multiplied, Weighted)


class Mistake(NamedTuple):
    """A kind of mistake. Its test yields each claim, with the residual that the claim leaves.

    `fitted` is the least count of numbers that it fits, which sets the evidence that it needs.
    A `subtle` one can stay within the tolerance, and is no way to approximate the optimum, so it
    is looked for before a pass too.
    """

    test: Callable[[Any], Iterable[Hypothesis]]
    models: tuple[type, ...]  # The problems, or the forms of MML's answer, that it reads.
    fitted: int = 0
    subtle: bool = False


MISTAKES = [  # The simplest first.
    Mistake(layouts.rounding, LINEAR),
    Mistake(variants.positive_intercepts, MULTITASK),
    Mistake(penalties.usual_weights, LINEAR, subtle=True),
    Mistake(layouts.moves, LINEAR),
    Mistake(penalties.fitted_weights, LINEAR, subtle=True),
    Mistake(variants.bounds, MULTITASK),
    Mistake(variants.edges, MULTITASK, subtle=True),
    Mistake(variants.sharing, MULTITASK, subtle=True),
    Mistake(variants.row_weights, LINEAR, subtle=True),
    Mistake(variants.conventions, MULTITASK, subtle=True),
    Mistake(data.label_sets, FRIDGE, subtle=True),
    Mistake(wmtl.penalties, WMTL, subtle=True),
    Mistake(wmtl.stages, WMTL),
    Mistake(wmtl.rows, WMTL),
    Mistake(variants.losses, MULTITASK + WMTL, subtle=True),
    Mistake(data.preparation, LINEAR, subtle=True),
    Mistake(data.task_rows, MULTITASK),
    Mistake(variants.clipping, MULTITASK),
    Mistake(penalties.other_penalties, LINEAR, subtle=True),
    Mistake(variants.loss_parameters, MULTITASK, fitted=1, subtle=True),
    Mistake(places.constraints, LINEAR, fitted=1, subtle=True),
    Mistake(factors.rows, LINEAR, fitted=1),
    Mistake(factors.penalty, LINEAR, fitted=1),
    Mistake(penalties.quadratic_forms, LINEAR, fitted=1),
    Mistake(factors.diagonals, LINEAR, fitted=1),
    Mistake(penalties.singular_values, LINEAR, fitted=1),
    Mistake(factors.targets, LINEAR, fitted=2),
    Mistake(places.faulty_tasks, LINEAR, fitted=3),
    Mistake(mml.other_C, MML, subtle=True),
    Mistake(mml.misread, MML),
    Mistake(mml.one_margin, MML, fitted=1),
    Mistake(mml.missing_rivals, MML, fitted=1),
    Mistake(mml.margins_by_similarity, (Multiplied,), fitted=2),
    Mistake(mml.bias, (Multiplied,), fitted=2),
    Mistake(mml.other_problems, (LabelingSolution,)),
]
WITHIN_TOLERANCE = Finding(
    "within_tolerance",
    "Its objective is within the tolerance only because the two problems differ little on this "
    "data. It meets the other's conditions far more exactly than this one's.",
)


@np.errstate(all="ignore")  # A hypothesis that overflows just does not fit.
def judge(verdict: Verdict, inquire: Callable[[], Inquiry], request: Request) -> Verdict:
    """Explain a failure, and withhold a pass from the optimum of another problem.

    `verdict` is that of the bounds. Whatever goes wrong in here, it stands.
    """
    if not request.wants_causes(verdict):
        return verdict
    inquiry = Inquiry(verdict)
    try:
        inquiry = inquire()
        _consider(inquiry, [m for m in MISTAKES if m.subtle or not verdict])
        if not verdict:
            return explained(verdict, inquiry.findings())
        found = inquiry.refutation()
        return explained(verdict, [*found, WITHIN_TOLERANCE], "fail") if found else verdict
    except SURVIVED:  # Above all MemoryError, and those of data at an extreme scale.
        inquiry.complete, inquiry.locate = False, str
        return verdict or explained(verdict, inquiry.findings())


def _consider(inquiry: Inquiry, mistakes: list[Mistake]) -> None:
    here, deadline = inquiry.subject, time.process_time() + SECONDS
    for mistake in mistakes if inquiry.size else ():
        applies = type(here) in mistake.models or type(here.problem) in mistake.models
        if not applies or inquiry.is_settled(mistake.fitted):
            continue
        try:
            _require_time(deadline)
            for hypothesis in mistake.test(here):
                inquiry.tried.append(hypothesis._replace(mistake=mistake))
                _require_time(deadline)
        except SURVIVED:  # The other mistakes may still be found.
            inquiry.complete = False


def _require_time(deadline: float) -> None:
    if time.process_time() > deadline:
        raise Unaffordable
